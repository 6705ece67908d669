"""One pass over a video: find a face, follow it, and keep only its mouth."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sklip._stream import DEFAULT_RATE, Array
from sklip.dsp import bridged, resize, steady_rate
from sklip.exceptions import CROPPED_ADVICE, UNCROPPED_ADVICE, NoFaceError, ReadError, SklipError
from sklip.io import Frame
from sklip.io._video import DAMAGED, Footage, Video, read_footage
from sklip.roi._face import Face, FaceDetector
from sklip.roi._framing import shows_whole_face
from sklip.roi._screening import (
    STILL,
    TALKING,
    Fault,
    Gap,
    blank_frames,
    find_gaps,
    hidden_frames,
    lip_movement,
    mouth_region,
)
from sklip.roi._shot import Crop, Shot

_CHANGED, _LOST = 0.85, 0.6  # matches with the template below which to detect early, or give up
_RETRY = 0.2  # seconds between detections while they fail, or while the face keeps changing
_UNCONFIRMED = 2.0  # seconds past a failed detection for which a head is still followed
_SEARCH_GAP = 0.5  # the longest wait, in seconds, between searches of the whole frame
_OTHERS = 3  # faces that are tried, if the largest does not talk
_PROFILE_YAW = 0.4  # about 35 degrees


@dataclass(frozen=True, eq=False)
class Track:
    """Where the mouth is in each frame of a clip, as the clip was filmed.

    Attributes
    ----------
    boxes : ndarray of shape (n_frames, 4)
        Left, top, width and height of the crop in pixels of the upright frame, before it is
        turned about its centre by ``angles``.
    angles : ndarray of shape (n_frames,)
        The roll of the crop in degrees, clockwise.
    found : ndarray of bool
        Whether the mouth was seen. Other frames are interpolated.
    times : ndarray of shape (n_frames,)
        Seconds from the first frame.
    view : {"frontal", "profile"}
    side : {"left", "right"}
        The way the nose points in the image. It means little in a frontal view.
    """

    boxes: Array
    angles: Array
    found: Array
    times: Array
    view: str
    side: str


class Tracked(NamedTuple):
    """The crops of a clip, and what was found out about them."""

    footage: Footage
    track: Track | None
    gaps: list[Gap]
    movement: float

    @property
    def still(self) -> bool:
        """Whether the lips never move."""
        return self.movement < STILL


@dataclass(frozen=True)
class Tracker:
    """The settings of `MouthROITransformer` that decide a clip's crops."""

    detector: FaceDetector | None
    size: tuple[int, int]
    extent: float
    drop: float
    interval: float
    view: str
    person: str | tuple[float, float]
    min_found: float

    def __call__(self, open_clip: Callable[[], Video]) -> Tracked:
        """Crop a clip. It is opened again for each further face that has to be tried."""
        if self.detector is None:
            return self._resized(open_clip())
        follower = _Follower(self, self.detector)
        tried = [self._attempt(open_clip(), follower)]
        if self.person == "talking" and _movement(tried[0]) < TALKING:
            for spot in follower.others()[:_OTHERS]:
                other = _Follower(replace(self, person=spot), self.detector)
                tried.append(self._attempt(open_clip(), other))
        most = max(map(_movement, tried))
        # A larger face is preferred to one that moves only a little more.
        chosen = next((t for t in tried if _movement(t) >= most / 2 and most >= STILL), tried[0])
        if isinstance(chosen, NoFaceError):
            raise chosen
        return chosen

    def _attempt(self, video: Video, follower: "_Follower") -> Tracked | NoFaceError:
        try:
            return self._followed(video, follower)
        except NoFaceError as error:
            return error

    def _resized(self, video: Video) -> Tracked:
        looked = False

        def picture(frame: Frame) -> Array:
            nonlocal looked
            image = resize(frame.grey, self.size)
            if not looked and (looked := image.std() > 8) and shows_whole_face(frame):
                raise SklipError(
                    f"it shows a whole face, where only a mouth was expected. {UNCROPPED_ADVICE},"
                    " or give clips of the mouth alone."
                )
            return image

        footage, damaged = read_footage(video, picture)
        faults = np.where(damaged, Fault.DAMAGE, Fault.BLANK * blank_frames(footage.images))
        _check_seen(faults, 0)
        images = footage.images if not faults.any() else footage.images[faults == Fault.NONE]
        gaps = find_gaps(images, footage.times, faults, footage.rate)
        if faults.any():
            whole = bridged(images, footage.times[faults == Fault.NONE], footage.times)
            footage = footage._replace(images=whole)
        return Tracked(footage, None, gaps, lip_movement(images, footage.rate))

    def _followed(self, video: Video, follower: "_Follower") -> Tracked:
        clock, crops, damaged = [], [], []
        pixels = bytearray()  # grows in place, where stacking a list would hold two copies

        def collect(ready: Iterable[Crop]) -> None:
            for crop in ready:
                crops.append((crop.number, crop.centre, crop.edge, crop.fault))
                pixels.extend(crop.image.data)

        for frame in video:
            clock.append(frame.time)
            collect(follower.step(frame))
            if follower.shot is None and frame.damage(slice(None), slice(None)) > DAMAGED:
                damaged.append(frame.index)
        collect(follower.finish())
        times, faults = np.array(clock), np.full(len(clock), Fault.NO_FACE)
        faults[damaged] = Fault.DAMAGE
        if not crops:
            _check_seen(faults, self.min_found)
        indices, centres, edges, faults_found = map(np.array, zip(*crops))
        images = np.frombuffer(pixels, np.uint8).reshape(-1, *self.size)
        hidden = hidden_frames(
            *(mouth_region(images, self.extent, self.drop, r) for r in (0.17, 0.24))
        )
        faults[indices] = np.where(faults_found, faults_found, Fault.HIDDEN * hidden)
        _check_seen(faults, self.min_found)
        found, rate = faults == Fault.NONE, steady_rate(times, DEFAULT_RATE)
        track = self._track(times, indices, centres, edges, found, np.median(follower.yaws))
        images = images if found.all() else images[found[indices]]
        lips = mouth_region(images, self.extent, self.drop)
        gaps, movement = find_gaps(lips, times, faults, rate), lip_movement(lips, rate)
        if not found.all():
            # Whatever was there in place of the mouth is never shown to a reader.
            images = bridged(images, times[found], times)
        if track.view == "profile" and track.side == "right":
            images = np.ascontiguousarray(images[:, :, ::-1])
        return Tracked(Footage.of(video, images, times), track, gaps, movement)

    def _track(
        self, times: Array, indices: Array, centres: Array, edges: Array, found: Array, yaw: float
    ) -> Track:
        centre, edge = (np.interp(times, times[indices], values) for values in (centres, edges))
        extent = np.abs(edge)[:, None] * [1, self.size[0] / self.size[1]]
        corner = np.column_stack([centre.real, centre.imag]) + 0.5 - extent / 2
        view = self.view
        if view == "auto":
            view = "profile" if abs(yaw) >= _PROFILE_YAW else "frontal"
        side = "right" if yaw > 0 else "left"
        return Track(np.hstack([corner, extent]), np.angle(edge, True), found, times, view, side)


def _movement(result: Tracked | NoFaceError) -> float:
    return result.movement if isinstance(result, Tracked) else 0.0


def _check_seen(faults: Array, least: float) -> None:
    """Refuse a clip that shows a mouth in no frame, or in less than the ``least`` share."""
    counts = np.bincount(faults, minlength=len(Fault))
    if counts[Fault.NONE] >= max(1, least * len(faults)):
        return
    fault = Fault(1 + int(counts[1:].argmax()))
    if fault == Fault.NO_FACE:
        raise NoFaceError(
            f"a face was found in {counts[Fault.NONE]} of {len(faults)} frames. Trim the clip to"
            f" where the face shows. If the clip shows only a mouth, use {CROPPED_ADVICE}."
        )
    cause = f"{fault!s} in {counts[fault]} of {len(faults)} frames."
    if fault == Fault.DAMAGE:
        raise ReadError(f"{cause} Copy or export the file again.")
    raise NoFaceError(f"{cause} Film it again with the lips in view, or remove the clip.")


class _Follower:
    """Decides, frame by frame, whether to follow the head, detect it again or search for it."""

    def __init__(self, settings: Tracker, detector: FaceDetector) -> None:
        self.settings, self.detector = settings, detector
        self.shot: Shot | None = None
        self.last: tuple[Frame, Face] | None = None  # the latest detection of our person
        self.skipped: list[Frame] = []  # frames since the last search that failed
        self.yaws: list[float] = []
        self.tried = self.seen = self.next_search = 0.0

    def step(self, frame: Frame) -> Iterator[Crop]:
        if self.shot is not None:
            if self._follow(self.shot, frame):
                self.seen = frame.time
                yield from self.shot.crops(final=False)
                return
            yield from self._end_shot()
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

    def finish(self) -> Iterator[Crop]:
        if self.skipped:
            yield from self._resume()
        yield from self._end_shot()

    def _resume(self) -> Iterator[Crop]:
        """Look for our person in the latest frame, and start a shot where they came into view."""
        frames, self.skipped = self.skipped, []
        latest = frames[-1]
        if (face := self._search(latest)) is None:
            # Searches thin out, so that a long stretch without a face passes quickly.
            self.next_search = latest.time + min(_SEARCH_GAP, 2 * (latest.time - self.seen) + 0.1)
            return
        first = len(frames) - 1
        while first and (earlier := self.detector.follow(frames[first - 1], face)):
            first, face = first - 1, earlier
        settings = self.settings
        self.shot = Shot(frames[first], face, settings.size, settings.extent, settings.drop)
        self.last = frames[first], face
        self.tried = self.seen = self.next_search = frames[first].time
        for frame in frames[first + 1 :]:
            yield from self.step(frame)

    def _follow(self, shot: Shot, frame: Frame) -> bool:
        """Carry the shot into this frame, or return False if it has ended."""
        match, interval = shot.locate(frame), self.settings.interval
        if match < _LOST:
            return False
        doubtful = match < _CHANGED or self.tried > shot.confirmed
        face = None
        if frame.time - self.tried >= (min(_RETRY, interval) if doubtful else interval) - 1e-3:
            face, self.tried = self.detector.follow(frame, shot.face), frame.time
            if face is not None and match >= _CHANGED and shot.drifted(face):
                face = None  # The head has not jumped, so the detection is wrong.
            stale = match < _CHANGED or frame.time - shot.confirmed > interval + _UNCONFIRMED
            if stale if face is None else shot.drifted(face):
                return False
        if face is not None:
            self.last = frame, face
        shot.keep(frame, face)
        return True

    def _end_shot(self) -> Iterator[Crop]:
        shot, self.shot = self.shot, None
        if shot is None:
            return
        # One detection that several later looks could not repeat was no face.
        if len(shot.yaws) > 1 or self.tried - shot.confirmed < self.settings.interval + 3 * _RETRY:
            self.yaws += shot.yaws
            yield from shot.crops(final=True)

    def _search(self, frame: Frame) -> Face | None:
        if self.last is not None and (face := self.detector.follow(frame, self.last[1])):
            return face
        faces = (face for face in self.detector.detect(frame) if not self._bystander(face))
        person = self.settings.person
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
