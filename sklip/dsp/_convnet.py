"""Running small convolutional networks, whose weights are plain arrays."""

import functools

import cv2
import numpy as np

from sklip._utils import Array, frozen, kernel

_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 12)
_PIECE = 2**17  # values of unfolded input that stay in the processor's cache


def local_contrast(frames: Array) -> Array:
    """Take the light out of small pictures: its level, its slopes and its contrast.

    Parameters
    ----------
    frames : uint8 ndarray of shape (T, h, w)

    Returns
    -------
    float32 ndarray of the same shape
        Log-levels less their local mean, at about unit spread in each frame.
    """
    levels = cv2.LUT(frames.reshape(len(frames), -1), _LOG_LEVELS).reshape(frames.shape)
    down, across = (_blur(n, frames.shape[2] / 8) for n in frames.shape[1:])
    levels -= down @ levels @ across.T
    levels /= np.abs(levels).mean(axis=(1, 2), keepdims=True) + np.float32(0.01)
    return 2 * levels / (2 + np.abs(levels))  # A bright wall must not drown the lips.


@functools.cache
def _blur(n: int, sigma: float) -> Array:
    weights = np.exp(-0.5 * ((np.arange(n) - np.arange(n)[:, None]) / sigma) ** 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel()
def _unfold(images: Array, rows: int, columns: int, stride: int, out: Array) -> None:
    """Write the window of each output pixel to ``out``. Beyond the edges are zeros."""
    n, height, width, depth = images.shape
    flat, run = images.reshape(n, height, width * depth), columns * depth
    for i in range(n):
        for y in range(out.shape[1]):
            for dy in range(rows):
                source = y * stride + dy - rows // 2
                for x in range(out.shape[2]):
                    target, start = out[i, y, x, dy * run :], (x * stride - columns // 2) * depth
                    low, high = max(0, -start), min(run, width * depth - start)
                    if not 0 <= source < height:
                        low = high = 0
                    line = flat[i, min(max(source, 0), height - 1), start + low :]
                    for k in range(low):
                        target[k] = 0
                    inside = target[low:]
                    for k in range(high - low):
                        inside[k] = line[k]
                    for k in range(high, run):
                        target[k] = 0


def convolve(images: Array, weights: Array, bias: Array, stride: int = 1) -> Array:
    """Apply one convolutional layer, padded with zeros, and then a rectifier.

    Parameters
    ----------
    images : float32 ndarray of shape (n, h, w, inputs)
    weights : float32 ndarray of shape (rows, columns, inputs, outputs)
        Rows and columns are odd.
    bias : float32 ndarray of shape (outputs,)
    stride : int, default=1

    Returns
    -------
    float32 ndarray of shape (n, ceil(h / stride), ceil(w / stride), outputs)
    """
    images, matrix = frozen(np.ascontiguousarray(images)), weights.reshape(-1, len(bias))
    shape = tuple(-(-size // stride) for size in images.shape[1:3])
    out = np.empty((len(images), *shape, len(bias)), np.float32)
    step = max(1, _PIECE // (shape[0] * shape[1] * len(matrix)))
    windows = np.empty((min(step, len(images)), *shape, len(matrix)), np.float32)
    for first in range(0, len(images), step):
        part = images[first : first + step]
        _unfold(part, weights.shape[0], weights.shape[1], stride, windows)
        target = out[first : first + step].reshape(-1, len(bias))
        np.matmul(windows[: len(part)].reshape(-1, len(matrix)), matrix, out=target)
    out += bias
    return np.maximum(out, 0, out=out)
