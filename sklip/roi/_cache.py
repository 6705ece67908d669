"""Tracked clips, kept so that a search tracks each one once."""

import os
import random
import threading
from collections.abc import Hashable
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np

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


def _track(key: Hashable, tracker: Tracker, clip: Stream | Clip) -> Tracked:
    """Track one clip. ``key`` stands for the other arguments in a disk cache."""
    return tracker(clip)


def track_cached(
    memory: Any, settings: str, tracker: Tracker, clip: Stream | Clip
) -> Tracked | SklipError:
    """Track one clip, or read it from the disk cache ``memory``. A bad clip gives its error."""
    try:
        return _through_disk(memory, settings, tracker, clip)
    except ModelsUnavailableError:
        raise
    except SklipError as error:
        return error.with_traceback(None)  # which would keep its frames alive


def _through_disk(memory: Any, settings: str, tracker: Tracker, clip: Stream | Clip) -> Tracked:
    if memory is None or (isinstance(clip, Stream) and tracker.detector is None):
        return _track(None, tracker, clip)
    try:
        memory = memory if hasattr(memory, "cache") else joblib.Memory(memory, verbose=0)
        cached = memory.cache(_track, ignore=["tracker", "clip"])
        return cached(repr((settings, fingerprint(clip))), tracker, clip)
    except OSError as error:
        raise type(error)(
            f"the cache folder cannot be written ({error}). Give memory= a folder that can."
        ) from error


class ClipCache:
    """A dictionary of bounded size that evicts at random.

    Evicting the oldest would never hit on a corpus that is larger than the cache and is read
    in order, as every fold of a search reads it.
    """

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[Tracked, int]] = {}
        self._keys: list[Hashable] = []
        self._lock = threading.Lock()
        self._random = random.Random(0)
        self.nbytes = 0

    def get(self, key: Hashable) -> Tracked | None:
        return self._entries.get(key, (None, 0))[0]

    def put(self, key: Hashable, value: Tracked, limit: float) -> None:
        footage = value[0]
        size = footage.images.nbytes + 64 * len(footage.times) + 1000
        size += 0 if footage.soundtrack is None else footage.soundtrack.frames.nbytes
        with self._lock:
            if size > limit or key in self._entries:
                return
            while self.nbytes + size > limit:
                victim = self._keys.pop(self._random.randrange(len(self._keys)))
                self.nbytes -= self._entries.pop(victim)[1]
            self._entries[key] = value, size
            self._keys.append(key)
            self.nbytes += size


CACHE = ClipCache()
