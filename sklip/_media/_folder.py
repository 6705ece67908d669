"""Folders of numbered images."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image

from sklip._media import _limits as limits
from sklip._media._frame import Frame
from sklip.dsp import as_pixels
from sklip.exceptions import ReadError

_AS_STORED = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
ARRAY_SUFFIXES = (".npy", ".npz")
AUDIO_SUFFIXES = (".aac", ".aif", ".aiff", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav")
VIDEO_SUFFIXES = (
    *(".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
)


def is_litter(name: str) -> bool:
    """Tell what systems and archivers leave in a folder."""
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN")


def is_frame(name: str) -> bool:
    """Tell a numbered image. One without a number, such as a thumbnail, has no place in time."""
    numbered = any(map(str.isdigit, name))
    return numbered and name.lower().endswith(IMAGE_SUFFIXES) and not is_litter(name)


def frame_files(folder: str) -> list[str]:
    """Return the paths of a folder's one series of numbered images, in natural order."""
    series = defaultdict(list)
    for name in filter(is_frame, os.listdir(folder)):
        numbers = [int(digits) for digits in re.findall(r"\d+", name)]
        series[re.sub(r"\d+", "#", name.lower())].append((numbers, name))
    numbered = dict(sorted(series.items()))
    if not numbered:
        raise ReadError(
            "the folder holds no numbered images.",
            "Give a video file, or a folder of frames such as 1.jpg, 2.jpg.",
            source=folder,
        )
    if len(colour := [name for name in numbered if "depth" not in name]) == 1:
        numbered = {colour[0]: numbered[colour[0]]}  # Depth cameras save both side by side.
    if len(numbered) > 1:
        found = " and ".join(f"{name} ({len(files)} files)" for name, files in numbered.items())
        raise ReadError(
            f"the folder mixes numbered series: {found}.",
            "Keep one series in it, or choose one with sklip.io.read_frames(files).",
            source=folder,
        )
    limits.check_extent(folder, 0, len(*numbered.values()))
    return [os.path.join(folder, name) for _, name in sorted(*numbered.values())]


class ImageSeries:
    """The frames of a list of image files."""

    def __init__(self, files: list[str], rate: float, source: str) -> None:
        limits.check_extent(source, 0, len(files))
        self.files, self.rate, self.source = files, rate, source

    def __iter__(self) -> Iterator[Frame]:
        for index, file in enumerate(self.files):
            try:
                with Image.open(file) as header:
                    limits.check_pixels(self.source, *header.size)
                # imread cannot open every Unicode path on Windows.
                image = cv2.imdecode(np.fromfile(file, np.uint8), _AS_STORED)
            except OSError, cv2.error, Image.DecompressionBombError:
                image = None
            if image is None:
                if os.path.isfile(file) and os.path.getsize(file):
                    limits.check_file(file)
                raise ReadError(
                    f"{os.path.basename(file)} is damaged, too large or no image.",
                    "Copy it again, or remove it.",
                    source=self.source,
                )
            if image.dtype != np.uint8:
                image = as_pixels(image[None])[0]
            if image.ndim == 3:
                image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
            yield Frame(image, index / self.rate, index, self.source)

    def count(self, end: float = math.inf) -> int:
        """Return how many frames start before ``end`` seconds."""
        return math.ceil(min(len(self.files), end * self.rate))

    def soundtrack(self, duration: float, start: float = 0.0) -> None:
        """Images have no sound."""
