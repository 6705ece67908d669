"""Errors, as the command line words them."""

import csv
import io
import re
import sys
from collections.abc import Iterable

from sklip.exceptions import GapError, NoFaceError, SklipError, WholeFaceError

_REMEDIES = {
    NoFaceError: "Trim the clip to where the face shows. If it shows only a mouth, use --cropped.",
    WholeFaceError: "Train without --cropped, or give clips of the mouth alone.",
    GapError: "Cut the clip there.",
}
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Write out the characters that would steer a terminal, or start a new line or cell."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def worded(problem: object) -> str:
    """Return an error as one line, with any way out that the command line has of its own."""
    if isinstance(problem, SklipError):
        remedy = _REMEDIES.get(type(problem), problem.remedy)
        problem = SklipError(problem.cause, remedy, source=problem.source)
    return printable(problem)


def report(problem: object, kind: str = "error") -> None:
    """Print an error or a warning."""
    for each in (problem, *getattr(problem, "others", ())):
        print(f"{kind}: {worded(each)}", file=sys.stderr)


def print_row(cells: Iterable[object]) -> None:
    """Print a row of CSV, in UTF-8."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    csv.writer(sys.stdout, lineterminator="\n").writerow(map(spreadsheet_text, cells))


def spreadsheet_text(cell: object) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def counted(n: int, noun: str) -> str:
    """Return a number with its noun."""
    return f"{n} {noun}{'s' * (n != 1)}"
