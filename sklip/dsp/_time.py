"""Moving frames about in time."""

import numpy as np

from sklip._utils import Array

_STALL = 0.3  # seconds between frames, past which no movement can be guessed


def interpolate(frames: Array, positions: Array) -> Array:
    """Read frames at fractional indices, linearly.

    Parameters
    ----------
    frames : ndarray of shape (T, ...)
    positions : ndarray of shape (n,)
        In frames. Beyond the ends, the first or last frame is held.

    Returns
    -------
    ndarray of shape (n, ...)
        uint8 stays uint8. Other types become float32, unless all positions are whole.
    """
    positions = np.clip(positions, 0, len(frames) - 1)
    before = positions.astype(np.intp)
    share = (positions - before).astype(np.float32).reshape(-1, *[1] * (frames.ndim - 1))
    if not share.any():
        return frames[before]
    out = np.empty((len(before), *frames.shape[1:]), np.uint8 if frames.dtype == np.uint8 else "f")
    step = max(1, 2**20 // max(1, frames[0].size))  # bounds the float copies of long videos
    for start in range(0, len(out), step):
        part = slice(start, start + step)
        low = frames[before[part]].astype(np.float32, copy=False)
        low += share[part] * (frames[np.minimum(before[part] + 1, len(frames) - 1)] - low)
        out[part] = low + 0.5 if out.dtype == np.uint8 else low
    return out


def stretch(frames: Array, length: int) -> Array:
    """Interpolate to ``length`` frames, with the first and last kept in place.

    Parameters
    ----------
    frames : ndarray of shape (T, ...)
    length : int
        In frames.

    Returns
    -------
    ndarray of shape (length, ...)
    """
    return interpolate(frames, np.linspace(0, len(frames) - 1, length))


def steady_rate(times: Array, default: float) -> float:
    """Return the frames a second that timestamps mostly keep to, dropped frames aside.

    Parameters
    ----------
    times : ndarray of shape (T,)
        When each frame was shown, in seconds.
    default : float
        The rate to return if the times give none.

    Returns
    -------
    float
        In Hz, to two decimals.
    """
    gaps = np.diff(times)
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return default
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    # A mean undoes the rounding of timestamps to milliseconds: 33, 33, 34.
    return round(float(1 / gaps[np.abs(gaps / usual - 1) < 0.25].mean()), 2) or default


def at_rate(frames: Array, times: Array, duration: float, rate: float) -> Array:
    """Put video frames that were shown at uneven times on a steady clock.

    Parameters
    ----------
    frames : ndarray of shape (T, ...)
    times : ndarray of shape (T,)
        When each was shown, in seconds from the start, rising.
    duration : float
        Of the result, in seconds.
    rate : float
        Frames a second of the result.

    Returns
    -------
    ndarray of shape (round(duration * rate), ...)
        At least one frame. It is ``frames`` itself if they keep to that clock already.
    """
    steady = np.arange(max(1, round(duration * rate))) / rate
    positions = np.interp(steady, times, np.arange(len(times)))
    whole = np.rint(positions).astype(np.intp)
    before = positions.astype(np.intp)
    stalled = np.diff(times, append=times[-1])[before] > _STALL  # The picture stands, as on screen.
    positions = np.where(stalled, before, positions)
    # Blending blurs texture, so a real frame within a quarter of a tick is taken as it is.
    positions = np.where(np.abs(times[whole] - steady) * rate <= 0.25, whole, positions)
    if len(positions) == len(frames) and np.array_equal(positions, np.arange(len(frames))):
        return frames
    return interpolate(frames, positions)


def sample(frames: Array, rate: float, times: Array) -> Array:
    """Read frames at times in seconds, linearly.

    Parameters
    ----------
    frames : ndarray of shape (T, ...)
    rate : float
        Frames a second. Frame t stands for the middle of its period, (t + 0.5) / rate.
    times : ndarray of shape (n,)
        In seconds. Beyond the ends, the first or last frame is held.

    Returns
    -------
    ndarray of shape (n, ...)
    """
    return interpolate(frames, np.round(times * rate - 0.5, 6))


def nearest(values: Array, times: Array, moments: Array) -> Array:
    """Read what cannot be blended, such as states, at the nearest time.

    Parameters
    ----------
    values : ndarray of shape (T, ...)
    times : ndarray of shape (T,)
        Of the values, in seconds, rising.
    moments : ndarray of shape (n,)
        When to read them, in seconds.

    Returns
    -------
    ndarray of shape (n, ...)
        Of the values' dtype.
    """
    return values[np.rint(np.interp(moments, times, np.arange(len(times)))).astype(np.intp)]


def bridged(frames: Array, known: Array, times: Array) -> Array:
    """Fill the gaps between known frames, linearly.

    Parameters
    ----------
    frames : ndarray of shape (T, ...)
    known : ndarray of shape (T,)
        The time of each frame, rising, in seconds or any other unit.
    times : ndarray of shape (n,)
        The times wanted, in the same unit. Beyond the ends, the first or last frame is held.

    Returns
    -------
    ndarray of shape (n, ...)
    """
    return interpolate(frames, np.interp(times, known, np.arange(len(frames))))


def ticks(duration: float, rate: float) -> Array:
    """Return the middle of each frame of a stream.

    Parameters
    ----------
    duration : float
        In seconds.
    rate : float
        Frames a second.

    Returns
    -------
    ndarray of shape (round(duration * rate),)
        In seconds. There is at least one.
    """
    return (np.arange(max(1, round(duration * rate))) + 0.5) / rate


def splice(frames: Array, context: int, step: int = 1) -> Array:
    """Join each frame with its neighbours. The ends are held.

    Parameters
    ----------
    frames : ndarray of shape (T, d) or (T,)
    context : int
        Neighbours each way.
    step : int, default=1
        Frames from one neighbour to the next.

    Returns
    -------
    ndarray of shape (T, (2 * context + 1) * d)
        The earliest neighbour comes first.

    References
    ----------
    P. Lucey and G. Potamianos, "Lipreading using profile versus frontal views", 2006, section
    III.A.
    """
    rows = np.arange(len(frames))[:, None] + step * np.arange(-context, context + 1)
    return frames.take(rows, axis=0, mode="clip").reshape(len(frames), -1)
