"""GraphEmbeddingClassifier."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from sklip._media import feature_streams, spoken
from sklip._stream import (
    Stream,
    Utterances,
    canonical_order,
    check_present,
    check_speech,
    encode_labels,
)
from sklip._utils import Array, check_choice
from sklip.base import StreamClassifier, validate_stream
from sklip.dsp import principal_axes, stretch
from sklip.embedding import _decoding as decoding
from sklip.embedding._correspondence import correspondences
from sklip.embedding._graph import heat_kernel, idle_scatter, laplacian_scatter, smooth_directions
from sklip.segmentation import check_single_takes

_AXIS_FRAMES = 12000  # frames that are enough to find the principal axes
_BATCH_FRAMES = 512
_LOGIT_SCALE = 12.0  # turns scores, which are 1 for a training clip, into logits


class GraphEmbeddingClassifier(StreamClassifier):
    """Classify words by the curves that they trace in a learned subspace (Zhou 2010).

    For each word, a graph joins the frames that show the same moment of it, as told by the
    clips' own sound where they have any. The word's subspace keeps that graph smooth and
    flattens the other words, so that its own clips trace sine-like curves there. Prediction
    reads the lips alone, and ignores idle frames at the ends.

    Parameters
    ----------
    n_components : int, default=20
        Directions learned for each class: the paper's D.
    n_dominant : int, default=5
        How many of them are kept: the first that are sine-like.
    decoding : {"matched", "bands"}, default="matched"
        ``"bands"`` is the paper's rule: the largest magnitude in each learned frequency band.
        ``"matched"`` weights every frequency by the class's own spectrum, phase included, and
        is far better on a new speaker.
    rho : float, default=2.0
        Width of the heat kernel, in frames squared.
    penalty : float, default=5.0
        Weight of the penalty graph against the intrinsic graph.
    ridge : float, default=2.0
        Shrinkage, relative to the mean cost of a direction.
    n_axes : int, default=400
        Principal axes that the features are reduced to first.
    idle_frames : int, default=5
        Non-speaking runs longer than this join the penalty graph.
    use_audio : bool, default=True
        Match frames by their soundtracks. Clips without usable speech are matched linearly.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    components_ : ndarray of shape (n_classes, n_dominant, n_features)
        The dominant directions of each class.
    bands_ : ndarray of shape (n_classes, n_dominant, 2)
        The limits of their frequency bands, in cycles a clip.
    frequencies_ : ndarray
        The frequencies of `spectra`, in cycles a clip.
    guided_ : ndarray of bool
        Which training clips were matched by their sound.
    n_features_in_ : int
        Always 1.

    References
    ----------
    Z. Zhou, G. Zhao and M. Pietikäinen, "Lipreading: a graph embedding approach", 2010.

    S. Yan et al., "Graph embedding and extensions: a general framework for dimensionality
    reduction", TPAMI 29(1), 2007 (second-hand).

    Examples
    --------
    >>> from sklip import LBPFeatures
    >>> from sklip.datasets import make_talking_faces
    >>> clips = make_talking_faces(n_speakers=1, mouths=True, random_state=0)
    >>> X, y = LBPFeatures().transform(clips.data), clips.target
    >>> GraphEmbeddingClassifier().fit(X[1:], y[1:]).predict(X[:1]).tolist(), y[:1].tolist()
    (['mama'], ['mama'])
    """

    def __init__(
        self,
        *,
        n_components: int = 20,
        n_dominant: int = 5,
        decoding: str = "matched",
        rho: float = 2.0,
        penalty: float = 5.0,
        ridge: float = 2.0,
        n_axes: int = 400,
        idle_frames: int = 5,
        use_audio: bool = True,
    ) -> None:
        self.n_components = n_components
        self.n_dominant = n_dominant
        self.decoding = decoding
        self.rho = rho
        self.penalty = penalty
        self.ridge = ridge
        self.n_axes = n_axes
        self.idle_frames = idle_frames
        self.use_audio = use_audio

    def fit(self, X: Utterances, y: ArrayLike) -> Self:
        """Learn a subspace and its spectral bands for each class, from ``(T, d)`` features."""
        self._check_parameters()
        clips = self._clips(X, reset=True)
        classes, labels = encode_labels(y, clips, self)
        check_single_takes(clips)
        order = canonical_order(clips, labels)
        clips, labels = [clips[i] for i in order], labels[order]
        self.histograms_ = all(clip.frames.min() >= 0 for clip in clips)

        every = -(-sum(map(len, clips)) // _AXIS_FRAMES)
        sample = np.concatenate([self._centred(c.frames[spoken(c)]) for c in clips[::every]])
        axes = principal_axes(sample, self.n_axes)
        speech = self._projected([clip.frames[spoken(clip)] for clip in clips], axes)
        idle = self._projected([run for clip in clips for run in self._idle_runs(clip)], axes)
        lengths = np.array([len(frames) for frames in speech])
        nodes, guided = correspondences(clips, lengths, labels, self.use_audio)
        directions = self._subspaces(speech, nodes, labels, idle)

        self.classes_, self.guided_ = classes, guided[np.argsort(order)]
        self.components_ = directions @ axes.T
        self._fit_decoder(np.stack([_curves(frames, directions) for frames in speech]), labels)
        return self

    def curves(self, X: Utterances) -> Array:
        """Return ``(n_clips, n_classes, n_dominant, 24)``: each clip in each class's subspace."""
        clips = self._clips(X, reset=False)
        frames = (self._centred(clip.frames[spoken(clip)]) for clip in clips)
        return np.stack([_curves(f, self.components_) for f in frames])

    def spectra(self, X: Utterances) -> Array:
        """Return the magnitude spectra of `curves`, at ``frequencies_``."""
        return decoding.spectra(self.curves(X))

    def _logits(self, X: Utterances) -> Array:
        return self._evidence(self.curves(X)) * self.gains_

    def _clips(self, X: Utterances, *, reset: bool) -> list[Stream]:
        cells = validate_stream(self, X, reset=reset)
        check_present(cells, self)
        clips = feature_streams(cells, None if reset else self.components_.shape[2])
        check_speech(clips)
        return clips

    def _centred(self, frames: Array) -> Array:
        """Take the face away, and leave its movement. Square roots even out histogram bins."""
        frames = frames.astype(np.float32)
        if self.histograms_:
            np.sqrt(np.maximum(frames, 0, out=frames), out=frames)
        frames -= frames.mean(axis=0)
        return frames

    def _projected(self, runs: list[Array], axes: Array) -> list[Array]:
        """Centre and project runs of frames, many at a time, so that the axes are read seldom."""
        step, out = max(1, _BATCH_FRAMES // max(map(len, runs), default=1)), []
        for first in range(0, len(runs), step):
            some = [self._centred(run) for run in runs[first : first + step]]
            out += np.split(np.concatenate(some) @ axes, np.cumsum([*map(len, some)])[:-1])
        return out

    def _idle_runs(self, clip: Stream) -> list[Array]:
        span = spoken(clip)
        runs = clip.frames[: span.start], clip.frames[span.stop :]
        return [run for run in runs if len(run) > self.idle_frames]

    def _subspaces(
        self, speech: list[Array], nodes: list[Array], labels: Array, idle: Sequence[Array]
    ) -> Array:
        """Return the dominant directions, ``(classes, dimensions, axes)``."""
        members = [np.flatnonzero(labels == c) for c in range(labels.max() + 1)]
        frames = [np.concatenate([speech[i] for i in rows]) for rows in members]
        paths = [[nodes[i] for i in rows] for rows in members]
        intrinsic = [
            laplacian_scatter(z, np.concatenate(p), heat_kernel(p, self.rho))
            for z, p in zip(frames, paths)
        ]
        total = np.sum(intrinsic, axis=0)
        still = idle_scatter(idle, len(total)) / sum(map(len, [*speech, *idle]))
        directions = []
        for rows, z, own in zip(members, frames, intrinsic):
            others = (total - own) / (len(members) - 1) + still
            cost = own + np.float32(self.penalty) * others
            found = smooth_directions(z, cost, self.ridge, self.n_components).T
            curves = np.stack([_curves(speech[i], found) for i in rows])
            directions.append(found[decoding.dominant_dimensions(curves, self.n_dominant)])
        return np.stack(directions)

    def _fit_decoder(self, curves: Array, labels: Array) -> None:
        own = [labels == c for c in range(curves.shape[1])]
        self.frequencies_ = decoding.FREQUENCIES.copy()
        self.bands_ = np.stack([decoding.peak_bands(curves[m, c]) for c, m in enumerate(own)])
        self.baselines_ = np.stack([curves[~m, c].mean(axis=0) for c, m in enumerate(own)])
        means = np.stack([curves[m, c].mean(axis=0) for c, m in enumerate(own)])
        self.filters_ = decoding.matched_filters(means - self.baselines_)
        scores, gains = self._evidence(curves), np.ones(len(own))
        if self.decoding == "matched":  # A subspace that other words excite is trusted less.
            gains /= np.sqrt([scores[~m, c].std() + 0.1 for c, m in enumerate(own)])
        typical = float(np.mean((scores * gains)[np.arange(len(labels)), labels]))
        self.gains_ = _LOGIT_SCALE * gains / max(typical, 1e-6)

    def _evidence(self, curves: Array) -> Array:
        if self.decoding == "bands":
            return decoding.band_evidence(curves, self.bands_)
        return decoding.matched_evidence(curves, self.filters_, self.baselines_)

    def _check_parameters(self) -> None:
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        check_scalar(self.n_dominant, "n_dominant", Integral, min_val=1, max_val=self.n_components)
        check_scalar(self.n_axes, "n_axes", Integral, min_val=1)
        check_scalar(self.idle_frames, "idle_frames", Integral, min_val=0)
        check_scalar(self.rho, "rho", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.penalty, "penalty", Real, min_val=0)
        check_scalar(self.ridge, "ridge", Real, min_val=0)
        check_choice(self.decoding, "decoding", ("matched", "bands"))


def _curves(frames: Array, directions: Array) -> Array:
    """Project frames on ``(..., features)`` directions, and return ``(..., CURVE_LENGTH)``."""
    projected = frames @ directions.reshape(-1, frames.shape[1]).T
    return stretch(projected, decoding.CURVE_LENGTH).T.reshape(*directions.shape[:-1], -1)
