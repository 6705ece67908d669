"""The one trellis, which serves training, alignment, classification and decoding.

A graph lists its emitting nodes first, then its junctions, which take no time. The edges
into node n are ``starts[n]:starts[n + 1]``. An edge into an emitting node comes from the frame
before; an edge into a junction comes from an earlier node of the same frame. Paths begin at
the first junction.
"""

import numpy as np

from sklip._utils import Array, kernel

IMPOSSIBLE = -1e30
_STEPS, _REACH = 128, 16  # log(1 + exp(-x)) is tabulated so finely, so far: the error is < 2e-6
_SOFTPLUS = np.append(np.log1p(np.exp(-np.arange(_STEPS * _REACH) / _STEPS)), [0, 0])
_SEGMENTS = np.column_stack([_SOFTPLUS[:-1], np.diff(_SOFTPLUS)]).astype(np.float32)
_NEGLIGIBLE = 1e-6  # posterior mass that is not traced further


@kernel(fastmath=True)
def _log_add(a: float, b: float) -> float:
    place = min(abs(a - b), _REACH) * _STEPS
    i = np.uint32(place)
    return max(a, b) + _SEGMENTS[i, 0] + (place - i) * _SEGMENTS[i, 1]


@kernel(fastmath=True)
def forward(
    emitted: Array, columns: Array, starts: Array, sources: Array, weights: Array, best: bool
) -> Array:
    """Return ``(T + 1, nodes)`` log-probabilities of all paths, or of the ``best``, to each node.

    ``emitted[columns[n], t]`` is the log-likelihood of frame t at emitting node n.
    """
    n_frames, n_emitting, n_nodes = emitted.shape[1], len(columns), len(starts) - 1
    alpha, one = np.empty((n_frames + 1, n_nodes)), np.uint32(1)
    alpha[0] = IMPOSSIBLE
    alpha[0, n_emitting] = 0.0
    for t in range(n_frames + 1):
        now = alpha[t]
        emitting = 0, n_emitting if t else 0, alpha[t - 1]
        junctions = n_emitting + (t == 0), n_nodes, now
        for first, last, before in (emitting, junctions):
            for node in range(np.uint32(first), np.uint32(last)):
                edge, end = starts[node], starts[node + one]
                total = before[sources[edge]] + weights[edge] if edge < end else IMPOSSIBLE
                for other in range(edge + one, end):
                    value = before[sources[other]] + weights[other]
                    total = max(total, value) if best else _log_add(total, value)
                if node < n_emitting:
                    total += emitted[columns[node], np.uint32(t - 1)]
                now[node] = total
    return alpha


@kernel()
def backward(
    alpha: Array, columns: Array, starts: Array, sources: Array, weights: Array, n_columns: int
) -> tuple[Array, Array]:
    """Return the ``(columns, T)`` occupancies and the edge counts of paths to the last node.

    Posterior mass flows back along each node's edges in the shares in which alpha came in,
    so no beta is needed and nodes without mass cost nothing.
    """
    n_emitting, n_nodes = len(columns), alpha.shape[1]
    occupancy = np.zeros((n_columns, len(alpha) - 1), np.float32)
    counts, shares = np.zeros(len(sources)), np.empty(len(sources))
    now, before = np.zeros(n_nodes), np.zeros(n_nodes)
    now[n_nodes - 1] = 1.0
    for t in range(len(alpha) - 1, -1, -1):
        for node in range(n_nodes - 1, -1 if t else n_emitting, -1):
            mass, now[node] = now[node], 0.0
            if mass < _NEGLIGIBLE:
                continue
            row, target = (t - 1, before) if node < n_emitting else (t, now)
            if node < n_emitting:
                occupancy[columns[node], row] += mass
            top, total = IMPOSSIBLE, 0.0
            for edge in range(starts[node], starts[node + 1]):
                shares[edge] = alpha[row, sources[edge]] + weights[edge]
                top = max(top, shares[edge])
            for edge in range(starts[node], starts[node + 1]):
                shares[edge] = np.exp(shares[edge] - top) if shares[edge] > top - _REACH else 0.0
                total += shares[edge]
            for edge in range(starts[node], starts[node + 1]):
                flow = mass * shares[edge] / total
                counts[edge] += flow
                target[sources[edge]] += flow
        now, before = before, now
    return occupancy, counts


@kernel()
def backtrace(
    alpha: Array, n_emitting: int, starts: Array, sources: Array, weights: Array
) -> tuple[Array, Array]:
    """Return each frame's node on the best path to the last node, and whether a word starts."""
    t, node = len(alpha) - 1, alpha.shape[1] - 1
    nodes, entered = np.empty(t, np.int64), np.empty(t, np.bool_)
    while t > 0:
        row = t - 1 if node < n_emitting else t
        top, source = -np.inf, 0
        for edge in range(starts[node], starts[node + 1]):
            value = alpha[row, sources[edge]] + weights[edge]
            if value > top:
                top, source = value, int(sources[edge])
        if node < n_emitting:
            nodes[row], entered[row] = node, source >= n_emitting
        t, node = row, source
    return nodes, entered
