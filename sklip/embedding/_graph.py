"""Frame graphs, and the subspaces that they give (Zhou 2010, sections 2.1 and 2.2).

Frames at distance zero share a node, so a class's graph has one node for each frame of its
reference clip, however many clips there are.
"""

from collections.abc import Sequence

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.csgraph import dijkstra

from sklip._utils import Array
from sklip.dsp import class_sums

_NEGLIGIBLE = 1e-5  # heat weights below this are not searched for


def heat_kernel(nodes: Sequence[Array], rho: float) -> Array:
    """Return ``exp(-d^2 / rho)`` between nodes (Eq. 1), where d is the shortest path.

    Each step from a frame to the next in any clip is an edge of length 1.
    """
    n = max(int(path.max()) for path in nodes) + 1
    steps = np.concatenate([[path[:-1], path[1:]] for path in nodes], axis=1)
    edges = scipy.sparse.csr_matrix((np.ones(steps.shape[1]), tuple(steps)), shape=(n, n))
    limit = np.sqrt(-rho * np.log(_NEGLIGIBLE))
    return np.exp(-(dijkstra(edges, directed=False, unweighted=True, limit=limit) ** 2) / rho)


def laplacian_scatter(frames: Array, nodes: Array, kernel: Array) -> Array:
    """Return ``Z' L Z`` over the total weight, for the graph ``W[i, j] = kernel[node i, node j]``.

    With S the sums of the frames at each node, ``Z' W Z = S' K S``: W is never formed.
    """
    sums = class_sums(frames, nodes, len(kernel)).astype(np.float32)
    degrees = (kernel @ np.bincount(nodes, minlength=len(kernel)))[nodes]
    scaled = frames * np.sqrt(degrees, dtype=np.float32)[:, None]
    return (scaled.T @ scaled - sums.T @ (kernel.astype("f") @ sums)) / np.float32(degrees.sum())


def idle_scatter(runs: Sequence[Array], n_axes: int) -> Array:
    """Return the summed ``Z' L Z`` of non-speaking runs, each fully connected at weight 1 / n."""
    centred = np.concatenate([np.empty((0, n_axes), "f"), *(r - r.mean(axis=0) for r in runs)])
    return centred.T @ centred


def smooth_directions(frames: Array, cost: Array, ridge: float, n_directions: int) -> Array:
    """Return the leading solutions of ``C v = lambda (M + ridge) v``, at unit variance.

    These are the directions along which the class's ``frames`` vary most for their ``cost`` M.
    Directions beyond the rank of the frames are zero.
    """
    k = len(cost)
    spread = float(np.mean(frames**2))
    # The last term keeps M definite when the graphs cost nothing, or rounding makes it negative.
    shift = (ridge + 1e-3) * max(np.trace(cost) / k, 0) + 1e-5 * spread + 1e-20
    lower = scipy.linalg.cholesky(cost + np.float32(shift) * np.eye(k, dtype="f"), lower=True)
    white = scipy.linalg.solve_triangular(lower, frames.T, lower=True, check_finite=False)
    few = len(frames) < k  # Then the smaller of the two equivalent problems is over frames.
    gram = white.T @ white if few else white @ white.T
    top = (max(0, len(gram) - n_directions), len(gram) - 1)
    values, vectors = scipy.linalg.eigh(gram, subset_by_index=top, check_finite=False)
    vectors = vectors[:, values > max(1e-4 * values[-1], 0)][:, ::-1]
    vectors = scipy.linalg.solve_triangular(
        lower, white @ vectors if few else vectors, lower=True, trans="T", check_finite=False
    )
    directions = np.zeros((k, n_directions), np.float32)
    directions[:, : vectors.shape[1]] = vectors / np.sqrt(np.mean((frames @ vectors) ** 2, axis=0))
    return directions
