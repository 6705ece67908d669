"""BlendClassifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.validation import has_fit_parameter

from sklip._media import check_single_takes
from sklip._stream import (
    Stream,
    Utterances,
    as_column,
    check_targets,
    encode_labels,
    identity,
    joined_classes,
    log_priors,
    weighted_rows,
)
from sklip._utils import Array
from sklip.base import StreamClassifier, validate_streams
from sklip.embedding import TemplateClassifier
from sklip.features import LipEncoder
from sklip.readers._pipelines import last_step
from sklip.readers._spotting import phrase_within

_REPEATS = 10  # the most, of a clip that stands for its weight
_RECORDING = 10.0  # seconds, past which a clip of many bursts is no phrase amid other movement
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
    def around(cls, classifier: Any, templates: Any) -> BlendClassifier:
        """Return a fitted classifier as a blend that can `adapt`, if need be with ``templates``."""
        last = _last(classifier)
        if (
            isinstance(last, cls)
            and len(getattr(classifier, "steps", [last])) == 1
            and any(map(_has_templates, last.named_estimators_.values()))
        ):
            return last
        blend = cls([("general", classifier), ("templates", templates)])
        blend.named_estimators_, blend.rarest_ = Bunch(**dict(blend.estimators)), 1
        blend.scales_ = {"general": 0.5, "templates": 1.0}
        blend.classes_, blend.n_features_in_ = classifier.classes_, 1
        return blend

    def adapt(self, X: Utterances, y: ArrayLike) -> Self:
        """Give the members that hold templates a few more clips, in place, of any words."""
        table = validate_streams(self, X, reset=False)
        check_single_takes(list(table[:, 0]))
        classes, y = joined_classes(self.classes_, check_targets(y, list(table[:, 0]), self))
        if not any(map(_has_templates, self.named_estimators_.values())):
            raise TypeError("No member is a TemplateClassifier, or ends in one. Add one.")
        for name, member in self.named_estimators_.items():
            if _has_templates(member):
                steps = member[:-1] if hasattr(member, "steps") else None
                _last(member).adapt(steps.transform(table) if steps else table, y)
            else:  # It has not seen these clips, and counts the less, the more of them there are.
                self.scales_[name] /= 1 + len(y) / len(classes)
        self.classes_ = classes
        return self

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

    def phrases(self, table: Array) -> Array:
        """Return the table with each long crop cut down to a known phrase, if one is amid more."""
        encoder, templates = template_member(self)
        if templates is None or table.shape[1] > 1:
            return table
        return as_column([phrase_within(cell, encoder, templates) for cell in table[:, 0]])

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
        table = validate_streams(self, X, reset=False)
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
            if _has_templates(member):  # Its scores are 0 where a clip may or may not be the word.
                step, features = last_step(member, table, "distances")
                own[:, known] = weight * step.evidence(features)
            else:
                own[:, known], lacks[:] = weight * class_scores(member, table), ~known
        # A member that has never seen a word takes no side between it and the best of the rest.
        best = np.where(unknown.any(axis=0), -np.inf, scores.sum(axis=0)).argmax(axis=1)
        scores = np.where(unknown[:, None], scores[:, range(len(table)), best, None], scores)
        logits = scores.sum(axis=0) + log_priors(self.class_weight, self.classes_)
        return logits - logits.mean(axis=1, keepdims=True)


def template_member(reader: Any) -> tuple[LipEncoder, Any]:
    """Return the encoder and the templates of its features, in a reader of crops that has them."""
    steps = [step for _, step in getattr(reader, "steps", ())]
    if [*map(type, steps)] == [LipEncoder, TemplateClassifier] and steps[0].model is None:
        return (steps[0], steps[1] if hasattr(steps[1], "classes_") else None)
    inner = steps if len(steps) == 1 else []
    inner += [
        *getattr(reader, "named_estimators_", {}).values(),
        getattr(reader, "estimator_", None),
    ]
    found = (template_member(part) for part in inner if part is not None)
    return next((pair for pair in found if pair[1] is not None), (LipEncoder(), None))


def _last(member: Any) -> Any:
    return member[-1] if hasattr(member, "steps") else member


def _has_templates(member: Any) -> bool:
    return hasattr(_last(member), "evidence")


def _fitted(member: Any, table: Array, y: Array, weights: Array) -> Any:
    if (weights == 1).all():
        return member.fit(table, y)
    if has_fit_parameter(_last(member), "sample_weight"):
        prefix = f"{member.steps[-1][0]}__" if hasattr(member, "steps") else ""
        return member.fit(table, y, **{f"{prefix}sample_weight": weights})
    repeats = np.maximum(np.rint(weights / max(weights.min(), weights.max() / _REPEATS)), 1)
    rows = np.repeat(np.arange(len(table)), repeats.astype(int))
    return member.fit(table[rows], y[rows])
