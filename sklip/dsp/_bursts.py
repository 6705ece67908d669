"""Parting a recording into bursts of activity."""

from typing import NamedTuple

import numpy as np

from sklip._utils import Array, kernel

_LEVELS = np.linspace(-0.3, 0.3, 7)  # about the middle one, above which runs are candidates
_NEIGHBOURS = 80  # earlier candidates that one may follow
_WORST_BEAT = 1.5  # the most that one uneven step costs, in units of the rhythm's weight


class Bursts(NamedTuple):
    """The best way to find a given number of bursts."""

    spans: Array  # (n, 2): the first frame of each, and the frame after its last
    score: float


@kernel()
def _chains(spans: Array, areas: Array, n: int, beat: float, weight: float, gap: int) -> Array:
    """Return the best score of k + 1 bursts that end with each candidate, sorted by their ends."""
    best = np.full((n, len(spans)), -np.inf, np.float32)
    best[0] = areas
    for j in range(len(spans)):
        for i in range(max(0, j - _NEIGHBOURS), j):
            if spans[i, 1] + gap <= spans[j, 0]:
                step = (spans[j, 0] + spans[j, 1] - spans[i, 0] - spans[i, 1]) / 2
                gain = areas[j] - weight * min(np.log(step / beat) ** 2, _WORST_BEAT)
                for k in range(1, n):
                    best[k, j] = max(best[k, j], best[k - 1, i] + gain)
    return best


def bursts(levels: Array, n_bursts: int, gap: int = 1, rhythm: float = 0.0) -> Bursts:
    """Choose the stretches with the greatest total level, that also keep to a beat.

    Parameters
    ----------
    levels : ndarray of shape (T,)
        Smooth, from about -0.5 where there is no activity to 0.5 where there is most.
    n_bursts : int
    gap : int, default=1
        The fewest frames between two.
    rhythm : float, default=0
        What a step of e times the usual one costs, as a share of the mean burst's total.

    Returns
    -------
    Bursts
        ``(spans, score)``. The score counts mean bursts, and is minus infinity if there are not
        so many.
    """
    edges = [np.flatnonzero(np.diff(levels > q, prepend=False, append=False)) for q in _LEVELS]
    spans = np.unique(np.concatenate(edges).reshape(-1, 2), axis=0)
    total = np.maximum(levels, 0).sum()
    if len(spans) < n_bursts or not total:
        return Bursts(np.empty((0, 2), int), -np.inf)
    areas = np.diff(np.append(0, np.cumsum(levels))[spans]).ravel() * n_bursts / total
    first, last = np.searchsorted(np.cumsum(np.maximum(levels, 0)) / total, [0.03, 0.97])
    beat, through = max(1, last - first) / max(1, 0.94 * n_bursts - 0.5), -areas.astype(np.float32)
    for way, turned in ((1, spans), (-1, -spans[:, ::-1])):
        order = np.argsort(turned[:, 1], kind="stable")
        best = _chains(turned[order], areas[order], n_bursts, beat, rhythm, gap)
        through = through + best[::way, np.argsort(order)]
    score = float(through.max())
    return Bursts(spans[through.argmax(axis=1)] if np.isfinite(score) else spans[:0], score)
