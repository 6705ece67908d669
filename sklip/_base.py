"""Base classes of the estimators."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from sklip._checks import single_column
from sklip._parallel import map_cells
from sklip._stream import Array, Cell, Stream, Utterances, as_column, as_table
from sklip.exceptions import SklipError


class StreamEstimator(BaseEstimator):
    """An estimator whose X is a table of streams."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.string = True
        return tags

    def _table(self, X: Utterances, *, reset: bool) -> Array:
        """Return X as a table. ``reset`` records its width; otherwise that is checked."""
        if not reset:
            check_is_fitted(self)
        table = as_table(X)
        self._check_names(X, reset=reset)
        if reset:
            self.n_features_in_ = table.shape[1]
        elif table.shape[1] != getattr(self, "n_features_in_", table.shape[1]):
            raise SklipError(
                f"X has {table.shape[1]} streams, and {type(self).__name__} was fitted on"
                f" {self.n_features_in_}. Put None where a stream is missing."
            )
        return table

    def _column(self, X: Utterances, *, reset: bool) -> list[Cell]:
        """Return the cells of an X that has one stream."""
        if not reset:
            check_is_fitted(self)
        cells = single_column(X, self)
        self._check_names(X, reset=reset)
        if reset:
            self.n_features_in_ = 1
        return cells

    def _check_names(self, X: Utterances, *, reset: bool) -> None:
        """Record a DataFrame's columns as ``feature_names_in_``, or refuse others than those."""
        if reset or (
            hasattr(self, "feature_names_in_")
            and (hasattr(X, "columns") or self.n_features_in_ > 1)
        ):
            validate_data(self, X, reset=reset, skip_check_array=True, ensure_2d=False)


class StreamTransformer(TransformerMixin, StreamEstimator):
    """A transformer that returns one column of Streams."""

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the name of the one output column."""
        check_is_fitted(self)
        return np.array([f"{type(self).__name__.lower()}0"], dtype=object)


class StatelessTransformer(StreamTransformer):
    """A transformer that learns nothing, and turns each cell into one Stream."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Utterances, y: ArrayLike | None = None) -> Self:
        """Check the parameters and the shape of X. Nothing is learned."""
        self._check_parameters()
        self._column(X, reset=True)
        return self

    def transform(self, X: Utterances) -> Array:
        """Return a table of one column. A missing stream stays None."""
        self._check_parameters()
        return as_column(map_cells(self._transform_one, self._column(X, reset=False)))

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _transform_one(self, cell: Stream | str) -> Any:
        raise NotImplementedError


class StreamClassifier(ClassifierMixin, StreamEstimator):
    """A classifier that gives each class a score, on the scale of a log-probability."""

    classes_: Array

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


def fitted_parts(item: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """Yield an estimator and all those within it, the fitted clones included."""
    seen = set() if seen is None else seen
    if id(item) in seen or isinstance(item, type):
        return
    seen.add(id(item))
    if hasattr(item, "get_params"):
        yield item
        item = vars(item)
    if isinstance(item, np.ndarray):
        item = item.ravel().tolist() if item.dtype == object else ()
    if isinstance(item, dict | list | tuple):
        for part in item.values() if isinstance(item, dict) else item:
            yield from fitted_parts(part, seen)
