"""From frames to the stretches in which a mouth speaks. Files and cameras share this loop."""

from collections import deque
from typing import Any, NamedTuple

import cv2
import numpy as np

from sklip._media import Frame
from sklip._utils import Array, frozen
from sklip.dsp import at_rate, steady_rate
from sklip.features import RATE
from sklip.roi import Cropped, Fault, MouthFollower
from sklip.segmentation import Segmenter, Span

_GAP = 0.4  # seconds without a mouth, after which reading starts afresh
_KEPT = 20.0  # seconds of crops: the longest utterance, and what a sentence reader sees before it
_EDGE = 0.1  # seconds from a gap, within which an utterance may go on inside it


class Stretch(NamedTuple):
    """The seconds of an utterance, and the crops that were kept when it was found."""

    start: float
    end: float
    times: Array
    images: list[Array]
    whole: bool  # False if part of it may be hidden in a gap
    in_motion: tuple[bool, bool] = (False, False)  # whether the lips move at its start, and its end

    def crops(self, before: float = 0.0, after: float = 0.0) -> tuple[Cropped, float]:
        """Return its crops with so many seconds on each side, and the time of the first."""
        rate = steady_rate(self.times, RATE)
        bounds = np.array([self.start - before, self.end + after]) - 0.5 / rate
        first, last = np.searchsorted(self.times, bounds)
        first = min(first, len(self.times) - 1)
        last = max(last, first + 1)
        times = self.times[first:last] - self.times[first]
        frames = at_rate(np.array(self.images[first:last]), times, times[-1] + 1 / rate, rate)
        return Cropped(frozen(frames), rate), float(self.times[first])


class Gap(NamedTuple):
    """Seconds in which the mouth was not seen."""

    fault: Fault
    start: float
    end: float


class Listener:
    """Follows a mouth, encodes it, and cuts its movement into stretches.

    ``encoder`` has ``online``, and is run whenever ``block`` frames have come together.
    """

    def __init__(
        self, mouths: MouthFollower, encoder: Any, segmenter: Segmenter, block: int
    ) -> None:
        self.mouths, self._encoder, self._block = mouths, encoder, block
        self.segmenter = segmenter
        self.seen = -np.inf  # when a mouth was last seen
        self._now = -np.inf  # the time of the latest frame
        self._faults: dict[Fault, float] = {}  # since a mouth was last seen, and when each began
        self._restart(after_gap=False)

    def _restart(self, *, after_gap: bool) -> None:
        self._times: deque[float] = deque()
        self._images: deque[Array] = deque()
        self._waiting: list[Array] = []
        self._start, self._n_ticks, self._after_gap = np.nan, 0, after_gap
        self._encoding = self._encoder.online()
        self.segmenter.restart()

    @property
    def sees_mouth(self) -> bool:
        """Whether a mouth has just been seen."""
        return bool(self._times) and self._now - self.seen <= _GAP

    @property
    def pending(self) -> list[Stretch]:
        """The stretches that are not yet final."""
        return [self._stretch(span) for span in self.segmenter.pending]

    def warm_up(self, crops: list[Array]) -> None:
        """Run the encoder and the matcher once, on any crops."""
        self.segmenter.matcher(self._encoder.online().push(crops, final=True), np.zeros(1, int))

    def push(self, frame: Frame) -> list[Stretch | Gap]:
        """Return the stretches and the gaps that a frame makes final."""
        changes, self._now = self.mouths.changes, frame.time
        sights = self.mouths.push(frame)
        if self.mouths.changes > changes:  # What the other person said is not the user's.
            self.seen, self._faults = -np.inf, {}
            self._restart(after_gap=False)
        found: list[Stretch | Gap] = []
        for time, crop, fault in sights:
            if time <= self.seen:
                continue
            if crop is None:
                self._faults.setdefault(fault, time)
                continue
            if time - self.seen > _GAP:
                found += self._interrupted(time)
            self._take(time, crop)
        # A face that is found again brings the frames before it, so a gap is not sure at once.
        if self._times and frame.time - self.seen > 2 * _GAP:
            return found + self._flush(hidden=self._hides_speech())
        if len(self._waiting) >= self._block:
            found += map(self._stretch, self._advance(final=False))
        return found

    def close(self) -> list[Stretch | Gap]:
        """Return what is left at the end of a recording."""
        if self._now - self.seen > _GAP and (self.seen > -np.inf or self._hides_speech()):
            return self._interrupted(self._now)
        return self._flush(hidden=False)

    def _fault(self) -> Fault:
        """Return why the mouth has not been seen. Without any frames, the camera has stalled."""
        return max(self._faults, default=Fault.STALL)

    def _hides_speech(self) -> bool:
        """Tell whether the person may have been there and speaking. Else they have gone."""
        return self._fault() != Fault.NO_FACE

    def _interrupted(self, until: float) -> list[Stretch | Gap]:
        """Return what was said before a gap that ends now, and the gap."""
        # At the start of a recording, the gap begins with its first frame.
        start = self.seen if self.seen > -np.inf else min(self._faults.values(), default=until)
        if until - start <= _GAP:
            return []
        hidden = self._hides_speech()
        found = self._flush(hidden=hidden)
        self._after_gap = hidden
        return [*found, Gap(self._fault(), start, until)]

    def _flush(self, *, hidden: bool) -> list[Stretch | Gap]:
        if not self._times:
            return []
        found: list[Stretch | Gap] = [self._stretch(s, hidden) for s in self._advance(final=True)]
        self._restart(after_gap=False)
        return found

    def _take(self, time: float, crop: Array) -> None:
        """Keep a crop, and put the frames up to it on the encoder's steady clock."""
        before, old = (self._times[-1], self._images[-1]) if self._times else (time - 1, crop)
        self._start = self._start if self._times else time
        while (tick := self._start + self._n_ticks / RATE) <= time + 1e-6:
            share = (tick - before) / (time - before)
            self._waiting.append(
                crop if share > 0.99 else cv2.addWeighted(old, 1 - share, crop, share, 0)
            )
            self._n_ticks += 1
        self.seen, self._faults = time, {}
        self._times.append(time)
        self._images.append(crop)
        while self._times[0] < time - _KEPT:
            self._times.popleft()
            self._images.popleft()

    def _advance(self, *, final: bool) -> list[Span]:
        features, self._waiting = self._encoding.push(self._waiting, final=final), []
        return self.segmenter.push(features, final=final)

    def _stretch(self, span: Span, before_gap: bool = False) -> Stretch:
        start, end = (self._start + frame / RATE for frame in span[:2])
        cut_off = (self._after_gap and start < self._start + _EDGE) or (
            before_gap and end > self.seen - _EDGE
        )
        return Stretch(
            start, end, np.array(self._times), list(self._images), not cut_off, span.in_motion
        )
