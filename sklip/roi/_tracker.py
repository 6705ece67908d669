"""One pass over a video: find a face, follow it, and keep only its mouth."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sklip._stream import Array
from sklip.dsp import bridged, resize
from sklip.exceptions import CROPPED_ADVICE, NoFaceError
from sklip.io import Frame
from sklip.io._video import Footage, Video, read_footage
from sklip.roi._face import Face, FaceDetector
from sklip.roi._shot import Crop, Shot

_CHANGED, _LOST = 0.85, 0.6  # matches with the template below which to detect early, or give up
_RETRY = 0.2  # seconds between detections while they fail, or while the face keeps changing
_UNCONFIRMED = 2.0  # seconds past a failed detection for which a head is still followed
_SEARCH_GAP = 0.5  # the longest wait, in seconds, between searches of the whole frame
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
        Whether the face was detected or followed. Other frames are interpolated.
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


def check_gaps(times: Array, found: Array, limit: float, way_out: str = "") -> None:
    """Refuse a clip whose face is lost, and found again more than ``limit`` seconds later."""
    seen = np.flatnonzero(found)
    for lost, again in zip(times[seen[:-1] + 1].tolist(), times[seen[1:]].tolist()):
        if again - lost > limit + 1e-3:
            raise NoFaceError(
                f"no face was found from {lost:.1f} s to {again:.1f} s, so any words there would"
                f" be guessed. Cut the clip there{way_out}."
            )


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

    def __call__(self, video: Video) -> tuple[Footage, Track | None]:
        if self.detector is None:
            return read_footage(video, lambda frame: resize(frame.grey, self.size)), None
        follower = _Follower(self, self.detector)
        times, indices, places = [], [], []
        pixels = bytearray()  # grows in place, where stacking a list would hold two copies

        def collect(crops: Iterable[Crop]) -> None:
            for crop in crops:
                indices.append(crop.number)
                places.append((crop.centre, crop.edge))
                pixels.extend(crop.image.data)

        for frame in video:
            times.append(frame.time)
            collect(follower.step(frame))
        collect(follower.finish())
        if not indices or len(indices) < self.min_found * len(times):
            raise NoFaceError(
                f"a face was found in {len(indices)} of {len(times)} frames. Trim the clip to"
                " where the face shows. If the clip shows only a mouth, use"
                f" {CROPPED_ADVICE}."
            )
        images = np.frombuffer(pixels, np.uint8).reshape(-1, *self.size)
        track = self._track(np.array(times), indices, np.array(places), np.median(follower.yaws))
        if not track.found.all():
            # Whatever was there in place of the face is never shown to a reader.
            images = bridged(images, track.times[indices], track.times)
        if track.view == "profile" and track.side == "right":
            images = np.ascontiguousarray(images[:, :, ::-1])
        return Footage.of(video, images, track.times), track

    def _track(self, times: Array, indices: list[int], places: Array, yaw: float) -> Track:
        centre, edge = (np.interp(times, times[indices], values) for values in places.T)
        extent = np.abs(edge)[:, None] * [1, self.size[0] / self.size[1]]
        corner = np.column_stack([centre.real, centre.imag]) + 0.5 - extent / 2
        view = self.view
        if view == "auto":
            view = "profile" if abs(yaw) >= _PROFILE_YAW else "frontal"
        found = np.isin(np.arange(len(times)), indices)
        side = "right" if yaw > 0 else "left"
        return Track(np.hstack([corner, extent]), np.angle(edge, True), found, times, view, side)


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
        if person == "largest":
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
