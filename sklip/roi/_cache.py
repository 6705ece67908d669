"""Tracked clips, kept so that a search tracks each one once."""

import os
import random
import threading
from collections.abc import Hashable
from typing import Any

import joblib

from sklip._checks import check_finite
from sklip._stream import Stream, clip_of
from sklip.io._video import Footage, open_video
from sklip.roi._models import one_opencv_thread
from sklip.roi._tracker import Track, Tracker

Tracked = tuple[Footage, Track | None]


def fingerprint(clip: Stream | str) -> Hashable:
    """Return a value that changes whenever the clip's pixels may have."""
    if isinstance(clip, Stream):
        return clip.digest, clip.source
    details = clip_of(clip)
    try:
        stats = {"": os.stat(clip)}
        if os.path.isdir(clip):
            stats = {entry.name: entry.stat() for entry in os.scandir(clip) if entry.is_file()}
        if details.audio:
            stats[os.fspath(details.audio)] = os.stat(details.audio)
    except OSError:
        return clip  # Reading it will say what is wrong.
    # The change time also moves when a copy keeps the size and the modification time.
    marks = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, s in stats.items()]
    return os.path.abspath(clip), details.start, details.end, details.rate, tuple(sorted(marks))


def _track(key: Hashable, tracker: Tracker, clip: Stream | str) -> Tracked:
    """Track one clip. ``key`` stands for the other arguments in a disk cache."""
    video = open_video(check_finite(clip) if isinstance(clip, Stream) else clip)
    with one_opencv_thread():  # On images this small, more only contend with n_jobs.
        footage, track = tracker(video)
    return footage._replace(rate=clip.rate) if isinstance(clip, Stream) else footage, track


def track_cached(memory: Any, settings: str, tracker: Tracker, clip: Stream | str) -> Tracked:
    """Track one clip, or read it from the disk cache ``memory``."""
    if memory is None or (isinstance(clip, Stream) and tracker.detector is None):
        return _track(None, tracker, clip)
    memory = memory if hasattr(memory, "cache") else joblib.Memory(memory, verbose=0)
    cached = memory.cache(_track, ignore=["tracker", "clip"])
    return cached(repr((settings, fingerprint(clip))), tracker, clip)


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
