"""One video frame, converted no further than its reader asks."""

from functools import cached_property

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import VideoReformatter

from sklip._stream import Array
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
    """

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
        self.aspect, self.converter = aspect, VideoReformatter()
        self._turns = round(first.rotation / 90)
        # ``rotation`` leaves out any mirroring, and takes a plain one for half a turn.
        # ``first.side_data`` would tie the frame into a cycle, which outlives the clip.
        matrix = SideDataContainer(first).get("DISPLAYMATRIX")
        a, b, _, c, d = [0] * 5 if matrix is None else np.frombuffer(matrix, np.int32)[:5].tolist()
        self._flipped = a * d < b * c

    def upright(self, image: Array) -> Array:
        image = image[::-1] if self._flipped else image
        return np.rot90(image, self._turns) if self._turns else image


class DecodedFrame(Frame):
    """A frame from the decoder. Grey windows are read straight from its luma plane."""

    def __init__(
        self, frame: av.VideoFrame, time: float, index: int, source: str, display: Display
    ) -> None:
        self._frame, self._display = frame, display
        self._width = round(frame.width * display.aspect)
        layout, plane = frame.format.name, frame.planes[0]
        self._limited = False
        # A picture that is stored bottom up has a negative line size.
        if layout in _PLANAR_8_BIT and self._width == frame.width and plane.line_size > 0:
            rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
            image = display.upright(rows[: frame.height, : frame.width])
            self._limited = frame.color_range != _FULL_RANGE and "j" not in layout
        else:
            image = self.rgb
        super().__init__(image, time, index, source)

    def window(self, rows: slice, columns: slice, halvings: int = 0) -> Array:
        if not self._limited:
            return super().window(rows, columns, halvings)
        return cv2.LUT(halve(self._image[rows, columns], halvings), _EXPAND_RANGE)

    @cached_property
    def rgb(self) -> Array:
        # Colour only helps to find the face, so a matrix that FFmpeg lacks need not be exact.
        matrix = "ITU601" if self._frame.colorspace in _UNCONVERTIBLE else None
        converted = self._display.converter.reformat(
            self._frame, width=self._width, format="rgb24", src_colorspace=matrix
        )
        return np.ascontiguousarray(self._display.upright(converted.to_ndarray()))
