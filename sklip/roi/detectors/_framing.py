"""Telling a whole face from a ready-cut mouth."""

from collections.abc import Iterable

from sklip._media import Frame
from sklip.exceptions import ModelsUnavailableError, WholeFaceError
from sklip.roi.detectors._blazeface import BlazeFaceDetector
from sklip.roi.detectors._cascade import frontal_faces
from sklip.roi.detectors._face import Face
from sklip.roi.detectors._models import cascade_problem, model_folder

_SMALLEST = 100  # pixels: a lower frame has no room for a face with lips to read


def check_mouth_only(frame: Frame) -> None:
    """Refuse a frame that shows a whole face."""
    if shows_whole_face(frame):
        raise WholeFaceError(
            "it shows a whole face, where only a mouth was expected.",
            "Train with a detector, as presets do without cropped=True, or give mouths.",
        )


def shows_whole_face(frame: Frame) -> bool:
    """Tell, quickly and with no download, whether a frame shows a face up to the brow."""
    if min(frame.height, frame.width) < _SMALLEST:
        return False
    try:
        model_folder(fetch=False)
        faces: Iterable[Face] = BlazeFaceDetector().detect(frame)
    except ModelsUnavailableError:
        faces = [] if cascade_problem() else frontal_faces(frame)
    return any(0 < f.eyes[0] < frame.width and 0.1 * f.size < f.eyes[1] for f in faces)
