"""Reading the takes of one recording without decoding it again for each."""

import copy
import itertools
import os
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from sklip._media._arrays import is_array_file
from sklip._media._container import VideoFile
from sklip._media._frame import Frame
from sklip._media._video import OVERRUN, Excerpt, Video, open_video
from sklip._stream import Clip, Stream

_KEPT = OVERRUN + 0.5  # seconds of frames, since a take may share some with the one before
_PIXELS = 10**8  # the most that those hold
_APART, _LONGEST = 5.0, 60.0  # seconds between the takes of one pass, and of a pass


def neighbours(cells: dict[int, Any]) -> list[dict[int, Any]]:
    """Group cells by row: excerpts that lie close in one video in their order, and others alone."""
    groups, files = [], defaultdict(list)
    for row, cell in cells.items():
        if isinstance(cell, Clip) and cell.end and os.path.isfile(cell) and not is_array_file(cell):
            files[os.path.abspath(cell)].append((cell.start, row))
        else:
            groups.append({row: cell})
    for takes in files.values():
        first = last = -_LONGEST
        for start, row in sorted(takes):
            if start - last > _APART or start - first > _LONGEST:
                groups.append({})
                first = start
            groups[-1][row], last = cells[row], cells[row].end
    return groups


class OnePass:
    """Opens a group of `neighbours` in turn. Each goes on where the last one's decoding stopped."""

    def __init__(self) -> None:
        self._file: VideoFile
        self._frames: Iterator[Frame] | None = None
        self._recent: deque[Frame] = deque()
        self._since = 0.0  # seconds from which the frames can still be given

    def open(self, clip: Stream | Clip) -> Video:
        """Return the frames of an excerpt."""
        assert isinstance(clip, Clip)
        if self._frames is not None:
            if clip.start < self._since:
                return open_video(clip)
            while self._recent and self._recent[-1].time < clip.start:
                if next(self._decoded(), None) is None:
                    break
        # Damage can put the clock out, and a take that is read alone would seek past it.
        if self._frames is None or self._file.troubled:
            self._file = VideoFile(str(clip), skip=clip.start)
            self._frames, self._since = iter(self._file), clip.start
            self._recent.clear()
        return Excerpt(self, clip)

    def __iter__(self) -> Iterator[Frame]:
        # An excerpt puts its frames on its own clock, so it gets copies.
        return map(copy.copy, itertools.chain(list(self._recent), self._decoded()))

    def _decoded(self) -> Iterator[Frame]:
        try:
            for frame in self._frames or ():
                self._recent.append(frame)
                most, oldest = max(1, _PIXELS // frame.width // frame.height), frame.time - _KEPT
                while self._recent[0].time < oldest or len(self._recent) > most:
                    self._since = max(self._since, self._recent.popleft().time + 0.01)
                yield frame
        except Exception:
            self._frames = None  # The next take may lie clear of the fault.
            raise

    def count(self, end: float) -> int:
        return self._file.count(end)

    def soundtrack(self, duration: float, start: float) -> Stream | None:
        return self._file.soundtrack(duration, start)
