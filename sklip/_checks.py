"""Checks of clips, labels and parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from sklip._stream import Array, Cell, Stream, Utterances, as_table, describe, naming
from sklip.exceptions import SklipError


def single_column(X: Utterances, user: object) -> list[Cell]:
    """Return the cells of X, and refuse several columns."""
    table = as_table(X)
    if table.shape[1] != 1:
        raise SklipError(
            f"{type(user).__name__} takes one stream, and X has {table.shape[1]} columns."
            " Use ColumnTransformer to give it one of them."
        )
    return list(table[:, 0])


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


def present_cells(cells: Sequence[Cell], stream: str = "the stream") -> list[Any]:
    """Return the cells that are not missing, and refuse a column that has none."""
    if present := [cell for cell in cells if cell is not None]:
        return present
    raise SklipError(f"{stream} is missing (None) from every row. Supply it, or drop it.")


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
