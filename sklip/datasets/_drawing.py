"""Drawing synthetic faces, from the front and from the left side."""

from typing import NamedTuple

import cv2
import numpy as np

from sklip._utils import Array

FRAME = (176, 208)  # height, width
MOUTH_CENTRE = {"frontal": (0.0, 0.46), "profile": (-0.42, 0.46)}  # in face widths from the eyes


class Look(NamedTuple):
    """One speaker's appearance."""

    skin: Array
    hair: Array
    wall: Array
    width: float  # of the face, in pixels
    lips: float  # a scale on the mouth
    texture: Array


def random_look(rng: np.random.Generator) -> Look:
    """Return a new speaker's appearance."""
    skin = np.array([228, 178, 150]) * rng.uniform(0.75, 1.05)
    hair = np.array([60, 42, 32]) * rng.uniform(0.5, 1.3)
    texture = cv2.GaussianBlur(rng.normal(0, 16, FRAME).astype(np.float32), (0, 0), 1.5)
    return Look(
        skin, hair, rng.uniform(90, 170, 3), rng.uniform(86, 96), rng.uniform(0.92, 1.08), texture
    )


class _Canvas:
    """Draws in face widths from the point between the eyes."""

    def __init__(self, image: Array, width: float) -> None:
        self.image, self.width = image, width
        self.origin = np.array([FRAME[1] / 2, FRAME[0] * 0.44])

    def shape(self, points: Array | list[tuple[float, float]], colour: Array) -> None:
        fine = np.rint((self.origin + self.width * np.asarray(points)) * 16).astype(np.int32)
        cv2.fillPoly(self.image, [fine], np.clip(colour, 0, 255).tolist(), cv2.LINE_AA, shift=4)

    def oval(self, x: float, y: float, across: float, down: float, colour: Array) -> None:
        turn = np.linspace(0, 2 * np.pi, 40)
        self.shape(np.column_stack([x + across * np.cos(turn), y + down * np.sin(turn)]), colour)

    def blur(self, widths: float) -> None:
        self.image[:] = cv2.GaussianBlur(self.image, (0, 0), widths * self.width)


def _eye(canvas: _Canvas, look: Look, x: float, across: float) -> None:
    canvas.oval(x, -0.125, 1.35 * across, 0.024, look.hair)
    canvas.oval(x, -0.008, across, 0.042, look.hair)
    canvas.oval(x, 0.002, 0.9 * across, 0.03, np.full(3, 205))
    canvas.oval(x, 0, 0.45 * across, 0.038, look.hair * 0.6)


def draw_head(look: Look, view: str) -> Array:
    """Return an RGB head without its lips."""
    canvas, skin = _Canvas(np.full((*FRAME, 3), look.wall, np.uint8), look.width), look.skin
    if view == "frontal":
        canvas.oval(0, -0.12, 0.58, 0.66, look.hair)
        canvas.oval(0, 1.0, 0.3, 0.5, skin * 0.62)
        for x in (-0.5, 0.5):
            canvas.oval(x, 0.13, 0.07, 0.15, skin * 0.8)
        canvas.oval(0, 0.13, 0.5, 0.67, skin * 0.85)
        canvas.oval(0, 0.1, 0.41, 0.6, skin)
        for x in (-0.22, 0.22):
            canvas.oval(x, -0.02, 0.15, 0.09, skin * 0.68)
            canvas.oval(0.45 * x, 0.18, 0.03, 0.1, skin * 0.82)
        canvas.oval(0, 0.12, 0.04, 0.16, skin * 1.1)
        canvas.oval(0, 0.3, 0.11, 0.03, skin * 0.65)
        canvas.oval(0, 0.61, 0.13, 0.025, skin * 0.8)
        canvas.blur(0.025)
        for x in (-0.22, 0.22):
            _eye(canvas, look, x, 0.09)
            canvas.oval(0.25 * x, 0.285, 0.03, 0.016, skin * 0.35)
    else:
        canvas.oval(0.2, -0.14, 0.64, 0.6, look.hair)
        canvas.oval(0.22, 0.9, 0.29, 0.6, skin * 0.72)
        brow = [(-0.15, -0.48), (-0.38, -0.44), (-0.46, -0.14), (-0.44, 0.0)]
        nose = [(-0.61, 0.24), (-0.59, 0.29), (-0.48, 0.32), (-0.49, 0.42), (-0.45, 0.58)]
        jaw = [(-0.46, 0.71), (-0.38, 0.79), (0.0, 0.7), (0.24, 0.45), (0.2, 0.0), (-0.02, -0.18)]
        canvas.shape(brow + nose + jaw, skin)
        canvas.oval(-0.31, -0.01, 0.11, 0.08, skin * 0.7)
        canvas.oval(0.28, 0.13, 0.1, 0.17, skin * 0.92)
        canvas.oval(0.27, 0.14, 0.045, 0.09, skin * 0.5)
        canvas.blur(0.014)
        _eye(canvas, look, -0.33, 0.06)
        canvas.oval(-0.48, 0.28, 0.045, 0.016, skin * 0.35)
    return np.clip(canvas.image + look.texture[..., None], 0, 255).astype(np.uint8)


def draw_lips(head: Array, look: Look, view: str, pose: Array) -> Array:
    """Return the head with lips whose ``pose`` is (opening, spread, teeth), each 0 to 1."""
    canvas, (x, y) = _Canvas(head.copy(), look.width), MOUTH_CENTRE[view]
    opening, spread, teeth = pose
    gap, across = (0.004 + 0.065 * opening) * look.lips, (0.11 + 0.11 * spread) * look.lips
    y += 0.6 * gap
    if view == "profile":  # Rounded lips stick out, and the far half of the mouth is hidden.
        x, across = x + 0.06 * spread - 0.04, 0.45 * across + 0.02
    canvas.oval(x, y + 0.004, across, gap + 0.058 - 0.025 * spread, look.skin * [0.78, 0.55, 0.6])
    canvas.oval(x, y, 0.88 * across, gap, np.array([45, 18, 22]))
    if teeth * gap > 0.003:
        canvas.oval(
            x, y - gap * (1 - 0.7 * teeth), 0.6 * across, 0.6 * teeth * gap, np.full(3, 225)
        )
    return canvas.image
