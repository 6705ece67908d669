"""Weighting streams, and choosing the weights that minimise errors (Lucey 2006, III.C)."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sklip._utils import Array
from sklip.hmm._utterance import Utterance

_SHARES = np.array([0, 0.03, 0.07, 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.93, 0.97, 1])
_HELD_OUT = 4  # one row in so many


def shares_of(weights: Array, present: Sequence[bool]) -> Array:
    """Return stream weights that sum to 1 over the streams that a clip has."""
    if len(weights) == 1:
        return np.ones(1)
    kept = weights * np.asarray(present)
    return kept / kept.sum() if kept.any() else np.divide(present, sum(present))


def weighted(scores: dict[int, Array], shares: Array) -> Array:
    """Return the sum of the streams' log-likelihoods, each times its share."""
    first, *rest = (s if shares[i] == 1 else np.float32(shares[i]) * s for i, s in scores.items())
    return sum(rest, first)


def split_for_tuning(rows: Sequence[Utterance]) -> tuple[list[int], list[int]]:
    """Return the rows to train on, and about a quarter to hold out. The rows come sorted by words.

    Every word and every stream stays in training, even if no row can then be held out.
    """
    left = np.bincount(np.concatenate([row.words for row in rows]))
    held = []
    for i in range(1, len(rows), _HELD_OUT):
        used = np.bincount(rows[i].words, minlength=len(left))
        if (left > used).all():
            held.append(i)
            left -= used
    kept = sorted(set(range(len(rows))) - set(held))
    trained = np.any([[stream is not None for stream in rows[i].streams] for i in kept], axis=0)
    return kept, held if trained.all() else []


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
