"""One pass over a video: find a face, follow it, and keep only its mouth."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sklip._media import DAMAGED, Footage, Frame, Opener, Video, open_video, read_footage
from sklip._stream import DEFAULT_RATE, NO_SPEECH, Cell, Clip, Stream
from sklip._utils import Array
from sklip.dsp import bridged, resize, steady_rate
from sklip.exceptions import HiddenMouthError, NoFaceError, ReadError
from sklip.roi._locator import locate, steadied, unpacked
from sklip.roi.detectors import FaceDetector, check_mouth_only, one_opencv_thread
from sklip.roi.tracking._follower import Follower
from sklip.roi.tracking._screening import (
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
from sklip.roi.tracking._segment import Crop

_MOMENT = 0.5  # seconds
_OTHERS = 3  # faces that are tried, if the largest does not talk
PROFILE_YAW = 0.4  # about 35 degrees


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
    poses: Array | None = None  # of the mouth in each image, for registration

    @property
    def still(self) -> bool:
        """Whether the lips never move. A moment cut from speech may well show no change."""
        return self.movement < STILL and len(self.footage.times) >= _MOMENT * self.footage.rate

    def stream(self, cell: Cell, rate: float) -> Stream:
        """Return the images at ``rate`` Hz, with what rides along with the cell they came from."""
        images = self.footage.at(rate)
        if not isinstance(cell, Stream):
            cell = Stream(images, rate, soundtrack=self.footage.soundtrack, source=cell)
        return cell.replace(
            frames=images, rate=rate, speech=NO_SPEECH if self.still else cell.speech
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
    locator: dict[str, Array] | None = None

    def __call__(self, clip: Stream | Clip, opener: Opener = open_video) -> Tracked:
        """Crop a clip. It is opened again for each further face that has to be tried."""
        with one_opencv_thread():  # On images this small, more only contend with n_jobs.
            tracked = self._cropped(clip, opener)
            if self.locator is not None:
                images, _, rate, _ = tracked.footage
                poses = steadied(locate(images, rate, unpacked(self.locator)), rate)
                tracked = tracked._replace(poses=poses)
        if isinstance(clip, Stream):
            return tracked._replace(footage=tracked.footage._replace(rate=clip.rate))
        return tracked

    def _cropped(self, clip: Stream | Clip, opener: Opener) -> Tracked:
        if self.detector is None:
            return self._resized(opener(clip))
        crop = self.size, self.extent, self.drop
        follower = Follower(self.detector, self.person, self.interval, crop)
        tried = [self._attempt(opener(clip), follower)]
        if self.person == "talking" and _movement(tried[0]) < TALKING:
            for spot in follower.others()[:_OTHERS]:
                other = Follower(self.detector, spot, self.interval, crop)
                tried.append(self._attempt(opener(clip), other))
        most = max(map(_movement, tried))
        # A larger face is preferred to one that moves only a little more.
        chosen = next((t for t in tried if _movement(t) >= most / 2 and most >= STILL), tried[0])
        if isinstance(chosen, NoFaceError):
            raise chosen
        return chosen

    def _attempt(self, video: Video, follower: Follower) -> Tracked | NoFaceError:
        try:
            return self._followed(video, follower)
        except NoFaceError as error:
            return error

    def _resized(self, video: Video) -> Tracked:
        looked, size = False, self.size

        def picture(frame: Frame) -> Array:
            nonlocal looked, size
            # Registration cuts again, from finer pictures than its result if there are any.
            if frame.index == 0 and self.locator is not None and frame.width >= 1.5 * size[1]:
                size = size[0] * 3 // 2, size[1] * 3 // 2
            image = resize(frame.grey, size)
            if not looked and (looked := bool(image.std() > 8)):
                check_mouth_only(frame)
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

    def _followed(self, video: Video, follower: Follower) -> Tracked:
        clock, crops, damaged = [], [], []
        pixels = bytearray()  # grows in place, where stacking a list would hold two copies

        def collect(ready: Iterable[Crop]) -> None:
            for crop in ready:
                crops.append((crop.number, crop.centre, crop.edge, crop.fault))
                pixels.extend(crop.image.data)

        for frame in video:
            clock.append(frame.time)
            collect(follower.step(frame))
            if follower.segment is None and frame.damage(slice(None), slice(None)) > DAMAGED:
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
            view = "profile" if abs(yaw) >= PROFILE_YAW else "frontal"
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
            f"a face was found in {counts[Fault.NONE]} of {len(faults)} frames.",
            "Trim the clip to where the face shows. If the clip shows only a mouth, use"
            " MouthROITransformer(detector=None), or cropped=True in a preset.",
        )
    cause = f"{fault!s} in {counts[fault]} of {len(faults)} frames."
    if fault == Fault.DAMAGE:
        raise ReadError(cause, "Copy or export the file again.")
    raise HiddenMouthError(cause, "Film it again with the lips in view, or remove the clip.")
