"""Bringing the mouths of all clips to one place, and holding them there."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from sklip._utils import Array
from sklip.dsp import local_contrast, resize, thumbnails
from sklip.roi._locator import VIEW, recut

# The locator's estimates of size and tilt move with the lips, so only part of them is believed.
_TRUST = np.array([1, 1, 0.5, 0.5, 0])
_NOISE = np.array([0.03, 0.03, 0.12, 0.06, 0])  # by how much it errs on crops that are steady
_REACH = np.array([0.25, 0.2, 0.5, 0.4, 0])  # the largest correction
_CLIPS = 24  # that are enough to see whether registration helps
_SLOW = 51  # frames over which the poses of steady crops are averaged
_HELPS = 1.05  # of the unrest, that it must leave at most


def registered(
    frames: Array, poses: Array, reference: Array, slack: float, size: tuple[int, int]
) -> Array:
    """Move the mouth to the ``reference``, by what exceeds ``slack`` times the locator's noise."""
    offsets = poses - reference
    if slack:
        offsets = uniform_filter1d(offsets, _SLOW, axis=0, mode="mirror")
    offsets -= np.clip(offsets, -slack * _NOISE, slack * _NOISE)
    offsets = np.clip(offsets * _TRUST, -_REACH, _REACH)
    if not offsets.any():
        return np.array([resize(frame, size) for frame in frames])
    return recut(frames, reference + offsets, reference, size)


def learn_reference(clips: Sequence[tuple[Array, Array]]) -> tuple[Array, float]:
    """Return the usual pose of clips, each frames and poses, and the slack that suits them.

    Crops that wander are followed closely. Steady ones are left alone until one is far out.
    """
    middles = np.array([np.median(poses, axis=0) for _, poses in clips])
    reference = np.median(middles, axis=0)
    some = [clips[i] for i in np.lexsort(middles.T)[:: -(-len(clips) // _CLIPS)]]

    def unrest(slack: float) -> float:
        """Return how much the skin above the lips moves within a clip."""
        total = 1e-6
        for frames, poses in some:
            step = 1 + len(frames) // 24
            views = local_contrast(
                registered(frames[::step], poses[::step], reference, slack, VIEW)
            )
            total += thumbnails(views[:, : max(3, lip)], (3, 12)).var(axis=0).mean()
        return total

    lip = round(VIEW[0] * (0.5 + 1.5 * (reference[1] - 0.2 * np.exp(reference[2] - reference[4]))))
    left = unrest(0) / unrest(100)
    return reference, 0.0 if left < _HELPS else 1.0
