"""The largest input that is read."""

from sklip.exceptions import ReadError

MAX_PIXELS = 8192 * 8192  # in a frame
MAX_SECONDS = 4 * 3600
MAX_FRAMES = 1_000_000  # in a file or a folder
MAX_HELD_BYTES = 8 * 2**30  # of whole frames in memory


def check_pixels(path: str, width: int, height: int) -> None:
    """Refuse a frame that is too large."""
    if width * height > MAX_PIXELS:
        raise ReadError(
            f"{path}: its frames of {width}x{height} pass the limit of {MAX_PIXELS:,} pixels."
            " Scale them down."
        )


def check_extent(path: str, seconds: float, n_frames: int = 0) -> None:
    """Refuse a clip that is too long."""
    if seconds > MAX_SECONDS or n_frames > MAX_FRAMES:
        raise ReadError(
            f"{path}: it passes the limit of {MAX_SECONDS / 3600:g} hours or {MAX_FRAMES:,} frames."
            " Cut it into shorter clips."
        )
