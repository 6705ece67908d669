"""TemplateClassifier."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from sklip._media import feature_streams, spoken
from sklip._rejection import Familiarity
from sklip._stream import (
    Stream,
    Utterances,
    as_column,
    canonical_order,
    check_present,
    check_speech,
    check_targets,
    encode_labels,
    joined_classes,
    log_priors,
    weighted_rows,
)
from sklip._utils import Array, frozen, remembered
from sklip.base import StreamClassifier, validate_stream
from sklip.dsp import (
    class_sums,
    dtw_distances,
    dtw_path,
    ending_distances,
    pack_templates,
    principal_axes,
    stretch,
)
from sklip.segmentation import check_single_takes

_PENALTY = 0.1  # for a step off the diagonal
_SOFTNESS = 0.03  # the difference in distance at which a further take still counts
_MOST_AXES, _MOST_FRAMES = 128, 200  # of a template
_AXIS_FRAMES = 12000  # that are enough to find the axes
_GAIN, _MEMORY = 0.08, 4  # what many takes usually gain; the takes that all older ones are worth
_SHARPNESS = 28.0  # logits a unit of distance
_STRANGER = 0.9  # the distance of unrelated words
# A clip may or may not be a word at this distance, or at this share of that between two words.
_EVEN, _EVEN_SHARE = 0.78, 0.9
_HELD_OUT = 20  # takes that are enough to learn how known words score
_COPY = 0.05  # the distance below which a take is a copy of another
#: How known words usually score, for a model that cannot hold any take out.
USUAL_FAMILIARITY = Familiarity(mean=-1.75, spread=0.33, drift=1.15, floor=-0.5)
_FEW_TAKES_DRIFT = 0.8  # with two takes a word, which are often more alike than later ones


def _unit(frames: Array) -> Array:
    return frames / np.sqrt(np.vecdot(frames, frames)[:, None] + np.float32(1e-30))


def _whitener(frames: Array) -> Array:
    """Return a matrix that evens out the variance of centred frames, half-way."""
    frames = frames[:: 1 + len(frames) // _AXIS_FRAMES]
    few = frames.shape[1] <= 2 * _MOST_AXES
    axes = np.linalg.eigh(frames.T @ frames)[1] if few else principal_axes(frames, _MOST_AXES)
    variances = np.square(frames @ axes).mean(axis=0)
    return (axes / np.sqrt(variances + variances.mean() + 1e-30)).astype(np.float32)


def _average(takes: Sequence[Array], weights: Array) -> tuple[Array, Array]:
    """Return the mean of takes under time warping, and their frames' differences from it."""
    length = int(np.median([*map(len, takes)]))
    mean = np.average([stretch(take, length) for take in takes], axis=0, weights=weights)
    for _ in range(2):
        target = _unit(mean.astype(np.float32))
        paths = [dtw_path(_unit(take), target, _PENALTY) for take in takes]
        frames = np.concatenate([take[path[:, 0]] for take, path in zip(takes, paths)])
        places, shares = np.concatenate(paths)[:, 1], np.repeat(weights, [*map(len, paths)])
        mean = class_sums(frames * shares[:, None], places, length)
        mean /= np.bincount(places, shares)[:, None]
    return mean.astype(np.float32), (frames - mean[places]).astype(np.float32)


class TemplateMatcher:
    """Matches the stretches that end at the latest frame of a recording to some templates."""

    sees_beginnings = True

    def __init__(self, components: Array, templates: Sequence[Array]) -> None:
        self._components, self.lengths = components, np.array([*map(len, templates)])
        self._packed = pack_templates([*map(_unit, templates)])

    def __call__(self, features: Array, starts: Array) -> Array:
        frames = features @ self._components
        return 1 - ending_distances(frames, starts, self._packed, self.lengths, _PENALTY)


class TemplateClassifier(StreamClassifier):
    """Classify by the nearest takes under dynamic time warping. One take a word is enough.

    Frames lose their clip's mean, are whitened, most of all along the differences between takes
    of a word, and are compared by cosine. A word's distance is the mean of that to its nearest
    takes and that to their average, less what a word gains just by having more takes.

    Parameters
    ----------
    max_takes : int, default=24
        The most takes of a word that are kept. Further ones still count in its average, and
        `adapt` forgets the oldest.
    class_weight : dict or "balanced", optional
        How likely each word is beforehand. By default, and if balanced, all are alike.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    takes_ : list of lists of ndarray
        For each class, the whitened features of the takes that are kept, oldest first.
    means_ : list of ndarray
        Each class's average take.
    components_ : ndarray of shape (n_features, n_axes)
        The whitening.
    familiarity_ : Familiarity
        How known words score in `score_samples`. It is learned by holding takes out. With one
        take a word it is a guess, which leans toward keeping.
    n_features_in_ : int
        Always 1.

    References
    ----------
    Petitjean, Ketterlin and Gançarski 2011, for the average (second-hand).

    Examples
    --------
    >>> rise = np.linspace([0, 0], [1, 2], 20)
    >>> TemplateClassifier().fit([rise, rise[::-1]], ["up", "down"]).predict([rise[::2]]).tolist()
    ['up']
    """

    takes_: list[list[Array]]
    weights_: list[Array]
    means_: list[Array]

    def __init__(self, *, max_takes: int = 24, class_weight: Any = None) -> None:
        self.max_takes = max_takes
        self.class_weight = class_weight

    def fit(self, X: Utterances, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep the takes of each word, from ``(T, d)`` features. A weight counts within a word."""
        check_scalar(self.max_takes, "max_takes", Integral, min_val=1)
        clips = self._clips(X, reset=True)
        check_single_takes(clips)
        rows, weights = weighted_rows(sample_weight, len(clips))
        classes, labels = encode_labels(
            check_targets(y, clips, self)[rows], [clips[i] for i in rows], self
        )
        order = canonical_order([clips[i] for i in rows], labels)
        takes = [_speech(clips[i]) for i in rows[order]]
        self._start(takes, labels[order], weights[order], classes)
        self._calibrate(takes, labels[order])
        return self

    def adapt(self, X: Utterances, y: ArrayLike) -> Self:
        """Add takes in place, of known words or of new ones. Any few will do, fitted or not."""
        fitted = hasattr(self, "classes_")
        clips = self._clips(X, reset=not fitted)
        check_single_takes(clips)
        takes, given = [*map(_speech, clips)], check_targets(y, clips, self)
        if not fitted:
            classes, labels = np.unique(given, return_inverse=True)
            self._start(takes, labels, np.ones(len(takes)), classes)
            self._calibrate(takes, labels)
            return self
        known = self.classes_.tolist()
        classes, given = joined_classes(self.classes_, given)
        old = dict(zip(known, zip(self.takes_, self.weights_, self.means_)))
        self.takes_, self.weights_, self.means_ = [], [], []
        for label in classes.tolist():
            kept, weights, mean = old.get(label, ([], np.empty(0), None))
            if new := [takes[i] @ self.components_ for i in np.flatnonzero(given == label)]:
                # Today's takes count for more, so that a few can outweigh many from before.
                weights = np.append(
                    weights * min(1, _MEMORY / max(1, weights.sum())), np.ones(len(new))
                )
                kept, weights = [*kept, *new][-self.max_takes :], weights[-self.max_takes :]
                mean = _average(kept, weights)[0]
            self._add(kept, weights, mean)
        self.classes_ = classes
        return self

    def distances(self, X: Utterances) -> Array:
        """Return ``(n_clips, n_classes)`` distances: 0 for the same frames, 1 for unrelated."""
        return self._distances(as_column(validate_stream(self, X, reset=False)))

    @remembered
    def _distances(self, table: Array) -> Array:
        return self.distances_of([_speech(clip) for clip in self._clips(table, reset=False)])

    def distances_of(self, takes: Sequence[Array]) -> Array:
        """Return the `distances` of plain ``(T, d)`` arrays, which hold nothing but speech."""
        frames = [_unit((take - take.mean(axis=0)) @ self.components_) for take in takes]
        found = _distances(frames, self.takes_, self.weights_, self.means_)
        return found + self.gain_ * (1 - 1 / np.array([*map(_count, self.weights_)]))

    def score_samples(self, X: Utterances) -> Array:
        """Return how well each clip fits its best word. The higher, the likelier a known word."""
        return self.fits(self.distances(X))

    def matcher(self) -> TemplateMatcher:
        """Return what matches stretches of a long recording to each word's average take."""
        return TemplateMatcher(self.components_, self.means_)

    def fits(self, distances: Array) -> Array:
        """Return how well the best word of each row fits: near, and nearer than its two rivals."""
        nearest = np.sort(np.pad(distances, ((0, 0), (0, 2)), constant_values=_STRANGER), axis=1)
        return nearest[:, 1:3].mean(axis=1) / 2 - nearest[:, 0]

    def _logits(self, X: Utterances) -> Array:
        return self.evidence(X)

    def evidence(self, X: Utterances) -> Array:
        """Return ``(n_clips, n_classes)`` log-odds of each word against an unknown one."""
        return self.odds(self.distances(X))

    def odds(self, distances: Array) -> Array:
        """Return the `evidence` that some `distances` give."""
        priors = log_priors(self.class_weight, self.classes_)
        return _SHARPNESS * (self.even_ - distances) + priors

    def _clips(self, X: Utterances, *, reset: bool) -> list[Stream]:
        cells = validate_stream(self, X, reset=reset)
        check_present(cells, self)
        clips = feature_streams(cells, None if reset else len(self.components_))
        check_speech(clips)
        if reset:
            self.histograms_ = all(
                clip.frames.min() >= 0 and clip.frames.max() <= 1 for clip in clips
            )
        if self.histograms_:  # Square roots even out the bins.
            return [clip.replace(frames=frozen(np.sqrt(np.abs(clip.frames)))) for clip in clips]
        return clips

    def _start(self, takes: list[Array], labels: Array, weights: Array, classes: Array) -> None:
        members = [np.flatnonzero(labels == c) for c in range(len(classes))]
        self.components_ = _whitener(np.concatenate(takes))
        if several := [rows for rows in members if len(rows) > 1]:
            white = [
                [takes[i] @ self.components_ for i in rows[: self.max_takes]] for rows in several
            ]
            differences = np.concatenate([_average(w, np.ones(len(w)))[1] for w in white])
            if differences.std() > 1e-3 * white[0][0].std():
                self.components_ = self.components_ @ _whitener(differences)
        self.takes_, self.weights_, self.means_ = [], [], []
        for rows in members:
            white_takes = [takes[i] @ self.components_ for i in rows]
            kept = np.unique(np.linspace(0, len(rows) - 1, self.max_takes).round().astype(int))
            mean = _average(white_takes, weights[rows])[0]
            self._add([white_takes[i] for i in kept], weights[rows][kept], mean)
        self.gain_, self.classes_ = self._gain(), classes
        firsts = [_unit(own[0]) for own in self.takes_]
        apart = dtw_distances(firsts, firsts, _PENALTY) + 2 * np.eye(len(firsts))
        self.even_ = min(_EVEN, _EVEN_SHARE * float(np.median(apart.min(axis=1))))

    def _calibrate(self, takes: list[Array], labels: Array) -> None:
        """Learn how known words score, from models that have not seen the takes that they score."""
        members = [np.flatnonzero(labels == c)[: self.max_takes] for c in range(labels.max() + 1)]
        scores: list[float] = []
        for fold in range(max(map(len, members))):
            # Takes are sorted by length, so each word gives up one from another place.
            held = [
                rows[(fold + c) % len(rows)]
                for c, rows in enumerate(members)
                if len(rows) > max(1, fold)
            ]
            if not held or len(scores) >= _HELD_OUT:
                break
            taught, model = np.setdiff1d(np.concatenate(members), held), TemplateClassifier()
            model._start(
                [takes[i] for i in taught], labels[taught], np.ones(len(taught)), self.classes_
            )
            distances = model.distances_of([takes[i] for i in held])
            scores += self.fits(distances[distances.min(axis=1) > _COPY]).tolist()
        self.familiarity_ = USUAL_FAMILIARITY.learned(np.array(scores))
        if scores:
            further = max(1, float(np.median(np.bincount(labels))) - 1)
            self.familiarity_ = self.familiarity_._replace(drift=_FEW_TAKES_DRIFT / further)

    def _add(self, takes: list[Array], weights: Array, mean: Any) -> None:
        self.takes_.append(takes)
        self.weights_.append(weights)
        self.means_.append(mean)

    def _gain(self) -> float:
        """Return how much nearer endless takes would bring a word than one take does."""
        gains = []
        for first, *others in (takes for takes in self.takes_ if len(takes) > 2):
            ones = np.ones(len(others))
            alone = dtw_distances([_unit(first)], [*map(_unit, others)], _PENALTY).mean()
            together = _distances([_unit(first)], [others], [ones], [_average(others, ones)[0]])
            gains.append((alone - together.item()) / (1 - 1 / len(others)))
        return float(np.mean(gains)) if gains else _GAIN


def _count(weights: Array) -> float:
    """Return how many equal takes these weights are worth."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def _speech(clip: Stream) -> Array:
    frames = clip.frames[spoken(clip)].astype(np.float32)
    frames = stretch(frames, _MOST_FRAMES) if len(frames) > _MOST_FRAMES else frames
    return frames - frames.mean(axis=0)


def _distances(
    frames: list[Array], takes: list[list[Array]], weights: list[Array], means: list[Array]
) -> Array:
    several = [c for c, own in enumerate(takes) if len(own) > 1]
    templates = [*(take for own in takes for take in own), *(means[c] for c in several)]
    found = dtw_distances(frames, [*map(_unit, templates)], _PENALTY).astype(float)
    starts, shares = (
        np.cumsum([0, *map(len, takes)]),
        np.concatenate([w / w.sum() for w in weights]),
    )
    likeness = np.exp(-found[:, : starts[-1]] / _SOFTNESS) * shares
    nearest = -_SOFTNESS * np.log(np.add.reduceat(likeness, starts[:-1], axis=1))
    nearest[:, several] = (nearest[:, several] + found[:, starts[-1] :]) / 2
    return nearest
