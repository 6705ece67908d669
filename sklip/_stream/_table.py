"""Turning what users pass as X into a table of Streams, and working through its rows."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from sklip._stream._model import DEFAULT_RATE, Clip, Stream, as_clip, numeric
from sklip._utils import Array, frozen, in_parallel
from sklip.exceptions import SklipError

#: Paths, arrays or Streams, one row an utterance: see `as_table`.
type Utterances = Any
#: What `as_table` puts in a cell. A path stays one until a step knows what to read from it.
type Cell = Stream | Clip | None


def as_table(X: Utterances) -> Array:
    """Turn X into an object array of shape ``(n_utterances, n_streams)``.

    X is a list, Series or array of paths, arrays or Streams; a stacked array; or a
    DataFrame, 2-D object array or list of rows of any of those. Each cell of the result
    is a Stream, a Clip, or None for a missing stream.
    """
    if isinstance(X, str | os.PathLike | Stream | dict) or not isinstance(X, Iterable):
        raise SklipError(
            f"X is one {type(X).__name__}.", "Give a list with one clip a row: [clip]."
        )
    if hasattr(X, "iloc"):
        X = X.to_numpy(na_value=None, dtype=object)  # type: ignore[attr-defined]
    if isinstance(X, np.ndarray) and X.dtype.kind in "buif" and X.ndim < 3:
        raise SklipError(
            f"X is an array of shape {X.shape}, with no room for both time and features.",
            "Give a list of clips, each with time first.",
        )
    rows = [list(row) if _is_row(row) else [row] for row in X]
    if not rows or not rows[0]:
        raise SklipError("X is empty.", "Give at least one clip.")
    table = np.empty((len(rows), len(rows[0])), dtype=object)
    for i, row in enumerate(rows):
        if len(row) != table.shape[1]:
            raise SklipError(
                f"it has {len(row)} streams and row 0 has {table.shape[1]}.",
                "Put None where a stream is missing.",
                row=i,
            )
        for j, value in enumerate(row):
            with naming(None, i):
                table[i, j] = _as_cell(value)
    return table


def _is_row(item: Any) -> bool:
    """Tell a row of several streams from a clip written as a list of frames."""
    if isinstance(item, np.ndarray):
        if item.ndim != 1 or item.dtype.kind not in "OU":
            return False
        return len(item) < 2 or not all(np.isscalar(v) and not isinstance(v, str) for v in item)
    return isinstance(item, list | tuple) and any(
        value is None or isinstance(value, Stream | str | os.PathLike) or np.ndim(value) > 3
        for value in item
    )


def _as_cell(value: Any) -> Cell:
    if value is None or isinstance(value, Stream):
        return value
    if isinstance(value, float) and np.isnan(value):
        return None
    if isinstance(value, str | os.PathLike):
        return as_clip(value)
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()  # np.array(clips, dtype=object) of equal lengths
    return Stream(frozen(numeric(value)), DEFAULT_RATE)


def as_column(cells: Sequence[Any]) -> Array:
    """Return a table of one column."""
    return np.fromiter(cells, dtype=object, count=len(cells)).reshape(-1, 1)


def source_of(cell: Cell) -> str | None:
    """Return the file of a cell, if it is known."""
    return os.fspath(cell) if isinstance(cell, Clip) else cell.source if cell is not None else None


@contextmanager
def naming(cell: Cell, row: int) -> Iterator[None]:
    """Give any `SklipError` that is raised inside the cell's file and row."""
    try:
        yield
    except SklipError as error:
        raise error.at(source_of(cell), row) from error.__cause__


def raise_all(errors: Mapping[int, SklipError], cells: Sequence[Cell]) -> None:
    """Raise the first of the rows' errors, if there are any, with the rest as its ``others``."""
    if errors:
        first, *others = (errors[row].at(source_of(cells[row]), row) for row in sorted(errors))
        first.others = others
        raise first


def _named[T](function: Callable[[Any], T], cell: Cell, row: int) -> T:
    with naming(cell, row):
        return function(cell)


def iter_cells[T](
    function: Callable[[Any], T], cells: dict[int, Any], **options: Any
) -> Iterator[T]:
    """Yield ``function(cell)`` for cells keyed by row. Errors name the row and its file."""
    return in_parallel(_named, [(function, cell, row) for row, cell in cells.items()], **options)


def map_cells[T](function: Callable[[Any], T], cells: Sequence[Cell]) -> list[T | None]:
    """Apply ``function`` to each cell in turn, and pass missing streams on."""
    return [None if c is None else _named(function, c, row) for row, c in enumerate(cells)]


def identity(cell: Cell) -> str:
    """Return a key that sorts rows alike, in whatever order they came."""
    return cell.digest.hex() if isinstance(cell, Stream) else str(cell)
