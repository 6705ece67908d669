"""Telling a clip of several takes from a clip of one."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sklip._stream import Cell, Stream, raise_all
from sklip.dsp import dtw_distances, local_contrast, thumbnails
from sklip.exceptions import SklipError
from sklip.segmentation._activity import lip_activity, sound_activity

_ALIKE = 0.35  # the distance below which stretches of a clip are takes of one thing
_FEW, _CALM = 8, 0.8  # features that can show a likeness; of the speed of speech, in a true pause
_MANY = 4  # stretches between pauses, which are no one phrase however they differ


def several_takes(clip: Cell, *, strict: bool = True) -> SklipError | None:
    """Return an error for a clip that says one thing several times, with pauses between.

    If ``strict``, it must hold one phrase, and many pauses are enough.
    """
    if not isinstance(clip, Stream) or clip.duration < 2 or clip.frames.ndim not in (2, 3):
        return None
    if clip.frames[0].size < _FEW:
        return None
    frames = clip.frames
    if frames.ndim == 3:
        frames = local_contrast(thumbnails(frames, (16, 24)).astype(np.uint8)).reshape(
            len(clip), -1
        )
    activity = sound_activity(clip.soundtrack) or lip_activity(clip.replace(frames=frames))
    spans = activity.utterances()
    change = np.gradient(gaussian_filter1d(frames.astype("f"), 0.04 * clip.rate, axis=0), axis=0)
    speeds = np.linalg.norm(change, axis=1)
    said = np.searchsorted(np.ravel(spans), np.arange(len(clip)) / clip.rate) % 2 == 1
    moves = [
        clip.replace(frames=change).cut(max(0, a - 0.15), b + 0.1).frames
        for a, b in spans[:12]
        if b - a > 0.2
    ]
    if len(moves) < 2 or said.all() or np.median(speeds[~said]) > _CALM * speeds[said].mean():
        return None
    moves = [m / (np.linalg.norm(m, axis=1, keepdims=True) + np.float32(1e-12)) for m in moves]
    apart = dtw_distances(moves, moves, 0.1)[np.triu_indices(len(moves), 1)]
    if np.median(apart) > _ALIKE and not (strict and len(moves) >= _MANY):
        return None
    return SklipError(
        f"it seems to hold {len(moves)} or more takes, where one word or phrase is expected.",
        "Cut it with sklip.datasets.split_takes, or `sklip split`.",
    )


def check_single_takes(cells: Sequence[Cell], remedy: str = "") -> None:
    """Refuse, all at once, the clips that hold several takes."""
    errors = {row: error for row, cell in enumerate(cells) if (error := several_takes(cell))}
    raise_all({row: SklipError(e.cause, remedy or e.remedy) for row, e in errors.items()}, cells)
