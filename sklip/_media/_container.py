"""Media files: pictures and sound, decoded in one pass on one clock."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av

from sklip._media import _limits as limits
from sklip._media._folder import ARRAY_SUFFIXES
from sklip._media._frame import DecodedFrame, Display, Frame
from sklip._media._pictures import PictureDecoder
from sklip._media._sound import Sound
from sklip._stream import Clip, Stream, as_clip
from sklip.exceptions import ReadError

_RESTART = 0.5  # seconds by which a clock must jump back to count as a new one
_RUN_UP = 1.0  # seconds before an excerpt from which packets are decoded
_SHORTFALL = 0.25  # seconds by which a whole file may end before its declared end
# Containers that hold their own media. Playlists, which point elsewhere, are not among them.
_FORMATS = (
    "aac,ac3,aiff,amr,apng,asf,au,avi,bmp_pipe,caf,dv,flac,flv,gif,h264,hevc,image2,ivf,jpeg_pipe,"
    "m4v,matroska,mjpeg,mov,mp3,mpeg,mpegts,mpegvideo,mxf,nistsphere,nut,ogg,pgm_pipe,png_pipe,"
    "ppm_pipe,rm,tiff_pipe,w64,wav,webp_pipe,yuv4mpegpipe"
)
_LOCAL_ONLY = {"protocol_whitelist": "file", "format_whitelist": _FORMATS}


def _open(path: str) -> Any:
    return av.open(
        Path(path).absolute(),  # A string could name a protocol, or a series of images.
        container_options=_LOCAL_ONLY,
        options={"max_pixels": str(limits.MAX_PIXELS)},
    )


def _check_size(path: str, container: Any) -> None:
    """Refuse, before any decoding, a file that is past the limits."""
    for stream in container.streams.video:
        if stream.cctx is not None:
            limits.check_pixels(path, stream.cctx.width, stream.cctx.height)
    frames = max((stream.frames for stream in container.streams.video), default=0)
    if (container.duration or 0) / av.time_base > limits.MAX_SECONDS or frames > limits.MAX_FRAMES:
        with _open(path) as again:  # Headers can be absurd, so the packets decide.
            for _ in _packets(path, again):
                pass


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    limits.check_file(path)
    try:
        with _open(path) as container:
            _check_size(path, container)
            yield container
    except av.FFmpegError as error:
        raise ReadError(
            f"the file is damaged, too large, or not video or audio ({error.strerror}).",
            "Copy it again, or export it as MP4.",
            source=path,
        ) from None


def _packets(path: str, container: Any) -> Iterator[Any]:
    """Yield every packet, then refuse a file that ends before its own index says."""
    start, end = (container.start_time or 0) / av.time_base, 0.0
    clocks: dict[int, _Clock] = {}
    for packet in container.demux():
        if packet.size:
            if (clock := clocks.get(packet.stream_index)) is None:
                clock = clocks[packet.stream_index] = _Clock(float(packet.time_base))
            end = max(end, clock.advance(packet))
            limits.check_extent(path, end - start, clock.n_packets)
        yield packet
    if _cut_short(path, container, end, clocks):
        raise ReadError(
            f"the file is cut short: it ends at {end - start:.1f} s, before its header says.",
            "Copy or download it again.",
            source=path,
        )


class _Clock:
    """Counts a stream's packets, and carries its time on where joined files start theirs anew."""

    def __init__(self, unit: float) -> None:
        self._unit, self._shift, self._next, self.n_packets = unit, 0, 0, 0

    def advance(self, packet: Any) -> float:
        """Restamp a packet if need be, and return when it ends, in seconds."""
        pts, dts, duration = packet.pts, packet.dts, packet.duration or 0
        if dts is not None:
            if self.n_packets and (self._next - dts - self._shift) * self._unit > _RESTART:
                self._shift = self._next - dts
            dts += self._shift
            self._next = dts + duration
        if self._shift and pts is not None:
            packet.pts, packet.dts = (pts := pts + self._shift), dts
        self.n_packets += 1
        return (((dts if pts is None else pts) or 0) + duration) * self._unit


def _cut_short(path: str, container: Any, end: float, clocks: dict[int, _Clock]) -> bool:
    kind = container.format.name.split(",")[0]
    if kind == "avi":  # Its duration is often wrong, but the size in its header is not.
        with open(path, "rb") as file:
            return os.path.getsize(path) < int.from_bytes(file.read(8)[4:], "little") < 2**32 - 1
    if kind == "mov":  # An edit list may hide samples, so the count alone proves nothing.
        for video in container.streams.video:
            fewer = video.index not in clocks or clocks[video.index].n_packets < video.frames
            last = ((video.start_time or 0) + (video.duration or 0)) * video.time_base
            if fewer and end < last - 0.05:
                return True
    declared = (container.duration or 0) / av.time_base
    return kind in ("mov", "matroska") and end < declared - _SHORTFALL


def _first(streams: Any) -> Any:
    """Return the first decodable stream that is not cover art."""
    cover = av.stream.Disposition.attached_pic
    usable = (s for s in streams if s.cctx is not None and not s.disposition & cover)
    return next(usable, None)


class VideoFile:
    """The frames of a video file. Its soundtrack is ready once they have all been read.

    Frames well before ``skip`` seconds are not decoded. ``troubled`` tells whether any so far was
    damaged or out of order.
    """

    def __init__(self, path: str, skip: float = 0.0, *, sound: bool = True) -> None:
        self.path, self.skip, self._with_sound = path, skip, sound
        self._sound, self.troubled = Sound(), False
        self._start: float | None = None  # of the first frame, on the file's clock

    def __iter__(self) -> Iterator[Frame]:
        with _opened(self.path) as container:
            video = _first(container.streams.video)
            if video is None:
                raise ReadError(
                    "the file holds no video.",
                    "Give a video file; sound alone goes to MFCCFeatures.",
                    source=self.path,
                )
            aspect, display = float(video.sample_aspect_ratio or 1), None
            step, decoder = 1 / float(video.guessed_rate or 25), PictureDecoder(video)
            index, time = 0, -step
            for packet in self._video_packets(container, video):
                for picture in decoder.decode(packet):
                    frame = picture.frame
                    if self._start is None:
                        self._start = frame.time or 0.0
                    stamp = time if frame.time is None else frame.time - self._start
                    self.troubled |= picture.broken or frame.is_corrupt or stamp <= time
                    time = stamp if stamp > time else time + step  # raw streams have no clock
                    display = display or Display(frame, aspect)
                    yield DecodedFrame(picture, time, index, self.path, display)
                    index += 1
        self._sound.flush()
        if index == 0:
            raise ReadError(
                "no frame could be decoded.", "Copy or export it again.", source=self.path
            )

    def _video_packets(self, container: Any, video: Any) -> Iterator[Any]:
        """Yield the packets to decode, and keep the sound that comes with them."""
        audio, wanted = _first(container.streams.audio), self.skip - _RUN_UP
        if wanted > _RUN_UP and container.format.name.startswith(("mov", "matroska")):
            self._start = float((video.start_time or 0) * video.time_base)
            container.seek(int((self._start + wanted) / video.time_base), stream=video)
            wanted = 0
        # Other containers cannot seek exactly, but reading packets is quick beside decoding them.
        held: list[Any] = []
        unit = float(video.time_base)
        for packet in _packets(self.path, container):
            held.append(packet)
            if wanted > _RUN_UP and self._start is not None:
                if packet.stream is not video:
                    continue
                if packet.pts is not None and packet.pts * unit - self._start < wanted:
                    held = [packet] if packet.is_keyframe else held
                    continue
                wanted = 0
            for ready in held:
                if ready.stream is audio and self._with_sound:
                    self._sound.add_packet(ready)
                elif ready.stream is video:
                    yield ready
            held = []

    def count(self, end: float = math.inf) -> int:
        """Return how many frames start before ``end`` seconds, without decoding any."""
        with _opened(self.path) as container:
            video = _first(container.streams.video)
            step = 1 / float(video.guessed_rate or 25)
            times = _shown(_packets(self.path, container), video, step)
        first = min(times, default=0.0)
        return sum(time - first < end for time in times)

    def soundtrack(self, duration: float, start: float = 0.0) -> Stream | None:
        """Return the sound from ``start`` seconds after the first frame, or None if silent."""
        return self._sound.stream(self.path, (self._start or 0.0) + start, duration)


def sound_in(clip: Clip) -> Stream | None:
    """Return the sound of a file, or None if it has none. No picture is decoded."""
    sound = _whole_sound(str(os.fspath(clip.audio or clip.path)))
    return sound and sound.cut(clip.start, clip.end)


def _shown(packets: Iterable[Any], video: Any, step: float) -> list[float]:
    """Return the time of each picture among the packets. Without stamps they are ``step`` apart."""
    times: list[float] = []
    keyed = False
    for packet in packets:
        if packet.stream is video and packet.size:
            keyed = keyed or packet.is_keyframe  # Nothing before the first can be decoded.
            if keyed and not packet.is_discard:
                unstamped = times[-1] + step if times else 0.0
                times.append(
                    unstamped if packet.pts is None else float(packet.pts * video.time_base)
                )
    return times


def _whole_sound(path: str) -> Stream | None:
    if os.path.isdir(path) or path.lower().endswith(ARRAY_SUFFIXES):
        return None
    sound = Sound()
    with _opened(path) as container:
        video, audio = _first(container.streams.video), _first(container.streams.audio)

        def heard() -> Iterator[Any]:
            for packet in _packets(path, container):
                if packet.stream is audio:
                    sound.add_packet(packet)
                yield packet

        step = 1 / float((video and video.guessed_rate) or 25)
        shown = _shown(heard(), video, step)
    sound.flush()
    if shown:
        return sound.stream(path, min(shown), max(shown) - min(shown) + step)
    return sound.stream(path, None, None)


def read_audio(path: str | os.PathLike[str]) -> Stream:
    """Read an audio file, or the sound of a video file, as mono samples at 16 kHz.

    The sound of a video starts at its first frame and lasts as long as its pictures, with
    silence where the track has none.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Stream
        float32 samples of shape ``(T,)``, between -1 and 1.
    """
    stream = sound_in(as_clip(path))
    if stream is None:
        raise ReadError("it holds no sound.", "Give a file with an audio track.", source=path)
    return stream
