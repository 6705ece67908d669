"""Mel-frequency cepstral coefficients."""

from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from sklip._stream import Array

MFCC_RATE = 100.0
N_BANDS = 32
_WINDOW = 0.025  # seconds
_BAND_LIMITS = np.array([60.0, 7600.0])  # Hz, whatever the sample rate, so that rates can mix
_FLOOR = 1e-7  # of the loudest band: digital silence then looks like a quiet room


@lru_cache(maxsize=8)
def _filterbank(sample_rate: float, n_fft: int) -> Array:
    """Return ``(bins, bands)`` triangles on the mel scale, with pre-emphasis folded in."""
    hertz = scipy.fft.rfftfreq(n_fft, 1 / sample_rate)
    low, high = np.log1p(_BAND_LIMITS / 700)
    place = (np.log1p(hertz / 700) - low) / (high - low) * (N_BANDS + 1)
    triangles = np.maximum(0, 1 - np.abs(place[:, None] - np.arange(1, N_BANDS + 1)))
    emphasis = np.abs(1 - 0.97 * np.exp(-2j * np.pi * hertz / 16000)) ** 2
    return (triangles * emphasis[:, None]).astype(np.float32)


def mfcc(samples: Array, sample_rate: float, n_coefficients: int) -> Array:
    """Return ``(T, n_coefficients)`` at 100 Hz. Frame t is centred on (t + 0.5) / 100 s.

    Coefficient 0 is the mean level of the mel bands, in decibels.
    """
    width = max(2, round(_WINDOW * sample_rate))
    n_fft = 1 << (width - 1).bit_length()
    n_frames = max(1, round(len(samples) / sample_rate * MFCC_RATE))
    starts = np.rint((np.arange(n_frames) + 0.5) * sample_rate / MFCC_RATE).astype(np.intp)
    padded = np.zeros(len(samples) + 2 * width, np.float32)
    padded[width // 2 : width // 2 + len(samples)] = samples
    windows = sliding_window_view(padded, width)
    taper = np.hamming(width).astype(np.float32) / width
    bands = np.empty((n_frames, N_BANDS), np.float32)
    for first in range(0, n_frames, 128):  # a piece that stays in the processor's cache
        part = slice(first, first + 128)
        spectrum = scipy.fft.rfft(windows[starts[part]] * taper, n_fft)
        bands[part] = (spectrum.real**2 + spectrum.imag**2) @ _filterbank(sample_rate, n_fft)
    decibels = 10 * np.log10(bands + max(_FLOOR * float(bands.max()), 1e-20))
    return scipy.fft.dct(decibels, norm="ortho")[:, :n_coefficients] / np.float32(N_BANDS**0.5)
