"""The visual front end of Lucey 2006, section III.A."""

from collections import Counter
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from sklip._media import grey_clip, spoken, without_drift
from sklip._stream import (
    Stream,
    Utterances,
    as_column,
    canonical_order,
    check_speech,
    map_cells,
    present_cells,
)
from sklip._utils import Array, frozen
from sklip.base import validate_stream
from sklip.dsp import dct_coefficients, sample, splice, ticks
from sklip.exceptions import SklipError
from sklip.features._encoder import LipEncoder
from sklip.features._lda import SupervisedProjection, projection
from sklip.hmm import frame_classes, split_transcripts

_FEW, _FEW_SHRINKAGE = 16, 0.2  # examples a word; and the least shrinkage for so few
_ENERGY_CLIPS = 200  # that are enough to rank the DCT coefficients
_ENERGY_FRAMES = 2000  # of each, likewise


class DCTLDAMLLT(SupervisedProjection):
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
    mirror : bool, default=False
        Choose only among the cosines that a mirror leaves as they are. That evens out light from
        one side. It is for frontal views.
    encoder : bool or "auto", default=False
        Take the features of `LipEncoder` in place of the cosines. ``"auto"`` does so where the
        median word has under 16 examples: cosines need more to learn what lips do.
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

    References
    ----------
    P. Lucey and G. Potamianos, "Lipreading using profile versus frontal views", 2006, section
    III.A.

    M. Gales, "Semi-tied covariance matrices for hidden Markov models", 1999 (second-hand).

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
        mirror: bool = False,
        encoder: bool | str = False,
        use_audio: bool = True,
    ) -> None:
        self.n_components = n_components
        self.n_coefficients = n_coefficients
        self.n_static = n_static
        self.context = context
        self.rate = rate
        self.shrinkage = shrinkage
        self.normalize = normalize
        self.mirror = mirror
        self.encoder = encoder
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
        clips = map_cells(grey_clip, validate_stream(self, X, reset=False))
        check_speech(clips, still=True)
        return as_column(map_cells(lambda clip: self._project(self._dct(clip)), clips))

    def _fit(self, X: Utterances, y: Any) -> list[Stream | None]:
        self._check_parameters()
        check_scalar(self.n_coefficients, "n_coefficients", Integral, min_val=1)
        check_scalar(self.n_static, "n_static", Integral, min_val=1)
        check_scalar(self.rate, "rate", Real, min_val=1)
        clips = map_cells(grey_clip, validate_stream(self, X, reset=True))
        check_speech(clips)
        self._choose_coefficients(clips)
        words = Counter(w for said in split_transcripts(y, as_column(clips), self) for w in said)
        few = np.median([*words.values()]) < _FEW if self.encoder == "auto" else self.encoder
        self.encoder_ = LipEncoder().fit(clips) if few else None
        shrinkage = max(self.shrinkage, _FEW_SHRINKAGE * bool(few))
        cosines = map_cells(self._dct, clips)
        alignment = frame_classes(cosines, y, self.rate, self, self.use_audio)
        frames = [self._at_rate(row.present[0], row.present[0].frames) for row in alignment.rows]
        static = projection(frames, alignment, self.rate, 0, self.n_static, shrinkage)
        frames = [clip @ static for clip in frames]
        self.static_components_ = static.T
        self.components_ = projection(
            frames, alignment, self.rate, self.context, self.n_components, shrinkage
        ).T
        return cosines

    def _choose_coefficients(self, clips: list[Stream | None]) -> None:
        present = present_cells(clips)
        self.frame_shape_ = present[0].shape[1:]
        map_cells(self._check_shape, clips)
        order = canonical_order(present, [0] * len(present))
        some = [present[i] for i in order[:: -(-len(present) // _ENERGY_CLIPS)]]
        said = [clip.frames[spoken(clip)] for clip in some]
        said = [frames[:: -(-len(frames) // _ENERGY_FRAMES)] for frames in said]
        energy = np.sum([dct_coefficients(frames).var(axis=0) for frames in said], axis=0)
        if self.mirror:
            energy.reshape(self.frame_shape_)[:, 1::2] = -1
        self.coefficients_ = np.argsort(-energy, kind="stable")[: self.n_coefficients]

    def _check_shape(self, clip: Stream) -> None:
        if clip.shape[1:] != self.frame_shape_:
            raise SklipError(
                f"its frames are {clip.shape[1:]} pixels, where {self.frame_shape_} were expected.",
                "Put MouthROITransformer first, with detector=None if they are mouths already.",
            )

    def _dct(self, clip: Stream) -> Stream:
        self._check_shape(clip)
        if self.encoder_ is not None:
            return self.encoder_.transform([clip])[0, 0]
        span = spoken(clip)
        frames = without_drift(dct_coefficients(clip.frames, self.coefficients_), span, clip.rate)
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
