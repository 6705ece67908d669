"""One unbroken run of frames in which a head is followed, and the steady crops from it."""

import cmath
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sklip._media import DAMAGED, Frame
from sklip._utils import Array
from sklip.dsp import halve
from sklip.roi._patch import Subimage
from sklip.roi.detectors import Face, xy
from sklip.roi.tracking._lucas_kanade import HeadTemplate
from sklip.roi.tracking._screening import Fault

_WINDOW = 3.0  # seconds of detections, each way, that are averaged; as much video is held back
# A detector's noise in x and y (face widths), log scale and roll.
_JITTER = np.array([0.03, 0.03, 0.08, 0.08])
_FLUTTER, _FLUTTER_TIME = 0.006, 0.5  # the most scale, and the seconds, that are smoothed over


class Crop(NamedTuple):
    """The mouth in one frame: its image, its centre, and the vector along its top edge."""

    number: int
    image: Array
    centre: complex
    edge: complex
    fault: Fault


class TrackSegment:
    """Follows a head from a first detection, and cuts the mouth from each frame.

    Registration gives the head's motion, smooth but only relative. Each detection says where
    the mouth is on that moving head, and their average places the crop.
    """

    def __init__(
        self, frame: Frame, face: Face, size: tuple[int, int], extent: float, drop: float
    ) -> None:
        self._size, self._extent, self._drop = size, extent, drop
        self._origin, self._axis = complex(*face.eyes), face.axis
        self._speed = 0j
        self._waiting: deque[tuple[int, float, Subimage, complex, complex, Fault]] = deque()
        self._keys: deque[tuple[float, Array]] = deque()  # time, and the mouth on the head
        self._face = face
        self._tile = self._cut_tile(frame)
        self.yaws: list[float] = []
        self.keep(frame, face)

    def _cut_tile(self, frame: Frame) -> Subimage:
        width, (rows, columns) = abs(self._axis), self._size
        crop = self._extent * width
        reach = max(0.75 * width, 0.35 * width + 0.6 * crop * max(1, rows / columns))
        step = min(crop / columns / 1.4, width / 60)
        centre = self._origin + (0.3 + self._drop / 2) * 1j * self._axis
        return Subimage.around(frame, centre, reach + self._drop / 2 * width, step)

    def locate(self, frame: Frame) -> float:
        """Move to a new frame, and return how well the head matches there, up to 1."""
        self._tile = self._cut_tile(frame)
        guess = self._origin + 0.5 * self._speed
        origin, axis, match = self._template.locate(self._tile, guess, self._axis)
        if match < 0.5 or not 0.8 < abs(axis / self._axis) < 1.25:
            return 0.0
        self._speed, self._origin, self._axis = origin - self._origin, origin, axis
        return match

    @property
    def face(self) -> Face:
        """The last detection, moved along with the head."""
        turn = self._axis / self._pose[1]
        mouth, eyes = (
            xy(self._origin + turn * (complex(*point) - self._pose[0]))
            for point in (self._face.mouth, self._face.eyes)
        )
        return Face(mouth, eyes, *cmath.polar(self._face.axis * turn), self._face.yaw)

    def keep(self, frame: Frame, face: Face | None = None) -> None:
        """Accept the frame last located, with the face that was detected in it, if any."""
        if face is not None:
            place = (complex(*face.mouth) - self._origin) / self._axis
            shape = cmath.log(face.axis / self._axis)
            self._keys.append((frame.time, np.array([*xy(place), *xy(shape)])))
            self._face, self._pose = face, (self._origin, self._axis)
            self._template = HeadTemplate(self._tile, self._origin, self._axis, face)
            self.yaws.append(face.yaw)
            self.confirmed = frame.time
        pose = self._origin, self._axis
        self._waiting.append((frame.index, frame.time, self._tile, *pose, self._fault(frame)))

    def _fault(self, frame: Frame) -> Fault:
        """Tell whether the lips are inside the frame, and undamaged."""
        mouth = self._origin + self._axis * complex(*self._keys[-1][1][:2])
        x, y, width = mouth.real, mouth.imag, abs(self._axis)
        across = 0.15 * width * (1 - abs(self._face.yaw))
        if not (across <= x <= frame.width - across and 0 <= y <= frame.height - 0.08 * width):
            return Fault.OUTSIDE
        rows, columns = (slice(max(0, int(at - width / 4)), int(at + width / 4)) for at in (y, x))
        return Fault.DAMAGE if frame.damage(rows, columns) > DAMAGED else Fault.NONE

    def drifted(self, face: Face) -> bool:
        """Tell whether a detection is so far from the followed head that they have parted."""
        moved = abs(complex(*face.eyes) - self._origin) > 0.25 * abs(self._axis)
        return moved or abs(cmath.log(face.axis / self._axis)) > 0.35

    def crops(self, *, final: bool) -> Iterator[Crop]:
        """Yield the crops that no later detection can change: all of them, if ``final``."""
        waiting = self._waiting
        if not waiting or not (final or waiting[-1][1] - waiting[0][1] > 2 * _WINDOW):
            return
        ready = [w for w in waiting if final or w[1] < waiting[-1][1] - _WINDOW]
        offsets = self._offsets(np.array([w[1] for w in ready]))
        rows, columns = self._size
        for (x, y, zoom, roll), steadier in zip(offsets.tolist(), self._steadying().tolist()):
            index, _, tile, origin, axis, fault = waiting.popleft()
            axis *= steadier
            width = axis * cmath.exp(complex(zoom, roll))
            centre = origin + axis * complex(x, y) + 1j * self._drop * width
            edge = self._extent * width
            # Cutting at twice the size and halving keeps fine texture from aliasing.
            image = halve(tile.patch(centre, edge / (2 * columns), (2 * rows, 2 * columns)))
            yield Crop(index, image, centre, edge, fault)
        while len(self._keys) > 1 and self._keys[1][0] < ready[-1][1] - _WINDOW:
            self._keys.popleft()

    def _steadying(self) -> Array:
        """Return factors that take out of the head's scale the flutter that speech puts in."""
        _, times, _, _, axes, _ = zip(*self._waiting)
        if len(times) == 1:
            return np.ones(1)
        scale = np.log(np.abs(axes))
        sigma = _FLUTTER_TIME * len(times) / (times[-1] - times[0] + _FLUTTER_TIME)
        return np.exp(np.clip(gaussian_filter1d(scale, sigma) - scale, -_FLUTTER, _FLUTTER))

    def _offsets(self, times: Array) -> Array:
        """Return the mouth's place on the head at each time, as x, y, log scale and roll."""
        when, measured = map(np.array, zip(*self._keys))

        def averaged(at: Array) -> Array:
            weights = np.maximum(1 - ((at[:, None] - when) / _WINDOW) ** 4, 1e-9)
            return weights @ measured / weights.sum(axis=1, keepdims=True)

        # What exceeds the detector's noise is real, such as a turn of the head, and is followed.
        residual = measured - averaged(when)
        jitter = _JITTER * (1 + 3 * abs(self._face.yaw))  # Every detector is rougher in profile.
        real = residual - np.clip(residual, -jitter, jitter)
        return averaged(times) + np.column_stack([np.interp(times, when, r) for r in real.T])
