"""From projected curves to evidence for each class (Zhou 2010, section 2.3).

Curves have shape ``(clips, classes, dimensions, CURVE_LENGTH)``, so frequencies are in cycles
a clip.
"""

import numpy as np
import scipy.fft

from sklip._utils import Array
from sklip.dsp import interpolate

CURVE_LENGTH = 24
_PADDING = 4
FREQUENCIES = np.arange(CURVE_LENGTH * _PADDING // 2 + 1) / _PADDING
_NARROWEST = 0.25  # half the width of a band whose training peaks all agree
_SINE_LIKE = 0.4  # the purity at which a dimension is dominant
_END_SHIFTS = (-2, 0, 2)  # steps of the curve by which a clip's ends may be misplaced


def spectra(curves: Array) -> Array:
    """Return magnitudes at `FREQUENCIES`. A sine of amplitude 1 peaks near 1."""
    return np.abs(scipy.fft.rfft(curves, CURVE_LENGTH * _PADDING)) * (2 / CURVE_LENGTH)


def dominant_dimensions(curves: Array, n_dominant: int) -> Array:
    """Return the first dimensions in which one class's curves are sine waves of one frequency.

    ``curves`` is ``(clips, dimensions, length)``. If too few are, the first others fill up.
    """
    power = np.mean(curves**2, axis=(0, 2))
    purity = np.mean(spectra(curves) ** 2, axis=0).max(axis=1) / (2 * power + 1e-12)
    return np.sort(np.argsort(purity < _SINE_LIKE, kind="stable")[:n_dominant])


def peak_bands(curves: Array) -> Array:
    """Return ``(dimensions, 2)`` limits: the mean peak of one class's curves, +- 2 sigma."""
    peaks = FREQUENCIES[spectra(curves).argmax(axis=-1)]
    reach = np.maximum(2 * peaks.std(axis=0), _NARROWEST)
    return peaks.mean(axis=0)[:, None] + reach[:, None] * [-1, 1]


def band_evidence(curves: Array, bands: Array) -> Array:
    """Return the paper's score: the largest magnitude in each band, summed over dimensions."""
    inside = (bands[..., :1] <= FREQUENCIES) & (bands[..., 1:] >= FREQUENCIES)
    return (spectra(curves) * inside).max(axis=-1).sum(axis=-1)


def matched_filters(contrasts: Array) -> Array:
    """Return unit-length copies of each class's curves, with the ends shifted each way."""
    steps, ramp = np.arange(CURVE_LENGTH), np.linspace(0, 1, CURVE_LENGTH)
    places = [
        steps + first + (last - first) * ramp for first in _END_SHIFTS for last in _END_SHIFTS
    ]
    filters = np.stack([interpolate(contrasts.T, place).T for place in places])
    return filters / (np.linalg.norm(filters, axis=(2, 3), keepdims=True) + 1e-12)


def matched_evidence(curves: Array, filters: Array, baselines: Array) -> Array:
    """Return the best response of each class's filters, which is its spectrum with phase.

    Magnitude alone cannot tell opening from closing, and on a new face little else is left.
    """
    return np.einsum("ncdl,wcdl->ncw", curves - baselines, filters).max(axis=-1)
