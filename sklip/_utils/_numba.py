"""Compiling hot loops."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel[F: Callable[..., Any]](
    *, fastmath: bool = False, boundscheck: bool = False
) -> Callable[[F], F]:
    """Compile a function on first use, and keep the result on disk if any folder will take it."""
    options = {
        "nogil": True,
        "no_cfunc_wrapper": True,  # which only adds to the time that compiling takes
        "fastmath": fastmath,
        "boundscheck": boundscheck,
        "error_model": "numpy",
    }

    def compiled(function: F) -> F:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # Both the install and the home folder are read-only.
            return njit(**options)(function)

    return compiled
