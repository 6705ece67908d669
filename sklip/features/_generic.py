"""Bridges from streams to any scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_scalar

from sklip._media import frames_of, grey_clip, spoken
from sklip._stream import (
    Cell,
    Clip,
    Stream,
    Utterances,
    as_column,
    canonical_order,
    check_moving,
    check_present,
    iter_cells,
    map_cells,
    naming,
    present_cells,
)
from sklip._utils import Array, frozen
from sklip.base import StatelessTransformer, StreamTransformer, validate_stream
from sklip.dsp import stretch
from sklip.exceptions import SklipError


def _vectors(cell: Stream | Clip, width: int | None = None) -> Stream:
    """Return a stream with one vector a frame. Images are turned grey and flattened."""
    clip = frames_of(cell)
    clip = clip.replace(frames=clip.frames.reshape(len(clip), -1))
    if width not in (None, clip.shape[1]):
        raise SklipError(
            f"it has {clip.shape[1]} values a frame, where {width} were expected.",
            "Make all clips with the same steps.",
        )
    return clip


def _width(cells: list[Cell]) -> int:
    """Return the values a frame of the first clip that is present."""
    first = present_cells(cells)[0]
    with naming(first, cells.index(first)):
        return _vectors(first).shape[1]


class GreyFrames(StatelessTransformer):
    """Pass clips on as grey frames, with their speech marked.

    In a union, it gives a network the crops beside the features that other steps make of them.

    Attributes
    ----------
    n_features_in_ : int
        Always 1.

    Examples
    --------
    >>> GreyFrames().fit_transform([np.zeros((10, 48, 64, 3), np.uint8)])[0, 0]
    Stream(10x48x64, 25 Hz)
    """

    def _transform_one(self, cell: Stream | Clip) -> Stream:
        return grey_clip(cell)


class StreamVectorizer(StreamTransformer):
    """Turn any stream into one vector a clip, so that every scikit-learn classifier applies.

    The clip's speech is stretched to ``n_frames``, which are laid end to end.

    Parameters
    ----------
    n_frames : int, default=10
    remove_mean : bool, default=True
        Subtract the clip's mean frame, which takes the face away and leaves its movement.
    unit_norm : bool, default=True
        Scale each vector to length 1.

    Attributes
    ----------
    width_ : int
        Values a frame.
    n_features_in_ : int
        Always 1.

    Examples
    --------
    >>> clips = [np.arange(21).reshape(7, 3), np.arange(90).reshape(30, 3)]
    >>> StreamVectorizer().fit_transform(clips).shape
    (2, 30)
    """

    def __init__(self, n_frames: int = 10, *, remove_mean: bool = True, unit_norm: bool = True):
        self.n_frames = n_frames
        self.remove_mean = remove_mean
        self.unit_norm = unit_norm

    def fit(self, X: Utterances, y: ArrayLike | None = None) -> Self:
        """Note the width of the frames."""
        check_scalar(self.n_frames, "n_frames", Integral, min_val=1)
        self.width_ = _width(validate_stream(self, X, reset=True))
        return self

    def transform(self, X: Utterances) -> Array:
        """Return float32 ``(n_clips, n_frames * width_)``."""
        cells = validate_stream(self, X, reset=False)
        check_present(cells, self)
        check_moving([cell if isinstance(cell, Stream) else None for cell in cells])
        vectors = iter_cells(self._vector, dict(enumerate(cells)), n_jobs=1)
        return np.fromiter(vectors, (np.float32, (self.n_frames * self.width_,)), len(cells))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return a name for each output column."""
        return np.array(
            [f"streamvectorizer{i}" for i in range(self.n_frames * self.width_)], object
        )

    def _vector(self, cell: Stream | Clip) -> Array:
        clip = _vectors(cell, self.width_)
        frames: Array = clip.frames[spoken(clip)].astype(np.float32)
        # Each output averages the frames that fall to it, so that none is skipped.
        finer = -(-len(frames) // self.n_frames)
        frames = (
            stretch(frames, finer * self.n_frames).reshape(self.n_frames, finer, -1).mean(axis=1)
        )
        if self.remove_mean:
            frames -= frames.mean(axis=0)
        if self.unit_norm:
            frames /= np.linalg.norm(frames) + np.float32(1e-12)
        return frames.ravel()


class FrameTransformer(StreamTransformer):
    """Apply any scikit-learn transformer to each frame of a stream.

    Parameters
    ----------
    transformer : estimator
        It is fitted on all frames as rows, each with its clip's ``y``. Images are flattened.

    Attributes
    ----------
    transformer_ : estimator
    n_features_in_ : int
        Always 1.

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> clips = np.random.default_rng(0).integers(0, 255, (3, 10, 8, 8))
    >>> FrameTransformer(PCA(4)).fit_transform(clips)[0, 0]
    Stream(10x4, 25 Hz)
    """

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def fit(self, X: Utterances, y: ArrayLike | None = None) -> Self:
        """Fit the transformer on the frames of all clips."""
        cells = validate_stream(self, X, reset=True)
        width = _width(cells)
        clips: list[Any] = map_cells(lambda cell: _vectors(cell, width), cells)
        rows = [row for row, clip in enumerate(clips) if clip is not None]
        rows = [rows[i] for i in canonical_order([clips[row] for row in rows], [0] * len(rows))]
        frames = np.concatenate([clips[row].frames for row in rows], dtype=np.float32)
        if y is not None:
            y = np.repeat(np.asarray(y)[rows], [len(clips[row]) for row in rows], axis=0)
        self.transformer_ = clone(self.transformer).fit(frames, y)
        self.width_ = width
        return self

    def transform(self, X: Utterances) -> Array:
        """Return a table of one column. A missing stream stays None."""

        def apply(cell: Stream | Clip) -> Stream:
            clip = _vectors(cell, self.width_)
            out = self.transformer_.transform(clip.frames.astype(np.float32))
            out = out.toarray() if hasattr(out, "toarray") else out
            return clip.replace(frames=frozen(np.asarray(out, np.float32)))

        return as_column(map_cells(apply, validate_stream(self, X, reset=False)))
