"""Which frames show no usable mouth, whether that hides speech, and whether the lips move."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from sklip._utils import Array
from sklip.dsp import thumbnails
from sklip.exceptions import GapError, ReadError

STILL, TALKING = 0.07, 0.25  # `lip_movement` below which there is no speech; above which, surely
_FLAT = 0.6  # grey levels between neighbouring cells, below which nothing is to be seen
_FADED = 0.4  # of a clip's usual contrast, below which a frame is blank or fading
_UNLIKE = 0.3  # correlation with the usual look, below which a tracked mouth is hidden
_USUAL = 250  # frames over which that look is taken
# Of the longest gap, that may cut into a movement. A stall is seen more surely than other faults.
_IN_SPEECH, _STALL_IN_SPEECH = 1 / 3, 1 / 5
_REPEAT = 0.25  # grey levels, by which a repeated frame can differ after compression
_MOVING = 0.3  # of a clip's fast movements, from which the lips count as moving


class Fault(IntEnum):
    """Why a frame is of no use."""

    NONE = 0
    NO_FACE = 1
    BLANK = 2
    STALL = 3
    OUTSIDE = 4
    HIDDEN = 5
    DAMAGE = 6

    def __str__(self) -> str:
        return (
            *("", "no face was found", "the picture is blank", "the picture stands still"),
            *("the mouth is out of the picture", "the mouth is covered", "the picture is damaged"),
        )[self]


class Gap(NamedTuple):
    """Seconds in which the mouth was not seen."""

    start: float
    end: float
    fault: Fault
    in_speech: bool


def mouth_region(images: Array, extent: float, drop: float, reach: float = 0.17) -> Array:
    """Return the part of crops that holds the lips, given their width and drop in face widths.

    It runs ``reach`` face widths up and down.
    """
    height, width = images.shape[1:]
    face = width / extent
    row, reach = np.clip(height / 2 - drop * face, 0, height), reach * face
    rows = slice(max(0, round(row - reach)), round(row + reach) + 1)
    return images[
        :, rows, max(0, round(width / 2 - 1.3 * reach)) : round(width / 2 + 1.3 * reach) + 1
    ]


def blank_frames(images: Array) -> Array:
    """Tell which frames are of one level, or nearly so beside the others."""
    contrast = thumbnails(images, (12, 16)).std(axis=(1, 2))
    seen = contrast[(contrast > _FLAT) & (contrast > contrast.max() / 8)]
    return contrast < max(_FLAT, _FADED * np.median(seen) if len(seen) else np.inf)


def covered_frames(lips: Array) -> Array:
    """Tell in which frames something plain is in the place of tracked lips, or of half of them."""
    cells = thumbnails(lips, (12, 16))
    if min(cells.shape[1:]) < 8:
        return np.zeros(len(cells), bool)  # Too few pixels to tell.
    lines = np.abs(np.diff(cells[:, :, 3:-3], axis=1)).mean(axis=2)  # Lips are lines across a face.
    upper, lower, detail = (lines[:, rows].mean(axis=1) for rows in np.s_[1:5, -4:, 2:-2])
    plain = detail < max(_FLAT, 0.2 * np.percentile(detail, 90))
    return plain | (np.minimum(upper, lower) < 0.02 * np.maximum(upper, lower))


def unlike_frames(around: Array) -> Array:
    """Tell in which frames the lips and what is around them are unlike the rest of the clip."""
    if min(around.shape[1:]) < 11:
        return np.zeros(len(around), bool)  # Too few pixels to tell.
    parts = np.array_split(thumbnails(around, (12, 16)), 1 + len(around) // _USUAL)
    # A mouth that opens wide is unlike itself too, but not for long.
    return median_filter(np.concatenate([*map(_likeness, parts)]), 9, mode="mirror") < _UNLIKE


def _likeness(cells: Array) -> Array:
    """Return each frame's correlation with their median."""
    cells = cells - cells.mean(axis=(1, 2), keepdims=True)
    cells /= cells.std(axis=(1, 2), keepdims=True) + 1e-3
    usual = np.median(cells[:: 1 + len(cells) // 30], axis=0)
    return (cells * usual).mean(axis=(1, 2)) / (usual.std() + 1e-3)


def lip_movement(lips: Array, rate: float) -> float:
    """Return the most that a mouth changes its shape, as a share of its contrast.

    What a change of light, of focus, or of the camera's place explains is not counted.
    """
    cells = thumbnails(lips, (10, 14))
    if min(cells.shape[1:]) < 5:
        return np.inf  # Too few pixels to tell.
    cells = uniform_filter1d(cells, max(1, round(0.08 * rate)), axis=0, mode="nearest")
    mean = cells.mean(axis=0)
    (down, across), (y, x) = np.gradient(mean), np.indices(mean.shape)
    blur = np.gradient(down, axis=0) + np.gradient(across, axis=1)
    causes = [np.ones_like(mean), x, y, mean, blur, down, across]
    causes += [across * x + down * y, down * x - across * y]
    basis = np.linalg.qr(np.reshape(causes, (len(causes), -1)).T)[0].astype(np.float32)
    change = (cells - mean).reshape(len(cells), -1)
    change -= change @ basis @ basis.T
    return float(change.std(axis=1).max() / (mean.std() + 1))


def find_gaps(images: Array, times: Array, faults: Array, rate: float) -> list[Gap]:
    """Return the stretches in which words may have been missed.

    ``images`` are those of the frames without a fault. Frames may also be absent, or repeated.
    """
    good = np.flatnonzero(faults == Fault.NONE)
    cells = thumbnails(images, (8, 12)).reshape(len(images), -1)
    steps = np.diff(cells, axis=0).std(axis=1)
    if not len(steps):
        return []
    fast = np.percentile(steps[steps >= min(_REPEAT, 0.05 * steps.max())], 90)
    moving = steps > _MOVING * fast
    # Frames that show something new. A repeat before a jump is a stall; before a glide, a pause.
    changes = np.flatnonzero(steps > np.clip(_REPEAT, 0.03 * fast, 0.06 * fast))
    gaps = []
    for i, shown in zip(changes.tolist(), [0, *(changes[:-1] + 1).tolist()]):
        frozen = i > shown and moving[max(0, shown - 3) : shown].any() and steps[i] > 0.6 * fast
        start, end = times[good[shown if frozen else i]] + 1 / rate, times[good[i + 1]]
        if end - start > 1.5 / rate:
            fault = Fault(faults[good[i] : good[i + 1]].max() or Fault.STALL)
            in_speech = bool(frozen or moving[max(0, i - 1) : i + 2].any())
            # Recorders leave out the frames of a pause, before the first word and after the last.
            if fault != Fault.STALL or (moving[: i + 1].any() and moving[i:].any()):
                gaps.append(Gap(start, end, fault, in_speech or fault == Fault.DAMAGE))
    # The same picture after a gap does not show that nothing was said in it.
    for i in np.setdiff1d(np.flatnonzero(np.diff(good) > 1), changes).tolist():
        fault = Fault(faults[good[i] : good[i + 1]].max())
        gaps.append(Gap(times[good[i] + 1], times[good[i + 1]], fault, fault == Fault.DAMAGE))
    # Before the face shows, and after, is a pause. But the face may be there and the lips unseen.
    for first, last, edge in ((0, good[0], moving[:2]), (good[-1] + 1, len(times), moving[-2:])):
        fault = Fault(faults[first:last].max(initial=0))
        if fault == Fault.DAMAGE or (fault >= Fault.OUTSIDE and edge.any()):
            when = times[first:last][faults[first:last] == fault]
            gaps.append(Gap(when[0], when[-1] + 1 / rate, fault, True))
    return sorted(gaps)


def check_gaps(gaps: list[Gap], limit: float) -> None:
    """Refuse a clip with a gap of more than ``limit`` seconds, or of a part of that in speech."""
    for start, end, fault, in_speech in gaps:
        share = _STALL_IN_SPEECH if fault == Fault.STALL else _IN_SPEECH
        if end - start > limit * (share if in_speech else 1) + 1e-3:
            cause = (
                f"{fault!s} from {start:.1f} s to {end:.1f} s, so any words there would be guessed."
            )
            if fault == Fault.DAMAGE:
                raise ReadError(cause, "Copy or export the file again.")
            raise GapError(cause, "Cut the clip there, or raise MouthROITransformer's max_gap.")
