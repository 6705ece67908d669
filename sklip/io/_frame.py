"""One video frame, converted no further than its reader asks."""

from functools import cached_property

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from sklip._stream import Array
from sklip.dsp import halve

_PLANAR_8_BIT = {f"yuv{j}{layout}p" for j in ("", "j") for layout in (420, 422, 444)} | {"nv12"}
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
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


class DecodedFrame(Frame):
    """A frame from the decoder. Grey windows are read straight from its luma plane."""

    def __init__(
        self,
        frame: av.VideoFrame,
        time: float,
        index: int,
        source: str,
        *,
        aspect: float,
        converter: VideoReformatter,
    ) -> None:
        self._frame, self._converter = frame, converter
        self._width = round(frame.width * aspect)
        self._turns = round(frame.rotation / 90)
        layout = frame.format.name
        self._limited = False
        if layout in _PLANAR_8_BIT and self._width == frame.width:
            plane = frame.planes[0]
            rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
            image = self._upright(rows[: frame.height, : frame.width])
            self._limited = frame.color_range != _FULL_RANGE and "j" not in layout
        else:
            image = self.rgb
        super().__init__(image, time, index, source)

    def _upright(self, image: Array) -> Array:
        return np.rot90(image, self._turns) if self._turns else image

    def window(self, rows: slice, columns: slice, halvings: int = 0) -> Array:
        part = super().window(rows, columns, halvings)
        return cv2.LUT(part, _EXPAND_RANGE) if self._limited else part

    @cached_property
    def rgb(self) -> Array:
        converted = self._converter.reformat(self._frame, width=self._width, format="rgb24")
        return np.ascontiguousarray(self._upright(converted.to_ndarray()))
