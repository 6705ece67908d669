"""Finding the mouth in a crop of it, by a small network, and cutting it out in a given place.

A pose is a row of x and y of the mouth, the log of its usual width, its tilt, and the log of how
much the picture is squeezed from above. Lengths are in crop widths, from the crop's middle.
"""

import functools
from importlib import resources

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from sklip._utils import Array, frozen
from sklip.dsp import convolve, halve, interpolate, local_contrast, resize

VIEW = (32, 48)  # pixels that the networks see
#: Where they expect the mouth.
CANONICAL = np.array([0, -0.057, np.log(1 / 1.6), 0, 0])
_STRIDES = (2, 2, 1, 2)
_PIECE = 128  # frames at a time
_ROUGH_EVERY, _CLOSE_EVERY = 8, 2  # frames between the looks of a follower
_SMOOTHING = np.array([0.06, 0.06, 0.5, 0.3, 1.0])  # seconds, for each part of a pose

Weights = dict[str, Array]


@functools.cache
def shipped_weights(name: str) -> Weights:
    """Return the weights of the ``"locator"`` or the ``"encoder"``, in half precision."""
    with (resources.files("sklip.roi") / "weights" / f"{name}.npz").open("rb") as file:
        return {key: frozen(value) for key, value in np.load(file).items()}


def unpacked(weights: Weights) -> Weights:
    """Return weights in single precision, to compute with."""
    return {name: value.astype(np.float32) for name, value in weights.items()}


def layer(weights: Weights, name: str) -> tuple[Array, Array]:
    """Return a layer's weights and bias."""
    return weights[f"{name}.weights"], weights[f"{name}.bias"]


def _look(views: Array, weights: Weights) -> Array:
    """Return the pose of the mouth in each view."""
    out = []
    for first in range(0, len(views), _PIECE):
        x = local_contrast(views[first : first + _PIECE])[..., None]
        for i, stride in enumerate(_STRIDES):
            x = convolve(x, *layer(weights, f"frame{i}"), stride)
        x = convolve(x.reshape(len(x), 1, 1, -1), *layer(weights, "dense0"))[:, 0, 0]
        out.append(0.1 * (x @ weights["head.weights"] + weights["head.bias"]))
    return np.concatenate(out)


def _matrices(poses: Array) -> Array:
    """Return ``(T, 3, 3)`` maps from a mouth's own coordinates to those of its crop."""
    x, y, size, slope, squeeze = np.atleast_2d(poses).T
    size, tall, zero = np.exp(size), np.exp(size - squeeze), np.zeros_like(x)
    lean = -slope * tall * np.exp(2 * squeeze)
    return np.array([[size, lean, x], [slope * size, tall, y], [zero, zero, zero + 1]]).T.swapaxes(
        1, 2
    )


def _pixels(shape: tuple[int, ...]) -> Array:
    """Return the map to an image's pixels. Whatever its shape, it counts as two thirds high."""
    height, width = shape
    return np.array([[width, 0, (width - 1) / 2], [0, 1.5 * height, (height - 1) / 2], [0, 0, 1]])


def recut(frames: Array, poses: Array, target: Array, size: tuple[int, int]) -> Array:
    """Return frames of ``size``, moved so that the mouth goes from its ``poses`` to ``target``."""
    maps = _pixels(frames.shape[1:]) @ _matrices(poses) @ np.linalg.inv(_matrices(target))
    # Cutting at twice the size and halving keeps fine texture from aliasing.
    finer = 1 + int(frames.shape[2] > 1.3 * size[1])
    shape = finer * size[0], finer * size[1]
    flags, out = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, np.empty((len(frames), *size), np.uint8)
    for i, matrix in enumerate((maps @ np.linalg.inv(_pixels(shape)))[:, :2]):
        cut = cv2.warpAffine(frames[i], matrix, shape[::-1], None, flags, cv2.BORDER_REPLICATE)
        out[i] = halve(cut, finer - 1)
    return out


def steadied(poses: Array, rate: float, seconds: Array = _SMOOTHING) -> Array:
    """Smooth each part of the poses over time."""
    parts = zip(poses.T, seconds * rate)
    return np.column_stack([gaussian_filter1d(p, s, mode="mirror", truncate=2) for p, s in parts])


def locate(frames: Array, rate: float, weights: Weights, per_second: float = 30) -> Array:
    """Return the mouth's pose in each grey frame: roughly, and then from so many closer looks."""
    seldom, often = (max(1, round(rate / n)) for n in (4, per_second))
    rough = _look(np.array([resize(frame, VIEW) for frame in frames[::seldom]]), weights)
    rough = steadied(rough, rate / seldom, np.maximum(_SMOOTHING, 0.2))
    rough = interpolate(rough, np.arange(0, len(frames), often) / seldom)
    return interpolate(
        _closer_look(frames[::often], rough, weights), np.arange(len(frames)) / often
    ).astype(float)


def _closer_look(frames: Array, rough: Array, weights: Weights) -> Array:
    fine = _look(recut(frames, rough, CANONICAL, VIEW), weights)
    whole = _matrices(rough) @ np.linalg.inv(_matrices(CANONICAL)) @ _matrices(fine)
    (size, _, x), (rise, tall, y) = whole[:, :2].transpose(1, 2, 0)
    size, tall = np.maximum(size, 0.05), np.maximum(tall, 0.05)
    return np.column_stack([x, y, np.log(size), rise / size, np.log(size / tall)])


class PoseFollower:
    """Follows the mouth in crops that arrive in pieces, with no look ahead."""

    def __init__(self, weights: Weights, rate: float) -> None:
        self._weights, self._count = weights, 0
        self._pull = 1 - np.exp(-1 / (rate * _SMOOTHING))
        self._rough, self._seen, self._pose = np.zeros(5), np.zeros(5), np.zeros(5)

    def push(self, frames: Array) -> Array:
        """Return the steady pose in each frame."""
        numbers, poses = self._count + np.arange(len(frames)), np.empty((len(frames), 5))
        self._count += len(frames)
        due = [resize(frame, VIEW) for frame in frames[numbers % _ROUGH_EVERY == 0]]
        looks, rough = iter(_look(np.array(due), self._weights) if due else ()), []
        for number in numbers[numbers % _CLOSE_EVERY == 0].tolist():
            if number % _ROUGH_EVERY == 0:
                self._rough = self._rough + (next(looks) - self._rough) * (0.6 if number else 1)
            rough.append(self._rough)
        close = frames[numbers % _CLOSE_EVERY == 0]
        looks = iter(_closer_look(close, np.array(rough), self._weights) if rough else ())
        for i, number in enumerate(numbers.tolist()):
            self._seen = self._seen if number % _CLOSE_EVERY else next(looks)
            self._pose += (self._seen - self._pose) * np.maximum(self._pull, 1 / (number + 1))
            poses[i] = self._pose
        return poses
