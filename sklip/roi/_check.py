"""Finding, in one run, every clip that would fail."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sklearn.base import clone

from sklip._checks import speech_error
from sklip._stream import Array, as_table
from sklip.exceptions import SklipError
from sklip.roi._transformer import MouthROITransformer


class Problem(NamedTuple):
    """A clip that cannot be used, the cause, and the way out."""

    path: str
    reason: str


def usable_crops(
    transformer: MouthROITransformer, clips: Sequence[Any]
) -> tuple[Array, dict[int, Problem]]:
    """Fit a transformer, and return its crops, with the rows that no reader could train on."""
    cells = as_table(clips)[:, 0]
    crops, found = transformer.screen(cells)
    errors: dict[int, SklipError | None] = {
        row: found.get(row) or (crop and speech_error(crop)) for row, crop in enumerate(crops[:, 0])
    }
    problems = {}
    for row, error in errors.items():
        if error is not None:
            name = getattr(cells[row], "source", cells[row]) or f"row {row}"
            problems[row] = Problem(str(name), str(error).removeprefix(f"{name}: "))
    return crops, problems


def check(
    paths: Iterable[str | os.PathLike[str]],
    transformer: MouthROITransformer | None = None,
    *,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> list[Problem]:
    """Read and track every clip, and list those that training would refuse.

    Parameters
    ----------
    paths : iterable of str or path
        Video files, or folders of frames.
    transformer : MouthROITransformer, optional
        The settings to try, such as ``detector=None`` for mouths that are cut already.
    n_jobs : int, optional
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    list of Problem
        ``(path, reason)`` in the order given. It is empty if all is well.
    """
    clips = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    roi = clone(transformer or MouthROITransformer()).set_params(n_jobs=n_jobs, verbose=verbose)
    return list(usable_crops(roi, clips)[1].values()) if clips else []
