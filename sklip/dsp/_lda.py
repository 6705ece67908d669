"""Linear discriminant analysis, and the maximum-likelihood linear transform after it."""

from collections.abc import Callable, Iterable

import numpy as np
import scipy.linalg
import scipy.sparse

from sklip._utils import Array

#: Yields ``(frames, classes)`` in pieces, anew at each call, so that all need never be held.
Batches = Callable[[], Iterable[tuple[Array, Array]]]


def class_sums(rows: Array, classes: Array, n_classes: int) -> Array:
    """Return the sum of the rows of each class.

    Parameters
    ----------
    rows : ndarray of shape (n, d)
    classes : int ndarray of shape (n,)
        The class of each row, from 0 to ``n_classes - 1``.
    n_classes : int

    Returns
    -------
    float64 ndarray of shape (n_classes, d)
        Zeros for a class without rows.
    """
    n = len(rows)
    members = scipy.sparse.csc_matrix((np.ones(n, "f"), classes, np.arange(n + 1)), (n_classes, n))
    return np.asarray(members @ rows, dtype=float)


def lda(batches: Batches, n_classes: int, n_components: int, shrinkage: float) -> Array:
    """Return the directions that part the classes best, by linear discriminant analysis.

    Where the classes span fewer directions than are asked for, those of most variance follow.

    Parameters
    ----------
    batches : callable
        Each call yields all the data anew, as pairs of ``(n, d)`` frames and their ``(n,)``
        classes, which run from 0 to ``n_classes - 1``.
    n_classes : int
    n_components : int
        Directions to return, or d if that is fewer.
    shrinkage : float
        How far the within-class covariance moves towards a multiple of the identity, from 0 to 1.

    Returns
    -------
    ndarray of shape (d, n_components)
        Best first. Each has unit variance under the shrunk within-class covariance.

    References
    ----------
    P. Lucey and G. Potamianos, "Lipreading using profile versus frontal views", 2006, section
    III.A.
    """
    counts, sums, squares = np.zeros(n_classes), np.zeros(1), np.zeros(1)
    for frames, classes in batches():
        counts += np.bincount(classes, minlength=n_classes)
        sums = sums + class_sums(frames, classes, n_classes)
        squares = squares + frames.T @ frames
    n, d = counts.sum(), len(squares)
    mean = sums.sum(axis=0) / n
    between = (sums.T / np.maximum(counts, 1)) @ sums / n - np.outer(mean, mean)
    total = squares / n - np.outer(mean, mean)
    within = total - between
    # The second term outweighs float32 rounding, so the matrix stays definite on any data.
    floor = shrinkage * max(np.trace(within), 0) / d + 1e-5 * np.trace(squares) / n / d + 1e-30
    within = (1 - shrinkage) * within + floor * np.eye(d)
    top = (max(0, d - n_components), d - 1)
    directions = scipy.linalg.eigh(between + 1e-3 * total, within, subset_by_index=top)[1][:, ::-1]
    largest = np.abs(directions).argmax(axis=0)
    return directions * np.sign(directions[largest, range(len(largest))])


def class_covariances(frames: Array, classes: Array, smoothing: float) -> tuple[Array, Array]:
    """Return the counts and covariances of the classes that occur.

    Each moves towards the pooled covariance by ``smoothing`` frames' worth.
    """
    order = np.argsort(classes, kind="stable")
    groups = [frames[rows] for rows in np.split(order, 1 + np.flatnonzero(np.diff(classes[order])))]
    counts = np.array([len(group) for group in groups], float)
    scatters = np.array([(c := group - group.mean(axis=0)).T @ c for group in groups], float)
    pooled = scatters.sum(axis=0) / counts.sum()
    pooled += (1e-3 * np.trace(pooled) / len(pooled) + 1e-6) * np.eye(len(pooled))
    return counts, (scatters + smoothing * pooled) / (counts + smoothing)[:, None, None]


def mllt(counts: Array, covariances: Array, n_iter: int = 20) -> Array:
    """Return the square matrix A under which diagonal Gaussians fit the classes best.

    For rows a_i, covariances S_c and counts N_c that sum to beta:
    ``G_i = sum_c N_c S_c / (a_i S_c a_i')``, ``c_i`` is column i of ``inv(A)``, and
    ``a_i = inv(G_i) c_i sqrt(beta / (c_i' inv(G_i) c_i))``.

    Parameters
    ----------
    counts : ndarray of shape (n_classes,)
        Frames in each class.
    covariances : ndarray of shape (n_classes, d, d)
        Positive definite.
    n_iter : int, default=20
        Sweeps over the rows of A, which starts as the identity.

    Returns
    -------
    ndarray of shape (d, d)
        Apply it as ``frames @ A.T``.

    References
    ----------
    M. Gales, "Semi-tied covariance matrices for hidden Markov models", 1999 (second-hand).
    """
    d = covariances.shape[1]
    flat, transform = covariances.reshape(len(counts), -1), np.eye(d)
    for _ in range(n_iter):
        variances = (transform[:, :, None] * transform[:, None]).reshape(d, -1) @ flat.T
        weighted = ((counts / variances) @ flat).reshape(d, d, d)  # G_i depends on row i alone
        inverse = np.linalg.inv(transform)
        for i in range(d):
            cofactor = inverse[:, i].copy()
            row = np.linalg.solve(weighted[i], cofactor)
            row *= np.sqrt(counts.sum() / (cofactor @ row))
            # Sherman-Morrison keeps the inverse in step with the new row.
            inverse -= np.outer(cofactor, (row - transform[i]) @ inverse) / (row @ cofactor)
            transform[i] = row
    return transform


def lda_mllt(batches: Batches, n_classes: int, n_components: int, shrinkage: float) -> Array:
    """Return the projection of `lda` followed by `mllt`.

    Parameters
    ----------
    batches : callable
        As in `lda`.
    n_classes : int
    n_components : int
        As in `lda`.
    shrinkage : float
        As in `lda`.

    Returns
    -------
    float32 ndarray of shape (d, n_components)
        Apply it as ``frames @ projection``.

    References
    ----------
    P. Lucey and G. Potamianos, "Lipreading using profile versus frontal views", 2006, section
    III.A.

    M. Gales, "Semi-tied covariance matrices for hidden Markov models", 1999 (second-hand).
    """
    directions = lda(batches, n_classes, n_components, shrinkage).astype(np.float32)
    projected = [(frames @ directions, classes) for frames, classes in batches()]
    frames, classes = map(np.concatenate, zip(*projected))
    counts, covariances = class_covariances(frames, classes, smoothing=2 * frames.shape[1])
    return (directions @ mllt(counts, covariances).T).astype(np.float32)
