"""Aligning by the streams themselves, where no soundtrack can be believed."""

from collections.abc import Sequence

import numpy as np

from sklip._media import centred, spoken
from sklip._stream import Stream
from sklip._utils import Array
from sklip.dsp import dct_coefficients, lda, principal_axes, sample, splice
from sklip.hmm._utterance import Utterance
from sklip.hmm.alignment._flat_start import SHARED_VARIANCE, FlatStartAligner, with_slopes
from sklip.hmm.decoding import TopologyMaker, WholeWords

_AXES, _DISCRIMINANTS = 24, 20
_LEAD = 1.2  # words' worth of movement before a sentence, or a fifth of it if that is less


def _as_features(stream: Stream) -> Stream:
    """Return features as they are, and images as the changes in their coarsest cosines."""
    if stream.frames.ndim == 2:
        return stream
    height, width = stream.shape[1:]
    coarse = width * np.arange(min(10, height))[:, None] + np.arange(min(10, width))
    return stream.replace(
        frames=centred(dct_coefficients(stream.frames, coarse.ravel()), spoken(stream))
    )


def _principal_features(rows: Sequence[Utterance]) -> list[Array]:
    """Return the leading principal components of the rows' streams, joined by time."""
    parts: list[list[Array]] = [[] for _ in rows]
    for column in zip(*(row.streams for row in rows)):
        column = tuple(None if stream is None else _as_features(stream) for stream in column)
        present = [stream for stream in column if stream is not None]
        speech = np.concatenate(
            [s.frames[spoken(s)] for s in present[:: 1 + len(present) // 200]], dtype="f"
        )
        mean = speech.mean(axis=0)
        axes = principal_axes(speech - mean, _AXES)
        # Half-way to white: the faint axes count for more, but their noise does not rule.
        axes /= np.sqrt(np.std((speech - mean) @ axes, axis=0)) + 1e-12
        for part, row, s in zip(parts, rows, column):
            if s is None:
                part.append(np.zeros((len(row.times), axes.shape[1]), "f"))
            else:
                part.append(sample((s.frames - mean).astype("f") @ axes, s.rate, row.times))
    return [np.hstack(part) for part in parts]


def _bounds_by_movement(row: Utterance, frames: Array) -> Array:
    """Give each word an equal share of the movement, less what opens and closes the lips."""
    speed = np.linalg.norm(np.diff(frames, axis=0, prepend=frames[:1]), axis=1) + 1e-12
    n = len(row.words)
    lead = min(0.2 * n, _LEAD)
    marks = (lead + np.arange(n + 1)) / (n + lead * 4 / 3)
    edges = np.interp(marks, np.cumsum(speed) / speed.sum(), row.times)
    return np.column_stack([edges[:-1], edges[1:]])


def align_streams(
    rows: list[Utterance], n_words: int, rate: float, make: TopologyMaker, hints: dict[int, Array]
) -> FlatStartAligner:
    """Align on the streams, sharpening the features by LDA on each alignment in turn.

    ``hints`` are the word bounds that some rows' soundtracks gave. They hold for the first
    alignment only: the lips run ahead of the sound, and rows without hints would disagree with
    the rest.
    """
    hinted = [row._replace(bounds=hints.get(i, row.bounds)) for i, row in enumerate(rows)]
    aligner = FlatStartAligner(hinted, n_words, rate)
    for i, (row, frames) in enumerate(zip(aligner.rows, _principal_features(aligner.rows))):
        if row.bounds is None:
            aligner.bounds[i] = _bounds_by_movement(row, frames)
    aligner.rebuild_topology(WholeWords(rate, 4))
    sloped = [with_slopes(frames, rate) for frames in _principal_features(aligner.rows)]
    aligner.realign(sloped, (3, 5, 10, 10, 20, 30), SHARED_VARIANCE)
    aligner.rows = [row._replace(bounds=own.bounds) for row, own in zip(aligner.rows, rows)]
    for _ in range(2):
        aligner.rebuild_topology(make)
        wide = [
            splice(frames, 2, max(1, round(0.04 * rate)))
            for frames in _principal_features(aligner.rows)
        ]
        batches = list(zip(wide, aligner.paths))
        directions = lda(batches.copy, aligner.topology.n_states, _DISCRIMINANTS, 0.1).astype("f")
        aligner.realign([frames @ directions for frames in wide], (10, 20), SHARED_VARIANCE)
    return aligner
