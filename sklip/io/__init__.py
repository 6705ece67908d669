"""Files to Streams."""

from sklip.io._container import read_audio
from sklip.io._frame import Frame
from sklip.io._video import read_frames, read_video

__all__ = ["Frame", "read_audio", "read_frames", "read_video"]
