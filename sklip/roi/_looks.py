"""How a mouth looks, which tells the user from other people, and one day from another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sklip._stream import Stream, canonical_order
from sklip._utils import Array
from sklip.dsp import lbp_histograms, resize

_FRAMES = 4  # of a clip, that are enough for its look
_CLIPS = 24  # of one call, that are enough; twice as many are kept
_NOVEL = 1.0, 1.6  # times the usual distance between looks: that of the same day, and of another


def look_of(crops: Array) -> Array:
    """Return the texture of a mouth as a unit vector, which light and mirrors hardly change."""
    small = np.array([resize(crop, (24, 32)) for crop in crops[:: -(-len(crops) // _FRAMES)]])
    both = np.concatenate([small, small[:, :, ::-1]])
    look = np.sqrt(lbp_histograms(both, (2,), (3, 3)).mean(axis=0))
    look -= look.mean()
    return look / (np.linalg.norm(look) + 1e-12)


def some_of(clips: Sequence[Stream]) -> list[Stream]:
    """Return enough of the clips to stand for all, of all lengths, whatever their order."""
    order = canonical_order(clips, [0] * len(clips))
    return [clips[i] for i in order[:: -(-len(clips) // _CLIPS)]]


def appended(old: Array, new: Sequence[Any]) -> Array:
    """Return what is known of earlier clips and of new ones. The oldest are forgotten."""
    return np.array([*old, *new][-2 * _CLIPS :])


def look_distance(looks: Array, crops: Array) -> float:
    """Return how unlike a mouth is to the nearest of the looks, or 0 if there are none."""
    return max(0.0, float(1 - (looks @ look_of(crops)).max())) if len(looks) else 0.0


def look_range(looks: Array) -> float:
    """Return the largest distance between two of the looks."""
    return float(1 - (looks @ looks.T).min(initial=1))


def novelty(looks: Array, crops: Array) -> float:
    """Return 0 for a mouth that looks like the training clips, up to 1 for another day's."""
    if len(looks) < 2:
        return 1.0
    apart = np.median((1 - looks @ looks.T)[np.triu_indices(len(looks), 1)])
    return float(np.interp(look_distance(looks, crops), np.multiply(_NOVEL, apart), (0, 1)))
