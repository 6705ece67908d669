"""What every estimator shares: checking X and y, tags, and mapping over clips."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeVar

import numpy as np
from joblib.parallel import get_active_backend
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, column_or_1d
from tqdm import tqdm

from sklip._stream import Array, Cell, Stream, Utterances, as_column, as_table, describe, naming
from sklip.exceptions import SklipError

T = TypeVar("T")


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
        if reset:
            self.n_features_in_ = 1
        return cells


def single_column(X: Utterances, user: object) -> list[Cell]:
    """Return the cells of X, and refuse several columns."""
    table = as_table(X)
    if table.shape[1] != 1:
        raise SklipError(
            f"{type(user).__name__} takes one stream, and X has {table.shape[1]} columns."
            " Use ColumnTransformer to give it one of them."
        )
    return list(table[:, 0])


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


def _named(function: Callable[[Any], T], cell: Cell, row: int) -> T:
    with naming(cell, row):
        return function(cell)


def in_parallel(
    function: Callable[..., T],
    calls: Sequence[tuple[Any, ...]],
    *,
    n_jobs: int | None = None,
    progress: str | None = None,
) -> Iterator[T]:
    """Yield ``function(*arguments)`` for each call in order, through joblib's current backend."""
    results: Iterator[T]
    if n_jobs == 1 or len(calls) < 2:
        results = (function(*arguments) for arguments in calls)
    else:
        streaming = getattr(get_active_backend()[0], "supports_return_generator", False)
        workers = Parallel(n_jobs, return_as="generator" if streaming else "list")
        results = iter(workers(delayed(function)(*arguments) for arguments in calls))
    return iter(tqdm(results, progress, len(calls))) if progress and calls else results


def iter_cells(function: Callable[[Any], T], cells: dict[int, Any], **options: Any) -> Iterator[T]:
    """Yield ``function(cell)`` for cells keyed by row. Errors name the row and its file."""
    return in_parallel(_named, [(function, cell, row) for row, cell in cells.items()], **options)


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


def map_cells(function: Callable[[Any], T], cells: Sequence[Cell]) -> list[T | None]:
    """Apply ``function`` to each cell in turn, and pass missing streams on."""
    return [None if c is None else _named(function, c, row) for row, c in enumerate(cells)]


def check_finite(stream: Stream) -> Stream:
    """Refuse a stream that is empty or holds NaN or infinity."""
    if stream.frames.size == 0:
        raise SklipError(f"the clip is empty, of shape {stream.shape}. Remove it or replace it.")
    if stream.frames.dtype.kind == "f" and not np.isfinite(stream.frames).all():
        frame = np.argwhere(~np.isfinite(stream.frames))[0, 0]
        raise SklipError(f"frame {frame} holds NaN or infinity. Mend it, or remove the clip.")
    return stream


def check_length(stream: Stream) -> None:
    """Refuse a clip that is too short to show a movement."""
    if len(stream) < 3:
        raise SklipError(
            f"the clip is too short: it has {len(stream)} frames, and at least 3 are needed."
            " Use a longer clip, or remove it."
        )


def check_present(cells: Sequence[Cell], user: object) -> None:
    """Refuse a missing stream."""
    for row, cell in enumerate(cells):
        if cell is None:
            raise SklipError(
                f"row {row}: the stream is missing (None), and {type(user).__name__} needs it."
                " Supply it, or remove the row."
            )


def feature_streams(cells: Sequence[Cell], width: int | None = None) -> list[Any]:
    """Check that cells are finite ``(T, width)`` Streams, or None. The first sets the width."""
    for row, cell in enumerate(cells):
        if cell is None:
            continue
        if isinstance(cell, str) or cell.frames.ndim != 2:
            found = "a path" if isinstance(cell, str) else f"an array of shape {cell.shape}"
            raise SklipError(
                f"{describe(cell, row)}: expected features of shape (time, n_features), and got"
                f" {found}. Put a feature step first, such as LBPFeatures or MFCCFeatures."
            )
        with naming(cell, row):
            check_finite(cell)
            width = width or cell.shape[1]
            if cell.shape[1] != width:
                raise SklipError(
                    f"it has {cell.shape[1]} features a frame, where {width} were expected."
                    " Make the features of all clips with the same steps."
                )
    return list(cells)


def check_targets(y: ArrayLike | None, cells: Sequence[Cell], user: object) -> Array:
    """Return y as a vector with one entry a clip and none missing."""
    if y is None:
        raise SklipError(
            f"{type(user).__name__} requires y to be passed, but the target y is None."
        )
    values = column_or_1d(y, warn=True)
    if len(values) != len(cells):
        raise SklipError(f"X has {len(cells)} clips and y has {len(values)}. Give one y a clip.")
    # A list of words and NaN becomes an array of strings, so the NaN is sought in the original.
    for row, value in enumerate(np.asarray(y, dtype=object).ravel()):
        if isinstance(value, float) and not value.is_integer():
            raise SklipError(
                f"{describe(cells[row], row)}: its y is {value}, which is missing or continuous."
                " Label it with a word or an integer."
            )
        if not np.isscalar(value):
            raise SklipError(
                f"{describe(cells[row], row)}: its y is {value!r}."
                " Label it with a string or an integer."
            )
    return values


def encode_labels(y: ArrayLike | None, cells: Sequence[Cell], user: object) -> tuple[Array, Array]:
    """Return the sorted classes, and each clip's index into them."""
    classes, labels = np.unique(check_targets(y, cells, user), return_inverse=True)
    if len(classes) < 2:
        raise SklipError(
            f"y has only one class, {classes.tolist()[0]!r}. Give clips of at least two words."
        )
    return classes, labels


def canonical_order(streams: Sequence[Stream], keys: Array | Sequence[Any]) -> list[int]:
    """Return an order of the rows that depends on their content, and not on how they came."""

    def fingerprint(row: int) -> tuple[Any, ...]:
        frames = streams[row].frames
        return keys[row], frames.shape, frames[len(frames) // 2].tobytes(), float(frames.sum())

    return sorted(range(len(streams)), key=fingerprint)


def check_choice(value: Any, name: str, choices: Sequence[Any]) -> None:
    """Refuse a parameter that is none of its choices."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} is {value!r}. Choose from {', '.join(map(repr, choices))}.")


def check_counts(value: Any, name: str, length: int | None = None) -> None:
    """Refuse a parameter that is not a sequence of positive integers."""
    array = np.asarray(value)
    if (
        array.ndim != 1
        or array.dtype.kind not in "iu"
        or (array < 1).any()
        or (len(array) != (length or len(array)))
    ):
        raise ValueError(
            f"{name} is {value!r}. Give a tuple of {length or 'some'} integers above 0."
        )
