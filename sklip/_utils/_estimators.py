"""Looking inside composed estimators, and calling them without repeating work."""

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

import numpy as np

_RESULTS: ContextVar[dict[Any, Any]] = ContextVar("results")


def fitted_parts(item: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """Yield an estimator and all those within it, the fitted clones included."""
    seen = set() if seen is None else seen
    if id(item) in seen or isinstance(item, type):
        return
    seen.add(id(item))
    # Some wrappers, such as the folds of CalibratedClassifierCV, are no estimators themselves.
    if any(hasattr(type(item), method) for method in ("get_params", "predict", "predict_proba")):
        yield item
        item = getattr(item, "__dict__", ())
    if isinstance(item, np.ndarray):
        item = item.ravel().tolist() if item.dtype == object else ()
    if isinstance(item, dict | list | tuple):
        for part in item.values() if isinstance(item, dict) else item:
            yield from fitted_parts(part, seen)


def remembering() -> AbstractContextManager[Any]:
    """Let `remembered` methods run once for each table. No estimator may change meanwhile.

    So ``predict``, ``predict_proba`` and ``score_samples`` together cost as much as one of them.
    """
    return _RESULTS.set(_RESULTS.get({}))


def remembered[F: Callable[..., Any]](method: F) -> F:
    """Decorate a method of a table of cells, for `remembering`."""

    @functools.wraps(method)
    def recall(self: Any, table: Any) -> Any:
        results, key = _RESULTS.get({}), (method, id(self), *map(id, table.flat))
        if key not in results:  # Holding the arguments keeps their ids from being used again.
            results[key] = method(self, table), self, table
        return results[key][0].copy()

    return recall  # type: ignore[return-value]
