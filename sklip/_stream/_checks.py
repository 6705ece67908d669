"""Checks of clips and labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from sklip._stream._model import NO_SPEECH, Stream
from sklip._stream._table import Cell, Utterances, as_table, raise_all, source_of
from sklip._utils import Array, fold, unify
from sklip.exceptions import NoSpeechError, SklipError


def single_column(X: Utterances, user: object) -> list[Cell]:
    """Return the cells of X, and refuse several columns."""
    table = as_table(X)
    if table.shape[1] != 1:
        raise SklipError(
            f"{type(user).__name__} takes one stream, and X has {table.shape[1]} columns.",
            "Use ColumnTransformer to give it one of them.",
        )
    return list(table[:, 0])


def check_finite(stream: Stream) -> Stream:
    """Refuse a stream that is empty or holds NaN or infinity."""
    if stream.frames.size == 0:
        raise SklipError(f"the clip is empty, of shape {stream.shape}.", "Remove it or replace it.")
    if stream.frames.dtype.kind == "f" and not np.isfinite(stream.frames).all():
        frame = np.argwhere(~np.isfinite(stream.frames))[0, 0]
        raise SklipError(f"frame {frame} holds NaN or infinity.", "Mend it, or remove the clip.")
    return stream


def speech_error(stream: Stream, *, still: bool = False) -> SklipError | None:
    """Return why a clip shows no speech, if it shows none. ``still`` lets resting lips pass."""
    if len(stream) < 3:
        return SklipError(
            f"the clip is too short: it has {len(stream)} frames, and at least 3 are needed.",
            "Use a longer clip, or remove it.",
        )
    if stream.speech == NO_SPEECH and not still:
        return NoSpeechError(
            "the lips do not move: the picture is frozen, or the mouth is covered or at rest.",
            "Film it again, or remove the clip.",
        )
    return None


def check_speech(clips: Sequence[Stream | None], *, still: bool = False) -> None:
    """Refuse, all at once, the clips that are too short to show a movement, or show none."""
    errors = {row: clip and speech_error(clip, still=still) for row, clip in enumerate(clips)}
    raise_all({row: error for row, error in errors.items() if isinstance(error, SklipError)}, clips)


def check_moving(clips: Sequence[Stream | None]) -> None:
    """Refuse the clips in which the lips do not move."""
    check_speech([clip if clip and clip.speech == NO_SPEECH else None for clip in clips])


def check_present(cells: Sequence[Cell], user: object) -> None:
    """Refuse a missing stream."""
    for row, cell in enumerate(cells):
        if cell is None:
            raise SklipError(
                f"the stream is missing (None), and {type(user).__name__} needs it.",
                "Supply it, or remove the row.",
                row=row,
            )


def present_cells(cells: Sequence[Cell], stream: str = "the stream") -> list[Any]:
    """Return the cells that are not missing, and refuse a column that has none."""
    if present := [cell for cell in cells if cell is not None]:
        return present
    raise SklipError(f"{stream} is missing (None) from every row.", "Supply it, or drop it.")


def check_targets(y: ArrayLike | None, cells: Sequence[Cell], user: object) -> Array:
    """Return y as a vector with one entry a clip and none missing."""
    if y is None:
        raise SklipError(
            f"{type(user).__name__} requires y to be passed, but the target y is None."
        )
    values = column_or_1d(y, warn=True)
    if len(values) != len(cells):
        raise SklipError(f"X has {len(cells)} clips and y has {len(values)}.", "Give one y a clip.")
    # A list of words and NaN becomes an array of strings, so the NaN is sought in the original.
    for row, value in enumerate(np.asarray(y, dtype=object).ravel()):
        if isinstance(value, float) and not value.is_integer():
            raise SklipError(
                f"its y is {value}, which is missing or continuous.",
                "Label it with a word or an integer.",
                source=source_of(cells[row]),
                row=row,
            )
        if not np.isscalar(value):
            raise SklipError(
                f"its y is {value!r}.",
                "Label it with a string or an integer.",
                source=source_of(cells[row]),
                row=row,
            )
    return values


def encode_labels(y: ArrayLike | None, cells: Sequence[Cell], user: object) -> tuple[Array, Array]:
    """Return the sorted classes, and each clip's index into them."""
    classes, labels = np.unique(check_targets(y, cells, user), return_inverse=True)
    first: dict[str, int] = {}
    for row, label in enumerate(classes[labels].tolist() if classes.dtype.kind in "OU" else ()):
        other = first.setdefault(fold(str(label)), row)
        if labels[other] != labels[row]:
            raise SklipError(
                f"its y is {label!a} and that of row {other} is"
                f" {classes.tolist()[labels[other]]!a}, which would be two classes of one"
                " word.",
                "Spell them alike, as load_folder does.",
                source=source_of(cells[row]),
                row=row,
            )
    if len(classes) < 2:
        raise SklipError(
            f"y has only one class, {classes.tolist()[0]!r}.", "Give clips of at least two words."
        )
    return classes, labels


def canonical_order(streams: Sequence[Stream], keys: Array | Sequence[Any]) -> list[int]:
    """Return an order of the rows that depends on their content, and not on how they came."""

    def fingerprint(row: int) -> tuple[Any, ...]:
        frames = streams[row].frames
        return keys[row], frames.shape, frames[len(frames) // 2].tobytes(), float(frames.sum())

    return sorted(range(len(streams)), key=fingerprint)


def joined_classes(classes: Array, labels: Array) -> tuple[Array, Array]:
    """Return the classes with any new labels among them, and the labels in their spelling."""
    known, given = classes.tolist(), labels.tolist()
    if isinstance(known[0], str) != isinstance(given[0], str):
        raise SklipError(
            f"the reader's labels are like {known[0]!r}, and y has {given[0]!r}.",
            "Give labels of the same type.",
        )
    if isinstance(known[0], str):
        spelt = {fold(label): label for label in [*unify(given), *known]}
        given = [label if label in known else spelt[fold(label)] for label in given]
    return np.unique([*known, *given]), np.array(given)


def weighted_rows(sample_weight: ArrayLike | None, n_rows: int) -> tuple[Array, Array]:
    """Return the rows whose weight is not zero, and their weights."""
    weights = np.asarray(1 if sample_weight is None else sample_weight, float)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,) or not weights.min() >= 0 < weights.max() < np.inf:
        raise SklipError(
            f"sample_weight does not fit the {n_rows} clips.",
            "Give each a finite weight of 0 or more, not all zero.",
        )
    return np.flatnonzero(weights), weights[weights > 0]


def log_priors(class_weight: Any, classes: Array) -> Array:
    """Return what ``class_weight`` adds to logits that treat all classes alike."""
    if class_weight is None or class_weight == "balanced":
        return np.zeros(len(classes))
    if not isinstance(class_weight, Mapping) or not {*class_weight} <= {*classes.tolist()}:
        raise ValueError(
            f"class_weight is {class_weight!r}. Give 'balanced', or weights for some of {classes}."
        )
    return np.log([max(class_weight.get(label, 1), 1e-300) for label in classes.tolist()])
