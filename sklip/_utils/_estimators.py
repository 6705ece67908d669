"""Looking inside composed estimators."""

from collections.abc import Iterator
from typing import Any

import numpy as np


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
