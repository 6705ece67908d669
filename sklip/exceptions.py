"""The errors and warnings that sklip gives about its input. Each error is a ``ValueError``."""

import copy
from collections.abc import Sequence
from typing import Any, Self

_LISTED = 200  # further errors that one message gives


class SklipError(ValueError):
    """Input that cannot be used.

    Attributes
    ----------
    cause : str
        What is wrong.
    remedy : str
        The way out.
    source : str or None
        The file, where one is known.
    row : int or None
        The row of X, where one is known.
    others : sequence of SklipError
        The errors of further rows of the same call.
    """

    others: Sequence[SklipError] = ()

    def __init__(self, cause: str, remedy: str = "", *, source: Any = None, row: int | None = None):
        super().__init__(cause)
        self.cause, self.remedy, self.row = cause, remedy, row
        self.source = None if source is None else str(source)

    @property
    def reason(self) -> str:
        """The cause and the remedy."""
        return f"{self.cause} {self.remedy}".strip()

    def at(self, source: Any, row: int | None = None) -> Self:
        """Return a copy that names an item. Another file that this one names joins the cause."""
        error = copy.copy(self)
        error.source, error.row = self.source if source is None else str(source), row
        if self.source not in (None, error.source):
            error.cause = f"{self.source}: {self.cause}"
        return error

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cause,), vars(self)

    def __str__(self) -> str:
        place = self.source
        if self.row is not None:
            place = f"{place} (row {self.row})" if place else f"row {self.row}"
        lines = [f"{place}: {self.reason}" if place else self.reason, *self.others[:_LISTED]]
        if len(self.others) > _LISTED:
            lines.append(f"{len(self.others) - _LISTED} more cannot be used: see sklip.io.check.")
        return "\n".join(map(str, lines))


class ReadError(SklipError):
    """A file or folder that cannot be read as a clip."""


class MissingFileError(ReadError, FileNotFoundError):
    """A path that does not exist."""


class NoFaceError(SklipError):
    """A clip in which too few frames show a face."""


class HiddenMouthError(NoFaceError):
    """A clip whose mouth is blank, covered, out of the picture or not to be placed."""


class GapError(NoFaceError):
    """A clip in which the mouth goes unseen for long enough to hide a word."""


class WholeFaceError(SklipError):
    """A whole face, where only a mouth was expected."""


class NoSpeechError(SklipError):
    """A clip in which the lips do not move."""


class ModelsUnavailableError(SklipError):
    """The face models are neither on disk nor to be downloaded."""


class GapWarning(UserWarning):
    """A stretch of a recording that could not be read.

    Attributes
    ----------
    cause : str
        Why the mouth was not seen.
    start : float
    end : float
        In seconds.
    source : str or None
        The file, where one is known.
    """

    source: str | None = None

    def __init__(self, cause: str, start: float, end: float) -> None:
        super().__init__(cause, start, end)
        self.cause, self.start, self.end = cause, start, end

    def __str__(self) -> str:
        text = f"{self.cause} from {self.start:.1f} s to {self.end:.1f} s. Nothing was read there."
        return f"{self.source}: {text}" if self.source else text


class PersonWarning(UserWarning):
    """A picture of several people, in which it is unclear whom to read.

    Attributes
    ----------
    time : float
        The second at which they were first seen.
    source : str or None
        The file, where one is known.
    """

    source: str | None = None

    def __init__(self, time: float) -> None:
        super().__init__(time)
        self.time = time

    def __str__(self) -> str:
        text = (
            f"at {self.time:.1f} s there are several faces, and none is clearly the one that the"
            " reader was trained on. The first that talks is read. Choose one with person=, or"
            " --person at the command line."
        )
        return f"{self.source}: {text}" if self.source else text
