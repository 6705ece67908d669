"""Dynamic time warping under the cosine distance."""

from collections.abc import Sequence

import numpy as np

from sklip._utils import Array, kernel

_FAR = np.float32(1e9)
_LANES = 16  # templates that are warped side by side, one in each lane of the processor
_PIECE = 2**20  # similarities that are held at once


@kernel(fastmath=True)
def _warp_lanes(
    similarities: Array, bounds: Array, lengths: Array, penalty: float, out: Array
) -> None:
    """Warp each clip, which is a run of ``(frames, template frames, lanes)``, to all the lanes."""
    n_steps, lanes = similarities.shape[1:]
    costs, corner = np.empty((n_steps + 1, lanes), np.float32), np.empty(lanes, np.float32)
    one, step = np.float32(1), np.float32(penalty)
    for clip in range(len(bounds) - 1):
        costs[:] = _FAR
        for t in range(bounds[clip], bounds[clip + 1]):
            corner[:] = 0 if t == bounds[clip] else _FAR
            for j in range(n_steps):
                for k in range(lanes):
                    d, above = one - similarities[t, j, k], costs[j + 1, k]
                    costs[j + 1, k] = d + min(corner[k] + d, min(above, costs[j, k]) + step)
                    corner[k] = above
        for k in range(len(lengths)):
            out[clip, k] = costs[lengths[k], k] / (lengths[k] + bounds[clip + 1] - bounds[clip])


def dtw_distances(clips: Sequence[Array], templates: Sequence[Array], penalty: float = 0) -> Array:
    """Return the mean distance along the best warping path, from each clip to each template.

    The distance of two frames is 1 less their dot product, and a diagonal step counts it twice.

    Parameters
    ----------
    clips : sequence of float32 ndarray of shape (T, d)
        Frames of at most unit length.
    templates : sequence of float32 ndarray of shape (T, d)
    penalty : float, default=0
        What a step off the diagonal costs more.

    Returns
    -------
    float32 ndarray of shape (len(clips), len(templates))

    References
    ----------
    Sakoe and Chiba 1978, the symmetric form (second-hand).
    """
    lengths, width = np.array([*map(len, templates)]), templates[0].shape[1]
    bounds, frames = np.cumsum([0, *map(len, clips)]), np.concatenate(clips)
    out = np.empty((len(clips), len(templates)), np.float32)
    for some in np.array_split(np.argsort(lengths), -(-len(lengths) // (2 * _LANES))):
        packed = np.zeros((lengths[some].max(), -(-len(some) // 8) * 8, width), np.float32)
        for lane, i in enumerate(some):
            packed[: lengths[i], lane] = templates[i]
        matrix, found = packed.reshape(-1, width).T, np.empty((len(clips), len(some)), np.float32)
        step = max(1, _PIECE * len(clips) // (len(frames) * matrix.shape[1]))
        for first in range(0, len(clips), step):
            edges = bounds[first : first + step + 1]
            similarities = (frames[edges[0] : edges[-1]] @ matrix).reshape(-1, *packed.shape[:2])
            _warp_lanes(similarities, edges - edges[0], lengths[some], penalty, found[first:])
        out[:, some] = found
    return out


@kernel()
def _best_path(distances: Array, penalty: float) -> Array:
    n, m = distances.shape
    costs, moves = np.full((n + 1, m + 1), np.inf), np.empty((n, m), np.uint8)
    costs[0, 0] = 0
    for i in range(n):
        for j in range(m):
            d = distances[i, j]
            both, down, across = (
                costs[i, j] + d,
                costs[i, j + 1] + penalty,
                costs[i + 1, j] + penalty,
            )
            moves[i, j] = 0 if both <= min(down, across) else 1 if down <= across else 2
            costs[i + 1, j + 1] = d + min(both, down, across)
    path, at, i, j = np.empty((n + m, 2), np.int64), n + m, n - 1, m - 1
    while i >= 0 and j >= 0:
        at -= 1
        path[at, 0], path[at, 1] = i, j
        i, j = i - (moves[i, j] != 2), j - (moves[i, j] != 1)
    return path[at:]


def dtw_path(clip: Array, template: Array, penalty: float = 0) -> Array:
    """Return the warping path of `dtw_distances`.

    Parameters
    ----------
    clip : float32 ndarray of shape (T, d)
    template : float32 ndarray of shape (T, d)
    penalty : float, default=0

    Returns
    -------
    int ndarray of shape (n_steps, 2)
        Frames of the clip and of the template, in order.
    """
    return _best_path(1 - clip @ template.T, float(penalty))
