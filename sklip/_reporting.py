"""Errors, as the command line words them."""

import re
import sys

from sklip.exceptions import CROPPED_ADVICE, UNCROPPED_ADVICE

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Write out the characters that would steer a terminal, or start a new line or cell."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def in_our_terms(problem: object) -> str:
    """Return an error's text, with its way out as an option of the command line."""
    text = str(problem).replace(CROPPED_ADVICE, "--cropped")
    return printable(text.replace(UNCROPPED_ADVICE, "Train without --cropped"))


def report(problem: object, kind: str = "error") -> None:
    """Print an error or a warning."""
    print(f"{kind}: {in_our_terms(problem)}", file=sys.stderr)
