"""The interface that face detectors share."""

import cmath
from collections.abc import Iterable
from typing import NamedTuple

from sklip._media import Frame


class Face(NamedTuple):
    """Where a face is in a frame, in pixels from the centre of the top left pixel.

    Attributes
    ----------
    mouth : (x, y)
        The middle of the mouth, on which the crop is centred.
    eyes : (x, y)
        The point between the eyes or, in profile, the visible eye.
    size : float
        The width that the face would have from the front, cheek to cheek.
    roll : float
        The tilt of the head in radians, clockwise in the image.
    yaw : float
        0 from the front, -1 in true profile with the nose pointing left, 1 pointing right.
    """

    mouth: tuple[float, float]
    eyes: tuple[float, float]
    size: float
    roll: float = 0.0
    yaw: float = 0.0

    @property
    def axis(self) -> complex:
        """The face's width as a vector along its eye line, with points written x + iy."""
        return cmath.rect(self.size, self.roll)

    def overlaps(self, other: Face) -> bool:
        """Tell whether two detections can be one face."""
        apart = abs(complex(*self.mouth) - complex(*other.mouth))
        return apart < 0.5 * max(self.size, other.size) and 0.5 < self.size / other.size < 2


def xy(point: complex) -> tuple[float, float]:
    """Return a point written x + iy as a pair."""
    return float(point.real), float(point.imag)


class FaceDetector:
    """Base class of what ``MouthROITransformer(detector=...)`` takes.

    A subclass writes `detect`, and may write a faster `follow`. It must be picklable, and
    its result must depend only on the frame and on its own attributes, which key the cache.
    """

    def detect(self, frame: Frame) -> Iterable[Face]:
        """Return the faces in a frame, largest first. A generator is read only as needed."""
        raise NotImplementedError

    def follow(self, frame: Frame, near: Face) -> Face | None:
        """Return the face that is about where ``near`` says, or None."""
        return next((face for face in self.detect(frame) if face.overlaps(near)), None)
