"""Tracked clips, kept so that a search tracks each one once."""

import os
from collections.abc import Hashable
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np

from sklip._media import OnePass, Opener, open_video
from sklip._stream import Clip, Stream
from sklip.exceptions import ModelsUnavailableError, SklipError
from sklip.roi.tracking import Tracked, Tracker


def fingerprint(clip: Stream | Clip) -> Hashable:
    """Return a value that changes whenever the clip's pixels may have."""
    if isinstance(clip, Stream):
        return clip.digest, clip.source
    details = clip
    try:
        stats = {"": os.stat(clip)}
        if os.path.isdir(clip):
            stats = {entry.name: entry.stat() for entry in os.scandir(clip) if entry.is_file()}
        if details.audio:
            stats[os.fspath(details.audio)] = os.stat(details.audio)
    except OSError:
        return str(clip)  # Reading it will say what is wrong.
    # The change time also moves when a copy keeps the size and the modification time.
    marks = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, s in stats.items()]
    return os.path.abspath(clip), details.start, details.end, details.rate, tuple(sorted(marks))


def definition(kind: type) -> list[Any]:
    """Return what a user's class is made of. A pickle holds only its name, which is reused."""

    def parts(value: Any) -> Any:
        value = getattr(value, "__func__", getattr(value, "fget", value))
        if isinstance(value, FunctionType):
            used = [value.__globals__.get(name) for name in value.__code__.co_names]
            used += [cell.cell_contents for cell in value.__closure__ or ()]
            data = [v for v in used if isinstance(v, int | float | str | tuple | list | np.ndarray)]
            return parts(value.__code__), repr((value.__defaults__, value.__kwdefaults__, data))
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, [parts(c) for c in value.co_consts]
        return repr(value)

    theirs = [
        c for c in kind.__mro__[:-1] if c.__module__.split(".")[0] not in ("sklip", "sklearn")
    ]
    return [
        (n, parts(v)) for c in theirs for n, v in vars(c).items() if callable(v) or n[:2] != "__"
    ]


def _track(key: Hashable, tracker: Tracker, clip: Stream | Clip, opener: Opener) -> Tracked:
    """Track one clip. ``key`` stands for the other arguments in a disk cache."""
    return tracker(clip, opener)


def track_cached(
    memory: Any, settings: str, tracker: Tracker, clips: dict[int, Stream | Clip]
) -> dict[int, Tracked | SklipError]:
    """Track clips by row, through the disk cache ``memory``. A bad one gives its error."""
    results: dict[int, Tracked | SklipError] = {}
    opener = OnePass().open if len(clips) > 1 else open_video
    for row, clip in clips.items():
        try:
            results[row] = _through_disk(memory, settings, tracker, clip, opener)
        except ModelsUnavailableError:
            raise
        except SklipError as error:
            results[row] = error.with_traceback(None)  # which would keep its frames alive
    return results


def _through_disk(
    memory: Any, settings: str, tracker: Tracker, clip: Stream | Clip, opener: Opener
) -> Tracked:
    if memory is None or (isinstance(clip, Stream) and tracker.detector is None):
        return tracker(clip, opener)
    try:
        memory = memory if hasattr(memory, "cache") else joblib.Memory(memory, verbose=0)
        cached = memory.cache(_track, ignore=["tracker", "clip", "opener"])
        return cached(repr((settings, fingerprint(clip))), tracker, clip, opener)
    except OSError as error:
        raise type(error)(
            f"the cache folder cannot be written ({error}). Give memory= a folder that can."
        ) from error
