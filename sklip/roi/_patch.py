"""Cutting upright, scaled patches from frames. Points are complex numbers, x + iy."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sklip._media import Frame
from sklip._utils import Array
from sklip.dsp import halve


class Subimage(NamedTuple):
    """A part of a frame, reduced in size. Its pixel p lies at ``corner + step * p``."""

    image: Array
    corner: complex
    step: int

    @classmethod
    def around(
        cls, frame: Frame, centre: complex, reach: float, step: float, *, colour: bool = False
    ) -> Subimage:
        """Cut ``reach`` pixels each way, reduced by the largest power of two up to ``step``."""
        halvings = int(math.log2(max(1, min(step, frame.height / 8, frame.width / 8))))
        whole = 1 << halvings

        def span(middle: float, limit: int) -> slice:
            # Starting on a multiple keeps the same pixels together as the tile moves.
            low = int(min(max(0, middle - reach), max(0, limit - 4 * whole))) // whole * whole
            return slice(low, max(low + 4 * whole, int(middle + reach) + whole))

        rows, columns = span(centre.imag, frame.height), span(centre.real, frame.width)
        if colour:
            image = halve(frame.rgb[rows, columns], halvings)
        else:
            image = frame.window(rows, columns, halvings)
        return cls(image, complex(columns.start, rows.start) + (whole - 1) * (0.5 + 0.5j), whole)

    def patch(
        self, centre: complex, pixel: complex, shape: tuple[int, int], *, black: bool = False
    ) -> Array:
        """Return an image about ``centre`` in which one step to the right is ``pixel``."""
        a = pixel / self.step
        b = (centre - self.corner) / self.step - a * complex(shape[1] - 1, shape[0] - 1) / 2
        return cv2.warpAffine(
            self.image,
            np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]]),
            shape[::-1],
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_CONSTANT if black else cv2.BORDER_REPLICATE,
        )

    def smoothed(self) -> Subimage:
        """Return the next level of a Gaussian pyramid."""
        return Subimage(cv2.pyrDown(self.image), self.corner, 2 * self.step)


def square(frame: Frame, centre: complex, side: complex, n: int, *, colour: bool = False) -> Array:
    """Return an n by n image of the square whose top edge is the vector ``side``."""
    reach = (abs(side.real) + abs(side.imag)) / 2 + 2
    tile = Subimage.around(frame, centre, reach, abs(side) / n, colour=colour)
    return tile.patch(centre, side / n, (n, n), black=colour)
