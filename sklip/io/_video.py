"""Any clip as a series of frames, and whole clips as Streams."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from sklip._stream import DEFAULT_RATE, Array, Stream, frozen
from sklip.dsp import as_pixels, at_rate, resize, steady_rate
from sklip.exceptions import ReadError
from sklip.io._container import VideoFile
from sklip.io._folder import ImageSeries, frame_files
from sklip.io._frame import Frame


class Video(Protocol):
    """Frames that are read once, in order, and the sound that came with them."""

    def __iter__(self) -> Iterator[Frame]: ...

    def soundtrack(self, duration: float) -> Stream | None: ...


class _InMemory:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream

    def __iter__(self) -> Iterator[Frame]:
        for index, image in enumerate(as_pixels(self.stream.frames)):
            yield Frame(image, index / self.stream.rate, index, self.stream.source)

    def soundtrack(self, duration: float) -> None:
        """The Stream keeps its own."""


def open_video(clip: Stream | str, folder_rate: float = DEFAULT_RATE) -> Video:
    """Return the frames of a Stream, a video file or a folder of images."""
    if isinstance(clip, Stream):
        return _InMemory(clip)
    if os.path.isdir(clip):
        return ImageSeries(frame_files(clip), folder_rate, clip)
    return VideoFile(clip)


class Footage(NamedTuple):
    """Images at the times they were shown, before they are put on a steady clock."""

    images: Array
    times: Array
    rate: float
    soundtrack: Stream | None

    @classmethod
    def of(cls, video: Video, images: Array, times: Array) -> "Footage":
        """Gather what was read from ``video``."""
        rate = steady_rate(times, DEFAULT_RATE)
        return cls(frozen(images), times, rate, video.soundtrack(times[-1] + 1 / rate))

    def at(self, rate: float) -> Array:
        """Return the images at ``rate`` Hz."""
        return frozen(at_rate(self.images, self.times, self.times[-1] + 1 / self.rate, rate))


def read_footage(video: Video, picture: Callable[[Frame], Array]) -> Footage:
    """Keep ``picture(frame)`` of every frame."""
    images: list[Array] = []
    times = []
    for frame in video:
        images.append(picture(frame))
        times.append(frame.time)
        if images[-1].shape != images[0].shape:
            raise ReadError(
                f"{frame.source}: frame {frame.index} has shape {images[-1].shape}, and frame 0"
                f" has {images[0].shape}. Pass size=(height, width) to bring them to one size."
            )
    return Footage.of(video, np.stack(images), np.array(times))


def _read(
    video: Video, source: str, rate: float | None, size: tuple[int, int] | None, grey: bool
) -> Stream:
    def picture(frame: Frame) -> Array:
        image = frame.grey if grey else frame.rgb
        return image if size is None else resize(image, size)

    footage = read_footage(video, picture)
    rate = rate or footage.rate
    return Stream(footage.at(rate), rate, soundtrack=footage.soundtrack, source=source)


def read_video(
    path: str | os.PathLike[str],
    *,
    rate: float | None = None,
    size: tuple[int, int] | None = None,
    grey: bool = False,
) -> Stream:
    """Read a whole video file, or a folder of numbered images, into memory.

    Rotation and pixel aspect are applied, and timestamps put the frames on a steady clock.
    To keep only the mouth, give the path itself to `MouthROITransformer`, which never holds
    whole frames.

    Parameters
    ----------
    path : str or path
    rate : float, optional
        Frames a second. A file is resampled to it, and by default keeps its own. A folder is
        taken to have been filmed at it, by default at 25.
    size : (height, width), optional
        Resize each frame as it is decoded.
    grey : bool, default=False
        Return ``(T, h, w)`` in place of RGB ``(T, h, w, 3)``.

    Returns
    -------
    Stream
        uint8 frames, with the file's sound as their soundtrack.
    """
    path = os.fspath(path)
    if rate is not None and not rate > 0:
        raise ValueError(f"rate is {rate!r}. Give the frames a second, above zero.")
    return _read(open_video(path, rate or DEFAULT_RATE), path, rate, size, grey)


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
        raise ReadError("no image files were given. Give at least one.")
    folder = os.path.dirname(names[0])
    return _read(ImageSeries(names, rate, folder), folder, rate, size, grey)
