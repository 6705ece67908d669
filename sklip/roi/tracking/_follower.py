"""Keeping to one person through a video."""

from collections.abc import Iterator

from sklip._media import DAMAGED, Frame
from sklip.dsp import resize
from sklip.roi.detectors import Face, FaceDetector, check_mouth_only
from sklip.roi.tracking._screening import Fault
from sklip.roi.tracking._segment import Crop, TrackSegment

_CHANGED, _LOST = 0.85, 0.6  # matches with the template below which to detect early, or give up
_RETRY = 0.2  # seconds between detections while they fail, or while the face keeps changing
_UNCONFIRMED = 2.0  # seconds past a failed detection for which a head is still followed
_SEARCH_GAP = 0.5  # the longest wait, in seconds, between searches of the whole frame
_SHOWN = 8  # grey levels of contrast, from which a picture could show a face


class Resizer:
    """Stands in for a `Follower` where the frames show only a mouth."""

    def __init__(self, size: tuple[int, int], *, finer: bool) -> None:
        self.size, self.finer, self.checked = size, finer, False
        self.yaw, self.yaws = 0.0, [0.0]

    def step(self, frame: Frame) -> Iterator[Crop]:
        # Registration cuts again, from finer pictures than its result if there are any.
        if self.finer and frame.width >= 1.5 * self.size[1]:
            self.size = self.size[0] * 3 // 2, self.size[1] * 3 // 2
        self.finer, image = False, resize(frame.grey, self.size)
        if not self.checked and image.std() > _SHOWN:
            check_mouth_only(frame)
            self.checked = True
        yield Crop(frame.index, image, 0j, 0j, Fault.DAMAGE if is_damaged(frame) else Fault.NONE)

    def others(self) -> list[tuple[float, float]]:
        return []

    def finish(self) -> Iterator[Crop]:
        yield from ()

    def missed(self, frame: Frame) -> Fault:
        return Fault.NONE


def is_damaged(frame: Frame) -> bool:
    return frame.damage(slice(None), slice(None)) > DAMAGED


class Follower:
    """Decides, frame by frame, whether to follow the head, detect it again or search for it."""

    def __init__(
        self,
        detector: FaceDetector,
        person: str | tuple[float, float],
        interval: float,
        crop: tuple[tuple[int, int], float, float],
        *,
        patient: bool = True,
    ) -> None:
        self.patient = patient  # whether crops wait for the detections after them
        self.detector, self.person, self.interval, self.crop = detector, person, interval, crop
        self.segment: TrackSegment | None = None
        self.last: tuple[Frame, Face] | None = None  # the latest detection of our person
        self.skipped: list[Frame] = []  # frames since the last search that failed
        self.yaws: list[float] = []
        self.tried = self.seen = self.next_search = 0.0

    @property
    def yaw(self) -> float:
        """The yaw of the latest detection."""
        return self.last[1].yaw if self.last else 0.0

    def step(self, frame: Frame) -> Iterator[Crop]:
        if self.segment is not None:
            if self._follow(self.segment, frame):
                self.seen = frame.time
                yield from self.segment.crops(final=not self.patient)
                return
            yield from self._end_segment()
        self.skipped.append(frame)
        if frame.time >= self.next_search:
            yield from self._resume()

    def others(self) -> list[tuple[float, float]]:
        """Return where other mouths were when ours was last seen, as shares of the frame."""
        if self.last is None:
            return []
        frame, ours = self.last
        faces = (face for face in self.detector.detect(frame) if not face.overlaps(ours))
        return [(face.mouth[0] / frame.width, face.mouth[1] / frame.height) for face in faces]

    def missed(self, frame: Frame) -> Fault:
        """Return why the frame that was just stepped through has no crop, if it has none."""
        if self.segment is not None:
            return Fault.NONE
        return Fault.DAMAGE if is_damaged(frame) else Fault.NO_FACE

    def finish(self) -> Iterator[Crop]:
        if self.skipped:
            yield from self._resume()
        yield from self._end_segment()

    def _resume(self) -> Iterator[Crop]:
        """Look for our person in the latest frame, and start a segment where they appeared."""
        frames, self.skipped = self.skipped, []
        latest = frames[-1]
        if (face := self._search(latest)) is None:
            # Searches thin out, so that a long stretch without a face passes quickly.
            self.next_search = latest.time + min(_SEARCH_GAP, 2 * (latest.time - self.seen) + 0.1)
            return
        first = len(frames) - 1
        while first and (earlier := self.detector.follow(frames[first - 1], face)):
            first, face = first - 1, earlier
        self.segment = TrackSegment(frames[first], face, *self.crop)
        self.last = frames[first], face
        self.tried = self.seen = self.next_search = frames[first].time
        yield from () if self.patient else self.segment.crops(final=True)
        for frame in frames[first + 1 :]:
            yield from self.step(frame)

    def _follow(self, segment: TrackSegment, frame: Frame) -> bool:
        """Carry the segment into this frame, or return False if it has ended."""
        match, interval = segment.locate(frame), self.interval
        if match < _LOST:
            return False
        doubtful = match < _CHANGED or self.tried > segment.confirmed
        face = None
        if frame.time - self.tried >= (min(_RETRY, interval) if doubtful else interval) - 1e-3:
            face, self.tried = self.detector.follow(frame, segment.face), frame.time
            if face is not None and match >= _CHANGED and segment.drifted(face):
                face = None  # The head has not jumped, so the detection is wrong.
            stale = match < _CHANGED or frame.time - segment.confirmed > interval + _UNCONFIRMED
            if stale if face is None else segment.drifted(face):
                return False
        if face is not None:
            self.last = frame, face
        segment.keep(frame, face)
        return True

    def _end_segment(self) -> Iterator[Crop]:
        segment, self.segment = self.segment, None
        if segment is None:
            return
        # One detection that several later looks could not repeat was no face.
        if len(segment.yaws) > 1 or self.tried - segment.confirmed < self.interval + 3 * _RETRY:
            self.yaws += segment.yaws
            yield from segment.crops(final=True)

    def _search(self, frame: Frame) -> Face | None:
        if self.last is not None and (face := self.detector.follow(frame, self.last[1])):
            return face
        faces = (face for face in self.detector.detect(frame) if not self._bystander(face))
        person = self.person
        if person in ("talking", "largest"):
            return next(faces, None)
        if isinstance(person, str):
            sign = 1 if person == "left" else -1
            return min(faces, key=lambda face: sign * face.mouth[0], default=None)
        spot = complex(person[0] * frame.width, person[1] * frame.height)
        return min(faces, key=lambda face: abs(complex(*face.mouth) - spot), default=None)

    def _bystander(self, face: Face) -> bool:
        """Tell whether this face was already there, beside our person, when they were last seen."""
        if self.last is None or face.overlaps(self.last[1]):
            return False
        before = self.detector.follow(self.last[0], face)
        return before is not None and not before.overlaps(self.last[1])
