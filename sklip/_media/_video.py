"""Any clip as a series of frames, and whole clips as Streams."""

import functools
import math
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from sklip._media import _limits as limits
from sklip._media._arrays import is_array_file, read_array
from sklip._media._container import VideoFile, read_audio
from sklip._media._folder import ImageSeries, frame_files
from sklip._media._frame import Frame
from sklip._stream import DEFAULT_RATE, Clip, Stream, as_clip, check_finite
from sklip._utils import Array, frozen
from sklip.dsp import as_pixels, at_rate, resize, steady_rate
from sklip.exceptions import ReadError

OVERRUN = 1.0  # seconds that are read past an excerpt, since its sound may be stored later
DAMAGED = 1.5  # grey levels by which a picture is wrong, from which it is of no use
_LONGEST_DAMAGE = 1 / 3  # seconds
_WORTH_COUNTING = 2**27  # bytes held, at which the frames still to come are counted
_NUDGE = 1e-3  # seconds of rounding in timestamps


class Video(Protocol):
    """Frames that are read once, in order, and the sound that came with them."""

    def __iter__(self) -> Iterator[Frame]: ...

    def count(self) -> int: ...

    def soundtrack(self, duration: float) -> Stream | None: ...


#: What gives the frames of a cell, as `open_video` does.
Opener = Callable[[Stream | Clip], Video]


class _InMemory:
    def __init__(self, stream: Stream) -> None:
        self.stream = check_finite(stream)

    def __iter__(self) -> Iterator[Frame]:
        for index, image in enumerate(as_pixels(self.stream.frames)):
            yield Frame(image, index / self.stream.rate, index, self.stream.source)

    def count(self, end: float = math.inf) -> int:
        return math.ceil(min(len(self.stream), end * self.stream.rate))

    def soundtrack(self, duration: float, start: float = 0.0) -> None:
        """The Stream keeps its own."""


class Excerpt:
    """A stretch of a video, on a clock of its own, perhaps with the sound of another file."""

    def __init__(self, video: Any, clip: Clip) -> None:
        self.video, self.clip, self.start = video, clip, clip.start

    def __iter__(self) -> Iterator[Frame]:
        clip, kept, time = self.clip, 0, 0.0
        end = np.inf if clip.end is None else clip.end
        skipped = functools.cache(lambda: self.video.count(self.start - _NUDGE))
        for frame in self.video:
            time = frame.time
            if time > end + OVERRUN:
                break
            if clip.start - _NUDGE <= time < end - _NUDGE:
                self.start = self.start if kept else time
                frame.time, frame.index, kept = time - self.start, kept, kept + 1
                frame.skipped = skipped
                yield frame
        if not kept or time + OVERRUN < (clip.end or 0):
            raise ReadError(
                f"it has no frames for {clip.start:g} s to {end:g} s.",
                "Give start and end in seconds, within the clip.",
                source=clip.path,
            )

    def count(self) -> int:
        return self.video.count(self.clip.end or math.inf) - self.video.count(self.clip.start)

    def soundtrack(self, duration: float) -> Stream | None:
        if self.clip.audio is None:
            return self.video.soundtrack(duration, self.start)
        return read_audio(self.clip.audio).cut(self.start, self.start + duration)


def open_video(
    cell: Stream | Clip, folder_rate: float = DEFAULT_RATE, *, sound: bool = True
) -> Video:
    """Return the frames of a Stream, a video file, an array file or a folder of images."""
    if isinstance(cell, Stream):
        return _InMemory(cell)
    clip, path = cell, str(cell)
    video: Any = VideoFile(path, skip=clip.start, sound=sound)
    if os.path.isdir(path):
        video = ImageSeries(frame_files(path), clip.rate or folder_rate, path)
    elif is_array_file(path):
        video = _InMemory(read_array(cell, folder_rate))
    return Excerpt(video, clip) if clip.start or clip.end or clip.audio else video


class Footage(NamedTuple):
    """Images at the times they were shown, before they are put on a steady clock."""

    images: Array
    times: Array
    rate: float
    soundtrack: Stream | None

    @classmethod
    def of(cls, video: Video, images: Array, times: Array) -> Footage:
        """Gather what was read from ``video``."""
        rate = steady_rate(times, DEFAULT_RATE)
        return cls(frozen(images), times, rate, video.soundtrack(times[-1] + 1 / rate))

    @property
    def nbytes(self) -> int:
        """About how much memory it takes, with a track."""
        sound = 0 if self.soundtrack is None else self.soundtrack.frames.nbytes
        return self.images.nbytes + 64 * len(self.times) + sound

    def at(self, rate: float) -> Array:
        """Return the images at ``rate`` Hz."""
        return frozen(at_rate(self.images, self.times, self.times[-1] + 1 / self.rate, rate))


def read_footage(video: Video, picture: Callable[[Frame], Array]) -> tuple[Footage, Array]:
    """Keep ``picture(frame)`` of every frame. Also return which frames are damaged."""
    pixels = bytearray()  # grows in place, where stacking a list would hold two copies
    times: list[float] = []
    damaged, counted = [], False
    for frame in video:
        image, source = np.ascontiguousarray(picture(frame)), str(frame.source)
        if not times:
            shape = image.shape
        if image.shape != shape:
            raise ReadError(
                f"frame {frame.index} has shape {image.shape}, and frame 0 has {shape}.",
                "Pass size=(height, width) to bring them to one size.",
                source=source,
            )
        if len(pixels) > _WORTH_COUNTING and not counted:
            counted = True
            limits.check_held(source, video.count() * image.nbytes)
        limits.check_held(source, len(pixels) + image.nbytes)
        pixels.extend(image.data)
        times.append(frame.time)
        damaged.append(frame.damage(slice(None), slice(None)) > DAMAGED)
    images = np.frombuffer(pixels, np.uint8).reshape(-1, *shape)
    return Footage.of(video, images, np.array(times)), np.array(damaged)


def _read(
    video: Video, source: str, rate: float | None, size: tuple[int, int] | None, grey: bool
) -> Stream:
    def picture(frame: Frame) -> Array:
        image = frame.grey if grey else frame.rgb
        return image if size is None else resize(image, size)

    try:
        footage, damaged = read_footage(video, picture)
        rate = rate or footage.rate
        frames = footage.at(rate)
    except MemoryError:
        raise ReadError(
            "its frames do not fit in the free memory.",
            "Pass a smaller size=, or give the path to MouthROITransformer, which keeps"
            " only mouths.",
            source=source,
        ) from None
    if damaged.sum() > _LONGEST_DAMAGE * footage.rate:
        raise ReadError(
            f"{damaged.sum()} frames are damaged, from {footage.times[damaged][0]:.1f} s on.",
            "Copy or export the file again.",
            source=source,
        )
    return Stream(frames, rate, soundtrack=footage.soundtrack, source=source)


def read_video(
    path: str | os.PathLike[str],
    *,
    rate: float | None = None,
    size: tuple[int, int] | None = None,
    grey: bool = False,
) -> Stream:
    """Read a whole video file, a .npy or .npz file, or a folder of numbered images, into memory.

    Rotation and pixel aspect are applied, and timestamps put the frames on a steady clock.
    To keep only the mouth, give the path itself to `MouthROITransformer`, which never holds
    whole frames.

    Parameters
    ----------
    path : str or path
    rate : float, optional
        Frames a second. A file is resampled to it, and by default keeps its own. A folder or an
        array is taken to have been filmed at it, by default at 25.
    size : (height, width), optional
        Resize each frame as it is decoded.
    grey : bool, default=False
        Return ``(T, h, w)`` in place of RGB ``(T, h, w, 3)``.

    Returns
    -------
    Stream
        uint8 frames, with the file's sound as their soundtrack.
    """
    if rate is not None and not rate > 0:
        raise ValueError(f"rate is {rate!r}. Give the frames a second, above zero.")
    return _read(open_video(as_clip(path), rate or DEFAULT_RATE), os.fspath(path), rate, size, grey)


def read_frames(
    files: Iterable[str | os.PathLike[str]],
    *,
    rate: float = DEFAULT_RATE,
    size: tuple[int, int] | None = None,
    grey: bool = False,
) -> Stream:
    """Read image files, in the order given, as one clip filmed at ``rate`` Hz.

    Parameters
    ----------
    files : iterable of str or path
    rate : float, default=25
    size : (height, width), optional
    grey : bool, default=False
        As in `read_video`.

    Returns
    -------
    Stream
    """
    names = [os.fspath(file) for file in files]
    if not names:
        raise ReadError("no image files were given.", "Give at least one.")
    folder = os.path.dirname(names[0])
    return _read(ImageSeries(names, rate, folder), folder, rate, size, grey)
