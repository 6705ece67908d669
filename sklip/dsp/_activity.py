"""Where in a clip the lips move."""

import cv2
import numpy as np

from sklip._stream import Array

_THUMBNAIL = (12, 8)  # width, height: coarse enough to average sensor noise away
_LAG = 0.08  # seconds between compared frames; repeated frames fall within it
_ONSET = 0.2  # of the fastest movement


def speech_span(frames: Array, rate: float) -> slice:
    """Return the frames from the last still one before speech to the first one after it.

    Frames are grey images or feature vectors. The threshold depends only on the fastest
    movement, so stillness added at either end does not move the span.
    """
    if frames.ndim == 3:
        small = [cv2.resize(f, _THUMBNAIL, interpolation=cv2.INTER_AREA) for f in frames]
        points = np.array(small, np.float32).reshape(len(frames), -1)
        points -= points.mean(axis=1, keepdims=True)  # a flicker is not a movement
    else:
        points = frames.reshape(len(frames), -1).astype(np.float32, copy=False)
    lag = max(1, round(_LAG * rate))
    held = np.concatenate([points[[0] * lag], points, points[[-1] * lag]])
    speed = np.linalg.norm(held[lag:] - held[:-lag], axis=1)  # from frame t - lag to frame t
    moving = np.flatnonzero(speed > _ONSET * speed.max())
    if not len(moving):
        return slice(0, len(frames))
    # The first fast step ends at frame moving[0], and the last starts at moving[-1] - lag.
    return slice(max(0, int(moving[0]) - 1), min(len(frames), int(moving[-1]) - lag + 2))
