"""The seven points of a profile, and how they vary together.

Points are complex numbers. All the work is done on a face that looks left, in a frame in which
the mean face measures 32 pixels from nose to chin. A pose ``(origin, pixel)`` puts the point u
of that frame at ``origin + pixel * u``.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from sklip._media import Frame
from sklip._utils import Array
from sklip.exceptions import SklipError

#: The seven points of the paper's Table I, in the order in which they are given and returned.
PROFILE_POINTS = (
    "eye",
    "nose",
    "mouth_top",
    "mouth_center",
    "mouth_bottom",
    "mouth_corner",
    "chin",
)
EYE, NOSE, CENTRE, CORNER, CHIN, REGION = 0, 1, 3, 5, 6, 7
_NOSE_TO_CHIN = 32
REGION_ZOOM = 1.8  # The mouth region is seen through a window this much wider.

Pose = tuple[complex, complex]


def fit_pose(shape: Array, points: Array) -> Pose:
    """Return the pose that takes ``shape`` closest to ``points``."""
    centred = shape - shape.mean()
    pixel = np.vdot(centred, points - points.mean()) / np.vdot(centred, centred)
    return complex(points.mean() - pixel * shape.mean()), complex(pixel)


def mirrored(frame: Frame) -> Frame:
    return Frame(np.ascontiguousarray(frame.grey[:, ::-1]))


def flip(points: Any, frame: Frame) -> Any:
    return frame.width - 1 - np.conj(points)


def complex_points(points: ArrayLike, n_images: int) -> Array:
    array = np.asarray(points, float)
    if array.shape not in ((n_images, 7, 2), (n_images, 14)):
        raise SklipError(
            f"points has shape {array.shape}.", f"Give ({n_images}, 7, 2): {PROFILE_POINTS}."
        )
    shapes = array.reshape(-1, 7, 2) @ [1, 1j]
    for row in np.flatnonzero(~np.isfinite(shapes).all(1) | (shapes[:, NOSE] == shapes[:, CHIN])):
        raise SklipError(
            "a point is missing, or the nose is on the chin.", "Label it again.", row=int(row)
        )
    return shapes


def shape_model(shapes: Array) -> tuple[Array, Array, list[Pose]]:
    """Return the mean points, the covariance of their x and y, and each face's pose."""
    sizes = np.abs(shapes[:, [NOSE]] - shapes[:, [CHIN]]) / _NOSE_TO_CHIN
    mean = np.mean((shapes - shapes.mean(axis=1, keepdims=True)) / sizes, axis=0)
    poses = [fit_pose(mean, shape) for shape in shapes]
    apart = np.array([(s - origin) / pixel for s, (origin, pixel) in zip(shapes, poses)]) - mean
    # A pose is only a guess, so shifts, turns and zooms of the whole shape are likely too.
    loose = [4 * np.ones(7), 4j * np.ones(7), 0.12 * mean, 0.12j * mean]
    modes = np.vstack([apart / np.sqrt(len(apart)), loose])
    modes = np.hstack([modes.real, modes.imag])
    return mean, modes.T @ modes + 0.1 * np.eye(14), poses


def likeliest_shape(places: Array, odds: Array, mean: Array, covariance: Array) -> Array:
    """Move the points to the means of their maps of log-odds, held together by the prior."""
    found = mean
    for width in (6, 4, 3, 2, 2):
        weights = softmax(odds - 0.5 * np.abs((places - found[:, None]) / width) ** 2, axis=1)
        means = np.sum(weights * places, axis=1)
        doubt = np.sum(weights * np.abs(places - means[:, None]) ** 2, axis=1) / 2
        noise = np.diag(np.tile(doubt + np.exp(-0.5 * np.sum(weights * odds, axis=1)), 2))
        seen = np.concatenate([(means - mean).real, (means - mean).imag])
        x, y = np.split(covariance @ np.linalg.solve(covariance + noise, seen), 2)
        found = mean + x + 1j * y
    return found
