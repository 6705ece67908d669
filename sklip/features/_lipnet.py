"""Running the shipped encoder, on whole clips or on frames as they arrive."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sklip._stream import Stream
from sklip._utils import Array
from sklip.dsp import convolve, local_contrast, sample, ticks
from sklip.roi import (
    CANONICAL,
    VIEW,
    PoseFollower,
    layer,
    locate,
    recut,
    shipped_weights,
    steadied,
    unpacked,
)

RATE = 25.0
_STRIDES = (2, 2, 1, 2, 1)
_PIECE, _CONTEXT = 96, 2  # frames at a time, and the frames each way that the last layers see
_SQUEEZE = 0.5  # the share of a picture's estimated squeeze that is undone; the rest is noise


def _of_frames(pictures: Array, weights: dict[str, Array], sides: int) -> Array:
    """Return ``(sides, 1, T, d)`` for all pictures but the first and last. Side 2 is mirrored."""
    change = 2 * np.diff(pictures, axis=0)
    x = np.stack([pictures[1:-1], change[:-1], change[1:]], axis=-1)
    x = np.concatenate([x, x[:, :, ::-1]][:sides])
    for i, stride in enumerate(_STRIDES):
        x = convolve(x, *layer(weights, f"frame{i}"), stride)
    return convolve(
        x.mean(axis=2).reshape(sides, 1, len(x) // sides, -1), *layer(weights, "dense0")
    )


class ViewEncoder:
    """Encodes ``(T, 32, 48)`` views that arrive in pieces. Its answers come three frames late."""

    def __init__(self, weights: dict[str, Array], *, mirror: bool = True) -> None:
        self._weights, self._pictures = weights, np.empty((0, *VIEW), np.float32)
        self._hidden = np.empty((1 + mirror, 1, 0, len(weights["dense0.bias"])), np.float32)
        self._given = 0  # frames at the start of those, which are only context

    def push(self, views: Array, *, final: bool = False) -> Array:
        """Return the features that these views complete."""
        new = local_contrast(views) if len(views) else self._pictures[:0]
        pictures = np.concatenate([self._pictures if len(self._pictures) else new[:1], new])
        pictures = np.concatenate([pictures, pictures[-1:]]) if final else pictures
        parts = [
            _of_frames(pictures[i : i + _PIECE + 2], self._weights, len(self._hidden))
            for i in range(0, len(pictures) - 2, _PIECE)
        ]
        self._pictures, hidden = pictures[-2:], np.concatenate([self._hidden, *parts], axis=2)
        ready, x = max(self._given, hidden.shape[2] - (0 if final else _CONTEXT)), hidden
        for i in range(2 if ready else 0):
            x = x + convolve(x, *layer(self._weights, f"time{i}"))
        features = x[:, 0, self._given : ready].mean(axis=0)
        self._given = min(ready, _CONTEXT)
        self._hidden = hidden[:, :, ready - self._given :]
        return features


class CropEncoder:
    """Encodes mouth crops at 25 Hz that arrive in pieces, well enough to find the speech."""

    def __init__(self, networks: dict[str, Any]) -> None:
        self._poses = PoseFollower(unpacked(networks["locator"]), RATE)
        self._views = ViewEncoder(unpacked(networks["encoder"]), mirror=False)

    def push(self, crops: Sequence[Array], *, final: bool = False) -> Array:
        """Return the features that these crops complete, with their mean left in."""
        frames = np.array(crops)
        views = _views(frames, self._poses.push(frames)) if len(frames) else frames
        return self._views.push(views, final=final)


def phone_logits(features: Array) -> Array:
    """Return the shipped encoder's logits of a pause and of each phone, from its raw features."""
    weights, bias = layer(unpacked(shipped_weights("encoder")), "phones")
    return (features @ weights + bias).reshape(len(features), 3, -1)[:, 1]


def to_rate(frames: Array, rate: float) -> Array:
    return frames if rate == RATE else sample(frames, rate, ticks(len(frames) / rate, RATE))


def by_weights(weights: dict[str, Array], locator: dict[str, Array], clip: Stream) -> Array:
    poses = steadied(locate(clip.frames, clip.rate, locator, per_second=8), clip.rate)
    return ViewEncoder(weights).push(to_rate(_views(clip.frames, poses), clip.rate), final=True)


def _views(frames: Array, poses: Array) -> Array:
    return recut(frames, poses * [1, 1, 1, 1, _SQUEEZE], CANONICAL, VIEW)
