"""Mouth crops from frames that arrive one at a time, and whose mouth it is."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from sklip._media import Frame
from sklip._stream import Stream
from sklip._utils import Array
from sklip.roi._looks import look_distance, look_of, look_range
from sklip.roi.detectors import one_opencv_thread
from sklip.roi.tracking import OTHERS, TALKING, Fault, Tracker, lip_movement

_CHECK = 0.16  # seconds between looks at whether the mouth is covered, or talks
_USUAL = 8  # crops that were in view, beside which a new one is judged
_MEMORY = 10.0  # seconds for which they count, so that a dimmed lamp is no cover for ever
_ALIKE = 0.35  # the likeness in texture to those, below which something else is in view
_WATCHED = 1.0  # seconds of a face that show whether it talks
_SURVEY = 3.0  # seconds between searches for the user, while the face in view is unlike theirs
_SURELY = 0.7  # of the next face's distance to the training clips, within which a face is the user


class Cropped(Stream):
    """Crops from a `MouthFollower`. `MouthROITransformer` does not search these for a face."""


class Sight(NamedTuple):
    """What one frame shows of a mouth."""

    time: float
    crop: Array | None
    fault: Fault = Fault.NONE


class _Person:
    """One face in the picture, and its latest crops."""

    def __init__(self, tracker: Tracker, person: Any) -> None:
        self.tracker, self.follower = tracker, tracker.follower(person, patient=False)
        self.recent: deque[Sight] = deque()
        self._usual: deque[tuple[float, Array, Array]] = deque(maxlen=_USUAL)
        self._checked, self._unseen = -np.inf, Fault.NONE

    @property
    def crops(self) -> Array:
        return np.array([sight.crop for sight in self.recent])

    def step(self, frame: Frame, times: deque[float]) -> list[Sight]:
        """Return the sights that a frame completes. ``times`` are those of the latest frames."""
        sights = []
        for crop in self.follower.step(frame):
            time = times[max(crop.number - frame.index - 1, -len(times))]
            if fault := crop.fault or self._screened(crop.image, time):
                sights.append(Sight(time, None, fault))
                continue
            mirrored = self.tracker.is_mirrored(self.follower.yaw)
            sights.append(Sight(time, crop.image[:, ::-1].copy() if mirrored else crop.image))
            self.recent.append(sights[-1])
        while self.recent and self.recent[0].time < frame.time - _WATCHED:
            self.recent.popleft()
        if fault := self.follower.missed(frame):
            sights.append(Sight(frame.time, None, fault))
        return sights

    def _screened(self, image: Array, time: float) -> Fault:
        """Tell whether a crop is blank or covered. Between checks, the last answer stands."""
        if self._unseen or time - self._checked > _CHECK - 1e-3:
            usual = [entry for entry in self._usual if entry[0] > time - _MEMORY]
            self._checked, look = time, look_of(image[None])
            crops = np.array([*(crop for _, crop, _ in usual), image])
            self._unseen = Fault(self.tracker.unseen(crops)[-1])
            if not self._unseen and usual and max(look @ old for *_, old in usual) < _ALIKE:
                self._unseen = Fault.HIDDEN
            if not self._unseen:
                self._usual.append((time, image, look))
        return self._unseen

    def talks(self) -> bool:
        if len(self.recent) < 5:
            return False
        return lip_movement(self.tracker.lips(self.crops), len(self.recent) / _WATCHED) > TALKING


class MouthFollower:
    """Crops each frame as it arrives, as a `MouthROITransformer` would but with no look ahead.

    With ``person="talking"`` and the ``looks`` of the training clips, it follows the face that is
    most like those. If several faces could be it, it keeps to the first of them that talks.

    Attributes
    ----------
    changes : int
        How often it has moved to another person.
    in_doubt : bool
        Whether it has had to choose between faces that could each be the user's.
    """

    def __init__(self, tracker: Tracker, looks: Array | None = None) -> None:
        self._tracker, self._looks = tracker, looks
        self._times: deque[float] = deque(maxlen=256)
        self._people: list[_Person] = []  # the one who is read, and those who may yet be
        self._shape, self._count = (0, 0), 0
        self._next_survey = self._next_check = -np.inf
        self.changes, self.in_doubt = 0, False

    def push(self, frame: Frame) -> list[Sight]:
        """Return the sights that a frame completes. A face that is found anew gives several."""
        frame.index, shape = self._count, (frame.height, frame.width)
        self._count += 1
        self._times.append(frame.time)
        if not self._people or (shape != self._shape and self._tracker.detector is not None):
            self._shape, self._next_survey = shape, -np.inf
            self._people = [_Person(self._tracker, self._tracker.person)]
        with one_opencv_thread():
            sights, *_ = (person.step(frame, self._times) for person in self._people)
            first = self._people[0]
            if frame.time >= self._next_survey and sights and sights[-1].crop is not None:
                self._survey(frame)
            elif len(self._people) > 1 and frame.time >= self._next_check:
                self._next_check = frame.time + _CHECK
                self._people = [p for p in self._people if p.talks()][:1] or self._people
        if self._people[0] is first:
            return sights
        self.changes += 1
        return list(self._people[0].recent)

    def _survey(self, frame: Frame) -> None:
        """Look for other faces, and keep those that could be the user's."""
        at_start, self._next_survey = self._next_survey == -np.inf, frame.time + _SURVEY
        first = self._people[0]
        if self._tracker.person != "talking" or not (at_start or self._is_stranger(first)):
            return
        others = [_Person(self._tracker, spot) for spot in first.follower.others()[:OTHERS]]
        for other in others:
            other.step(frame, self._times)
        people = [first, *(other for other in others if other.recent)]
        distances = [self._distance(person) for person in people]
        people = [p for p, d in zip(people, distances) if _SURELY * d <= min(distances)]
        if at_start or people[0] is not first:
            self._people = people
        self.in_doubt |= len(people) > 1 and self._looks is not None

    def _distance(self, person: _Person) -> float:
        return 0.0 if self._looks is None else look_distance(self._looks, person.crops)

    def _is_stranger(self, person: _Person) -> bool:
        """Tell whether a face is further from the training clips than they are from each other."""
        return self._looks is not None and self._distance(person) > look_range(self._looks)
