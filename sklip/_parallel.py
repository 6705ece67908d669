"""Mapping over clips, with progress, workers, and errors that name their row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from sklip._stream import Cell, naming

T = TypeVar("T")


def _named(function: Callable[[Any], T], cell: Cell, row: int) -> T:
    with naming(cell, row):
        return function(cell)


def with_progress(items: Iterable[T], total: int, title: str | None) -> Iterator[T]:
    """Show a bar on standard error while the items are taken, if there is a title."""
    return iter(tqdm(items, title, total) if title and total else items)


def in_parallel(
    function: Callable[..., T],
    calls: Sequence[tuple[Any, ...]],
    *,
    n_jobs: int | None = None,
    prefer: str | None = None,
    progress: str | None = None,
) -> Iterator[T]:
    """Yield ``function(*arguments)`` for each call in order, through joblib's current backend."""
    results: Iterator[T]
    if n_jobs == 1 or len(calls) < 2:
        results = (function(*arguments) for arguments in calls)
    else:
        streaming = getattr(get_active_backend()[0], "supports_return_generator", False)
        workers = Parallel(n_jobs, prefer=prefer, return_as="generator" if streaming else "list")
        results = iter(workers(delayed(function)(*arguments) for arguments in calls))
    return with_progress(results, len(calls), progress)


def iter_cells(function: Callable[[Any], T], cells: dict[int, Any], **options: Any) -> Iterator[T]:
    """Yield ``function(cell)`` for cells keyed by row. Errors name the row and its file."""
    return in_parallel(_named, [(function, cell, row) for row, cell in cells.items()], **options)


def map_cells(function: Callable[[Any], T], cells: Sequence[Cell]) -> list[T | None]:
    """Apply ``function`` to each cell in turn, and pass missing streams on."""
    return [None if c is None else _named(function, c, row) for row, c in enumerate(cells)]
