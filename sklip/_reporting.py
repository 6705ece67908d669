"""Errors, as the command line words them."""

import sys

from sklip.exceptions import CROPPED_ADVICE


def in_our_terms(problem: object) -> str:
    """Return an error's text, with its way out as an option of the command line."""
    return str(problem).replace(CROPPED_ADVICE, "--cropped")


def report(problem: object) -> None:
    """Print an error."""
    print(f"error: {in_our_terms(problem)}", file=sys.stderr)
