"""Boosted classifiers on Haar-like features, each of which knows one facial point."""

import cmath
import functools
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sklip._media import Frame
from sklip._utils import Array, kernel
from sklip.roi._patch import Subimage
from sklip.roi.detectors._shape import CENTRE, REGION, REGION_ZOOM, Pose

WINDOW = 21  # pixels on a side, where nose to chin is 32
_DEPTH = 4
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


def packed_trees(trees: list[dict[str, Any]], rate: float, prior: float) -> dict[str, Array]:
    """Return boosted trees as plain arrays, which outlast any release of scikit-learn.

    Each tree is given by its saved state. In the result, a leaf is its own child.
    """
    nodes = np.concatenate([tree["nodes"] for tree in trees])
    sizes = [len(tree["nodes"]) for tree in trees]
    roots, leaf = np.cumsum(sizes) - sizes, nodes["left_child"] < 0
    children = np.array([nodes["left_child"], nodes["right_child"]]) + np.repeat(roots, sizes)
    values = rate * np.concatenate([tree["values"].ravel() for tree in trees])
    return {
        "roots": roots,
        "children": np.where(leaf, np.arange(len(nodes)), children),
        "features": np.where(leaf, 0, nodes["feature"]),
        "thresholds": nodes["threshold"].copy(),
        "values": values + np.log(prior / (1 - prior)) / len(trees),
    }


@kernel(boundscheck=True)  # The indices may come from a file.
def _log_odds(
    rows: Array, roots: Array, children: Array, features: Array, thresholds: Array, values: Array
) -> Array:
    odds = np.zeros(len(rows))
    for i, row in enumerate(rows):
        for node in roots:
            for _ in range(_DEPTH):
                node = children[int(row[features[node]] > thresholds[node]), node]
            odds[i] += values[node]
    return odds


def _boost(positives: Array, negatives: Array, n_estimators: int, seed: int) -> dict[str, Array]:
    """Return a classifier of windows that are centred on a point."""
    from sklearn.ensemble import GradientBoostingClassifier  # slow to import

    model = GradientBoostingClassifier(
        n_estimators=n_estimators,
        learning_rate=0.2,
        max_depth=_DEPTH,
        min_samples_leaf=10,
        max_features=16,
        subsample=0.4,
        random_state=seed,
    )
    features = haar_features(np.concatenate([positives, negatives]))
    model.fit(features, np.arange(len(features)) < len(positives))
    trees = [member.tree_.__getstate__() for member in model.estimators_.ravel()]
    return packed_trees(trees, model.learning_rate, len(positives) / len(features))


def learn_point(
    frames: list[Frame], shapes: Array, poses: list[Pose], point: int, n_estimators: int, seed: int
) -> dict[str, Array]:
    """Train one classifier. Its negatives are the other points, and places round about."""
    rng, zoom = np.random.default_rng(seed), REGION_ZOOM if point == REGION else 1
    index = CENTRE if point == REGION else point
    positives: list[Array] = []
    negatives: list[Array] = []
    for frame, shape, (_, pixel) in zip(frames, shapes, poses):
        pixel *= zoom
        tile = Subimage.around(frame, shape[index], 70 * abs(pixel), abs(pixel))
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


def response(model: dict[str, Array], image: Array, step: int = 1) -> Array:
    """Return the log-odds of the point at the centre of every ``step``-th window of an image."""
    windows = sliding_window_view(image, (WINDOW, WINDOW))[::step, ::step]
    return _log_odds(haar_features(windows), **model).reshape(windows.shape[:2])
