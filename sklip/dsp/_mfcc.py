"""Mel-frequency cepstral coefficients."""

from functools import lru_cache

import numpy as np
import scipy.fft

from sklip._utils import Array, frozen, kernel

MFCC_RATE = 100.0
N_BANDS = 32
_WINDOW = 0.025  # seconds
_BAND_LIMITS = np.array([60.0, 7600.0])  # Hz, whatever the sample rate, so that rates can mix
_FLOOR = 1e-7  # of the loudest band: digital silence then looks like a quiet room
_PIECE = 64  # frames that stay in the processor's cache
# From natural logs to decibels, and then the cosine transform.
_TO_CEPSTRA = np.float32(10 / np.log(10) / N_BANDS**0.5) * scipy.fft.dct(
    np.eye(N_BANDS, dtype=np.float32), norm="ortho"
)


@lru_cache(maxsize=8)
def _filterbank(sample_rate: float, n_fft: int) -> tuple[Array, Array]:
    """Return triangles on the mel scale, with pre-emphasis folded in, and where each lies.

    A band's row has a value for the real and for the imaginary part of each bin.
    """
    hertz = scipy.fft.rfftfreq(n_fft, 1 / sample_rate)
    low, high = np.log1p(_BAND_LIMITS / 700)
    place = (np.log1p(hertz / 700) - low) / (high - low) * (N_BANDS + 1)
    triangles = np.maximum(0, 1 - np.abs(place[:, None] - np.arange(1, N_BANDS + 1)))
    emphasis = np.abs(1 - 0.97 * np.exp(-2j * np.pi * hertz / 16000)) ** 2
    weights = np.repeat(triangles.T * emphasis, 2, axis=1).astype(np.float32, order="C")
    # Runs of whole vectors are quickest.
    runs = np.searchsorted(np.repeat(place, 2), np.arange(N_BANDS)[:, None] + [0, 2])
    runs[:, 1] = np.minimum(runs[:, 1] + (runs[:, 0] - runs[:, 1]) % 32, weights.shape[1])
    return weights, runs.astype(np.uint32)


@kernel(fastmath=True)
def _band_powers(parts: Array, weights: Array, runs: Array, out: Array) -> None:
    for t in range(len(parts)):
        for band in range(len(runs)):
            total = np.float32(0)
            for i in range(runs[band, 0], runs[band, 1]):
                total += parts[t, i] * parts[t, i] * weights[band, i]
            out[t, band] = total


@lru_cache(maxsize=8)
def _taper(width: int) -> Array:
    return np.hamming(width).astype(np.float32) / width


@kernel(fastmath=True)
def _cut_windows(samples: Array, first: int, hop: float, taper: Array, out: Array) -> None:
    """Write the tapered windows of the frames from ``first`` on. Past the ends is silence."""
    for t in range(len(out)):
        start = int(np.rint((first + t + 0.5) * hop)) - len(taper) // 2
        low, high = max(0, -start), min(len(taper), len(samples) - start)
        out[t] = 0
        source, weights, target = samples[start + low :], taper[low:], out[t, low:]
        for i in range(high - low):
            target[i] = source[i] * weights[i]


def mfcc(samples: Array, sample_rate: float, n_coefficients: int) -> Array:
    """Return mel-frequency cepstral coefficients, from windows of 25 ms at 100 Hz.

    Parameters
    ----------
    samples : ndarray of shape (n_samples,)
        One channel of sound.
    sample_rate : float
        Samples a second.
    n_coefficients : int
        At most 32, the number of mel bands.

    Returns
    -------
    float32 ndarray of shape (T, n_coefficients)
        In decibels. Frame t is centred on (t + 0.5) / 100 s, and its coefficient 0 is the mean
        level of the mel bands.

    References
    ----------
    P. Lucey and G. Potamianos, "Lipreading using profile versus frontal views", 2006, section
    III.A.
    """
    width = max(2, round(_WINDOW * sample_rate))
    n_fft = 1 << (width - 1).bit_length()
    n_frames = max(1, round(len(samples) / sample_rate * MFCC_RATE))
    samples = frozen(np.ascontiguousarray(samples, np.float32))
    bands = np.empty((n_frames, N_BANDS), np.float32)
    for first in range(0, n_frames, _PIECE):
        windows = np.empty((min(_PIECE, n_frames - first), n_fft), np.float32)
        _cut_windows(samples, first, sample_rate / MFCC_RATE, _taper(width), windows)
        parts = scipy.fft.rfft(windows).view(np.float32)
        _band_powers(parts, *_filterbank(sample_rate, n_fft), bands[first:])
    bands += max(_FLOOR * float(bands.max()), 1e-20)
    return np.log(bands, out=bands) @ _TO_CEPSTRA[:, :n_coefficients]
