"""What is refused before it is read: files without data, and input that is too large."""

import os

from sklip.exceptions import MissingFileError, ReadError

MAX_PIXELS = 8192 * 8192  # in a frame
MAX_SECONDS = 4 * 3600
MAX_FRAMES = 1_000_000  # in a file or a folder
MAX_HELD_BYTES = 8 * 2**30  # of whole frames in memory
_LFS_POINTER = b"version https://git-lfs"


def check_file(path: str) -> None:
    """Refuse a path that holds no data."""
    if not os.path.isfile(path):
        raise MissingFileError(
            "there is no such file.", "Check the path; URLs are not read.", source=path
        )
    if not os.access(path, os.R_OK):
        raise ReadError("the file may not be read.", "Check its permissions.", source=path)
    with open(path, "rb") as file:
        head = file.read(len(_LFS_POINTER))
    if not head:
        raise ReadError("the file is empty.", "Copy or record it again.", source=path)
    if head == _LFS_POINTER:
        raise ReadError(
            "it is a Git LFS pointer, and not the clip.", "Run `git lfs pull`.", source=path
        )


def check_pixels(path: str, width: int, height: int) -> None:
    """Refuse a frame that is too large."""
    if width * height > MAX_PIXELS:
        raise ReadError(
            f"its frames of {width}x{height} pass the limit of {MAX_PIXELS:,} pixels.",
            "Scale them down.",
            source=path,
        )


def check_extent(path: str, seconds: float, n_frames: int = 0) -> None:
    """Refuse a clip that is too long."""
    if seconds > MAX_SECONDS or n_frames > MAX_FRAMES:
        raise ReadError(
            f"it passes the limit of {MAX_SECONDS / 3600:g} hours or {MAX_FRAMES:,} frames.",
            "Cut it into shorter clips.",
            source=path,
        )


def check_held(path: str, n_bytes: float) -> None:
    """Refuse whole frames that would take too much memory."""
    if n_bytes > MAX_HELD_BYTES:
        raise ReadError(
            f"its frames pass {MAX_HELD_BYTES / 2**30:g} GiB.",
            "Pass a smaller size=, or give a video's path to MouthROITransformer, which"
            " keeps only mouths.",
            source=path,
        )
