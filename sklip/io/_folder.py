"""Folders of numbered images."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np

from sklip.exceptions import ReadError
from sklip.io._frame import Frame

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")


def frame_files(folder: str) -> list[str]:
    """Return the paths of a folder's one series of numbered images, in natural order."""
    series = defaultdict(list)
    for name in os.listdir(folder):
        stem, suffix = os.path.splitext(name.lower())
        if suffix in IMAGE_SUFFIXES and not name.startswith("."):
            numbers = [int(digits) for digits in re.findall(r"\d+", stem)]
            series[re.sub(r"\d+", "#", stem) + suffix].append((numbers, name))
    # An image without a number, such as a thumbnail, has no place in time.
    numbered = {pattern: files for pattern, files in sorted(series.items()) if "#" in pattern}
    if not numbered:
        raise ReadError(
            f"{folder}: the folder holds no numbered images. Give a video file, or a folder of"
            " frames such as 1.jpg, 2.jpg."
        )
    if len(numbered) > 1:
        found = " and ".join(f"{name} ({len(files)} files)" for name, files in numbered.items())
        raise ReadError(
            f"{folder}: the folder mixes numbered series: {found}. Keep one series in it, or"
            " choose one with sklip.io.read_frames(files)."
        )
    return [os.path.join(folder, name) for _, name in sorted(*numbered.values())]


class ImageSeries:
    """The frames of a list of image files."""

    def __init__(self, files: list[str], rate: float, source: str) -> None:
        self.files, self.rate, self.source = files, rate, source

    def __iter__(self) -> Iterator[Frame]:
        for index, file in enumerate(self.files):
            try:
                # imread cannot open every Unicode path on Windows.
                image = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_ANYCOLOR)
            except (OSError, cv2.error):
                image = None
            if image is None:
                raise ReadError(
                    f"{self.source}: {os.path.basename(file)} is damaged or is not an image."
                    " Copy it again, or remove it."
                )
            if image.ndim == 3:
                image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
            yield Frame(image, index / self.rate, index, self.source)

    def soundtrack(self, duration: float) -> None:
        """Images have no sound."""
