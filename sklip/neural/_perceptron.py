"""A small network over time on vectors, and its training, in numpy alone."""

from collections.abc import Iterator

import numpy as np

from sklip._utils import Array, kernel
from sklip.neural._config import LABEL_SMOOTHING, SLACK, WIDTH, dropout

_BLOCKS = 3
_DROPOUT, _WEIGHT_DECAY = 0.15, 0.1
_MOMENTUM, _MEMORY = 0.9, 0.999  # of Adam's first and second moments

#: By layer, a matrix whose last row is the bias.
Weights = list[Array]


def drawn(n_inputs: int, n_outputs: int, rng: np.random.Generator) -> Weights:
    """Return the weights of an untrained network."""
    shapes = [(n_inputs, WIDTH), *[(3 * WIDTH, WIDTH)] * _BLOCKS, (WIDTH, n_outputs)]
    return [(rng.uniform(-1, 1, (a + 1, b)) / a**0.5).astype(np.float32) for a, b in shapes]


def _layer(rows: Array, matrix: Array) -> Array:
    out = rows @ matrix[:-1]
    out += matrix[-1]
    return out


def _with_neighbours(hidden: Array, length: int) -> Array:
    """Put each frame between the one before and the one after. Beyond a clip's ends are zeros."""
    clips = hidden.reshape(-1, length, WIDTH)
    out = np.empty((len(clips), length, 3, WIDTH), hidden.dtype)
    out[:, 0, 0] = out[:, -1, 2] = 0
    out[:, 1:, 0], out[:, :, 1], out[:, :-1, 2] = clips[:, :-1], clips, clips[:, 1:]
    return out.reshape(len(hidden), -1)


def forward(
    weights: Weights, clips: Array, masks: Array | None = None
) -> tuple[Array, list[Array], list[Array]]:
    """Return a row of logits for each frame of ``(n, T, d)``, and each layer's input and slopes.

    One layer on each frame is followed by residual ones over three frames, with dropout ``masks``.
    """
    inputs, slopes, hidden = [clips.reshape(-1, clips.shape[2])], [], np.zeros((), "f")
    for i, matrix in enumerate(weights[:-1]):
        out = _layer(inputs[i], matrix)
        slopes.append((out > 0) * masks[i - 1] if i and masks is not None else out > 0)
        out *= slopes[i]
        hidden = hidden + out
        inputs.append(_with_neighbours(hidden, clips.shape[1]) if i < _BLOCKS else hidden)
    return _layer(hidden, weights[-1]), inputs, slopes


@kernel(fastmath=True)
def _loss_slopes(odds: Array, states: Array) -> None:
    """Turn ``(n, steps, states)`` odds into the slopes of the loss by their logits, in place.

    The loss is the smoothed cross-entropy, and that of hitting any state that is near in time.
    """
    n, steps, n_states = odds.shape
    share, near = np.float32(1 / (n * steps)), np.empty(2 * SLACK + 1, np.float32)
    for clip in range(n):
        for t in range(steps):
            row, around = odds[clip, t], states[clip, max(0, t - SLACK) : t + SLACK + 1]
            total = hit = np.float32(0)
            for k in range(n_states):
                total += row[k]
            for j, state in enumerate(around):
                near[j] = row[state] / total * (state not in around[:j])
                hit += near[j]
            gain = np.float32(share * (1 + hit / (hit + 1e-4)) / total)
            floor = np.float32(share * LABEL_SMOOTHING / n_states)
            for k in range(n_states):
                row[k] = gain * row[k] - floor
            row[states[clip, t]] -= share * (1 - LABEL_SMOOTHING)
            for j, state in enumerate(around):
                row[state] -= share * near[j] / (hit + 1e-4)


def gradients(weights: Weights, clips: Array, states: Array, masks: Array | None) -> Weights:
    """Return the slopes of the loss by the weights, given ``(n, steps)`` states."""
    flow, inputs, slopes = forward(weights, clips, masks)
    odds = flow.reshape(*states.shape, -1)
    odds -= odds.max(axis=2, keepdims=True)
    # Far lower values would give subnormal floats, which are slow.
    _loss_slopes(np.exp(np.maximum(odds, -40, out=odds), out=odds), states)
    out, hidden = [np.empty_like(matrix) for matrix in weights], flow @ weights[-1][:-1].T
    for i in range(len(weights) - 1, -1, -1):
        flow = flow if i == len(slopes) else hidden * slopes[i]
        np.matmul(inputs[i].T, flow, out=out[i][:-1])
        out[i][-1] = np.ones(len(flow), flow.dtype) @ flow
        if 0 < i < len(slopes):
            back = (flow @ weights[i][:-1].T).reshape(*clips.shape[:2], 3, WIDTH)
            by_clip = hidden.reshape(*clips.shape[:2], WIDTH)
            by_clip += back[:, :, 1]
            by_clip[:, :-1] += back[:, 1:, 0]
            by_clip[:, 1:] += back[:, :-1, 2]
    return out


@kernel(fastmath=True)
def _adamw(values: Array, slopes: Array, moments: Array, rate: float, step: int) -> None:
    """Take one step of AdamW (Loshchilov and Hutter 2019, second-hand), in place."""
    size = np.float32(rate * (1 - _MEMORY**step) ** 0.5 / (1 - _MOMENTUM**step))
    kept, first, second = np.float32(1 - rate * _WEIGHT_DECAY), moments[0], moments[1]
    for i in range(len(values)):
        slope = slopes[i] + np.float32(1e-15)  # A dead unit's moments must not turn subnormal.
        first[i] += np.float32(1 - _MOMENTUM) * (slope - first[i])
        second[i] += np.float32(1 - _MEMORY) * (slope * slope - second[i])
        values[i] = kept * values[i] - size * first[i] / (np.sqrt(second[i]) + np.float32(1e-8))


def train(
    start: Weights,
    batches: Iterator[tuple[Array, Array]],
    rates: Iterator[float],
    rng: np.random.Generator,
) -> Weights:
    """Return the weights after a step on a batch of clips and states at each learning rate."""
    weights = [matrix.copy() for matrix in start]
    moments = [np.zeros((2, matrix.size), np.float32) for matrix in weights]
    for step, (rate, (clips, states)) in enumerate(zip(rates, batches), 1):
        masks = dropout((_BLOCKS, clips[..., 0].size, WIDTH), _DROPOUT, rng)
        for matrix, slopes, own in zip(weights, gradients(weights, clips, states, masks), moments):
            _adamw(matrix.ravel(), slopes.ravel(), own, rate, step)
    return weights
