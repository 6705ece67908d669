"""A cache in memory."""

import random
import threading
from collections.abc import Hashable
from typing import Any


class BoundedCache:
    """A dictionary of bounded size that evicts at random.

    Evicting the oldest would never hit on a corpus that is larger than the cache and is read
    in order, as every fold of a search reads it.
    """

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[Any, int]] = {}
        self._keys: list[Hashable] = []
        self._lock = threading.Lock()
        self._random = random.Random(0)
        self.nbytes = 0

    def get(self, key: Hashable) -> Any:
        return self._entries.get(key, (None, 0))[0]

    def put(self, key: Hashable, value: Any, size: int, limit: float) -> None:
        """Keep a value of ``size`` bytes, and no more than ``limit`` in all."""
        size += 1000  # its key, and its other parts
        with self._lock:
            if size > limit or key in self._entries:
                return
            while self.nbytes + size > limit:
                victim = self._keys.pop(self._random.randrange(len(self._keys)))
                self.nbytes -= self._entries.pop(victim)[1]
            self._entries[key] = value, size
            self._keys.append(key)
            self.nbytes += size
