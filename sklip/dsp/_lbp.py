"""Uniform local binary patterns of eight neighbours (Ojala et al. 2002, as Zhou 2010 cites it)."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from sklip._stream import Array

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


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
def _codes(frames: Array, radius: int, table: Array) -> Array:
    n_frames, height, width = frames.shape
    stride = width + 2 * radius
    padded = np.zeros((height + 2 * radius) * stride, np.float32)
    patterns = np.empty(height * stride, np.uint8)
    out = np.empty(frames.shape, np.uint8)
    for t in range(n_frames):
        _patterns(frames[t], radius, padded, patterns)
        for y in range(height):
            row, source = out[t, y], patterns[y * stride :]
            for x in range(width):
                row[x] = table[source[x]]
    return out


@njit(cache=True, nogil=True)
def _count(codes: Array, row_bins: Array, column_bins: Array, out: Array) -> None:
    counts = np.empty(out.shape[1], np.uint32)
    for t in range(codes.shape[0]):
        counts[:] = 0
        for y in range(codes.shape[1]):
            row, bins = codes[t, y], counts[row_bins[y] :]
            for x in range(len(row)):
                bins[column_bins[x] + row[x]] += np.uint32(1)
        for i in range(len(counts)):
            out[t, i] = counts[i]


def lbp_codes(frames: Array, radius: int) -> Array:
    """Return the code, 0 to 58, of every pixel of uint8 ``(T, h, w)`` frames.

    Pixels beyond the edge count as black, as in scikit-image.
    """
    frames = np.ascontiguousarray(frames).view()
    frames.flags.writeable = False  # one compiled signature for all callers
    return _codes(frames, int(radius), _CODES)


def block_histograms(codes: Array, blocks: tuple[int, int]) -> Array:
    """Count codes in a grid of blocks: ``(T, rows * columns, 59)``, each block summing to 1."""
    n_frames, height, width = codes.shape
    rows, columns = (
        np.repeat(np.arange(n), np.diff(np.arange(n + 1) * size // n))
        for n, size in zip(blocks, (height, width))
    )
    counts = np.empty((n_frames, blocks[0] * blocks[1], N_CODES), np.float32)
    _count(
        np.ascontiguousarray(codes),
        (rows * blocks[1] * N_CODES).astype(np.uint32),
        (columns * N_CODES).astype(np.uint32),
        counts.reshape(n_frames, -1),
    )
    counts /= np.outer(np.bincount(rows), np.bincount(columns)).reshape(-1, 1).astype(np.float32)
    return counts


def lbp_histograms(frames: Array, radii: Sequence[int], blocks: tuple[int, int]) -> Array:
    """Return ``(T, radii * blocks * 59)`` histograms of uint8 frames, in that nesting."""
    parts = [block_histograms(lbp_codes(frames, radius), blocks) for radius in radii]
    return np.concatenate(parts, axis=1).reshape(len(frames), -1)


def lbp_top(frames: Array, radius: int, blocks: tuple[int, int, int]) -> Array:
    """Return histograms of the XY, XT and YT planes in a (time, row, column) grid of blocks."""
    # A clip does not go black beyond its ends, so its first and last frames are held.
    held = np.pad(frames, ((radius, radius), (0, 0), (0, 0)), mode="edge")
    planes = [
        lbp_codes(frames, radius),
        lbp_codes(held.transpose(1, 0, 2), radius).transpose(1, 0, 2)[radius:-radius],
        lbp_codes(held.transpose(2, 0, 1), radius).transpose(1, 2, 0)[radius:-radius],
    ]
    by_frame = np.stack([block_histograms(codes, blocks[1:]) for codes in planes], axis=1)
    return np.ravel([part.mean(axis=0) for part in np.array_split(by_frame, blocks[0])])
