"""Face detectors, and the tracker that turns video into mouth crops."""

from sklip.roi._locator import (
    CANONICAL,
    VIEW,
    PoseFollower,
    layer,
    locate,
    recut,
    shipped_weights,
    steadied,
    unpacked,
)
from sklip.roi._looks import look_of, novelty, some_of
from sklip.roi._online import Cropped, MouthFollower
from sklip.roi._transformer import MouthROITransformer
from sklip.roi.detectors import (
    PROFILE_POINTS,
    BlazeFaceDetector,
    BoostedProfileDetector,
    CascadeDetector,
    Face,
    FaceDetector,
    LandmarkDetector,
    face_mesh,
    face_of_mesh,
    model_folder,
    one_opencv_thread,
    packed_trees,
)
from sklip.roi.tracking import Fault, Track, Tracker, check_gaps

__all__ = [
    "PROFILE_POINTS",
    "BlazeFaceDetector",
    "BoostedProfileDetector",
    "CascadeDetector",
    "Face",
    "FaceDetector",
    "LandmarkDetector",
    "MouthROITransformer",
    "Track",
]
