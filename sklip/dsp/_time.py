"""Moving frames about in time."""

import numpy as np

from sklip._utils import Array

_STALL = 0.3  # seconds between frames, past which no movement can be guessed


def interpolate(frames: Array, positions: Array) -> Array:
    """Read frames at fractional indices, linearly. The ends are held, and uint8 stays uint8."""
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
    """Interpolate to ``length`` frames, with the first and last kept in place."""
    return interpolate(frames, np.linspace(0, len(frames) - 1, length))


def steady_rate(times: Array, default: float) -> float:
    """Return the frames a second that timestamps mostly keep to, dropped frames aside."""
    gaps = np.diff(times)
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return default
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    # A mean undoes the rounding of timestamps to milliseconds: 33, 33, 34.
    return round(float(1 / gaps[np.abs(gaps / usual - 1) < 0.25].mean()), 2) or default


def at_rate(frames: Array, times: Array, duration: float, rate: float) -> Array:
    """Put video frames that were shown at ``times`` on a steady clock of ``rate`` Hz."""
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
    """Read frames at times in seconds. Frame t stands for the middle of its period."""
    return interpolate(frames, np.round(times * rate - 0.5, 6))


def nearest(values: Array, times: Array, moments: Array) -> Array:
    """Read what cannot be blended, such as states, at the ``times`` nearest to ``moments``."""
    return values[np.rint(np.interp(moments, times, np.arange(len(times)))).astype(np.intp)]


def bridged(frames: Array, known: Array, times: Array) -> Array:
    """Return frames at all ``times``, from those at the ``known`` ones."""
    return interpolate(frames, np.interp(times, known, np.arange(len(frames))))


def ticks(duration: float, rate: float) -> Array:
    """Return the middle of each frame of a stream of that duration and rate."""
    return (np.arange(max(1, round(duration * rate))) + 0.5) / rate


def splice(frames: Array, context: int, step: int = 1) -> Array:
    """Join each frame with ``context`` others each way, ``step`` apart. The ends are held."""
    rows = np.arange(len(frames))[:, None] + step * np.arange(-context, context + 1)
    return frames.take(rows, axis=0, mode="clip").reshape(len(frames), -1)
