"""Decoding pictures, and finding out which parts of them are damaged.

A decoder at most flags the frame in which damage starts, and not the place, nor the later frames
that inherit it. So a second decoder, the witness, reads the same packets in another way. Sound
data gives the same pixels in both.
"""

from typing import Any, NamedTuple

import av

from sklip._media import _limits as limits


class Picture(NamedTuple):
    """A decoded frame, and what is known against it."""

    frame: av.VideoFrame
    witness: av.VideoFrame | None  # differs from it wherever damage was concealed
    broken: bool  # damaged in an unknown place


class PictureDecoder:
    """Turns the packets of one video stream into Pictures."""

    def __init__(self, stream: Any) -> None:
        self._codec = stream.cctx
        self._limits = {"max_pixels": str(limits.MAX_PIXELS)}
        self._codec.options = dict(self._limits)
        self._codec.thread_count = 1  # Clips are spread over cores, not their frames.
        self._hevc = self._codec.name == "hevc"
        self._witness: Any = None
        self._groups: list[list[Any]] = [[]]  # the packets since the last two key frames
        self._lost = False  # whether a packet since the last key frame could not be decoded

    def decode(self, packet: Any) -> list[Picture]:
        """Return the pictures that a packet completes."""
        if packet.is_keyframe:
            self._groups = [self._groups[-1], []]
        self._groups[-1].append(packet)
        try:
            frames = self._codec.decode(packet)
        except av.InvalidDataError:
            frames, self._lost = [], True
        seen = self._second_look(frames)
        pictures = []
        for frame in frames:
            witness = seen.get(frame.pts)
            self._lost &= not frame.key_frame
            broken = self._lost or (witness is None and (frame.is_corrupt or self._hevc))
            if self._hevc and witness is not None:
                broken, witness = broken or _some_rows(frame) != _some_rows(witness), None
            pictures.append(Picture(frame, witness, broken))
        return pictures

    def _second_look(self, frames: list[av.VideoFrame]) -> dict[int | None, av.VideoFrame]:
        """Let the witness catch up, if there is any cause to, and return its frames by time."""
        if self._witness is None:
            if not (self._hevc or any(frame.is_corrupt for frame in frames)):
                return {}
            self._witness = self._new_witness()
        seen: dict[int | None, av.VideoFrame] = {}
        wanted = {frame.pts for frame in frames}
        for packet in (packet for group in self._groups for packet in group):
            try:
                seen |= {f.pts: f for f in self._witness.decode(packet) if f.pts in wanted}
            except av.InvalidDataError:
                self._lost |= self._hevc
        self._groups = [[]]
        return seen

    def _new_witness(self) -> Any:
        witness = av.CodecContext.create(self._codec.name, "r")
        witness.extradata = self._codec.extradata
        witness.width, witness.height = self._codec.width, self._codec.height
        if self._hevc:
            # HEVC's decoder flags nothing. But with threads it starts each row of blocks where
            # the header says, and alone where the row above ended: damage parts the two.
            witness.thread_type, witness.thread_count = "SLICE", 2
            witness.options = self._limits | {"err_detect": "crccheck+explode"}
        else:
            witness.thread_count, witness.options = 1, self._limits | {"ec": "0"}  # no concealment
        return witness


def _some_rows(frame: av.VideoFrame) -> list[bytes]:
    """Return every eighth row of the luma plane."""
    plane, width = frame.planes[0], frame.width * -(-frame.format.components[0].bits // 8)
    data = memoryview(plane)
    return [bytes(data[y * plane.line_size :][:width]) for y in range(4, frame.height, 8)]
