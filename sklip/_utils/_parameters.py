"""Checks of parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np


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
