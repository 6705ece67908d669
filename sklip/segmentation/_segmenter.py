"""Cutting speech into utterances, from `LipEncoder`'s features as they arrive.

This is two-level dynamic programming: each candidate stretch is matched on its own, and the best
series of stretches is then chosen. A stretch gains its similarity to a known phrase for each frame
in which the lips move. So the best series covers the speech with what fits it best, however well
that fits, and no threshold on the fit is needed.
"""

import itertools
from collections import deque
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from sklip._utils import Array
from sklip.segmentation._speed import lip_speed

# The encoder's features have the same scale for every face, and so has their speed.
_STILL, _FULL = 0.5, 1.6  # the speeds at which a frame starts to count as speech, and fully does
_MOVING = 0.8  # the speed above which the lips do not rest
_SPEECH = 1.2  # the least top speed of an utterance
# Costs, in frames of perfect match. A cut also costs the speed above _STILL at which it is made.
_PHRASE_COST = 1.0  # of one more phrase
_STILL_COST = 0.05  # of a still frame within a phrase
_CHANCE = 0.05  # the similarity that gains no more than leaving the frames out
_FIRST = 2.0  # what the first phrase after a long rest gains, however badly it fits
_REACH = 0.08  # seconds each way over which speed is taken
_STEP = 2  # frames between the places where a stretch may start or stop
_SHORTEST, _LONGEST = 0.24, 9.0  # seconds of an utterance
_WAIT = 0.16  # seconds after its end at which a phrase of the best series becomes final
_USUAL_SIMILARITY = 0.35  # of a phrase to its template
_SLACK = 1.25  # times their lengths that phrases may last, where nothing else tells where they end
# The similarity that is lost at e times the longest phrase, and at 1 / e of the median one.
_TOO_LONG, _TOO_SHORT = 0.3, 0.15
_PACE = 2.0  # the most by which a phrase is said slower or faster than it was taught
_USUAL = 1.2  # seconds of the phrases that _WAIT and _PHRASE_COST suit
_REST, _LONGEST_PAUSE = 0.45, 0.8  # seconds: the bounds of the rest that always ends an utterance
_PAUSE = 0.3  # of the longest phrase, that a pause within it may last


class Span(NamedTuple):
    """The frames from ``start`` up to ``stop`` hold an utterance."""

    start: int
    stop: int
    in_motion: tuple[bool, bool]  # whether the lips move at its start, and at its stop


class Matcher(Protocol):
    """Tells how much stretches of speech are like known phrases."""

    #: The frames that each known phrase lasts. It is empty if that is not known.
    lengths: Array
    #: Whether it can tell that a phrase is unfinished. If not, only a long rest shows the end.
    sees_beginnings: bool

    def __call__(self, features: Array, starts: Array) -> Array:
        """Match ``features[start:]`` for each of the rising starts.

        Return ``(2, len(starts))`` similarities of at most 1: to a whole phrase, and to the
        beginning of one.
        """


class DurationMatcher:
    """Knows of phrases only the frames that they last, if that."""

    sees_beginnings = False

    def __init__(self, lengths: ArrayLike = ()) -> None:
        self.lengths = _SLACK * np.asarray(lengths, float)

    def __call__(self, features: Array, starts: Array) -> Array:
        return np.full((2, len(starts)), _USUAL_SIMILARITY)


class _Path(NamedTuple):
    """The best series of stretches up to a frame."""

    frame: int
    gain: float
    spans: tuple[Span, ...]
    speed: float = 0.0  # of the lips there
    silent: bool = True  # whether it has found nothing since the last long rest


class Segmenter:
    """Takes features at ``rate`` Hz in pieces of any size, and finds the utterances in them.

    A long rest always ends one. Between such rests, the matcher decides. Slow and long phrases
    have longer pauses within them, so every time here grows with the phrases that it knows.
    ``rest`` is the seconds of a long rest where it knows none.
    """

    def __init__(self, rate: float, matcher: Matcher, rest: float = _REST) -> None:
        self.matcher, self._reach = matcher, round(_REACH * rate)
        self._shortest, self._longest = round(_SHORTEST * rate), round(_LONGEST * rate)
        self._rest = rest * rate
        self._scale = 1.0  # of the phrases, against _USUAL
        self._brief = 0.0  # the frames below which a stretch is too short for a phrase
        if len(lengths := matcher.lengths):
            self._longest = min(self._longest, round(_PACE * max(lengths.max(), self._shortest)))
            self._brief = lengths.min() / _PACE
            self._rest = np.clip(_PAUSE * lengths.max(), _REST * rate, _LONGEST_PAUSE * rate)
            self._median = np.median(lengths)
            self._scale = max(1.0, self._median / (_USUAL * rate))
        self._wait = min(_WAIT * rate * self._scale, self._rest)
        self._wait = self._wait if matcher.sees_beginnings else self._rest
        self.restart()

    def restart(self) -> None:
        """Forget the frames so far. The next one is frame 0."""
        self._features, self._first = np.empty((0, 0), np.float32), 0
        self._speeds: deque[float] = deque(maxlen=self._longest + _STEP)
        self._now = 0  # the number of frames whose speed is known
        self._moved = 0  # the frame after the last one that moved
        self._latest = _Path(0, 0.0, ())
        self._starts = [self._latest]  # the paths after which a stretch may start

    @property
    def speaking(self) -> bool:
        """Whether the lips have just been moving."""
        return max([*self._speeds][-self._shortest :], default=0) > _SPEECH

    @property
    def pending(self) -> list[Span]:
        """The spans that are not yet final."""
        return list(self._latest.spans)

    def push(self, features: Array, *, final: bool = False) -> list[Span]:
        """Return the spans that became final: all of them, if the stream ends here."""
        self._features = np.vstack([self._features, features]) if len(self._features) else features
        if not len(self._features):
            return []
        start, found = max(self._first, self._now - self._reach), []
        speeds = lip_speed(self._features[start - self._first :], self._reach)
        for speed in speeds[self._now - start : None if final else -self._reach].tolist():
            self._speeds.append(speed)
            self._now += 1
            self._moved = self._now if speed > _MOVING else self._moved
            found += [] if self._now % _STEP else self._step()
        if final:
            self._speeds[-1] = 0.0  # A cut at the end is free.
            found += self._extended()[0].spans
        drop = max(0, self._now - len(self._speeds) - self._first)
        self._features, self._first = self._features[drop:], self._first + drop
        return found

    def _step(self) -> list[Span]:
        """Extend the paths to this frame, and return the spans that have become final."""
        now = self._now
        self._starts = [path for path in self._starts if path.frame >= now - self._longest]
        if now - self._moved >= self._rest:
            self._starts, self._latest = [], self._latest._replace(silent=True)
        self._latest, leading = self._extended()
        # Of several places in a rest, or on a slope down, only the last is a start.
        if self._starts and self._latest.speed <= max(self._starts[-1].speed, _MOVING):
            self._starts.pop()
        self._starts.append(self._latest)
        final = list(itertools.takewhile(self._is_final, leading.spans))
        if final:
            self._commit(final)
        return final

    def _is_final(self, span: Span) -> bool:
        """Tell whether enough time has passed. What is too brief for a phrase may yet go on."""
        brief = span.stop - span.start < self._brief
        return self._now - span.stop >= (self._rest if brief else self._wait)

    def _extended(self) -> tuple[_Path, _Path]:
        """Return the best path up to now, and the best one whose last phrase may be unfinished."""
        now, speeds = self._now, np.array(self._speeds)
        skipping = self._latest._replace(frame=now, speed=speeds[-1])
        loud = np.flatnonzero(speeds > _SPEECH) + now - len(speeds)
        last = min(now - self._shortest, loud[-1]) if len(loud) else -1
        paths = [path for path in self._starts if now - self._longest <= path.frame <= last]
        if not paths:
            return skipping, skipping
        first = paths[0].frame
        starts, speeds = np.array([path.frame - first for path in paths]), speeds[first - now :]
        whole, begun = self.matcher(self._features[first - self._first : now - self._first], starts)
        whole, begun = whole - _CHANCE, begun - _CHANCE
        if len(known := self.matcher.lengths):
            lengths = len(speeds) - starts
            too_long = _TOO_LONG * np.log(np.maximum(lengths / known.max(), 1))
            too_short = _TOO_SHORT * np.log(np.maximum(self._median / lengths, 1))
            whole, begun = whole - too_long - too_short, begun - too_long
        speech = np.cumsum(np.clip((speeds[::-1] - _STILL) / (_FULL - _STILL), 0, 1))[::-1][starts]
        edges = np.array([path.speed for path in paths])
        costs = _PHRASE_COST * self._scale + _STILL_COST * (len(speeds) - starts - speech)
        costs += np.maximum(edges - _STILL, 0)
        costs -= _FIRST * self._scale * np.array([path.silent for path in paths])
        gains = whole * speech - costs - max(speeds[-1] - _STILL, 0)

        def better(best: _Path, gains: Array) -> _Path:
            totals = gains + [path.gain for path in paths]
            row = totals.argmax()
            span = Span(paths[row].frame, now, (edges[row] > _MOVING, speeds[-1] > _MOVING))
            longer = _Path(now, totals[row], (*paths[row].spans, span), speeds[-1], False)
            return longer if longer.gain > best.gain else best

        finished = better(skipping, gains)
        return finished, better(finished, begun * speech - costs)

    def _commit(self, final: list[Span]) -> None:
        """Go on from the end of the final spans. A path that does not hold them starts anew."""
        paths = [path for path in self._starts if path.frame >= final[-1].stop]
        holding = [list(path.spans[: len(final)]) == final for path in paths]
        least = min((path.gain for path, holds in zip(paths, holding) if holds), default=0.0)
        self._starts = [
            path._replace(gain=path.gain - least, spans=path.spans[len(final) :])
            if holds
            else path._replace(gain=0.0, spans=(), silent=False)
            for path, holds in zip(paths, holding)
        ]
        self._latest = self._starts[-1]
