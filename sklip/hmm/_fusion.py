"""Choosing stream weights that minimise errors (Lucey 2006, section III.C)."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sklip._stream import Array
from sklip.hmm._utterance import Utterance

_SHARES = np.array([0, 0.03, 0.07, 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.93, 0.97, 1])
_HELD_OUT = 4  # one row in so many


def held_out(rows: Sequence[Utterance]) -> Array:
    """Mark a quarter of the rows, which are sorted by transcript, leaving every word trained."""
    left = np.bincount(np.concatenate([row.words for row in rows]))
    mask = np.zeros(len(rows), bool)
    for i in range(1, len(rows), _HELD_OUT):
        used = np.bincount(rows[i].words, minlength=len(left))
        if (left > used).all():
            mask[i], left = True, left - used
    return mask


def best_weights(count_errors: Callable[[Array], Array], n_streams: int) -> Array:
    """Search one stream's share at a time. ``count_errors`` scores rows of candidate weights."""
    weights = np.full(n_streams, 1 / n_streams)
    for stream in [0] if n_streams == 2 else [*range(n_streams)] * 2:
        own = np.eye(n_streams)[stream]
        rest = (weights + 1e-9) * (1 - own)
        candidates = np.outer(_SHARES, own) + np.outer(1 - _SHARES, rest / rest.sum())
        # Counts on few clips are ragged and tie often: take the middle of the lowest valley.
        errors = count_errors(candidates).astype(float)
        cost = errors + sum(gaussian_filter1d(errors, s, mode="nearest") / s**2 for s in (1, 3))
        weights = candidates[np.argmin(cost + 1e-6 * np.abs(_SHARES - weights[stream]))]
    return weights
