"""Following a head between detections: Lucas-Kanade registration of the upper face.

Every frame is matched to one template, so errors do not add up from frame to frame. The
form is inverse compositional, over shift, scale and roll.
"""

import numpy as np

from sklip._utils import Array, kernel
from sklip.roi._patch import Subimage
from sklip.roi.detectors import Face

_FINEST = 36  # samples across a face's width
_LEVELS = 3
_CLOSE = 0.9  # a correlation that leaves no doubt of the place


@kernel(fastmath=True)
def _sample(image: Array, points: Array, origin: complex, axis: complex, out: Array) -> float:
    """Read the image at ``origin + axis * points``, standardised. Return the divisor."""
    height, width = image.shape
    total = squares = 0.0
    for i in range(len(points)):
        p = origin + axis * points[i]
        x, y = min(max(p.real, 0.0), width - 1.0), min(max(p.imag, 0.0), height - 1.0)
        left, top = int(x), int(y)
        right, low = min(left + 1, width - 1), min(top + 1, height - 1)
        x, y = x - left, y - top
        value = (1 - y) * ((1 - x) * image[top, left] + x * image[top, right])
        value += y * ((1 - x) * image[low, left] + x * image[low, right])
        out[i] = value
        total += value
        squares += value * value
    mean = total / len(points)
    spread = np.sqrt(max(squares / len(points) - mean * mean, 0.25))
    for i in range(len(points)):
        out[i] = (out[i] - mean) / spread
    return spread


@kernel(fastmath=True)
def _register(
    image: Array, points: Array, template: Array, slopes: Array, origin: complex, axis: complex
) -> tuple[complex, complex, float]:
    """Return the pose that best matches the template, and the correlation there."""
    n = len(points)
    seen, normal, step = np.empty(n), np.empty((4, 5)), np.empty(4)
    match = 0.0
    for _ in range(8):
        _sample(image, points, origin, axis, seen)
        match = typical = 0.0
        for i in range(n):
            match += seen[i] * template[i] / n
            typical += abs(seen[i] - template[i]) / n
        normal[:] = 0.0
        for i in range(n):
            error = seen[i] - template[i]
            # Cauchy weights: a blink or a raised brow must not drag the head along.
            weight = 1 / (1 + (error / (1.5 * typical + 0.02)) ** 2)
            for r in range(4):
                pull = weight * slopes[i, r]
                normal[r, 4] += pull * error
                for c in range(4):
                    normal[r, c] += pull * slopes[i, c]
        step[:] = 0.0
        for _ in range(6):  # Gauss-Seidel; centred points make the system nearly diagonal.
            for r in range(4):
                rest = normal[r, 4]
                for c in range(4):
                    rest -= normal[r, c] * step[c]
                step[r] += rest / (normal[r, r] + 1.0)
        shift, turn = complex(step[0], step[1]), complex(step[2], step[3])
        if abs(turn) > 0.5:
            return origin, axis, 0.0
        axis /= 1 + turn
        origin -= axis * shift
        if abs(shift) + 0.3 * abs(turn) < 0.01 / np.sqrt(n):
            break
    return origin, axis, match


def _pyramid(tile: Subimage, steps: list[float]) -> list[Subimage]:
    """Return, for each spacing of samples in pixels, the tile smoothed to suit it."""
    levels = []
    for step in steps:
        while tile.step * 1.4 < step:
            tile = tile.smoothed()
        levels.append(tile)
    return levels


class HeadTemplate:
    """The look of a face from brow to nose, which the jaw does not move.

    A pose is ``(origin, axis)``: the point u of the face lies at ``origin + axis * u``, where
    the origin is between the eyes and the axis is `Face.axis`.
    """

    def __init__(self, tile: Subimage, origin: complex, axis: complex, face: Face) -> None:
        # In profile the eye is at the face's edge, and the region moves back off the background.
        self._centre = complex(-0.26 * face.yaw, 0.05)
        half_width = 0.38 - 0.08 * abs(face.yaw)
        self._steps = [abs(axis) / _FINEST * 2**level for level in range(_LEVELS)]
        self._levels = []
        for step, level in zip(self._steps, _pyramid(tile, self._steps)):
            gap = step / abs(axis)
            grow = 1 + gap * 3  # The coarse levels need more of the head to hold on to.
            xs, ys = (
                np.arange(-(n := int(r * grow / gap)), n + 1) * gap for r in (half_width, 0.23)
            )
            grid = xs + 1j * ys[:, None]
            values = np.empty(grid.size)
            at = (origin + axis * self._centre - level.corner) / level.step
            _sample(level.image, grid.ravel(), at, axis / level.step, values)
            down, across = np.gradient(values.reshape(grid.shape), gap)
            x, y = grid.real, grid.imag
            slopes = np.stack([across, down, across * x + down * y, down * x - across * y], -1)
            self._levels.append((grid.ravel(), values, slopes.reshape(-1, 4)))

    def locate(
        self, tile: Subimage, origin: complex, axis: complex
    ) -> tuple[complex, complex, float]:
        """Improve a guess of the pose. Also return the correlation with the template."""
        guess = origin + axis * self._centre
        fine = _pyramid(tile, self._steps[:1])
        centre, found, match = self._descend(fine, guess, axis)
        # The coarse levels are needed only when the head has moved fast.
        if match < _CLOSE or abs(centre - guess) > self._steps[0] / 2:
            centre, found, match = self._descend(_pyramid(fine[0], self._steps), guess, axis)
        return centre - found * self._centre, found, match

    def _descend(
        self, pyramid: list[Subimage], centre: complex, axis: complex
    ) -> tuple[complex, complex, float]:
        """Register at each level of a pyramid in turn, the coarsest first."""
        for level, (points, template, slopes) in reversed(list(zip(pyramid, self._levels))):
            at = (centre - level.corner) / level.step
            at, scaled, match = _register(
                level.image, points, template, slopes, at, axis / level.step
            )
            centre, axis = level.corner + at * level.step, scaled * level.step
        return centre, axis, match
