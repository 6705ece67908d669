"""Faces from landmarks that the user has already."""

import cmath
import os
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from sklip._media import Frame
from sklip.exceptions import SklipError
from sklip.roi.detectors._face import Face, FaceDetector, xy


class LandmarkDetector(FaceDetector):
    """Take each frame's face from given points.

    Parameters
    ----------
    landmarks : dict
        For each clip's path, or ``source``, an array ``(n_frames, 3, 2)``: x and y of the eye on
        the image's left, the other eye, and the mouth. NaN marks a frame without a face. In
        profile, give the visible eye twice. For a `Clip` excerpt, give those of the whole file.
    yaw : float, default=0
        As in `Face`: -1 or 1 for profiles whose noses point left or right.
    """

    def __init__(self, landmarks: Mapping[str | os.PathLike[str], ArrayLike], yaw: float = 0.0):
        self.landmarks = {os.path.abspath(k): np.asarray(v, float) for k, v in landmarks.items()}
        self.yaw = yaw

    def detect(self, frame: Frame) -> list[Face]:
        """Return the face that the frame's points describe."""
        points = self.landmarks.get(os.path.abspath(frame.source or ""))
        index = frame.skipped() + frame.index
        if points is None or points.shape[1:] != (3, 2) or index >= len(points):
            raise SklipError(
                f"frame {index} has no landmarks.",
                "Give (n_frames, 3, 2) for the whole file, under its path.",
            )
        left, right, mouth = points[index] @ [1, 1j]
        eyes = (left + right) / 2
        axis = 2.22 * (right - left) if abs(self.yaw) < 0.4 else complex(2.1 * abs(mouth - eyes))
        if not np.isfinite(axis + mouth) or axis == 0:
            return []
        return [Face(xy(mouth), xy(eyes), *cmath.polar(axis), self.yaw)]
