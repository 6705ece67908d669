"""Stream, Word and Clip."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sklip._utils import Array, frozen
from sklip.exceptions import SklipError

#: Frames a second of bare arrays and of folders of frames.
DEFAULT_RATE = 25.0
#: The ``speech`` of a clip in which the lips do not move.
NO_SPEECH = (0.0, 0.0)


class Word(NamedTuple):
    """A word, and when it starts and ends in seconds from the start of its clip."""

    word: str
    start: float
    end: float


class Detection(NamedTuple):
    """A word that was read, its start and end in seconds, and the chance that it is right."""

    word: Any
    start: float
    end: float
    confidence: float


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
    words : sequence of ``(word, start, end)``, optional
        Known word times in seconds. Only ``fit`` reads them.
    source : str or path, optional
        The file that the frames came from, for error messages.
    speech : ``(start, end)``, optional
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
        array = numeric(frames)
        if not 0 < rate < np.inf:
            raise SklipError(f"rate is {rate!r}.", "Give the frames a second, above zero.")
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
        return type(self)(**(self.__getstate__() | changes))

    def cut(self, start: float = 0.0, end: float | None = None) -> Stream:
        """Return the part from ``start`` to ``end`` seconds, with its soundtrack and words."""
        end = self.duration if end is None else end
        first, last = round(start * self.rate), round(min(end, self.duration) * self.rate)
        if not 0 <= first < last:
            raise SklipError(
                f"no frame lies between {start:g} s and {end:g} s.",
                f"Give times in seconds, from 0 to {self.duration:g}.",
                source=self.source or "the stream",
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
            "a Stream has a vector for each frame, and this estimator takes one for each clip.",
            "Put StreamVectorizer before it, or use LBPTOPFeatures in place of LBPFeatures.",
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
            raise SklipError(f"start is {self.start} and end {self.end}.", "Give 0 <= start < end.")
        if self.rate is not None and not 0 < self.rate < np.inf:
            raise SklipError(f"rate is {self.rate!r}.", "Give the frames a second, above zero.")

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)


def as_clip(path: str | os.PathLike[str]) -> Clip:
    """Return a Clip as it is, and any other path as the Clip of its whole file."""
    return path if isinstance(path, Clip) else Clip(str(os.fspath(path)))


def numeric(frames: Any) -> Array:
    try:
        array = np.asarray(frames)
    except ValueError:
        raise SklipError("the frames differ in shape.", "Bring them to one size.") from None
    if array.ndim == 0 or array.dtype.kind not in "buif":
        raise SklipError(
            f"this {type(frames).__name__} is not a clip.",
            "Give a path, a Stream, or an array of numbers with time first.",
        )
    return array


def _timed_words(words: Iterable[tuple[str, float, float]]) -> tuple[Word, ...]:
    try:
        timed = tuple(Word(str(word), float(start), float(end)) for word, start, end in words)
    except TypeError, ValueError:
        raise SklipError("words are (word, start, end) triples, in seconds.") from None
    if not all(0 <= w.start <= w.end < np.inf for w in timed):
        raise SklipError(f"words are {timed}.", "Each needs 0 <= start <= end, in seconds.")
    return timed
