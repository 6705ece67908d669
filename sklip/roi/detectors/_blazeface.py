"""Faces from Google's BlazeFace, refined by its face mesh where that can be trusted."""

import cmath
from collections.abc import Iterator

import cv2
import numpy as np

from sklip._media import Frame
from sklip._utils import Array
from sklip.roi._patch import square
from sklip.roi.detectors._face import Face, FaceDetector, xy
from sklip.roi.detectors._models import FACE_MODEL, MESH_MODEL, network

_CANDIDATE, _CONFIRMED = 0.0, 1.1  # logits of 0.5 and 0.75
_MESH_YAW = 0.625  # The mesh fails silently on faces turned further.
_BOX_TO_WIDTH, _EYES_TO_WIDTH = 0.95, 1.78  # mean ratios on frontal portraits
_SMALLEST_TILE = 200  # pixels; BlazeFace finds faces down to about a fifth of its input
_MAX_LEVELS = 3


def _grid(n: int, repeats: int) -> Array:
    steps = (np.arange(n) + 0.5) / n - 0.5
    return np.repeat(steps + 1j * steps[:, None], repeats)


_ANCHORS = np.concatenate([_grid(16, 2), _grid(8, 6)])


def _blazeface(
    frame: Frame, centre: complex, side: complex, least: float, mirror: bool = False
) -> list[Face]:
    """Return the faces in a square of the frame whose logit passes ``least``, best first."""
    net = network(FACE_MODEL)
    image = square(frame, centre, side, 128, colour=True)
    image = cv2.flip(image, 1) if mirror else image
    net.setInput(cv2.dnn.blobFromImage(image, 1 / 127.5, mean=(127.5,) * 3))
    boxes, logits = net.forward(["regressors", "classificators"])
    logits = logits.ravel()
    hits = np.flatnonzero(logits > min(least, _CANDIDATE))
    hits = hits[np.argsort(-logits[hits])]
    values = boxes.reshape(-1, 16)[hits].astype(float) / 128
    widths = values[:, 2] * abs(side)
    # (hits, 8): the box's centre, its size (unused), two eyes, nose, mouth, two ears
    points = values[:, ::2] + 1j * values[:, 1::2] + _ANCHORS[hits, None]
    points = centre + side * (-points[:, [0, 1, 3, 2, 4, 5, 7, 6]].conj() if mirror else points)
    weights = 1 / (1 + np.exp(-logits[hits].astype(float)))
    faces, free = [], widths > 0
    while free.any() and logits[hits[best := free.argmax()]] > least:
        same = free & (np.abs(points[:, 0] - points[best, 0]) < 0.4 * widths[best])
        share = weights[same] / weights[same].sum()
        faces.append(_from_keypoints(share @ points[same, 2:], float(share @ widths[same])))
        free &= ~same
    return faces


def _from_keypoints(points: Array, width: float) -> Face:
    eyes, nose, mouth, ears = points[:2].mean(), points[2], points[3], points[4:].mean()
    across = (mouth - eyes) * -1j / abs(mouth - eyes)
    yaw = float(np.clip(((nose - ears) / across).real / width / 0.8, -1, 1))
    # The eye line vanishes in profile, and the line from eyes to mouth leans as the head turns.
    lean = cmath.rect(1, np.clip(0.48 * yaw, -0.29, 0.29))
    line = points[1] - points[0] if abs(yaw) < 0.3 else across * lean
    return Face(xy(mouth), xy(eyes), _BOX_TO_WIDTH * width, cmath.phase(line), yaw)


def _middle(face: Face) -> complex:
    return 0.6 * complex(*face.eyes) + 0.4 * complex(*face.mouth) - 0.25 * face.yaw * face.axis


def face_mesh(frame: Frame, near: Face) -> Array | None:
    """Return the 468 points ``(x, y, depth)`` of the face about ``near``, or None."""
    net, centre, side = network(MESH_MODEL), _middle(near), 1.75 * near.axis
    net.setInput(cv2.dnn.blobFromImage(square(frame, centre, side, 192, colour=True), 1 / 255))
    points, presence = net.forward(["conv2d_21", "conv2d_31"])
    if presence.item() < 0:
        return None
    x, y, depth = points.reshape(-1, 3).T.astype(float) / 192
    flat = centre + side * (x - 0.5 + 1j * (y - 0.5))
    return np.column_stack([flat.real, flat.imag, depth * abs(side)])


def face_of_mesh(points: Array) -> Face:
    """Return the face that a mesh describes."""
    left, right = (
        points[[33, 133, 130, 226]].mean(axis=0),
        points[[263, 362, 359, 446]].mean(axis=0),
    )
    # Scale comes from the eyes, with their depth: neither the jaw nor a turn then zooms the crop.
    line = right - left
    span = float(np.linalg.norm(line))
    yaw = float(np.arcsin(line[2] / span) / (np.pi / 2))
    eyes, mouth = (left + right) / 2, points[[61, 291, 13]].mean(axis=0)
    roll = float(np.arctan2(line[1], line[0]))
    return Face((mouth[0], mouth[1]), (eyes[0], eyes[1]), _EYES_TO_WIDTH * span, roll, yaw)


def _squares(frame: Frame) -> Iterator[list[tuple[complex, float]]]:
    """Yield the whole frame, then ever smaller squares that overlap by half."""
    longest = max(frame.width, frame.height)
    yield [(complex(frame.width - 1, frame.height - 1) / 2, longest)]
    side = min(frame.width, frame.height, longest / 1.7)
    for _ in range(_MAX_LEVELS):
        if side < _SMALLEST_TILE:
            return
        xs, ys = (
            np.linspace(side / 2, extent - side / 2, int(np.ceil(2 * extent / side - 1.2)))
            for extent in (frame.width, frame.height)
        )
        yield [(complex(x, y), side) for y in ys for x in xs]
        side /= 1.7


class BlazeFaceDetector(FaceDetector):
    """BlazeFace and the face mesh, run by OpenCV. It needs the two model files."""

    def detect(self, frame: Frame) -> Iterator[Face]:
        """Yield confirmed faces, searching smaller tiles only when more are asked for."""
        seen: list[Face] = []
        for level, squares in enumerate(_squares(frame)):
            hits = [hit for where in squares for hit in _blazeface(frame, *where, _CANDIDATE)]
            for hit in sorted(hits, key=lambda face: -face.size):
                if not any(hit.overlaps(face) for face in seen):
                    # Tiles fire on things that are no faces, and place small ones roughly.
                    plain = level == 0 and hit.size > 0.25 * squares[0][1]
                    face = (
                        self.follow(frame, hit) if plain else self._confirm(frame, hit, _CONFIRMED)
                    )
                    if face is not None:
                        seen.append(face)
                        yield face

    def follow(self, frame: Frame, near: Face) -> Face | None:
        """Look again at one place: with the mesh alone, if the face is near frontal."""
        if abs(near.yaw) < 0.3 and (points := face_mesh(frame, near)) is not None:
            return face_of_mesh(points)
        return self._confirm(frame, near, 0.4)

    def _confirm(self, frame: Frame, near: Face, least: float) -> Face | None:
        # The network is not symmetric, so it is always shown a profile that looks left.
        hits = _blazeface(frame, _middle(near), 2.4 * near.axis, least, mirror=near.yaw > 0.3)
        face = next((hit for hit in hits if hit.overlaps(near)), None)
        if face is None or abs(face.yaw) >= _MESH_YAW:
            return face
        points = face_mesh(frame, face)
        return None if points is None else face_of_mesh(points)._replace(yaw=face.yaw)
