"""Faces from OpenCV's stock Haar cascades, which need no download."""

import cmath
from collections.abc import Iterator

import cv2
import numpy as np

from sklip._media import Frame
from sklip._utils import Array
from sklip.dsp import resize
from sklip.roi._patch import square
from sklip.roi.detectors._face import Face, FaceDetector, xy
from sklip.roi.detectors._models import cascade

_FRONTAL, _PROFILE = "frontalface_alt2", "profileface"
# Mean places in a cascade's box, from its centre, in box widths, for a face that looks left.
_EYES = {_FRONTAL: -0.11j, _PROFILE: -0.19 - 0.07j}
_MOUTH = {_FRONTAL: 0.265j, _PROFILE: -0.28 + 0.28j}
_WIDTH = {_FRONTAL: 0.76, _PROFILE: 0.72}
_EYES_TO_WIDTH = 2.38
_TILT = 0.13  # radians: the profile cascade likes a true profile better when it is tilted
_BORDER = 12  # pixels
_SURE, _DOUBTFUL = 22, 10  # votes that make a face; and that make one only if no other is found
_SMALLEST = 36  # pixels across a face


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


def _stock_faces(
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
    return Face(xy(eyes + 0.465j * axis), xy(eyes), *cmath.polar(axis))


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


def _scan(
    frame: Frame, side: int, roll: float, yaw: int, sides: tuple[int, int]
) -> list[tuple[int, Face]]:
    """Search the whole frame, turned by ``roll`` and reduced until its shorter side is ``side``."""
    scale = min(frame.width, frame.height) / side
    image = resize(frame.grey, (round(frame.height / scale), round(frame.width / scale)))
    # The cascades want some room around a face, which a close-up does not leave.
    image = cv2.copyMakeBorder(image, *[_BORDER] * 4, cv2.BORDER_REPLICATE)
    if roll:
        about = ((image.shape[1] - 1) / 2, (image.shape[0] - 1) / 2)
        turn = cv2.getRotationMatrix2D(about, np.degrees(roll), 1)
        image = cv2.warpAffine(image, turn, image.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    where = frame, image, complex(frame.width - 1, frame.height - 1) / 2, cmath.rect(scale, roll)
    return _stock_faces(*where, yaw, least=1, step=1.15, sides=sides)


def _strongest(hits: list[tuple[int, Face]], apart: float) -> list[Face]:
    """Return the faces by falling votes, less those within ``apart`` widths of a stronger one."""
    kept: list[Face] = []
    for _, face in sorted(hits, key=lambda hit: -hit[0]):
        gaps = (abs(complex(*face.eyes) - complex(*k.eyes)) / max(face.size, k.size) for k in kept)
        if min(gaps, default=np.inf) > apart:
            kept.append(face)
    return kept


def _levels(frame: Frame) -> list[tuple[int, tuple[int, int]]]:
    """Return the sizes at which to search a frame, and the box sides sought at each."""
    shortest = min(frame.width, frame.height)
    return [(120, (24, 150))] + [
        (min(n, shortest), (24, 80)) for n in (300, 900) if n < 2 * shortest
    ]


def profile_boxes(frame: Frame) -> list[Face]:
    """Return left-looking profiles, best first, tried upright and at several tilts."""
    for side, sides in _levels(frame):
        rolls = np.radians([0, -5, 5, -10, 10, 18])
        if hits := [hit for roll in rolls for hit in _scan(frame, side, roll, -1, sides)]:
            return _strongest(hits, 0.3)
    return []


def frontal_faces(frame: Frame) -> list[Face]:
    """Return the upright frontal faces that are beyond doubt, from one or two quick scans."""
    levels = _levels(frame)[: 1 + (min(frame.width, frame.height) > 400)]
    hits = [face for side, sides in levels for _, face in _scan(frame, side, 0, 0, sides)]
    return [face for hit in hits for _, face in _look(frame, hit, _SURE)]


class CascadeDetector(FaceDetector):
    """Viola-Jones cascades for frontal and profile faces, with the eyes and lips refined."""

    def detect(self, frame: Frame) -> Iterator[Face]:
        """Yield confirmed faces, searching finer and tilted images only when asked for more."""
        seen: list[Face] = []
        doubtful: list[tuple[int, Face]] = []
        levels = _levels(frame)
        passes = [(level, 0.0) for level in levels] + [
            (levels[0], r) for r in (-0.2, 0.2, -0.5, 0.5)
        ]
        for (side, sides), roll in passes:
            hits = [
                face._replace(roll=roll)
                for yaw in ((0, -1, 1) if abs(roll) < 0.3 else (0,))  # Steep profiles are ears.
                for _, face in _scan(frame, side, roll - _TILT * yaw, yaw, sides)
            ]
            looks: list[tuple[int, Face]] = []
            for hit in hits:
                known = seen + [face for votes, face in looks if votes >= _SURE and not face.yaw]
                if hit.size >= _SMALLEST and not any(hit.overlaps(face) for face in known):
                    looks += [_best_view(frame, *look) for look in _look(frame, hit, _DOUBTFUL)]
            # One head can pass for faces of several views, and the true one has most votes.
            sure = [look for look in looks if look[0] >= _SURE]
            faces = _strongest([(1000, face) for face in seen] + sure, 1.1)[len(seen) :]
            for face in sorted(faces, key=lambda face: -face.size):
                seen.append(face)
                yield _refined(frame, face)
            doubtful += looks
        if doubtful and not seen:
            yield _refined(frame, max(doubtful, key=lambda look: look[0])[1])

    def follow(self, frame: Frame, near: Face) -> Face | None:
        """Look again at one place, for the same view."""
        faces = _look(frame, near, 2)
        return _refined(frame, faces[0][1]) if faces else None


def _look(frame: Frame, near: Face, least: int) -> list[tuple[int, Face]]:
    """Search finely about one face, for the same view. Return it, if it has ``least`` votes."""
    centre = (complex(*near.eyes) + complex(*near.mouth)) / 2 - 0.3 * near.yaw * near.axis
    yaw, hits = round(near.yaw), []
    for tilt in (0, -1.5 * _TILT * yaw) if yaw else (0,):
        pixel = near.axis / 50 * cmath.rect(1, tilt)
        where = frame, square(frame, centre, 104 * pixel, 104), centre, pixel
        found = _stock_faces(*where, yaw, least=1, step=1.05, sides=(44, 90))
        hits += sorted(found, key=lambda hit: -hit[0])[:1]
    votes = [n for n, _ in hits]
    if sum(votes) <= least:
        return []
    mean = np.average(
        [[*f.mouth, *f.eyes, f.size] for _, f in hits], axis=0, weights=votes
    ).tolist()
    face = Face((mean[0], mean[1]), (mean[2], mean[3]), mean[4], near.roll, yaw)
    return [] if yaw and _is_ear(frame, face) else [(sum(votes), face)]


def _best_view(frame: Frame, votes: int, face: Face) -> tuple[int, Face]:
    """Return a profile with its votes, or a frontal face in its place that has more.

    A scan can be too coarse for the frontal cascade, and still let the profile cascade fire on
    half of a frontal face. Only a fine look gives both views the same chance.
    """
    if not face.yaw:
        return votes, face
    eyes = complex(*face.eyes) - 0.3 * face.yaw * face.axis
    frontal = Face(xy(eyes + 0.465j * face.axis), xy(eyes), face.size, face.roll)
    return next(iter(_look(frame, frontal, votes)), (votes, face))


def _is_ear(frame: Frame, face: Face) -> bool:
    """Tell an ear, which the profile cascade takes for an eye, by the hair where its brow is."""
    head = square(frame, complex(*face.eyes), 1.6 * face.axis, 64)[:, :: -round(face.yaw)]
    brow, temple = head[17:24, 30:38].mean(), head[17:28, 54:].mean()
    return bool(temple > 1.4 * brow)


def _refined(frame: Frame, face: Face) -> Face:
    return face if face.yaw else _with_lips(frame, _with_eyes(frame, face))
