"""The shape of the lips, from the face mesh."""

import numpy as np

from sklip._media import Frame
from sklip._stream import Clip, Stream
from sklip._utils import Array
from sklip.base import StatelessTransformer
from sklip.dsp import bridged
from sklip.exceptions import NoFaceError
from sklip.roi import (
    BlazeFaceDetector,
    Face,
    Tracker,
    check_gaps,
    face_mesh,
    face_of_mesh,
    model_folder,
)

#: The pairs of mesh points whose distances are measured.
MEASURES = {
    "outer_width": (61, 291),
    "inner_width": (78, 308),
    "outer_height": (0, 17),
    "inner_height": (13, 14),
    "left_gap": (81, 178),
    "right_gap": (311, 402),
    "upper_lip": (0, 13),
    "lower_lip": (14, 17),
    "nose_to_lip": (2, 0),
    "nose_to_chin": (2, 152),
}
_MAX_GAP = 1.0  # seconds without a face that are bridged


class _MeshDetector(BlazeFaceDetector):
    """Measures the lips each time that it follows a near-frontal face."""

    def __init__(self) -> None:
        self.measures: dict[float, Array] = {}

    def follow(self, frame: Frame, near: Face) -> Face | None:
        points = None if abs(near.yaw) > 0.6 else face_mesh(frame, near)
        if points is None:
            return None
        face, ends = face_of_mesh(points), points[np.array([*MEASURES.values()])]
        self.measures[frame.time] = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) / face.size
        return face


class LipGeometry(StatelessTransformer):
    """Measure the lips of a near-frontal face in each frame, in face widths.

    It takes whole faces, not crops, and runs Google's face mesh on every frame, so it needs the
    face models. The ten features are the mouth's outer and inner width and height, its gap on
    each side, each lip's thickness, and the distances from the nose to the lip and to the chin.

    Attributes
    ----------
    n_features_in_ : int
        Always 1.
    """

    def _check_parameters(self) -> None:
        model_folder()

    def _transform_one(self, cell: Stream | Clip) -> Stream:
        detector = _MeshDetector()
        tracker = Tracker(detector, (24, 32), 0.62, 0, 0, "frontal", "largest", 1 / 3)
        try:
            tracked = tracker(cell)
        except NoFaceError as error:
            error.remedy = "LipGeometry needs the whole face, from the front: give it no crops."
            raise
        check_gaps(tracked.gaps, _MAX_GAP)
        footage, known = tracked.footage, sorted(detector.measures)
        if 3 * len(known) < len(footage.times):
            raise NoFaceError("the face is turned aside.", "Film it from the front.")
        values = np.array([detector.measures[time] for time in known], np.float32)
        footage = footage._replace(images=bridged(values, np.array(known), footage.times))
        return tracked._replace(footage=footage).stream(cell, footage.rate)
