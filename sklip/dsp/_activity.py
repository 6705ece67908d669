"""Where in a clip the speech is."""

from functools import lru_cache

import numpy as np
from scipy.ndimage import median_filter

from sklip._utils import Array

_THUMBNAIL = (8, 12)  # coarse enough to average sensor noise away
_LAG = 0.08  # seconds between compared frames; repeated frames fall within it
_LONG = 10  # seconds
_ONSET = 0.2  # of the fastest movement


@lru_cache
def _averager(size: int, n: int) -> Array:
    """Return the ``(size, n)`` matrix that averages pixels into n runs."""
    member = np.eye(min(n, size), dtype=np.float32)[np.arange(size) * min(n, size) // size]
    return member / member.sum(axis=0)


def thumbnails(frames: Array, shape: tuple[int, int]) -> Array:
    """Shrink grey frames by averaging blocks of pixels.

    Parameters
    ----------
    frames : ndarray of shape (T, height, width)
    shape : (rows, columns)
        Blocks each way. A side with fewer pixels than that keeps its size.

    Returns
    -------
    float32 ndarray of shape (T, rows, columns)
        The mean of each block, in the unit of the pixels.
    """
    rows, columns = map(_averager, frames.shape[1:], shape)
    step = max(1, 2**16 // frames[0].size)  # frames that stay in the processor's cache
    pieces = (frames[i : i + step].astype("f") for i in range(0, len(frames), step))
    return np.concatenate([rows.T @ piece @ columns for piece in pieces])


def _coarse(frames: Array) -> Array:
    """Return one vector a frame: features as they are, and images as thumbnails."""
    if frames.ndim != 3:
        return frames.reshape(len(frames), -1).astype(np.float32, copy=False)
    points = thumbnails(frames, _THUMBNAIL).reshape(len(frames), -1)
    return points - points.mean(axis=1, keepdims=True)  # A flicker is not a movement.


def excursion(frames: Array) -> float:
    """Return how far grey frames stray from their mean, as a share of their contrast.

    Parameters
    ----------
    frames : ndarray of shape (T, height, width)
        Grey levels from 0 to 255.

    Returns
    -------
    float
        The largest spread of a frame's thumbnail about the mean one, over the spread of them all.
        It is 0 for a still clip.
    """
    points = _coarse(frames)
    return float((points - points.mean(axis=0)).std(axis=1).max() / (points.std() + 1))


def speech_span(frames: Array, rate: float) -> slice:
    """Return the frames from the last still one before speech to the first one after it.

    The threshold depends only on the fastest movement, so stillness added at either end does not
    move the span.

    Parameters
    ----------
    frames : ndarray of shape (T, height, width) or (T, d)
        Grey images or feature vectors.
    rate : float
        Frames a second.

    Returns
    -------
    slice
        Of frame indices. It covers the whole clip if nothing moves.
    """
    points = _coarse(frames)
    lag = max(1, round(_LAG * rate))
    held = np.concatenate([points[[0] * lag], points, points[[-1] * lag]])
    speed = np.linalg.norm(held[lag:] - held[:-lag], axis=1)  # from frame t - lag to frame t
    # A long recording has jolts that are far faster than any speech.
    top = np.percentile(speed, 95) if len(frames) > _LONG * rate else speed.max()
    moving = np.flatnonzero(speed > _ONSET * top)
    if not len(moving):
        return slice(0, len(frames))
    # The first fast step ends at frame moving[0], and the last starts at moving[-1] - lag.
    return slice(max(0, int(moving[0]) - 1), min(len(frames), int(moving[-1]) - lag + 2))


def loud_span(levels: Array, rate: float) -> slice:
    """Return the frames from the first loud sound to the last.

    Parameters
    ----------
    levels : ndarray of shape (T,)
        The loudness of each frame, in decibels or any other log unit.
    rate : float
        Frames a second.

    Returns
    -------
    slice
        Of frame indices.
    """
    reach = round(0.03 * rate)
    smooth = median_filter(levels, 2 * reach + 1, mode="nearest")  # A median leaves clicks out.
    quiet, loud = np.sort(smooth)[[len(smooth) // 20, -1]]
    above = np.flatnonzero(smooth >= loud - 0.55 * (loud - quiet))
    return slice(int(above[0]), int(above[-1]) + 1)
