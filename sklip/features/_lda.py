"""Projections that part the states of words (Lucey 2006, section III.A)."""

from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_scalar

from sklip._base import (
    StreamTransformer,
    canonical_order,
    check_length,
    check_present,
    feature_streams,
    map_cells,
)
from sklip._signals import centred, grey_clip, spoken
from sklip._stream import Array, Stream, Utterances, as_column, frozen, naming
from sklip.dsp import dct_coefficients, lda_mllt, sample, splice, ticks
from sklip.exceptions import SklipError
from sklip.hmm._aligner import Alignment, first_alignment
from sklip.hmm._topology import WholeWords
from sklip.hmm._utterance import (
    common_duration,
    common_speech,
    in_canonical_order,
    split_transcripts,
    utterances,
    vocabulary_of,
)

_ENERGY_CLIPS = 200  # that are enough to rank the DCT coefficients
_BATCH = 2**21  # values of spliced frames that are held at once
_MAX_INPUTS = 8000  # after splicing; LDA needs their square in memory and their cube in time


def _frame_classes(
    streams: Sequence[Stream | None],
    y: ArrayLike,
    rate: float,
    user: object,
    use_audio: bool = True,
) -> Alignment:
    """Align the clips that are present to the states of their words."""
    table = as_column(streams)
    transcripts = split_transcripts(y, table, user)
    vocabulary = vocabulary_of(transcripts)
    rows = utterances(table, rate, transcripts, vocabulary, skip_missing=True)
    if not rows:
        raise SklipError("the stream is missing (None) from every row. Supply it, or drop it.")
    return first_alignment(
        in_canonical_order(rows), len(vocabulary), rate, WholeWords(rate), use_audio=use_audio
    )


def _projection(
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
            f" {_MAX_INPUTS}. Use less context, or reduce the features first."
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


class _Supervised(StreamTransformer):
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


class LDAMLLT(_Supervised):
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

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_spliced_features)
    mean_, scale_ : ndarray
        What is subtracted from the joined features, and divides them.
    rate_ : float
        Frames a second of the output: that of the fastest stream.
    n_features_in_ : int
        The number of streams.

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
        self, n_components: int = 60, *, context: int = 0, shrinkage: float = 0.01
    ) -> None:
        self.n_components = n_components
        self.context = context
        self.shrinkage = shrinkage

    def fit(self, X: Utterances, y: ArrayLike) -> Self:
        """Learn the projection from features, and from labels or transcripts."""
        self._check_parameters()
        table = self._table(X, reset=True)
        columns = [[s for s in feature_streams(cells) if s is not None] for cells in table.T]
        if not all(columns):
            raise SklipError("a stream is missing (None) from every row. Supply it, or drop it.")
        self.widths_ = [column[0].shape[1] for column in columns]
        self.rate_ = max(float(np.median([s.rate for s in column])) for column in columns)
        moments = [_moments(column) for column in columns]
        self.mean_, self.scale_ = map(np.concatenate, zip(*moments))
        alignment = _frame_classes(self._joined(table), y, self.rate_, self)
        clips = [row.present[0].frames for row in alignment.rows]
        self.components_ = _projection(
            clips, alignment, self.rate_, self.context, self.n_components, self.shrinkage
        ).T
        return self

    def transform(self, X: Utterances) -> Array:
        """Return a table of one column. A lone stream that is missing stays None."""

        def project(clip: Stream) -> Stream:
            return clip.replace(
                frames=frozen(splice(clip.frames, self.context) @ self.components_.T)
            )

        return as_column(map_cells(project, self._joined(self._table(X, reset=False))))

    def _joined(self, table: Array) -> list[Stream | None]:
        for cells, width in zip(table.T, self.widths_):
            feature_streams(cells, width)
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


class DCTLDAMLLT(_Supervised):
    """Turn mouth crops into the visual features of Lucey 2006.

    The defaults are the paper's steps: the 100 DCT coefficients of most energy, less their mean
    over the clip's speech, interpolated to 100 Hz; LDA/MLLT to 30; splicing over 7 frames each
    way; LDA/MLLT to 41. LDA's classes are the states of the words in ``y``.

    Parameters
    ----------
    n_components : int, default=41
        Features a frame in the output.
    n_coefficients : int, default=100
    n_static : int, default=30
        Features a frame before splicing.
    context : int, default=7
        Frames to splice each way, at ``rate``.
    rate : float, default=100
        Frames a second of the output.
    shrinkage : float, default=0.01
        How far the within-class covariances move towards a sphere, from 0 to 1.
    normalize : bool, default=False
        Also divide each clip's coefficients by their spread, which evens out contrast.
    use_audio : bool, default=True
        Align the training clips by their soundtracks, where those prove to hold their words.

    Attributes
    ----------
    coefficients_ : ndarray of shape (n_coefficients,)
        Flat indices into the DCT of a frame, by falling energy.
    static_components_ : ndarray of shape (n_static, n_coefficients)
    components_ : ndarray of shape (n_components, n_static * (2 * context + 1))
    frame_shape_ : (height, width)
    n_features_in_ : int
        Always 1.

    Examples
    --------
    >>> from sklip.datasets import make_talking_faces
    >>> clips = make_talking_faces(n_speakers=1, mouths=True, random_state=0)
    >>> features = DCTLDAMLLT().fit_transform(clips.data, clips.target)[0, 0]
    >>> features.shape[1], features.rate
    (41, 100.0)
    """

    def __init__(
        self,
        n_components: int = 41,
        *,
        n_coefficients: int = 100,
        n_static: int = 30,
        context: int = 7,
        rate: float = 100.0,
        shrinkage: float = 0.01,
        normalize: bool = False,
        use_audio: bool = True,
    ) -> None:
        self.n_components = n_components
        self.n_coefficients = n_coefficients
        self.n_static = n_static
        self.context = context
        self.rate = rate
        self.shrinkage = shrinkage
        self.normalize = normalize
        self.use_audio = use_audio

    def fit(self, X: Utterances, y: ArrayLike) -> Self:
        """Learn the coefficients and both projections, from labels or transcripts."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Utterances, y: ArrayLike | None = None) -> Array:
        """Fit, and return the features of the same clips."""
        return as_column(map_cells(self._project, self._fit(X, y)))

    def transform(self, X: Utterances) -> Array:
        """Return a table of one column. A missing stream stays None."""
        cells = self._column(X, reset=False)
        return as_column(map_cells(lambda c: self._project(self._dct(grey_clip(c))), cells))

    def _fit(self, X: Utterances, y: Any) -> list[Stream | None]:
        self._check_parameters()
        check_scalar(self.n_coefficients, "n_coefficients", Integral, min_val=1)
        check_scalar(self.n_static, "n_static", Integral, min_val=1)
        check_scalar(self.rate, "rate", Real, min_val=1)
        clips = map_cells(grey_clip, self._column(X, reset=True))
        self._choose_coefficients([clip for clip in clips if clip is not None], clips)
        cosines = map_cells(self._dct, clips)
        alignment = _frame_classes(cosines, y, self.rate, self, self.use_audio)
        frames = [self._at_rate(row.present[0], row.present[0].frames) for row in alignment.rows]
        static = _projection(frames, alignment, self.rate, 0, self.n_static, self.shrinkage)
        frames = [clip @ static for clip in frames]
        self.static_components_ = static.T
        self.components_ = _projection(
            frames, alignment, self.rate, self.context, self.n_components, self.shrinkage
        ).T
        return cosines

    def _choose_coefficients(self, present: list[Stream], clips: list[Stream | None]) -> None:
        if not present:
            raise SklipError("the stream is missing (None) from every row. Supply it, or drop it.")
        self.frame_shape_ = present[0].shape[1:]
        map_cells(self._check_shape, clips)
        order = canonical_order(present, [0] * len(present))
        some = [present[i] for i in order[:: -(-len(present) // _ENERGY_CLIPS)]]
        energy = np.sum([dct_coefficients(c.frames[spoken(c)]).var(axis=0) for c in some], axis=0)
        self.coefficients_ = np.argsort(-energy, kind="stable")[: self.n_coefficients]

    def _check_shape(self, clip: Stream) -> None:
        if clip.shape[1:] != self.frame_shape_:
            raise SklipError(
                f"its frames are {clip.shape[1:]} pixels, where {self.frame_shape_} were expected."
                " Put MouthROITransformer first, with detector=None if they are mouths already."
            )

    def _dct(self, clip: Stream) -> Stream:
        self._check_shape(clip)
        check_length(clip)
        span = spoken(clip)
        frames = centred(dct_coefficients(clip.frames, self.coefficients_), span)
        if self.normalize:
            frames /= frames[span].std() + 1e-3
        return clip.replace(frames=frozen(frames))

    def _at_rate(self, clip: Stream, frames: Array) -> Array:
        return sample(frames, clip.rate, ticks(clip.duration, self.rate))

    def _project(self, clip: Stream) -> Stream:
        # Projecting and interpolating are both linear, so the cheaper order gives the same.
        static = self._at_rate(clip, clip.frames @ self.static_components_.T)
        frames = splice(static, self.context) @ self.components_.T
        return clip.replace(frames=frozen(frames), rate=self.rate)
