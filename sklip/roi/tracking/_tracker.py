"""One pass over a video: find a face, follow it, and keep only its mouth."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sklip._media import Footage, Opener, Video, open_video
from sklip._stream import DEFAULT_RATE, NO_SPEECH, Cell, Clip, Stream
from sklip._utils import Array
from sklip.dsp import bridged, steady_rate
from sklip.exceptions import HiddenMouthError, NoFaceError, ReadError
from sklip.roi._locator import locate, steadied, unpacked
from sklip.roi.detectors import FaceDetector, one_opencv_thread
from sklip.roi.tracking._follower import Follower, Resizer
from sklip.roi.tracking._screening import (
    STILL,
    TALKING,
    Fault,
    Gap,
    blank_frames,
    covered_frames,
    find_gaps,
    lip_movement,
    mouth_region,
    unlike_frames,
)
from sklip.roi.tracking._segment import Crop

_MOMENT = 0.5  # seconds
OTHERS = 3  # faces that are tried beside the largest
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

    def follower(self, person: Any, *, patient: bool = True) -> Follower | Resizer:
        """Return what crops one person's mouth. A patient one also uses later detections."""
        if self.detector is None:
            return Resizer(self.size, finer=self.locator is not None)
        crop = self.size, self.extent, self.drop
        return Follower(self.detector, person, self.interval, crop, patient=patient)

    def lips(self, images: Array, reach: float = 0.17) -> Array:
        """Return the part of crops that lies within ``reach`` face widths of the mouth."""
        if self.detector is None:
            return images
        return mouth_region(images, self.extent, self.drop, reach)

    def unseen(self, images: Array) -> Array:
        """Return the `Fault` of each crop that is blank or covered."""
        if self.detector is None:
            return Fault.BLANK * blank_frames(images)
        return Fault.HIDDEN * covered_frames(self.lips(images))

    def is_mirrored(self, yaw: float) -> bool:
        """Tell whether the crops of a face at this yaw are turned, so that the nose points left."""
        return yaw > 0 and self._view(yaw) == "profile"

    def _view(self, yaw: float) -> str:
        automatic = "profile" if abs(yaw) >= PROFILE_YAW else "frontal"
        return automatic if self.view == "auto" else self.view

    def _cropped(self, clip: Stream | Clip, opener: Opener) -> Tracked:
        follower = self.follower(self.person)
        tried = [self._attempt(opener(clip), follower)]
        if self.person == "talking" and _movement(tried[0]) < TALKING:
            for spot in follower.others()[:OTHERS]:
                tried.append(self._attempt(opener(clip), self.follower(spot)))
        most = max(map(_movement, tried))
        # A larger face is preferred to one that moves only a little more.
        chosen = next((t for t in tried if _movement(t) >= most / 2 and most >= STILL), tried[0])
        if isinstance(chosen, NoFaceError):
            raise chosen
        return chosen

    def _attempt(self, video: Video, follower: Follower | Resizer) -> Tracked | NoFaceError:
        try:
            return self._followed(video, follower)
        except NoFaceError as error:
            return error

    def _followed(self, video: Video, follower: Follower | Resizer) -> Tracked:
        clock, crops, missed = [], [], []
        shape = self.size
        pixels = bytearray()  # grows in place, where stacking a list would hold two copies

        def collect(ready: Iterable[Crop]) -> None:
            nonlocal shape
            for crop in ready:
                shape = crop.image.shape
                crops.append((crop.number, crop.centre, crop.edge, crop.fault))
                pixels.extend(np.ascontiguousarray(crop.image).data)

        for frame in video:
            clock.append(frame.time)
            collect(follower.step(frame))
            missed.append(follower.missed(frame) or Fault.NO_FACE)
        collect(follower.finish())
        times, faults = np.array(clock), np.array(missed)
        if not crops:
            _check_seen(faults, self.min_found)
        indices, centres, edges, faults_found = map(np.array, zip(*crops))
        images = np.frombuffer(pixels, np.uint8).reshape(-1, *shape)
        unseen, yaw = self.unseen(images), float(np.median(follower.yaws))
        if self.detector is not None:
            unseen[unlike_frames(self.lips(images, 0.24))] = Fault.HIDDEN
        faults[indices] = np.where(faults_found, faults_found, unseen)
        _check_seen(faults, self.min_found if self.detector else 0)
        found, rate = faults == Fault.NONE, steady_rate(times, DEFAULT_RATE)
        images = images if found.all() else images[found[indices]]
        lips = self.lips(images)
        gaps, movement = find_gaps(lips, times, faults, rate), lip_movement(lips, rate)
        if not found.all():
            # Whatever was there in place of the mouth is never shown to a reader.
            images = bridged(images, times[found], times)
        if self.is_mirrored(yaw):
            images = np.ascontiguousarray(images[:, :, ::-1])
        track = self._track(times, indices, centres, edges, found, yaw) if self.detector else None
        return Tracked(Footage.of(video, images, times), track, gaps, movement)

    def _track(
        self, times: Array, indices: Array, centres: Array, edges: Array, found: Array, yaw: float
    ) -> Track:
        centre, edge = (np.interp(times, times[indices], values) for values in (centres, edges))
        extent = np.abs(edge)[:, None] * [1, self.size[0] / self.size[1]]
        corner = np.column_stack([centre.real, centre.imag]) + 0.5 - extent / 2
        view, side = self._view(yaw), "right" if yaw > 0 else "left"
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
