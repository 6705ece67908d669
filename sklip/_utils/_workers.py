"""Workers and progress bars."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm


def with_progress[T](items: Iterable[T], total: int, title: str | None) -> Iterator[T]:
    """Show a bar on standard error while the items are taken, if there is a title."""
    return iter(tqdm(items, title, total) if title and total else items)


def in_parallel[T](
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
