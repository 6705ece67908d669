"""Reading clips, and finding in one run every one that would fail."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from sklearn.base import clone

from sklip._media import Frame, read_audio, read_frames, read_video
from sklip.roi import MouthROITransformer

__all__ = ["Frame", "check", "read_audio", "read_frames", "read_video"]


class Problem(NamedTuple):
    """A clip that cannot be used, the cause, and the way out."""

    path: str
    reason: str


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
    errors = roi.screen(clips)[1].values() if clips else ()
    return [Problem(error.source or f"row {error.row}", error.reason) for error in errors]
