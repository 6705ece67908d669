"""Which frames of two clips show the same part of a word (Zhou 2010, section 2.1).

Every clip of a class is matched to one reference clip. Matching all pairs would cost the
square of their number, and its chains of zero distances would join all frames into one.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from dtaidistance import dtw

from sklip._media import guide, spoken, verify_soundtracks
from sklip._stream import Stream
from sklip._utils import Array
from sklip.dsp import stretch

_STEPS = 2  # acoustic frames to one of video
_MAX_STEPS = 300  # bounds the cost of DTW, and a graph's nodes, on long clips
_PENALTY = 0.5  # for a step off the diagonal, in standard deviations of a feature
_CANDIDATES = 7  # clips a class that are tried as its reference
_RIVALS = 4  # other classes that a soundtrack must be further from than from its own


def _acoustic_frames(clip: Stream) -> Array | None:
    """Return the sound under a clip's spoken frames, scaled so that clips compare."""
    features, span = guide(clip.soundtrack), spoken(clip)
    if features is None:
        return None
    first, last = (round(i / clip.rate * features.rate) for i in (span.start, span.stop))
    frames = features.frames[first:last].astype(float)
    if len(frames) < max(2, 0.7 * (last - first)):
        return None
    frames = stretch(
        frames - frames.mean(axis=0), min(_STEPS * (span.stop - span.start), _MAX_STEPS)
    )
    if frames.shape[1] == 1:  # dtaidistance takes a lone column for a flat series, and fails.
        frames = np.repeat(frames, 2, axis=1)
    return np.ascontiguousarray(frames / (frames.std() + 1e-12), dtype=float)


def _distance(a: Array, b: Array) -> float:
    if a.shape[1] != b.shape[1]:
        return np.inf
    return dtw.distance_fast(a, b, use_ndim=True, use_pruning=False) ** 2 / (len(a) + len(b))


def _medoid(rows: list[int], voices: dict[int, Array]) -> int:
    pool = rows[:: -(-len(rows) // _CANDIDATES)]
    return min(pool, key=lambda i: np.median([_distance(voices[i], voices[j]) for j in pool]))


def _verified(voices: dict[int, Array], labels: Array, references: dict[int, int]) -> set[int]:
    """Return the clips that sound more like their own word than like others."""
    classes = list(references)
    picks = np.arange(1 + max(0, min(_RIVALS, len(classes) - 1)))
    rows = [row for row in voices if row != references[labels[row]]]
    fits = np.empty((len(rows), len(picks)))
    for fit, row in zip(fits, rows):
        others = (classes.index(labels[row]) + picks) % len(classes)
        fit[:] = [-_distance(voices[row], voices[references[classes[k]]]) for k in others]
    return set(itertools.compress(rows, verify_soundtracks(fits)))


def _warp(voice: Array, reference: Array, n_frames: int, n_nodes: int) -> Array:
    """Return each frame's fractional place in the reference, by dynamic time warping."""
    penalty = _PENALTY * voice.shape[1] ** 0.5
    path = np.array(dtw.warping_path_fast(voice, reference, use_ndim=True, penalty=penalty))
    matched = np.bincount(path[:, 0], path[:, 1]) / np.bincount(path[:, 0])
    return stretch(matched, n_frames) * (n_nodes - 1) / (len(reference) - 1)


def correspondences(
    clips: Sequence[Stream], lengths: Array, labels: Array, use_audio: bool
) -> tuple[list[Array], Array]:
    """Match the ``lengths`` spoken frames of each clip to the reference of its class.

    Return the reference frame of each, and for each clip whether its sound told so.
    """
    voices = {
        i: v for i, c in enumerate(clips) if use_audio and (v := _acoustic_frames(c)) is not None
    }
    members = [np.flatnonzero(labels == c).tolist() for c in range(labels.max() + 1)]
    audible = {c: rows for c, m in enumerate(members) if (rows := [i for i in m if i in voices])}
    references = {c: _medoid(rows, voices) for c, rows in audible.items()}
    verified = _verified(voices, labels, references)
    nodes: list[Array] = [np.empty(0)] * len(clips)
    guided = np.zeros(len(clips), bool)
    for c, rows in enumerate(members):
        n_nodes = int(np.sort(lengths[rows])[len(rows) // 2])
        if verified.intersection(rows):
            guided[references[c]], n_nodes = True, lengths[references[c]]
        n_nodes = min(n_nodes, _MAX_STEPS)
        for row in rows:
            place = np.linspace(0, n_nodes - 1, lengths[row])
            if row in verified:
                place = _warp(voices[row], voices[references[c]], lengths[row], n_nodes)
                guided[row] = True
            nodes[row] = np.rint(place).astype(np.intp)
    return nodes, guided
