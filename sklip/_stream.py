"""``Stream``, and turning what users pass as X into a table of them."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sklip.exceptions import SklipError

Array: TypeAlias = NDArray[Any]
#: Paths, arrays or Streams, one row an utterance: see `as_table`.
Utterances: TypeAlias = Any

#: Frames a second of bare arrays and of folders of frames.
DEFAULT_RATE = 25.0
#: The ``speech`` of a clip in which the lips do not move.
NO_SPEECH = (0.0, 0.0)
_LISTED = 200  # bad clips that one error names


class Word(NamedTuple):
    """A word, and when it starts and ends in seconds from the start of its clip."""

    word: str
    start: float
    end: float


class Stream:
    """An immutable series of frames at a steady rate: images, features or audio samples.

    Parameters
    ----------
    frames : array-like
        Time first: ``(T,)`` samples, ``(T, d)`` features, ``(T, h, w)`` grey or
        ``(T, h, w, 3)`` RGB images. A writeable array is copied.
    rate : float
        Frames a second.
    soundtrack : Stream, optional
        Samples or acoustic features that start when the frames do.
    words : sequence of (word, start, end), optional
        Known word times in seconds. Only ``fit`` reads them.
    source : str or path, optional
        The file that the frames came from, for error messages.
    speech : (start, end), optional
        The seconds that hold speech. Feature transformers fill it in, from the movement of
        the pixels or from the loudness. It is ``(0, 0)`` where the lips do not move.

    Examples
    --------
    >>> clip = Stream(np.zeros((50, 48, 64), np.uint8), 25)
    >>> clip.cut(0.4, 1.0)
    Stream(15x48x64, 25 Hz)
    """

    frames: Array
    rate: float
    soundtrack: Stream | None
    words: tuple[Word, ...] | None
    source: str | None
    speech: tuple[float, float] | None

    def __init__(
        self,
        frames: ArrayLike,
        rate: float,
        *,
        soundtrack: Stream | None = None,
        words: Iterable[tuple[str, float, float]] | None = None,
        source: str | os.PathLike[str] | None = None,
        speech: tuple[float, float] | None = None,
    ) -> None:
        array = _numeric(frames)
        if not 0 < rate < np.inf:
            raise SklipError(f"rate is {rate!r}. Give the frames a second, above zero.")
        if soundtrack is not None and (
            not isinstance(soundtrack, Stream) or soundtrack.frames.ndim > 2
        ):
            raise SklipError("a soundtrack is a Stream of samples (T,) or of features (T, d).")
        self.__dict__.update(
            frames=frozen(array.copy()) if array.flags.writeable else array,
            rate=float(rate),
            soundtrack=soundtrack,
            words=None if words is None else _timed_words(words),
            source=None if source is None else str(os.fspath(source)),
            speech=None if speech is None else (float(speech[0]), float(speech[1])),
        )

    @property
    def duration(self) -> float:
        """Length in seconds."""
        return len(self.frames) / self.rate

    @property
    def shape(self) -> tuple[int, ...]:
        """Shape of the frames."""
        return self.frames.shape

    @cached_property
    def digest(self) -> bytes:
        """A hash of the frames and their rate."""
        state = hashlib.sha1(f"{self.shape}{self.frames.dtype}{self.rate}".encode())
        state.update(np.ascontiguousarray(self.frames).data)
        return state.digest()

    def replace(self, **changes: Any) -> Stream:
        """Return a Stream like this one, with the given constructor arguments changed."""
        return Stream(**(self.__getstate__() | changes))

    def cut(self, start: float = 0.0, end: float | None = None) -> Stream:
        """Return the part from ``start`` to ``end`` seconds, with its soundtrack and words."""
        end = self.duration if end is None else end
        first, last = round(start * self.rate), round(min(end, self.duration) * self.rate)
        if not 0 <= first < last:
            raise SklipError(
                f"{self.source or 'the stream'}: no frame lies between {start:g} s and {end:g} s."
                f" Give times in seconds, from 0 to {self.duration:g}."
            )
        # Cutting the rest at the frames' own edges keeps it in step with them.
        start, end = first / self.rate, last / self.rate
        sound, words = self.soundtrack, None
        if sound is not None:
            heard = sound.frames[round(start * sound.rate) : round(end * sound.rate)]
            sound = sound.replace(frames=heard) if len(heard) else None
        if self.words is not None:
            inside = [w for w in self.words if start <= (w.start + w.end) / 2 < end]
            words = [(w, max(a, start) - start, min(b, end) - start) for w, a, b in inside]
        frames = self.frames[first:last]
        return self.replace(frames=frames, soundtrack=sound, words=words, speech=None)

    def __len__(self) -> int:
        return len(self.frames)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.frames, dtype=dtype, copy=copy)

    def __float__(self) -> float:
        raise SklipError(
            "a Stream has a vector for each frame, and this estimator takes one for each clip. Put"
            " StreamVectorizer before it, or use LBPTOPFeatures in place of LBPFeatures."
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A Stream is immutable. Use stream.replace({name}=...).")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("A Stream is immutable.")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "digest"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, frames=frozen(state["frames"]))

    def __repr__(self) -> str:
        sound = "" if self.soundtrack is None else ", with sound"
        source = "" if self.source is None else f", {self.source!r}"
        return f"Stream({'x'.join(map(str, self.shape))}, {self.rate:g} Hz{sound}{source})"


@dataclass(frozen=True)
class Clip:
    """A path, with what it leaves unsaid. Like a path, it is read only when it is needed.

    Parameters
    ----------
    path : str or path
        A video or audio file, or a folder of frames.
    start, end : float
        The seconds to use. By default all.
    rate : float, optional
        Frames a second of a folder of frames.
    audio : str or path, optional
        A file that starts with the video, and replaces its sound.
    """

    path: str | os.PathLike[str]
    start: float = 0.0
    end: float | None = None
    rate: float | None = None
    audio: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.start < (np.inf if self.end is None else self.end):
            raise SklipError(f"start is {self.start} and end {self.end}. Give 0 <= start < end.")
        if self.rate is not None and not 0 < self.rate < np.inf:
            raise SklipError(f"rate is {self.rate!r}. Give the frames a second, above zero.")

    def __fspath__(self) -> str:
        path = _ClipPath(os.fspath(self.path))
        path.clip = self
        return path


class _ClipPath(str):
    """A path that remembers its Clip, so that only the code that opens it need know."""

    clip: Clip


def clip_of(path: str) -> Clip:
    """Return all that is known of a path in a table."""
    return path.clip if isinstance(path, _ClipPath) else Clip(path)


#: What `as_table` puts in a cell. A path stays one until a step knows what to read from it.
Cell: TypeAlias = Stream | str | None


def frozen(array: Array) -> Array:
    """Return a read-only view, which a Stream takes without copying."""
    view = array.view()
    view.flags.writeable = False
    return view


def _numeric(frames: Any) -> Array:
    try:
        array = np.asarray(frames)
    except ValueError:
        raise SklipError("the frames differ in shape. Bring them to one size.") from None
    if array.ndim == 0 or array.dtype.kind not in "buif":
        raise SklipError(
            f"this {type(frames).__name__} is not a clip."
            " Give a path, a Stream, or an array of numbers with time first."
        )
    return array


def _timed_words(words: Iterable[tuple[str, float, float]]) -> tuple[Word, ...]:
    try:
        timed = tuple(Word(str(word), float(start), float(end)) for word, start, end in words)
    except (TypeError, ValueError):
        raise SklipError("words are (word, start, end) triples, in seconds.") from None
    if not all(0 <= w.start <= w.end < np.inf for w in timed):
        raise SklipError(f"words are {timed}. Each needs 0 <= start <= end, in seconds.")
    return timed


def describe(cell: Cell, row: int) -> str:
    """Name a cell for an error message: its file, where known, and its row."""
    source = cell.source if isinstance(cell, Stream) else cell
    return f"row {row}" if source is None else f"{source} (row {row})"


@contextmanager
def naming(cell: Cell, row: int) -> Iterator[None]:
    """Start the message of any `SklipError` raised inside with the cell's file and row."""
    try:
        yield
    except SklipError as error:
        cause = str(error).removeprefix(f"{cell}: ")
        raise type(error)(f"{describe(cell, row)}: {cause}") from error.__cause__


def raise_all(errors: Mapping[int, SklipError], cells: Sequence[Cell]) -> None:
    """Raise the first of the rows' errors, if there are any, with a line for each of the others."""
    if not errors:
        return
    lines = [
        f"{describe(cells[row], row)}: {str(error).removeprefix(f'{cells[row]}: ')}"
        for row, error in sorted(errors.items())
    ]
    if len(lines) > _LISTED:
        lines[_LISTED:] = [f"{len(lines) - _LISTED} more cannot be used: see sklip.io.check."]
    raise type(errors[min(errors)])("\n".join(lines))


def as_table(X: Utterances) -> Array:
    """Turn X into an object array of shape ``(n_utterances, n_streams)``.

    X is a list, Series or array of paths, arrays or Streams; a stacked array; or a
    DataFrame, 2-D object array or list of rows of any of those. Each cell of the result
    is a Stream, a path as a string, or None for a missing stream.
    """
    if isinstance(X, str | os.PathLike | Stream | dict) or not isinstance(X, Iterable):
        raise SklipError(f"X is one {type(X).__name__}. Give a list with one clip a row: [clip].")
    if hasattr(X, "iloc"):
        X = X.to_numpy(na_value=None, dtype=object)  # type: ignore[attr-defined]
    if isinstance(X, np.ndarray) and X.dtype.kind in "buif" and X.ndim < 3:
        raise SklipError(
            f"X is an array of shape {X.shape}, with no room for both time and features."
            " Give a list of clips, each with time first."
        )
    rows = [list(row) if _is_row(row) else [row] for row in X]
    if not rows or not rows[0]:
        raise SklipError("X is empty. Give at least one clip.")
    table = np.empty((len(rows), len(rows[0])), dtype=object)
    for i, row in enumerate(rows):
        if len(row) != table.shape[1]:
            raise SklipError(
                f"row {i}: it has {len(row)} streams and row 0 has {table.shape[1]}."
                " Put None where a stream is missing."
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
        return os.fspath(value) if isinstance(value, Clip | _ClipPath) else str(os.fspath(value))
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()  # np.array(clips, dtype=object) of equal lengths
    return Stream(frozen(_numeric(value)), DEFAULT_RATE)


def as_column(cells: Sequence[Cell]) -> Array:
    """Return a table of one column."""
    return np.fromiter(cells, dtype=object, count=len(cells)).reshape(-1, 1)
