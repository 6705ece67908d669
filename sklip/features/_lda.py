"""Projections that part the states of words (Lucey 2006, section III.A)."""

from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_scalar

from sklip._media import feature_streams
from sklip._stream import (
    Stream,
    Utterances,
    as_column,
    check_present,
    map_cells,
    naming,
    present_cells,
)
from sklip._utils import Array, frozen
from sklip.base import StreamTransformer, validate_streams
from sklip.dsp import lda_mllt, sample, splice, ticks
from sklip.exceptions import SklipError
from sklip.hmm import Alignment, common_duration, common_speech, frame_classes

_BATCH = 2**21  # values of spliced frames that are held at once
_MAX_INPUTS = 8000  # after splicing; LDA needs their square in memory and their cube in time


def projection(
    clips: Sequence[Array],
    alignment: Alignment,
    rate: float,
    context: int,
    n: int,
    shrinkage: float,
) -> Array:
    """Return the LDA/MLLT matrix for spliced frames. ``clips`` follow the alignment's rows."""
    width = clips[0].shape[1] * (2 * context + 1)
    if width > _MAX_INPUTS:
        raise SklipError(
            f"{width} inputs a frame, context included, are more than LDA's limit of"
            f" {_MAX_INPUTS}.",
            "Use less context, or reduce the features first.",
        )

    def batches() -> Iterator[tuple[Array, Array]]:
        step = max(1, _BATCH // (width * len(clips[0])))
        for first in range(0, len(clips), step):
            part = slice(first, first + step)
            frames = [
                sample(splice(clip, context), rate, row.times)
                for clip, row in zip(clips[part], alignment.rows[part])
            ]
            yield np.concatenate(frames), np.concatenate(alignment.paths[part])

    return lda_mllt(batches, alignment.topology.n_states, n, shrinkage)


class SupervisedProjection(StreamTransformer):
    """What the transformers that learn LDA/MLLT from ``y`` share."""

    context: int
    n_components: int
    shrinkage: float

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _check_parameters(self) -> None:
        check_scalar(self.context, "context", Integral, min_val=0)
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        check_scalar(self.shrinkage, "shrinkage", Real, min_val=0, max_val=1)


class LDAMLLT(SupervisedProjection):
    """Join streams by time, splice neighbouring frames, and project by LDA and then MLLT.

    LDA's classes are the states of the words in ``y``, found by aligning the clips. MLLT then
    turns the result so that diagonal Gaussians fit it. On several columns this is the paper's
    feature fusion.

    Parameters
    ----------
    n_components : int, default=60
        Features a frame in the output, or all if the input has fewer.
    context : int, default=0
        Frames to splice each way. The paper's audio features use 5.
    shrinkage : float, default=0.01
        How far the within-class covariance moves towards a sphere, from 0 to 1.
    use_audio : bool, default=True
        Align the training clips by their soundtracks, where those prove to hold their words.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_spliced_features)
    mean_, scale_ : ndarray
        What is subtracted from the joined features, and divides them.
    rate_ : float
        Frames a second of the output: that of the fastest stream.
    n_features_in_ : int
        The number of streams.

    References
    ----------
    P. Lucey and G. Potamianos, "Lipreading using profile versus frontal views", 2006, sections
    III.A and III.B.

    M. Gales, "Semi-tied covariance matrices for hidden Markov models", 1999 (second-hand).

    Examples
    --------
    >>> from sklip import MFCCFeatures
    >>> from sklip.datasets import make_talking_faces
    >>> clips = make_talking_faces(n_speakers=1, mouths=True, random_state=0)
    >>> X = MFCCFeatures().transform(clips.data)
    >>> LDAMLLT(context=5).fit_transform(X, clips.target)[0, 0].shape[1]
    60
    """

    def __init__(
        self,
        n_components: int = 60,
        *,
        context: int = 0,
        shrinkage: float = 0.01,
        use_audio: bool = True,
    ) -> None:
        self.n_components = n_components
        self.context = context
        self.shrinkage = shrinkage
        self.use_audio = use_audio

    def fit(self, X: Utterances, y: ArrayLike) -> Self:
        """Learn the projection from features, and from labels or transcripts."""
        self._check_parameters()
        table = np.hstack(
            [as_column(feature_streams(c)) for c in validate_streams(self, X, reset=True).T]
        )
        columns = [present_cells(cells, f"stream {i}") for i, cells in enumerate(table.T)]
        self.widths_ = [column[0].shape[1] for column in columns]
        self.rate_ = max(float(np.median([s.rate for s in column])) for column in columns)
        moments = [_moments(column) for column in columns]
        self.mean_, self.scale_ = map(np.concatenate, zip(*moments))
        alignment = frame_classes(self._joined(table), y, self.rate_, self, self.use_audio)
        clips = [row.present[0].frames for row in alignment.rows]
        self.components_ = projection(
            clips, alignment, self.rate_, self.context, self.n_components, self.shrinkage
        ).T
        return self

    def transform(self, X: Utterances) -> Array:
        """Return a table of one column. A lone stream that is missing stays None."""

        def project(clip: Stream) -> Stream:
            return clip.replace(
                frames=frozen(splice(clip.frames, self.context) @ self.components_.T)
            )

        return as_column(map_cells(project, self._joined(validate_streams(self, X, reset=False))))

    def _joined(self, table: Array) -> list[Stream | None]:
        table = np.hstack([as_column(feature_streams(*c)) for c in zip(table.T, self.widths_)])
        for cells in table.T:
            if table.shape[1] > 1:
                check_present(cells, self)
        joined: list[Stream | None] = []
        for row, streams in enumerate(table):
            with naming(streams[0], row):
                joined.append(None if streams[0] is None else self._join(list(streams)))
        return joined

    def _join(self, streams: list[Stream]) -> Stream:
        times = ticks(common_duration(streams), self.rate_)
        frames = np.hstack([sample(s.frames, s.rate, times) for s in streams])
        return Stream(
            frozen(((frames - self.mean_) / self.scale_).astype(np.float32, copy=False)),
            self.rate_,
            soundtrack=next((s.soundtrack for s in streams if s.soundtrack), None),
            words=next((s.words for s in streams if s.words), None),
            source=next((s.source for s in streams if s.source), None),
            speech=common_speech(streams),
        )


def _moments(streams: list[Stream]) -> tuple[Array, Array]:
    """Return a stream's mean, and one scale for all its features, so that streams weigh alike."""
    n = sum(map(len, streams))
    mean = sum(s.frames.sum(axis=0, dtype=float) for s in streams) / n
    variance = sum(np.square(s.frames - mean).mean(axis=1).sum() for s in streams) / n
    return np.asarray(mean, np.float32), np.full(np.shape(mean), np.sqrt(variance) or 1, np.float32)
