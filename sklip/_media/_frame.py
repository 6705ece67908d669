"""One video frame, converted no further than its reader asks."""

from collections.abc import Callable
from functools import cached_property

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import VideoReformatter

from sklip._media._hdr import HLG, PQ, shown_grey, shown_rgb
from sklip._media._pictures import Picture
from sklip._utils import Array
from sklip.dsp import halve

_PLANAR_8_BIT = {f"yuv{j}{layout}p" for j in ("", "j") for layout in (420, 422, 444)} | {"nv12"}
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
_UNCONVERTIBLE = {8, *range(10, 18)}  # AVCOL_SPC_YCGCO, and from AVCOL_SPC_BT2020_CL on
_EXPAND_RANGE = np.rint(np.clip((np.arange(256) - 16) * 255 / 219, 0, 255)).astype(np.uint8)


class Frame:
    """An upright picture with square pixels.

    Parameters
    ----------
    image : ndarray of uint8
        Grey ``(h, w)`` or RGB ``(h, w, 3)``.
    time : float
        Seconds since the first frame of the clip.
    index : int
        Position in the clip.
    source : str, optional
        The clip's path.

    Attributes
    ----------
    skipped : callable
        Returns how many frames of the file come before the clip, which may be an excerpt.
    """

    skipped: Callable[[], int] = int

    def __init__(
        self, image: Array, time: float = 0.0, index: int = 0, source: str | None = None
    ) -> None:
        self._image = image
        self.time, self.index, self.source = time, index, source
        self.height, self.width = image.shape[:2]

    def window(self, rows: slice, columns: slice, halvings: int = 0) -> Array:
        """Return a part of the picture in grey, halved in size that many times."""
        part = self._image[rows, columns]
        if part.ndim == 3:
            return halve(cv2.cvtColor(part, cv2.COLOR_RGB2GRAY), halvings)
        return halve(part, halvings) if halvings else part.copy()

    def damage(self, rows: slice, columns: slice) -> float:
        """Return by how many grey levels a part of the picture may be wrong, on average."""
        return 0.0

    @cached_property
    def grey(self) -> Array:
        """The whole picture, ``(h, w)``."""
        return self.window(slice(None), slice(None))

    @cached_property
    def rgb(self) -> Array:
        """The whole picture, ``(h, w, 3)``."""
        image = self._image
        return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


class Display:
    """How the frames of a file are to be shown, as its stream and its first frame say."""

    def __init__(self, first: av.VideoFrame, aspect: float) -> None:
        self.aspect, self._converter = aspect, VideoReformatter()
        self._turns = round(first.rotation / 90)
        # ``rotation`` leaves out any mirroring, and takes a plain one for half a turn.
        # ``first.side_data`` would tie the frame into a cycle, which outlives the clip.
        matrix = SideDataContainer(first).get("DISPLAYMATRIX")
        a, b, _, c, d = [0] * 5 if matrix is None else np.frombuffer(matrix, np.int32)[:5].tolist()
        self._flipped = a * d < b * c
        self.hdr = first.color_trc if first.color_trc in (PQ, HLG) else 0

    def convert(self, frame: av.VideoFrame, layout: str) -> Array:
        """Return the upright picture in another pixel format, at full range."""
        # Colour only helps to find the face, so a matrix that FFmpeg lacks need not be exact.
        matrix = "ITU601" if frame.colorspace in _UNCONVERTIBLE else None
        converted = self._converter.reformat(
            frame,
            width=round(frame.width * self.aspect),
            format=layout,
            src_colorspace=matrix,
            src_color_range=frame.color_range,
            dst_color_range=_FULL_RANGE,
        )
        return self.upright(converted.to_ndarray())

    def upright(self, image: Array) -> Array:
        image = image[::-1] if self._flipped else image
        return np.rot90(image, self._turns) if self._turns else image


class DecodedFrame(Frame):
    """A frame from the decoder. Grey windows are read straight from its luma plane."""

    def __init__(
        self, picture: Picture, time: float, index: int, source: str, display: Display
    ) -> None:
        self._picture, self._display = picture, display
        frame = picture.frame
        layout, plane = frame.format.name, frame.planes[0]
        square = round(frame.width * display.aspect) == frame.width
        self._limited = False
        if display.hdr:
            image = display.convert(frame, "gray16le")
        # A picture that is stored bottom up has a negative line size.
        elif layout in _PLANAR_8_BIT and square and plane.line_size > 0:
            rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
            image = display.upright(rows[: frame.height, : frame.width])
            self._limited = frame.color_range != _FULL_RANGE and "j" not in layout
        else:
            image = self.rgb
        super().__init__(image, time, index, source)

    def window(self, rows: slice, columns: slice, halvings: int = 0) -> Array:
        if self._display.hdr:
            return shown_grey(halve(self._image[rows, columns], halvings), self._display.hdr)
        if not self._limited:
            return super().window(rows, columns, halvings)
        return cv2.LUT(halve(self._image[rows, columns], halvings), _EXPAND_RANGE)

    def damage(self, rows: slice, columns: slice) -> float:
        _, witness, broken = self._picture
        if broken or witness is None:
            return np.inf if broken else 0.0
        other = DecodedFrame(Picture(witness, None, False), 0, 0, "", self._display)
        ours, theirs = self.window(rows, columns), other.window(rows, columns)
        return float(cv2.absdiff(ours, theirs).mean()) if ours.size else 0.0

    @cached_property
    def rgb(self) -> Array:
        display, frame = self._display, self._picture.frame
        if display.hdr:
            return shown_rgb(display.convert(frame, "rgb48le"), display.hdr)
        return np.ascontiguousarray(display.convert(frame, "rgb24"))
