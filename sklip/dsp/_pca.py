"""Leading principal axes, without a full decomposition."""

import numpy as np
import scipy.linalg

from sklip._utils import Array


def principal_axes(frames: Array, n_axes: int) -> Array:
    """Return the leading principal axes, by subspace iteration where few of many are wanted.

    Parameters
    ----------
    frames : ndarray of shape (n, d)
        Rows whose mean has been removed.
    n_axes : int
        The most axes to return.

    Returns
    -------
    ndarray of shape (d, k)
        Orthonormal, by falling variance. Axes without variance are left out, so k may be below
        ``n_axes``; it is at least 1.

    References
    ----------
    N. Halko, P. Martinsson and J. Tropp, "Finding structure with randomness", 2011 (second-hand).
    """
    wide = len(frames) < frames.shape[1]
    gram = frames @ frames.T if wide else frames.T @ frames
    if len(gram) <= 2 * n_axes:
        values, vectors = scipy.linalg.eigh(gram, driver="evd", check_finite=False)
    else:
        # Subspace iteration from a fixed start. The last axes carry little, and need not be exact.
        span = np.random.default_rng(0).standard_normal((len(gram), n_axes + 20), np.float32)
        for _ in range(2):
            span = scipy.linalg.lu(gram @ span, permute_l=True, check_finite=False)[0]
        span = scipy.linalg.qr(gram @ span, mode="economic", check_finite=False)[0]
        values, vectors = scipy.linalg.eigh(span.T @ gram @ span, driver="evd", check_finite=False)
        vectors = span @ vectors
    keep = np.flatnonzero(values > 1e-5 * values[-1])[::-1][:n_axes]
    if not len(keep):
        return np.eye(frames.shape[1], 1, dtype=frames.dtype)
    axes = frames.T @ vectors[:, keep] if wide else vectors[:, keep]
    return axes / np.linalg.norm(axes, axis=0)
