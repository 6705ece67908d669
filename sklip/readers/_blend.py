"""BlendClassifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Bunch

from sklip._stream import Cell, Stream, Utterances, encode_labels
from sklip._utils import Array
from sklip.base import StreamClassifier, validate_streams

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
    balance : bool, default=False
        First divide each member's scores by their spread on the training clips. A member that is
        far too sure of itself, as an HMM of few recordings is, then cannot drown the others.

    Attributes
    ----------
    named_estimators_ : Bunch
        The fitted members.
    spreads_ : ndarray of shape (n_estimators,), or 1
        What the members' scores are divided by.
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    """

    def __init__(
        self,
        estimators: Sequence[tuple[str, Any]],
        *,
        weights: Sequence[float] | None = None,
        balance: bool = False,
    ) -> None:
        self.estimators = estimators
        self.weights = weights
        self.balance = balance

    def fit(self, X: Utterances, y: ArrayLike) -> Self:
        """Fit each member on the same clips."""
        table = validate_streams(self, X, reset=True)
        classes, labels = encode_labels(y, list(table[:, 0]), self)
        if not self.estimators or len(self._weights()) != len(self.estimators):
            raise ValueError("Give some estimators, and either no weights or one for each.")
        names = [name for name, _ in self.estimators]
        own = list(self.get_params(deep=False))
        if len({*names, *own}) < len(names) + len(own) or any("__" in n for n in names):
            raise ValueError(
                f"the members are named {names}. Give distinct names without '__', other than"
                f" {own}."
            )
        self.named_estimators_ = Bunch(**{n: clone(e).fit(table, y) for n, e in self.estimators})
        self.spreads_: Array | float = 1.0
        if self.balance:
            order = sorted(range(len(table)), key=lambda i: (labels[i], identity(table[i, 0])))
            some = table[order[:: -(-len(table) // _SPREAD_CLIPS)]]
            self.spreads_ = self._scores(some).std(axis=(1, 2)) + 1e-12
        self.classes_ = classes
        return self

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
        except (TypeError, ValueError):  # Setting a parameter must not raise; fit will.
            return {}

    def _weights(self) -> Array:
        return np.ones(len(self.estimators)) if self.weights is None else np.asarray(self.weights)

    def _logits(self, X: Utterances) -> Array:
        scores = self._scores(validate_streams(self, X, reset=False))
        return np.tensordot(self._weights() / self.spreads_, scores, 1)

    def _scores(self, table: Array) -> Array:
        return np.array([class_scores(member, table) for member in self.named_estimators_.values()])


def identity(cell: Cell) -> str:
    """Return a key that sorts rows alike, in whatever order they came."""
    return cell.digest.hex() if isinstance(cell, Stream) else str(cell)
