"""Face detectors, and the tracker that turns video into mouth crops."""

from sklip.roi._blazeface import BlazeFaceDetector
from sklip.roi._cascade import CascadeDetector
from sklip.roi._face import Face, FaceDetector
from sklip.roi._landmarks import LandmarkDetector
from sklip.roi._profile import BoostedProfileDetector
from sklip.roi._shape import PROFILE_POINTS
from sklip.roi._tracker import Track
from sklip.roi._transformer import MouthROITransformer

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
