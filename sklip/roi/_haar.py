"""Boosted classifiers on Haar-like features, each of which knows one facial point."""

import cmath
import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.ensemble import GradientBoostingClassifier

from sklip._stream import Array
from sklip.io import Frame
from sklip.roi._shape import CENTRE, REGION, REGION_ZOOM, Pose
from sklip.roi._tile import Tile

WINDOW = 21  # pixels on a side, where nose to chin is 32
_PATTERNS = ([[1, -1]], [[1], [-1]], [[1, -2, 1]], [[1], [-2], [1]], [[1, -1], [-1, 1]])


@functools.cache
def _kernels() -> Array:
    """Return ``(pixels, features)``: edges, lines and checks at four sizes, finest central."""
    kernels = []
    for cell, stride, margin in ((1, 2, 7), (2, 2, 4), (4, 3, 0), (7, 3, 0)):
        for pattern in _PATTERNS:
            block = np.kron(pattern, np.ones((cell, cell))) / cell**2
            height, width = block.shape
            for top in range(margin, WINDOW - margin - height + 1, stride):
                for left in range(margin, WINDOW - margin - width + 1, stride):
                    kernels.append(np.zeros((WINDOW, WINDOW), np.float32))
                    kernels[-1][top : top + height, left : left + width] = block
    return np.reshape(kernels, (len(kernels), -1)).T.copy()


def haar_features(windows: Array) -> Array:
    """Return the features of ``(..., WINDOW, WINDOW)`` pixels, each window at unit contrast."""
    pixels = windows.reshape(-1, WINDOW * WINDOW).astype(np.float32)
    return pixels @ _kernels() / (pixels.std(axis=1, keepdims=True) + 4)


def _boost(
    positives: Array, negatives: Array, n_estimators: int, seed: int
) -> GradientBoostingClassifier:
    """Return a classifier of windows that are centred on a point."""
    model = GradientBoostingClassifier(
        n_estimators=n_estimators,
        learning_rate=0.2,
        max_depth=4,
        min_samples_leaf=10,
        max_features=16,
        subsample=0.4,
        random_state=seed,
    )
    features = haar_features(np.concatenate([positives, negatives]))
    return model.fit(features, np.arange(len(features)) < len(positives))


def learn_point(
    frames: list[Frame], shapes: Array, poses: list[Pose], point: int, n_estimators: int, seed: int
) -> GradientBoostingClassifier:
    """Train one classifier. Its negatives are the other points, and places round about."""
    rng, zoom = np.random.default_rng(seed), REGION_ZOOM if point == REGION else 1
    index = CENTRE if point == REGION else point
    positives: list[Array] = []
    negatives: list[Array] = []
    for frame, shape, (_, pixel) in zip(frames, shapes, poses):
        pixel *= zoom
        tile = Tile.around(frame, shape[index], 70 * abs(pixel), abs(pixel))
        around = rng.uniform(3, np.repeat([8, 24], 8)) * np.exp(2j * np.pi * rng.random(16))
        others = shape[np.abs(shape - shape[index]) > 3 * abs(pixel)]
        near = 0.6 * rng.normal(size=(8, 2)) @ [1, 1j]
        for windows, centres in (
            (positives, shape[index] + pixel * near),
            (negatives, [*others, *shape[index] + pixel * around]),
        ):
            for centre in centres:
                jitter = cmath.exp(complex(*rng.normal(0, 0.1, 2)))  # of scale and roll
                windows.append(tile.patch(centre, pixel * jitter, (WINDOW, WINDOW)))
    return _boost(np.array(positives), np.array(negatives), n_estimators, seed)


def response(model: GradientBoostingClassifier, image: Array, step: int = 1) -> Array:
    """Return the log-odds of the point at the centre of every ``step``-th window of an image."""
    windows = sliding_window_view(image, (WINDOW, WINDOW))[::step, ::step]
    return model.decision_function(haar_features(windows)).reshape(windows.shape[:2])
