"""Faces from OpenCV's stock Haar cascades, which need no download."""

import cmath
from collections.abc import Iterator

import cv2
import numpy as np

from sklip._stream import Array
from sklip.dsp import resize
from sklip.io import Frame
from sklip.roi._face import Face, FaceDetector, xy
from sklip.roi._models import cascade
from sklip.roi._tile import square

_FRONTAL, _PROFILE = "frontalface_alt2", "profileface"
# Mean places in a cascade's box, from its centre, in box widths, for a face that looks left.
_EYES = {_FRONTAL: -0.11j, _PROFILE: -0.19 - 0.07j}
_MOUTH = {_FRONTAL: 0.29j, _PROFILE: -0.26 + 0.26j}
_WIDTH = {_FRONTAL: 0.82, _PROFILE: 0.72}
_EYES_TO_WIDTH = 2.22
_SURE = 25  # votes for a frontal face that make a look at the profiles needless


def _boxes(image: Array, name: str, least: int, *, step: float, sides: tuple[int, int]) -> list:
    """Return ``(votes, centre, width)`` of each hit. Centres count from the image's middle."""
    boxes, votes = cascade(name).detectMultiScale2(
        image, step, least, minSize=(sides[0],) * 2, maxSize=(sides[1],) * 2
    )
    middle = complex(*image.shape[::-1]) / 2
    return [
        (int(n), complex(x + w / 2, y + h / 2) - middle, float(w))
        for (x, y, w, h), n in zip(boxes, votes)
    ]


def stock_faces(
    frame: Frame, image: Array, centre: complex, pixel: complex, yaw: int, **search: object
) -> list[tuple[int, Face]]:
    """Return ``(votes, face)`` for one view (yaw -1, 0 or 1) in an image cut from the frame."""
    name = _PROFILE if yaw else _FRONTAL
    faces = []
    # The profile cascade knows only faces that look left.
    for votes, at, width in _boxes(cv2.flip(image, 1) if yaw > 0 else image, name, **search):  # type: ignore[arg-type]
        points = [at + width * place[name] for place in (_MOUTH, _EYES)]
        mouth, eyes = (xy(centre + pixel * (-p.conjugate() if yaw > 0 else p)) for p in points)
        faces.append((votes, Face(mouth, eyes, *cmath.polar(pixel * width * _WIDTH[name]), yaw)))
    return faces


def _with_eyes(frame: Frame, face: Face) -> Face:
    """Take scale and roll from the eyes where both are found: the box grows with the jaw."""
    centre, pixel = complex(*face.eyes), face.axis / 128
    band = square(frame, centre, face.axis, 128)[28:100]
    hits = _boxes(band, "eye", 2, step=1.06, sides=(24, 46))
    pair = [
        max(
            ((n, at) for n, at, _ in hits if 14 < sign * at.real < 44),
            default=None,
            key=lambda h: h[0],
        )
        for sign in (-1, 1)
    ]
    if pair[0] is None or pair[1] is None:
        return face
    line = (pair[1][1] - pair[0][1]) * _EYES_TO_WIDTH / 128
    if abs(cmath.phase(line)) > 0.45 or not 0.8 < abs(line) < 1.25:
        return face
    axis = face.axis * cmath.rect(abs(line) ** 0.5, cmath.phase(line))
    eyes = centre + pixel * (pair[0][1] + pair[1][1]) / 2
    return Face(xy(eyes + 0.49j * axis), xy(eyes), *cmath.polar(axis))


def _with_lips(frame: Frame, face: Face) -> Face:
    """Move the mouth to the dark line between the lips, and to its middle."""
    centre, pixel = complex(*face.mouth), face.axis / 96
    image = square(frame, centre, 64 * pixel, 64).astype(np.float32)
    dark = cv2.blur(image, (1, 13)) - cv2.GaussianBlur(image, (0, 0), 1)
    offsets = np.arange(64) - 31.5
    rows = dark[:, 14:50].mean(axis=1) * np.exp(-0.5 * (offsets / 9) ** 2)
    row = int(np.clip(rows.argmax(), 4, 59))
    near = np.maximum(rows[row - 2 : row + 3], 1e-6)
    y = near @ offsets[row - 2 : row + 3] / near.sum()
    line = np.sqrt(np.maximum(dark[row - 4 : row + 5].max(axis=0) - 2, 1e-6))
    line *= np.abs(offsets) < 27
    x = line @ offsets / line.sum()
    return face._replace(mouth=xy(centre + pixel * complex(x, y)))


class CascadeDetector(FaceDetector):
    """Viola-Jones cascades for frontal and profile faces, with the eyes and lips refined."""

    def detect(self, frame: Frame) -> Iterator[Face]:
        """Yield confirmed faces, searching finer and tilted images only when asked for more."""
        seen: list[Face] = []
        middle = complex(frame.width - 1, frame.height - 1) / 2
        shortest = min(frame.width, frame.height)
        # (the shorter side in pixels, the roll tried, the range of box sides)
        passes = [(120, 0.0, (24, 120)), (min(360, shortest), 0.0, (24, 90))]
        passes += [(120, roll, (24, 120)) for roll in (-0.4, 0.4)]
        for side, roll, sides in passes:
            scale = shortest / side
            image = resize(frame.grey, (round(frame.height / scale), round(frame.width / scale)))
            if roll:
                about = ((image.shape[1] - 1) / 2, (image.shape[0] - 1) / 2)
                turn = cv2.getRotationMatrix2D(about, np.degrees(roll), 1)
                image = cv2.warpAffine(image, turn, image.shape[::-1])
            where = (frame, image, middle, cmath.rect(scale, roll))
            hits = [
                face
                for yaw in (0, -1, 1)
                for _, face in stock_faces(*where, yaw, least=1, step=1.15, sides=sides)
            ]
            for hit in sorted(hits, key=lambda face: -face.size):
                if not any(hit.overlaps(face) for face in seen):
                    found = self._look(frame, hit, (0, -1, 1), 5)
                    if found is not None:
                        seen.append(found)
                        yield found

    def follow(self, frame: Frame, near: Face) -> Face | None:
        """Look again at one place, for the same view."""
        return self._look(frame, near, (round(near.yaw),), 2)

    def _look(self, frame: Frame, near: Face, yaws: tuple[int, ...], least: int) -> Face | None:
        centre = (complex(*near.eyes) + complex(*near.mouth)) / 2 - 0.3 * near.yaw * near.axis
        pixel = near.axis / 52
        where = (frame, square(frame, centre, 104 * pixel, 104), centre, pixel)
        best: tuple[float, Face | None] = (0, None)
        for yaw in yaws:
            for votes, face in stock_faces(*where, yaw, least=least, step=1.05, sides=(44, 84)):
                if votes > best[0]:
                    best = (votes, face)
            if yaw == 0 and best[0] >= _SURE:
                break
        face = best[1]
        if face is None or face.yaw:
            return face
        return _with_lips(frame, _with_eyes(frame, face))
