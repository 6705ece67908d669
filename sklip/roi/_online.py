"""Mouth crops from frames that arrive one at a time."""

from collections import deque
from typing import Any

import numpy as np

from sklip._media import DAMAGED, Frame
from sklip._utils import Array
from sklip.dsp import resize
from sklip.roi.detectors import check_mouth_only, one_opencv_thread
from sklip.roi.tracking import PROFILE_YAW, TALKING, Follower, Tracker, lip_movement, mouth_region

_RIVALS = 2  # other faces that are followed until someone talks
_WATCHED = 1.0  # seconds of each of them that are judged
_BLANK = 1.5  # grey levels of contrast, below which nothing is to be seen

#: When a frame was filmed, and its crop or None.
Sight = tuple[float, Array | None]


class MouthFollower:
    """Crops each frame as it arrives, as a `MouthROITransformer` would but with no look ahead."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._shape = tracker, (0, 0)
        self._times: deque[float] = deque(maxlen=256)  # of the latest frames, for their crops
        self._people: list[tuple[Follower, deque[Sight]]] = []
        self._chosen, self._searched, self._count = False, False, 0

    def push(self, frame: Frame) -> list[Sight]:
        """Return the sights that a frame completes. A face that is found anew gives several."""
        tracker, frame.index = self._tracker, self._count
        self._count += 1
        self._times.append(frame.time)
        if tracker.detector is None:
            crop = resize(frame.grey, tracker.size)
            if not self._searched and crop.std() > 8:
                check_mouth_only(frame)
                self._searched = True
            usable = crop.std() > _BLANK and frame.damage(slice(None), slice(None)) <= DAMAGED
            return [(frame.time, crop if usable else None)]
        if (frame.height, frame.width) != self._shape:
            self._shape, self._people = (frame.height, frame.width), [self._person(tracker.person)]
            self._chosen, self._searched = tracker.person != "talking", False
        with one_opencv_thread():
            sights = [self._sights(follower, frame) for follower, _ in self._people]
            if not self._chosen:
                return self._choose(sights, frame.time)
        return sights[0]

    def _person(self, person: Any) -> tuple[Follower, deque[Sight]]:
        tracker = self._tracker
        crop = tracker.size, tracker.extent, tracker.drop
        assert tracker.detector is not None
        return Follower(tracker.detector, person, tracker.interval, crop, patient=False), deque()

    def _sights(self, follower: Follower, frame: Frame) -> list[Sight]:
        sights: list[Sight] = []
        for crop in follower.step(frame):
            lips = mouth_region(crop.image[None], self._tracker.extent, self._tracker.drop, 0.1)
            yaw = follower.last[1].yaw if follower.last else 0
            turned = self._tracker.view == "profile" or (
                self._tracker.view == "auto" and abs(yaw) >= PROFILE_YAW
            )
            image = crop.image[:, ::-1].copy() if turned and yaw > 0 else crop.image
            usable = not crop.fault and lips.std() > _BLANK
            time = self._times[max(crop.number - self._count, -len(self._times))]
            sights.append((time, image if usable else None))
        return sights or [(frame.time, None)] * (follower.segment is None and not follower.skipped)

    def _choose(self, sights: list[list[Sight]], now: float) -> list[Sight]:
        """Keep to the first who talks. Until someone does, that is the largest face."""
        for number, ((follower, recent), new) in enumerate(zip(self._people, sights)):
            recent.extend(sight for sight in new if sight[1] is not None)
            while recent and recent[0][0] < now - _WATCHED:
                recent.popleft()
            if len(recent) > 4 and self._count % 4 == 0:
                crops = np.array([image for _, image in recent])
                lips = mouth_region(crops, self._tracker.extent, self._tracker.drop)
                if lip_movement(lips, len(recent) / _WATCHED) > TALKING:
                    self._people, self._chosen = [(follower, deque())], True
                    return [(-np.inf, None), *recent] if number else new
        if not self._searched and sights[0] and sights[0][-1][1] is not None:
            self._searched = True
            self._people += map(self._person, self._people[0][0].others()[:_RIVALS])
        return sights[0]
