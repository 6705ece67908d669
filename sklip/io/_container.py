"""Media files: pictures and sound, decoded in one pass on one clock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from sklip._stream import Array, Stream, clip_of, frozen
from sklip.exceptions import MissingFileError, ReadError
from sklip.io import _limits as limits
from sklip.io._frame import DecodedFrame, Frame

SAMPLE_RATE = 16000
_SLIP = 0.03  # seconds that audio timestamps may wander before a gap is believed
_SHORTFALL = 0.25  # seconds by which a whole file may end before its declared end
# Containers that hold their own media. Playlists, which point elsewhere, are not among them.
_FORMATS = (
    "aac,ac3,aiff,amr,apng,asf,au,avi,bmp_pipe,caf,dv,flac,flv,gif,h264,hevc,image2,ivf,jpeg_pipe,"
    "m4v,matroska,mjpeg,mov,mp3,mpeg,mpegts,mpegvideo,mxf,nistsphere,nut,ogg,pgm_pipe,png_pipe,"
    "ppm_pipe,rm,tiff_pipe,w64,wav,webp_pipe,yuv4mpegpipe"
)
_LOCAL_ONLY = {"protocol_whitelist": "file", "format_whitelist": _FORMATS, "pattern_type": "none"}


def _open(path: str) -> Any:
    return av.open(
        f"file:{os.path.abspath(path)}",
        container_options=_LOCAL_ONLY,
        options={"max_pixels": str(limits.MAX_PIXELS)},
        metadata_errors="replace",
    )


def _check_size(path: str, container: Any) -> None:
    """Refuse, before any decoding, a file that is past the limits."""
    for stream in container.streams.video:
        if stream.codec_context is not None:
            limits.check_pixels(path, stream.width, stream.height)
    frames = max((stream.frames for stream in container.streams.video), default=0)
    if (container.duration or 0) / av.time_base > limits.MAX_SECONDS or frames > limits.MAX_FRAMES:
        with _open(path) as again:  # Headers can be absurd, so the packets decide.
            for _ in _packets(path, again):
                pass


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    if not os.path.isfile(path):
        raise MissingFileError(f"{path}: there is no such file. Check the path; URLs are not read.")
    if os.path.getsize(path) == 0:
        raise ReadError(f"{path}: the file is empty. Copy or record it again.")
    try:
        with _open(path) as container:
            _check_size(path, container)
            yield container
    except av.FFmpegError as error:
        if isinstance(error, PermissionError):
            raise ReadError(f"{path}: the file may not be read. Check its permissions.") from None
        raise ReadError(
            f"{path}: the file is damaged, too large, or not video or audio ({error.strerror})."
            " Copy it again, or export it as MP4."
        ) from None


def _packets(path: str, container: Any) -> Iterator[Any]:
    """Yield every packet, then refuse a file that ends before its own index says."""
    end, counts = 0.0, dict.fromkeys(range(len(container.streams)), 0)
    start, units = (container.start_time or 0) / av.time_base, {}
    for packet in container.demux():
        if packet.size:
            counts[packet.stream_index] = counts.get(packet.stream_index, 0) + 1
            stamp = packet.dts if packet.pts is None else packet.pts
            if (index := packet.stream_index) not in units:
                units[index] = float(packet.time_base)
            end = max(end, ((stamp or 0) + (packet.duration or 0)) * units[index])
            limits.check_extent(path, end - start, counts[index])
        yield packet
    kind = container.format.name.split(",")[0]
    declared = (container.duration or 0) / av.time_base
    if kind == "avi":  # Its duration is often wrong, but the size in its header is not.
        with open(path, "rb") as file:
            size = int.from_bytes(file.read(8)[4:], "little")
        short = os.path.getsize(path) < size < 2**32 - 1
    else:
        short = kind in ("mov", "matroska") and end < declared - _SHORTFALL
    if kind == "mov":  # An edit list may hide samples, so the count alone proves nothing.
        short = short or any(
            counts[s.index] < s.frames and end < declared - 0.05 for s in container.streams.video
        )
    if short:
        raise ReadError(
            f"{path}: the file is cut short: it ends at {end:.1f} s, before its header says."
            " Copy or download it again."
        )


class _Sound:
    """Gathers decoded audio as mono at `SAMPLE_RATE`, in runs that follow their timestamps."""

    def __init__(self) -> None:
        self._runs: list[tuple[float, list[Array]]] = []
        self._resampler: Any = None
        self._form: tuple[Any, ...] = ()
        self._next = 0.0

    def add(self, frame: av.AudioFrame) -> None:
        form = (frame.format.name, frame.layout.name, frame.rate)
        time = self._next if frame.time is None else frame.time
        if form != self._form or abs(time - self._next) > _SLIP:
            self._flush()
            self._resampler = av.AudioResampler("fltp", rate=SAMPLE_RATE)
            self._runs.append((time, []))
            self._form, self._next = form, time
        self._next += frame.samples / frame.rate
        self._keep(self._resampler.resample(frame))

    def _keep(self, frames: list[av.AudioFrame]) -> None:
        for frame in frames:
            channels = [np.frombuffer(p, np.float32, frame.samples) for p in frame.planes]
            self._runs[-1][1].append(sum(channels[1:], channels[0]) / len(channels))

    def _flush(self) -> None:
        if self._resampler is not None:
            self._keep(self._resampler.resample(None))
            self._resampler = None

    def stream(self, path: str, start: float | None, duration: float | None) -> Stream | None:
        """Return the sound from ``start`` on the file's clock. Gaps become silence."""
        self._flush()
        runs = [(time, np.concatenate(parts)) for time, parts in self._runs if parts]
        if not runs:
            return None
        start = runs[0][0] if start is None else start
        if duration is None:
            duration = runs[-1][0] + len(runs[-1][1]) / SAMPLE_RATE - start
        samples = np.zeros(max(1, round(duration * SAMPLE_RATE)), np.float32)
        for time, run in runs:
            at = round((time - start) * SAMPLE_RATE)
            run, target = run[max(0, -at) :], samples[max(0, at) :]
            target[: len(run)] = run[: len(target)]
        return Stream(frozen(samples), SAMPLE_RATE, source=path)


def _hear(packet: Any, sound: _Sound) -> None:
    try:
        frames = packet.decode()
    except av.InvalidDataError:
        return  # A recording that starts inside a packet is common; that moment is silent.
    for frame in frames:
        sound.add(frame)


def _first(streams: Any) -> Any:
    """Return the first decodable stream that is not cover art."""
    cover = av.stream.Disposition.attached_pic
    usable = (s for s in streams if s.codec_context is not None and not s.disposition & cover)
    return next(usable, None)


class VideoFile:
    """The frames of a video file. Its soundtrack is ready once they have all been read.

    Frames well before ``skip`` seconds are left out, where the container can seek exactly.
    """

    def __init__(self, path: str, skip: float = 0.0) -> None:
        self.path, self.skip = path, skip
        self._sound = _Sound()
        self._start: float | None = None

    def __iter__(self) -> Iterator[Frame]:
        with _opened(self.path) as container:
            video, audio = _first(container.streams.video), _first(container.streams.audio)
            if video is None:
                raise ReadError(
                    f"{self.path}: the file holds no video. Give a video file; sound alone"
                    " goes to MFCCFeatures."
                )
            video.codec_context.options = {"max_pixels": str(limits.MAX_PIXELS)}
            video.thread_count = 1  # Clips are spread over cores, not their frames.
            aspect, converter = float(video.sample_aspect_ratio or 1), VideoReformatter()
            step = 1 / float(video.guessed_rate or 25)
            index, time = 0, -step
            if self.skip > 2 and container.format.name.startswith(("mov", "matroska")):
                self._start = float((video.start_time or 0) * video.time_base)
                container.seek(int((self._start + self.skip - 1) / video.time_base), stream=video)
            for packet in _packets(self.path, container):
                if packet.stream is audio:
                    _hear(packet, self._sound)
                for frame in packet.decode() if packet.stream is video else ():
                    if frame.is_corrupt:
                        raise ReadError(
                            f"{self.path}: frame {index} is damaged. Copy or export the file again."
                        )
                    if self._start is None:
                        self._start = frame.time or 0.0
                    stamp = time if frame.time is None else frame.time - self._start
                    time = stamp if stamp > time else time + step  # raw streams have no clock
                    yield DecodedFrame(
                        frame, time, index, self.path, aspect=aspect, converter=converter
                    )
                    index += 1
        if index == 0:
            raise ReadError(f"{self.path}: no frame could be decoded. Copy or export it again.")

    def soundtrack(self, duration: float, start: float = 0.0) -> Stream | None:
        """Return the sound from ``start`` seconds after the first frame, or None if silent."""
        return self._sound.stream(self.path, (self._start or 0.0) + start, duration)


def sound_in(path: str) -> Stream | None:
    """Return the sound of a file, or None if it has none. No picture is decoded."""
    clip = clip_of(path)
    sound = _whole_sound(str(os.fspath(clip.audio or clip.path)))
    return sound and sound.cut(clip.start, clip.end)


def _whole_sound(path: str) -> Stream | None:
    if os.path.isdir(path):
        return None
    sound = _Sound()
    with _opened(path) as container:
        video, audio = _first(container.streams.video), _first(container.streams.audio)
        shown = []
        for packet in _packets(path, container):
            if packet.stream is audio:
                _hear(packet, sound)
            elif packet.stream is video and packet.pts is not None and not packet.is_discard:
                shown.append(float(packet.pts * packet.time_base))
        start = duration = None
        if shown:
            start = min(shown)
            duration = max(shown) - start + 1 / float(video.guessed_rate or 25)
    return sound.stream(path, start, duration)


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
    stream = sound_in(os.fspath(path))
    if stream is None:
        raise ReadError(f"{path}: it holds no sound. Give a file with an audio track.")
    return stream
