"""Finding a face in one frame."""

from sklip.roi.detectors._blazeface import BlazeFaceDetector, face_mesh, face_of_mesh
from sklip.roi.detectors._cascade import CascadeDetector
from sklip.roi.detectors._face import Face, FaceDetector, xy
from sklip.roi.detectors._framing import check_mouth_only
from sklip.roi.detectors._haar import packed_trees
from sklip.roi.detectors._landmarks import LandmarkDetector
from sklip.roi.detectors._models import model_folder, one_opencv_thread
from sklip.roi.detectors._profile import BoostedProfileDetector
from sklip.roi.detectors._shape import PROFILE_POINTS
