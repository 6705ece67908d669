"""Dynamic time warping under the cosine distance."""

from collections.abc import Sequence

import numpy as np

from sklip._utils import Array, kernel

_FAR = np.float32(1e9)
_LANES = 16  # templates that are warped side by side, one in each lane of the processor
_PIECE = 2**20  # similarities that are held at once


@kernel(fastmath=True)
def _warp(similarities: Array, penalty: float, costs: Array) -> None:
    """Warp one clip, ``(frames, template frames, lanes)``, to all the lanes.

    ``costs[j]`` becomes the cost of the best path to the first j frames of each template.
    """
    n_steps, lanes = similarities.shape[1:]
    corner, one, step = np.empty(lanes, np.float32), np.float32(1), np.float32(penalty)
    costs[:] = _FAR
    for t in range(len(similarities)):
        corner[:] = _FAR if t else 0
        for j in range(n_steps):
            for k in range(lanes):
                d, above = one - similarities[t, j, k], costs[j + 1, k]
                costs[j + 1, k] = d + min(corner[k] + d, min(above, costs[j, k]) + step)
                corner[k] = above


@kernel(fastmath=True)
def _warp_clips(
    similarities: Array, bounds: Array, lengths: Array, penalty: float, out: Array
) -> None:
    """Warp each clip, which is a run of frames between two ``bounds``."""
    costs = np.empty((similarities.shape[1] + 1, similarities.shape[2]), np.float32)
    for clip in range(len(bounds) - 1):
        _warp(similarities[bounds[clip] : bounds[clip + 1]], penalty, costs)
        for k in range(len(lengths)):
            out[clip, k] = costs[lengths[k], k] / (lengths[k] + bounds[clip + 1] - bounds[clip])


def pack_templates(templates: Sequence[Array]) -> Array:
    """Return templates side by side, as ``(frames, lanes, d)`` padded with zeros."""
    shape = max(map(len, templates)), -(-len(templates) // 8) * 8, templates[0].shape[1]
    packed = np.zeros(shape, np.float32)
    for lane, template in enumerate(templates):
        packed[: len(template), lane] = template
    return packed


@kernel(fastmath=True)
def _warp_endings(
    frames: Array, products: Array, starts: Array, lengths: Array, penalty: float, out: Array
) -> None:
    n_steps, lanes = products.shape[1:]
    flat, costs = products.reshape(len(frames), -1), np.empty((n_steps + 1, lanes), np.float32)
    cosines = np.empty_like(flat)
    centre, offset = np.zeros(frames.shape[1], np.float32), np.zeros(flat.shape[1], np.float32)
    summed = len(frames)
    for i in range(len(starts) - 1, -1, -1):
        for t in range(starts[i], summed):
            centre += frames[t]
            offset += flat[t]
        summed, n = starts[i], len(frames) - starts[i]
        share = np.float32(1 / n)
        for t in range(starts[i], len(frames)):
            square = np.float32(1e-30)
            for k in range(len(centre)):
                square += (frames[t, k] - share * centre[k]) ** 2
            scale = np.float32(1) / np.sqrt(square)
            for k in range(len(offset)):
                cosines[t, k] = (flat[t, k] - share * offset[k]) * scale
        _warp(cosines[starts[i] :].reshape(n, n_steps, lanes), penalty, costs)
        for k in range(len(lengths)):
            out[0, i] = min(out[0, i], costs[lengths[k], k] / (lengths[k] + n))
            for j in range(1, lengths[k]):
                out[1, i] = min(out[1, i], costs[j, k] / (j + n))


def ending_distances(
    frames: Array, starts: Array, packed: Array, lengths: Array, penalty: float
) -> Array:
    """Match ``frames[start:]``, less its mean and at unit length, for each of the rising starts.

    Return ``(2, len(starts))``: the `dtw_distances` to the nearest of the packed templates, and to
    the nearest beginning of one. All starts share one matrix product.
    """
    frames = frames[starts[0] :] - frames[-1]
    products = (frames @ packed.reshape(-1, packed.shape[2]).T).reshape(-1, *packed.shape[:2])
    out = np.full((2, len(starts)), _FAR)
    _warp_endings(frames, products, starts - starts[0], lengths, penalty, out)
    return out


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
        packed = pack_templates([templates[i] for i in some])
        matrix, found = packed.reshape(-1, width).T, np.empty((len(clips), len(some)), np.float32)
        step = max(1, _PIECE * len(clips) // (len(frames) * matrix.shape[1]))
        for first in range(0, len(clips), step):
            edges = bounds[first : first + step + 1]
            similarities = (frames[edges[0] : edges[-1]] @ matrix).reshape(-1, *packed.shape[:2])
            _warp_clips(similarities, edges - edges[0], lengths[some], penalty, found[first:])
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
