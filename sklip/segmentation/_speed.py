"""How fast the lips move. Every search for speech in a recording starts from this."""

import numpy as np

from sklip._utils import Array
from sklip.dsp import thumbnails


def lip_speed(frames: Array, reach: int) -> Array:
    """Return how far each frame's ``reach`` successors lie from as many predecessors, on average.

    The frames are features or grey pictures. The result is in their unit, per frame.
    """
    points = frames if frames.ndim == 2 else thumbnails(frames, (8, 12)).reshape(len(frames), -1)
    rows = np.arange(len(points))
    change = sum(
        points.take(rows + lag, 0, mode="clip") - points.take(rows - lag, 0, mode="clip")
        for lag in range(1, reach + 1)
    )
    return np.linalg.norm(change, axis=1) / (reach * (reach + 1))
