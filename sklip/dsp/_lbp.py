"""Uniform local binary patterns of eight neighbours (Ojala et al. 2002, as Zhou 2010 cites it)."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from sklip._utils import Array, frozen, kernel

N_CODES = 59


def _uniform_codes() -> Array:
    """Map the 256 patterns to scikit-image's ``nri_uniform`` numbering."""
    codes = np.full(256, 58, np.uint8)
    codes[0], codes[255] = 0, 57
    for ones in range(1, 8):
        for turn in range(8):
            pattern = sum(1 << (bit - turn) % 8 for bit in range(ones))
            codes[pattern] = 1 + 8 * (ones - 1) + turn
    return codes


_CODES = _uniform_codes()


@kernel()
def _patterns(image: Array, radius: int, padded: Array, out: Array) -> None:
    """Write each pixel's pattern to ``out``, which has the row length of ``padded``.

    The image is walked as one flat run, so that every loop vectorises.
    """
    height, width = image.shape
    stride = width + 2 * radius
    for y in range(height):
        row, source = padded[(y + radius) * stride + radius :], image[y]
        for x in range(width):
            row[x] = source[x]
    origin, n = radius * stride + radius, (height - 1) * stride + width
    centre = padded[origin:]
    east, west = padded[origin + radius :], padded[origin - radius :]
    north, south = padded[origin - radius * stride :], padded[origin + radius * stride :]
    for i in range(n):
        c = centre[i]
        out[i] = (east[i] >= c) | (north[i] >= c) << 2 | (west[i] >= c) << 4 | (south[i] >= c) << 6

    near = int(radius * np.sqrt(0.5))
    far = round(radius * np.sqrt(0.5), 5) - near
    inner, side, outer = np.float32((1 - far) ** 2), np.float32(far - far**2), np.float32(far**2)
    for bit, dy, dx in ((2, -1, 1), (8, -1, -1), (32, 1, -1), (128, 1, 1)):
        at = origin + near * (dy * stride + dx)
        p, q = padded[at:], padded[at + dx :]
        r, s = padded[at + dy * stride :], padded[at + dy * stride + dx :]
        for i in range(n):
            c = centre[i]
            # Differences come first, so that a flat patch is an exact tie.
            rise = inner * (p[i] - c) + side * ((q[i] - c) + (r[i] - c)) + outer * (s[i] - c)
            out[i] |= np.uint8(bit) if rise >= 0 else np.uint8(0)


@kernel()
def _all_patterns(frames: Array, radius: int) -> Array:
    """Return ``(T, h, w + 2 * radius)`` patterns. The columns past w mean nothing."""
    n_frames, height, width = frames.shape
    stride = width + 2 * radius
    padded = np.zeros((height + 2 * radius) * stride, np.float32)
    out = np.empty((n_frames, height * stride), np.uint8)
    for t in range(n_frames):
        _patterns(frames[t], radius, padded, out[t])
    return out.reshape(n_frames, height, stride)


@kernel()
def _count(
    patterns: Array, table: Array, rows: Array, columns: Array, out: Array, part: int
) -> None:
    """Write histograms to ``out[:, part]``. ``rows`` and ``columns`` add up to first bins."""
    counts = np.empty(out.shape[2], np.uint32)
    for t in range(patterns.shape[0]):
        counts[:] = 0
        for y in range(len(rows)):
            row, bins = patterns[t, y], counts[rows[y] :]
            for x in range(len(columns)):
                bins[columns[x] + table[row[x]]] += np.uint32(1)
        for first in range(0, len(counts), N_CODES):
            block, target = counts[first : first + N_CODES], out[t, part, first:]
            scale = np.float32(1 / block.sum())
            for i in range(N_CODES):
                target[i] = np.float32(block[i]) * scale


def _patterns_of(frames: Array, radius: int) -> Array:
    # Read-only and contiguous, so that one compiled signature serves all callers.
    return _all_patterns(frozen(np.ascontiguousarray(frames)), int(radius))


@lru_cache
def _first_bins(size: int, n_blocks: int, stride: int) -> Array:
    runs = np.diff(np.arange(n_blocks + 1) * size // n_blocks)
    return np.repeat(np.arange(n_blocks, dtype=np.uint32) * np.uint32(stride), runs)


def _histograms(planes: list[Array], shape: tuple[int, ...], blocks: tuple[int, ...]) -> Array:
    """Return ``(T, planes * blocks * 59)`` for frames of the given shape. Each block sums to 1."""
    out = np.empty((shape[0], len(planes), blocks[0] * blocks[1] * N_CODES), np.float32)
    rows = _first_bins(shape[1], blocks[0], blocks[1] * N_CODES)
    columns = _first_bins(shape[2], blocks[1], N_CODES)
    for part, patterns in enumerate(planes):
        _count(np.ascontiguousarray(patterns), _CODES, rows, columns, out, part)
    return out.reshape(len(out), -1)


def lbp_codes(frames: Array, radius: int) -> Array:
    """Return the uniform local binary pattern of every pixel.

    Pixels beyond the edge count as black, as in scikit-image.

    Parameters
    ----------
    frames : uint8 ndarray of shape (T, height, width)
    radius : int
        The distance of the eight neighbours, in pixels.

    Returns
    -------
    uint8 ndarray of shape (T, height, width)
        Codes from 0 to 58, numbered as scikit-image's ``nri_uniform``.

    References
    ----------
    T. Ojala et al., "Multiresolution gray scale and rotation invariant texture analysis with local
    binary patterns", TPAMI 24(7), 2002 (second-hand).
    """
    return _CODES[_patterns_of(frames, radius)[:, :, : frames.shape[2]]]


def lbp_histograms(frames: Array, radii: Sequence[int], blocks: tuple[int, int]) -> Array:
    """Return each frame's histograms of `lbp_codes`, in a grid of blocks.

    Parameters
    ----------
    frames : uint8 ndarray of shape (T, height, width)
    radii : sequence of int
        The distances of the neighbours, in pixels.
    blocks : (rows, columns)
        Blocks each way.

    Returns
    -------
    float32 ndarray of shape (T, len(radii) * rows * columns * 59)
        In that nesting. Each histogram sums to 1.

    References
    ----------
    Z. Zhou, G. Zhao and M. Pietikäinen, "Lipreading: a graph embedding approach", 2010, section 3.

    T. Ojala et al., "Multiresolution gray scale and rotation invariant texture analysis with local
    binary patterns", TPAMI 24(7), 2002 (second-hand).
    """
    return _histograms([_patterns_of(frames, r) for r in radii], frames.shape, blocks)


def lbp_top(frames: Array, radius: int, blocks: tuple[int, int, int]) -> Array:
    """Return a clip's histograms of local binary patterns on the XY, XT and YT planes.

    Parameters
    ----------
    frames : uint8 ndarray of shape (T, height, width)
    radius : int
        The distance of the neighbours, in pixels and in frames.
    blocks : (time, rows, columns)
        Blocks each way.

    Returns
    -------
    float32 ndarray of shape (time * 3 * rows * columns * 59,)
        In that nesting, with the planes second. Each histogram sums to 1.

    References
    ----------
    G. Zhao et al., "Lipreading with local spatiotemporal descriptors", TMM 11(7), 2009
    (second-hand).
    """
    # A clip does not go black beyond its ends, so its first and last frames are held.
    held = np.pad(frames, ((radius, radius), (0, 0), (0, 0)), mode="edge")
    spoken = slice(radius, radius + len(frames))
    planes = [
        _patterns_of(frames, radius),
        _patterns_of(held.transpose(1, 0, 2), radius).transpose(1, 0, 2)[spoken],
        _patterns_of(held.transpose(2, 0, 1), radius).transpose(1, 2, 0)[spoken],
    ]
    by_frame = _histograms(planes, frames.shape, blocks[1:])
    return np.ravel([part.mean(axis=0) for part in np.array_split(by_frame, blocks[0])])
