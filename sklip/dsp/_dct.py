"""The two-dimensional discrete cosine transform."""

from functools import lru_cache

import numpy as np
import scipy.fft

from sklip._utils import Array


@lru_cache
def _basis(n: int) -> Array:
    return scipy.fft.dct(np.eye(n, dtype=np.float32), norm="ortho")  # (pixels, frequencies)


def dct_coefficients(frames: Array, chosen: Array | None = None) -> Array:
    """Return the orthonormal two-dimensional DCT-II of each frame.

    Parameters
    ----------
    frames : ndarray of shape (T, height, width)
    chosen : int ndarray of shape (k,), optional
        The coefficients to compute, each as ``row * width + column``. By default all.

    Returns
    -------
    float32 ndarray of shape (T, k) or (T, height * width)
        In the unit of the pixels.

    References
    ----------
    P. Lucey and G. Potamianos, "Lipreading using profile versus frontal views", 2006, section
    III.A.
    """
    n_frames, height, width = frames.shape
    rows, columns = np.divmod(np.arange(height * width) if chosen is None else chosen, width)
    down, across = _basis(height)[:, : rows.max() + 1], _basis(width)[:, : columns.max() + 1]
    out = np.empty((n_frames, len(rows)), np.float32)
    step = max(1, 2**15 // (height * width))  # frames that stay in the processor's cache
    for first in range(0, n_frames, step):
        part = frames[first : first + step].astype(np.float32)
        out[first : first + step] = (down.T @ (part @ across))[:, rows, columns]
    return out
