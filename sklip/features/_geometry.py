"""The shape of the lips, from the face mesh."""

import itertools

import numpy as np

from sklip._base import StatelessTransformer
from sklip._checks import check_finite
from sklip._stream import Array, Stream, frozen
from sklip.dsp import bridged
from sklip.exceptions import NoFaceError
from sklip.io._video import Footage, open_video
from sklip.roi._blazeface import BlazeFaceDetector, face_mesh, face_of_mesh
from sklip.roi._models import model_folder
from sklip.roi._screening import Fault, Gap, check_gaps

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
_RETRY = 5  # frames between searches while there is no face
_MAX_GAP = 1.0  # seconds without a face that are bridged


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

    def _transform_one(self, cell: Stream | str) -> Stream:
        video, face = open_video(cell if isinstance(cell, str) else check_finite(cell)), None
        times, found = [], {}
        for frame in video:
            times.append(frame.time)
            if face is None and frame.index % _RETRY == 0:
                face = next(BlazeFaceDetector().detect(frame), None)
            points = None if face is None or abs(face.yaw) > 0.6 else face_mesh(frame, face)
            face = None if points is None else face_of_mesh(points)
            if points is not None and face is not None:
                found[frame.time] = _measures(points) / face.size
        if 3 * len(found) < len(times):
            raise NoFaceError(
                f"a near-frontal face was found in {len(found)} of {len(times)} frames."
                " LipGeometry needs the whole face: give it the clips, and not crops of them."
            )
        step = float(np.median(np.diff(times))) if len(times) > 1 else 0
        gaps = [Gap(a + step, b, Fault.NO_FACE, False) for a, b in itertools.pairwise(found)]
        check_gaps(gaps, _MAX_GAP)
        values = bridged(np.array([*found.values()], "f"), np.array([*found]), np.array(times))
        if isinstance(cell, Stream):
            return cell.replace(frames=frozen(values))
        footage = Footage.of(video, values, np.array(times))
        return Stream(
            footage.at(footage.rate), footage.rate, soundtrack=footage.soundtrack, source=cell
        )


def _measures(points: Array) -> Array:
    ends = points[np.array([*MEASURES.values()])]
    return np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
