"""Files to Streams."""

from typing import Any

from sklip.io._container import read_audio
from sklip.io._frame import Frame
from sklip.io._video import read_frames, read_video

__all__ = ["Frame", "check", "read_audio", "read_frames", "read_video"]


def __getattr__(name: str) -> Any:
    # Checking a file includes finding its face, so that function lives a layer above this one.
    if name == "check":
        from sklip.roi._check import check

        return check
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
