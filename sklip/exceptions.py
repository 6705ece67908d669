"""The errors that sklip raises about its input. Each is a ``ValueError``."""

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
