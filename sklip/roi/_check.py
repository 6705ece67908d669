"""Finding, in one run, every clip that would fail."""

import functools
import os
from collections.abc import Iterable
from typing import NamedTuple

from sklearn.base import clone

from sklip._checks import check_length
from sklip._parallel import iter_cells
from sklip.exceptions import ModelsUnavailableError, SklipError
from sklip.roi._transformer import MouthROITransformer


class Problem(NamedTuple):
    """A clip that cannot be used, the cause, and the way out."""

    path: str
    reason: str


def _reason(transformer: MouthROITransformer, path: str) -> str | None:
    try:
        check_length(clone(transformer).fit_transform([path])[0, 0])
    except ModelsUnavailableError:
        raise
    except SklipError as error:
        return str(error).removeprefix(f"{path} (row 0): ")
    return None


def check(
    paths: Iterable[str | os.PathLike[str]],
    transformer: MouthROITransformer | None = None,
    *,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> list[Problem]:
    """Read and track every clip, and list those that would fail.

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
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    names = {row: os.fspath(path) for row, path in enumerate(paths)}
    quiet = clone(transformer or MouthROITransformer()).set_params(verbose=0)
    progress = "Checking" if verbose else None
    reasons = iter_cells(functools.partial(_reason, quiet), names, n_jobs=n_jobs, progress=progress)
    return [Problem(str(path), reason) for reason, path in zip(reasons, names.values()) if reason]
