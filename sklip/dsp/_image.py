"""Grey images from whatever pixels users hold."""

import cv2
import numpy as np

from sklip._utils import Array
from sklip.exceptions import SklipError


def as_pixels(frames: Array) -> Array:
    """Bring video frames to 8 bits, as grey or RGB.

    Parameters
    ----------
    frames : ndarray of shape (T, height, width) or (T, height, width, channels)
        Grey, RGB or RGBA, at least 5 pixels each way. Values run from 0 to 255, or from 0 to 1 in
        floats and booleans, or to 65535 in uint16.

    Returns
    -------
    uint8 ndarray of shape (T, height, width) or (T, height, width, 3)
        Levels from 0 to 255, without alpha.
    """
    if frames.ndim == 4 and frames.shape[3] in (1, 4):
        frames = frames[..., 0] if frames.shape[3] == 1 else frames[..., :3]
    # Three columns of pixels are no clip, but one RGB image looks like that.
    if frames.shape[3:] not in ((), (3,)) or frames.ndim < 3 or min(frames.shape[1:3]) < 5:
        raise SklipError(
            f"its frames have shape {frames.shape}, which is not video.",
            "Give (time, height, width) for grey or (time, height, width, 3) for RGB."
            " Landmarks are features already: reshape them to (time, -1), and give them"
            " to a classifier without this step.",
        )
    if frames.dtype == np.uint8:
        return frames
    low, high = float(frames.min()), float(frames.max())
    white = 255
    if frames.dtype.kind in "bf" and high <= 1.001:
        white = 1
    elif frames.dtype == np.uint16 and high > 4095:  # Lower values may be of 10, 12 or 16 bits.
        white = 65535
    if low < -0.001 * white or high > 1.001 * white:
        raise SklipError(
            f"its pixels run from {low:g} to {high:g}.", "Scale them to 0 to 255, or to 0 to 1."
        )
    return np.rint(frames * np.float32(255 / white)).astype(np.uint8)


def as_grey(frames: Array) -> Array:
    """Bring video frames to 8-bit grey.

    Parameters
    ----------
    frames : ndarray of shape (T, height, width) or (T, height, width, channels)
        Any that `as_pixels` takes.

    Returns
    -------
    uint8 ndarray of shape (T, height, width)
        Levels from 0 to 255.
    """
    frames = as_pixels(frames)
    if frames.ndim == 3:
        return frames
    return cv2.cvtColor(frames.reshape(-1, *frames.shape[2:]), cv2.COLOR_RGB2GRAY).reshape(
        frames.shape[:3]
    )


def resize(image: Array, size: tuple[int, int]) -> Array:
    """Bring one image to a size, averaging pixels where it shrinks.

    Parameters
    ----------
    image : ndarray of shape (h, w) or (h, w, channels)
    size : (height, width)
        In pixels.

    Returns
    -------
    ndarray of shape (height, width) or (height, width, channels)
        Of the image's dtype.
    """
    shrinks = image.shape[0] >= size[0] and image.shape[1] >= size[1]
    return cv2.resize(
        image, size[::-1], interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    )


def halve(image: Array, times: int = 1) -> Array:
    """Average blocks of 2x2 pixels. An odd last row or column is dropped.

    Parameters
    ----------
    image : ndarray of shape (h, w) or (h, w, channels)
    times : int, default=1
        How often to do so.

    Returns
    -------
    ndarray of shape (h // 2**times, w // 2**times, ...)
        Of the image's dtype, and at least one pixel each way.
    """
    for _ in range(times):
        height, width = max(1, image.shape[0] // 2), max(1, image.shape[1] // 2)
        even = image[: 2 * height, : 2 * width]
        image = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return image
