"""Base classes for estimators of your own."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from sklip._stream import (
    Cell,
    Clip,
    Stream,
    Utterances,
    as_column,
    as_table,
    map_cells,
    single_column,
)
from sklip._utils import Array, remembered
from sklip.exceptions import SklipError

__all__ = [
    "StatelessTransformer",
    "StreamClassifier",
    "StreamEstimator",
    "StreamTransformer",
    "validate_stream",
    "validate_streams",
]


def validate_streams(estimator: BaseEstimator, X: Utterances, *, reset: bool) -> Array:
    """Return X as a table whose cells are Streams, Clips or None.

    Parameters
    ----------
    estimator : estimator
    X : table of streams
    reset : bool
        True in ``fit``, to record the number of columns and their names. Otherwise the estimator
        must be fitted, and on the same columns.
    """
    if not reset:
        check_is_fitted(estimator)
    table = as_table(X)
    named = hasattr(X, "columns") or table.shape[1] > 1
    if reset or (named and hasattr(estimator, "feature_names_in_")):
        validate_data(estimator, X, reset=reset, skip_check_array=True, ensure_2d=False)
    if reset:
        estimator.n_features_in_ = table.shape[1]
    elif table.shape[1] != getattr(estimator, "n_features_in_", table.shape[1]):
        raise SklipError(
            f"X has {table.shape[1]} streams, and {type(estimator).__name__} was fitted on"
            f" {estimator.n_features_in_}.",
            "Put None where a stream is missing.",
        )
    return table


def validate_stream(estimator: BaseEstimator, X: Utterances, *, reset: bool) -> list[Cell]:
    """Return the cells of an X that has one column, checked as by `validate_streams`."""
    cells = single_column(X, estimator)
    validate_streams(estimator, X if hasattr(X, "columns") else as_column(cells[:1]), reset=reset)
    return cells


class StreamEstimator(BaseEstimator):
    """An estimator whose X is a table of streams."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.string = True
        return tags


class StreamTransformer(TransformerMixin, StreamEstimator):
    """A transformer that returns one column of Streams."""

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the name of the one output column."""
        check_is_fitted(self)
        return np.array([f"{type(self).__name__.lower()}0"], dtype=object)


class StatelessTransformer(StreamTransformer):
    """A transformer that learns nothing, and turns each cell into one Stream.

    A subclass writes ``_transform_one(cell)``, and may write ``_check_parameters()``.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Utterances, y: ArrayLike | None = None) -> Self:
        """Check the parameters and the shape of X. Nothing is learned."""
        self._check_parameters()
        validate_stream(self, X, reset=True)
        return self

    def transform(self, X: Utterances) -> Array:
        """Return a table of one column. A missing stream stays None."""
        self._check_parameters()
        return self._transformed(as_column(validate_stream(self, X, reset=False)))

    @remembered
    def _transformed(self, table: Array) -> Array:
        return as_column(map_cells(self._transform_one, table[:, 0].tolist()))

    def _check_parameters(self) -> None:
        """Refuse bad parameters."""

    def _transform_one(self, cell: Stream | Clip) -> Any:
        raise NotImplementedError


class StreamClassifier(ClassifierMixin, StreamEstimator):
    """A classifier that gives each class a score, on the scale of a log-probability.

    A subclass writes ``fit``, which sets ``classes_``, and ``_logits(X)``, which returns
    ``(n_clips, n_classes)`` scores.
    """

    classes_: Any

    def _logits(self, X: Utterances) -> Array:
        raise NotImplementedError

    def decision_function(self, X: Utterances) -> Array:
        """Return ``(n_clips, n_classes)`` scores; for two classes, the second less the first."""
        logits = self._logits(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def predict_proba(self, X: Utterances) -> Array:
        """Return ``(n_clips, n_classes)`` probabilities, in the order of ``classes_``."""
        return softmax(self._logits(X).astype(float), axis=1)

    def predict(self, X: Utterances) -> Array:
        """Return the most likely class of each clip."""
        best = self._logits(X).argmax(axis=1)
        return self.classes_[best]
