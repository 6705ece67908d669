"""BlendClassifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from sklip._rejection import Familiarity
from sklip._stream import (
    Stream,
    Utterances,
    as_column,
    as_table,
    check_targets,
    encode_labels,
    identity,
    joined_classes,
    log_priors,
    speech_error,
    weighted_rows,
)
from sklip._utils import Array, remembered
from sklip.base import StreamClassifier, validate_streams
from sklip.features import RATE
from sklip.readers._pipelines import (
    adapt_known,
    last_step,
    learns_new_words,
    steps_of,
    templates_of,
)
from sklip.segmentation import Segmenter, check_single_takes

_REPEATS = 10  # the most, of a clip that stands for its weight
_RECORDING = 10.0  # seconds, past which a clip of many bursts is no phrase amid other movement
_LONGER = 1.25  # times the longest phrase, from which a clip may hold more than a phrase
_CLEARER = 0.04  # by how much a part of a clip must be nearer to a phrase than the whole is
_SPREAD_CLIPS = 100  # that are enough to measure the spread of a member's scores


def class_scores(classifier: Any, X: Utterances) -> Array:
    """Return a classifier's ``(n_clips, n_classes)`` scores, each row summing to 0."""
    if hasattr(classifier, "decision_function"):
        scores = classifier.decision_function(X)
    else:
        scores = np.log(np.maximum(classifier.predict_proba(X), 1e-6))
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    if scores.shape[1] != len(classifier.classes_):
        raise ValueError(f"{classifier!r} gives no score for each class. Set it so that it does.")
    return scores - scores.mean(axis=1, keepdims=True)


class BlendClassifier(StreamClassifier):
    """Classify by the weighted sum of several classifiers' scores.

    Unlike soft voting, it lets one member veto a word, and takes members without probabilities.

    Parameters
    ----------
    estimators : list of (name, classifier)
        Their parameters are set as ``name__parameter``.
    weights : list of float, optional
        What each ``decision_function`` is multiplied by. The sum is read as log-probabilities.
    first_weights : list of float, optional
        The weights where the rarest word has one take. With n takes, they count for 1 / n and
        ``weights`` for the rest. A member whose weight is then 0 is not fitted.
    class_weight : dict or "balanced", optional
        How likely each word is beforehand. By default, and if balanced, the members decide.
    balance : bool, default=False
        First divide each member's scores by their spread on the training clips. A member that is
        far too sure of itself, as an HMM of few recordings is, then cannot drown the others.

    Attributes
    ----------
    named_estimators_ : Bunch
        The fitted members.
    weights_ : dict
        By name, what each member's scores are multiplied by.
    familiarity_ : Familiarity
        How known words score in `score_samples`. It needs a member that has both.
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    """

    def __init__(
        self,
        estimators: Sequence[tuple[str, Any]],
        *,
        weights: Sequence[float] | None = None,
        first_weights: Sequence[float] | None = None,
        class_weight: Any = None,
        balance: bool = False,
    ) -> None:
        self.estimators = estimators
        self.weights = weights
        self.first_weights = first_weights
        self.class_weight = class_weight
        self.balance = balance

    def fit(self, X: Utterances, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit each member on the same clips. One that takes no weights sees clips repeated."""
        table = validate_streams(self, X, reset=True)
        rows, shares = weighted_rows(sample_weight, len(table))
        table, y = table[rows], check_targets(y, list(table[:, 0]), self)[rows]
        classes, labels = encode_labels(y, list(table[:, 0]), self)
        self._check_members()
        check_single_takes(list(table[:, 0]))
        self.rarest_ = int(np.bincount(labels).min())
        self.named_estimators_ = Bunch(**{
            name: _fitted(clone(member), table, y, shares)
            for (name, member), weight in zip(self.estimators, self._weights())
            if weight or self.first_weights is None
        })  # fmt: skip
        self.scales_ = dict.fromkeys(self.named_estimators_, 1.0)
        if self.balance:
            order = sorted(range(len(table)), key=lambda i: (labels[i], identity(table[i, 0])))
            some = table[order[:: -(-len(table) // _SPREAD_CLIPS)]]
            for name, member in self.named_estimators_.items():
                self.scales_[name] = 1 / (class_scores(member, some).std() + 1e-12)
        self.classes_ = classes
        return self

    @classmethod
    def around(cls, classifier: Any, templates: Any) -> Self:
        """Return a blend of a fitted classifier and of ``templates``, which `adapt` will fill."""
        blend = cls([("general", classifier), ("templates", templates)])
        blend.named_estimators_, blend.rarest_ = Bunch(**dict(blend.estimators)), 1
        blend.scales_ = {"general": 0.5, "templates": 1.0}
        blend.classes_, blend.n_features_in_ = classifier.classes_, 1
        return blend

    @property
    def learns_new_words(self) -> bool:
        """Whether `adapt` can add words. It can if any member can."""
        return any(map(learns_new_words, getattr(self, "named_estimators_", {}).values()))

    def adapt(self, X: Utterances, y: ArrayLike) -> Self:
        """Give a few more clips, of any words, to the members that have ``adapt``, in place."""
        table = validate_streams(self, X, reset=False)
        check_single_takes(list(table[:, 0]))
        classes, y = joined_classes(self.classes_, check_targets(y, list(table[:, 0]), self))
        if not self.learns_new_words:
            raise TypeError("No member can learn new words. Add a TemplateClassifier.")
        for name, member in self.named_estimators_.items():
            adapt_known(member, table, y)
            if not learns_new_words(member):  # It counts the less, the more clips there are.
                self.scales_[name] /= 1 + len(y) / len(classes)
        self.classes_ = classes
        return self

    def _judges(self) -> dict[str, float]:
        """Return the share in `score_samples` of each member that can judge all the words."""
        weights = {
            name: weight
            for name, weight in (self.weights_ if hasattr(self, "scales_") else {}).items()
            if weight > 0
            and getattr(last := _last(self.named_estimators_[name]), "familiarity_", None)
            and len(last.classes_) == len(self.classes_)
            and not hasattr(last, "keep")  # It gives ranks, and not the scores themselves.
        }
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}

    @available_if(_judges)
    def score_samples(self, X: Utterances) -> Array:
        """Return how well each clip fits its best word, by the members that can tell."""
        table = self.phrases(validate_streams(self, X, reset=False))
        return np.sum(
            [
                share * _asked(self.named_estimators_[name], table, "score_samples")
                for name, share in self._judges().items()
            ],
            axis=0,
        )

    @property
    def familiarity_(self) -> Familiarity:
        """How known words score in `score_samples`."""
        if not (shares := self._judges()):
            raise AttributeError("No member has a familiarity_.")
        own = [_last(self.named_estimators_[name]).familiarity_ for name in shares]
        weights = [*shares.values()]
        median, spread, drift = np.average(
            [(each.least(0.5), each.spread, each.drift) for each in own], axis=0, weights=weights
        )
        mean = median if own[0].floor is None else np.log(median - own[0].floor)
        return Familiarity(float(mean), float(spread), float(drift), own[0].floor)

    @property
    def weights_(self) -> dict[str, float]:
        """What each fitted member's scores are multiplied by."""
        given = dict(zip(self._members(), self._weights().tolist()))
        return {name: given[name] * scale for name, scale in self.scales_.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters and, if ``deep``, each member and its own."""
        parameters = super().get_params(deep=False)
        for name, member in self._members().items() if deep else ():
            parameters[name] = member
            parameters |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. A member's name replaces that member."""
        self.estimators = parameters.pop("estimators", self.estimators)
        if replaced := {n: parameters.pop(n) for n in self._members() if n in parameters}:
            self.estimators = list((self._members() | replaced).items())
        return super().set_params(**parameters)

    def _members(self) -> dict[str, Any]:
        try:
            return dict(self.estimators)
        except TypeError, ValueError:  # Setting a parameter must not raise; fit will.
            return {}

    @remembered
    def phrases(self, table: Array) -> Array:
        """Return the table with each long crop cut down to a known phrase, if it holds more."""
        if table.shape[1] > 1 or (found := templates_of(self, self.classes_)) is None:
            return table
        return as_column([_phrase_within(cell, *found) for cell in table[:, 0]])

    def _check_members(self) -> None:
        lengths = {len(w) for w in (self.weights, self.first_weights) if w is not None}
        if not self.estimators or lengths - {len(self.estimators)}:
            raise ValueError("Give some estimators, and either no weights or one for each.")
        names, own = [name for name, _ in self.estimators], list(self.get_params(deep=False))
        if len({*names, *own}) < len(names) + len(own) or any("__" in n for n in names):
            raise ValueError(
                f"the members are named {names}. Give distinct names without '__', other than"
                f" {own}."
            )

    def _weights(self) -> Array:
        last = np.ones(len(self.estimators)) if self.weights is None else np.asarray(self.weights)
        first = last if self.first_weights is None else np.asarray(self.first_weights)
        return first / self.rarest_ + last * (1 - 1 / self.rarest_)

    def _logits(self, X: Utterances) -> Array:
        return self._blended(validate_streams(self, X, reset=False))

    @remembered
    def _blended(self, table: Array) -> Array:
        long = [
            c if isinstance(c, Stream) and c.duration > _RECORDING else None for c in table[:, 0]
        ]
        check_single_takes(long, "Read it with sklip.transcribe, or `sklip transcribe`.")
        table = self.phrases(table)
        scores = np.zeros((len(self.scales_), len(table), len(self.classes_)))
        unknown = np.zeros((len(scores), len(self.classes_)), bool)
        for own, lacks, (name, weight) in zip(scores, unknown, self.weights_.items()):
            member = self.named_estimators_[name]
            known = np.isin(self.classes_, member.classes_)
            if hasattr(_last(member), "evidence"):  # 0 where a clip may or may not be the word
                own[:, known] = weight * _asked(member, table, "evidence")
            else:
                own[:, known], lacks[:] = weight * class_scores(member, table), ~known
        # A member that has never seen a word takes no side between it and the best of the rest.
        best = np.where(unknown.any(axis=0), -np.inf, scores.sum(axis=0)).argmax(axis=1)
        scores = np.where(unknown[:, None], scores[:, range(len(table)), best, None], scores)
        logits = scores.sum(axis=0) + log_priors(self.class_weight, self.classes_)
        return logits - logits.mean(axis=1, keepdims=True)


def _phrase_within(clip: Any, encoder: Any, templates: Any) -> Any:
    """Return the part of a clip that is a known phrase, if that fits far better than the whole."""
    longest = max(map(len, templates.means_)) / RATE
    if not isinstance(clip, Stream) or clip.duration < _LONGER * longest or speech_error(clip):
        return clip
    features = encoder.transform([clip])
    frames = as_table(features)[0, 0].frames
    spans = Segmenter(RATE, templates.matcher()).push(frames, final=True)
    if not spans:
        return clip
    nearest = templates.distances_of([frames[span.start : span.stop] for span in spans]).min(axis=1)
    if nearest.min() > templates.distances(features).min() - _CLEARER:
        return clip
    best = spans[nearest.argmin()]
    return clip.cut(max(0, best.start - 1) / RATE, (best.stop + 1) / RATE)


def _last(member: Any) -> Any:
    return steps_of(member)[-1]


def _asked(member: Any, table: Array, method: str) -> Array:
    step, X = last_step(member, table, method)
    return getattr(step, method)(X)


def _fitted(member: Any, table: Array, y: Array, weights: Array) -> Any:
    if (weights == 1).all():
        return member.fit(table, y)
    if has_fit_parameter(_last(member), "sample_weight"):
        prefix = f"{member.steps[-1][0]}__" if hasattr(member, "steps") else ""
        return member.fit(table, y, **{f"{prefix}sample_weight": weights})
    repeats = np.maximum(np.rint(weights / max(weights.min(), weights.max() / _REPEATS)), 1)
    rows = np.repeat(np.arange(len(table)), repeats.astype(int))
    return member.fit(table[rows], y[rows])
