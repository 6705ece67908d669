"""Finding utterances, and known phrases, in the features of a stream that never ends."""

import itertools
from collections import deque
from typing import NamedTuple

import numpy as np

from sklip._stream import Cell, Stream, speech_error
from sklip._utils import Array
from sklip.embedding import TemplateClassifier
from sklip.features import RATE, LipEncoder

_REST = 0.38  # of an utterance's top speed, below which lips rest
_SPEECH = 1.7  # the least top speed of an utterance
_CLEARER = 0.04  # by how much a part of a clip must be nearer to a phrase than the whole is
_WAIT, _LEAST_SPEED = 4, 1.0  # frames of rest that end a phrase; the speed that one must reach
_SHORTEST = 0.6  # of its usual length, that a phrase can last
_LONGEST = 250  # frames of an utterance, which is then cut where it is slowest


class Span(NamedTuple):
    """Frames that hold an utterance. A known phrase has its distance to each class."""

    first: int
    last: int
    distances: Array | None = None


def _speeds(features: Array) -> Array:
    """Return how fast the lips move at each frame. It is final but for the last two."""
    held = np.pad(features, ((2, 2), (0, 0)), "edge")
    return np.linalg.norm(held[4:] + held[3:-1] - held[1:-3] - held[:-4], axis=1) / 6


class Segmenter:
    """Takes features in pieces, and steps through them one frame at a time."""

    def __init__(self) -> None:
        self._features, self._first = np.empty((0, 0), np.float32), 0
        self._speeds: deque[float] = deque(maxlen=_LONGEST + 50)
        self._now = 0  # the frames whose speed is known

    @property
    def speaking(self) -> bool:
        """Whether the lips have just been moving."""
        return max(itertools.islice(reversed(self._speeds), 5), default=0) > 0.7 * _SPEECH

    @property
    def pending(self) -> list[Span]:
        """The spans that are not yet final."""
        raise NotImplementedError

    def push(self, features: Array, *, final: bool = False) -> list[Span]:
        """Return the spans that became final: all, if the stream ends here."""
        self._features = np.vstack([self._features, features]) if len(self._features) else features
        if not len(self._features):
            return []
        start = max(self._first, self._now - 2)
        speeds, found = _speeds(self._features[start - self._first :]), []
        for speed in speeds[self._now - start : None if final else -2].tolist():
            self._speeds.append(speed)
            self._now += 1
            found += self._step()
        found += self._finish() if final else []
        drop = max(0, self._now - _LONGEST - 50 - self._first)
        self._features, self._first = self._features[drop:], self._first + drop
        return found

    def _recent(self, first: int) -> Array:
        return np.array(self._speeds)[first - self._now :]

    def _step(self) -> list[Span]:
        raise NotImplementedError

    def _finish(self) -> list[Span]:
        raise NotImplementedError


class UtteranceFinder(Segmenter):
    """Finds the movement between rests of so many seconds."""

    def __init__(self, rest: float) -> None:
        super().__init__()
        self._rest, self._start, self._moved, self._top = round(rest * RATE), -1, 0, 0.0

    @property
    def pending(self) -> list[Span]:
        return [Span(self._start, self._moved)] if self._start >= 0 and self._top > _SPEECH else []

    def _step(self) -> list[Span]:
        speed = self._speeds[-1]
        if speed > _REST * max(min(self._top, 2 * _SPEECH), 1.3 * _SPEECH):
            self._start = self._now - 1 if self._start < 0 else self._start
            self._moved, self._top = self._now, max(self._top, speed)
        if self._start >= 0 and self._now - self._start >= _LONGEST:
            first, half = self._start, self._start + _LONGEST // 2
            self._start = half + int(self._recent(half).argmin())
            return [Span(first, self._start)] if self._top > _SPEECH else []
        return self._finish() if self._now - self._moved >= self._rest else []

    def _finish(self) -> list[Span]:
        found, self._start, self._top = self.pending, -1, 0.0
        return [span for span in found if span.last - span.first > 4]


class PhraseSpotter(Segmenter):
    """Finds the stretches between slow moments that match templates best, and do not overlap.

    A stretch scores its fit above ``least``, times the root of its length.
    """

    def __init__(self, templates: TemplateClassifier, least: float) -> None:
        super().__init__()
        self._templates, self._least = templates, least
        lengths = [len(mean) for mean in templates.means_]
        self._shortest, self._longest = (
            max(4, _SHORTEST * min(lengths)),
            min(_LONGEST, 1.5 * max(lengths)),
        )
        # Each slow moment, with the best score and the best spans that end by then.
        self._marks: deque[tuple[int, float, list[Span]]] = deque([(0, 0.0, [])])
        self._lengths = np.array(lengths)

    @property
    def pending(self) -> list[Span]:
        return self._marks[-1][2]

    def _step(self) -> list[Span]:
        if len(self._speeds) > 2:
            before, here, after = self._speeds[-3], self._speeds[-2], self._speeds[-1]
            slow = (
                before > here <= after
                or before > _REST * _SPEECH >= here
                or here <= _REST * _SPEECH < after
            )
            if slow:
                self._mark(self._now - 2)
        final = list(itertools.takewhile(self._is_final, self.pending))
        if final:
            # Later paths start afresh from the end of these.
            self._marks = self._after(final)
        return final

    def _after(self, final: list[Span]) -> deque[tuple[int, float, list[Span]]]:
        """Return the marks from the end of the final spans on, with paths that go through them."""
        marks = [mark for mark in self._marks if mark[0] >= final[-1].last - 1]
        base = marks[0][1]
        return deque(
            (at, score, spans[len(final) :])
            if any(s is final[-1] for s in spans)
            else (at, base, [])
            for at, score, spans in marks
        )

    def _is_final(self, span: Span) -> bool:
        """Tell whether a span is followed by rest, or is so old that no longer one can win."""
        since = self._now - span.last
        if since < _WAIT:
            return False
        resting = self._recent(self._now - _WAIT).max() < _REST * self._recent(span.first).max()
        return bool(
            resting
            or since >= 2 * _WAIT + 0.5 * max(0, self._lengths.max() - span.last + span.first)
        )

    def _mark(self, end: int) -> None:
        while len(self._marks) > 1 and self._marks[0][0] < end - self._longest:
            self._marks.popleft()
        best = self._marks[-1][1:]
        starts = [m for m in self._marks if self._shortest <= end - m[0] <= self._longest]
        starts = [m for m in starts if self._recent(m[0])[: end - m[0]].max() > _LEAST_SPEED]
        if starts:
            takes = [
                self._features[at - self._first : end + 1 - self._first] for at, _, _ in starts
            ]
            distances = self._templates.distances_of(takes)
            for (at, score, spans), own, fit in zip(
                starts, distances, self._templates.fits(distances)
            ):
                total = score + (fit - self._least) * (end - at) ** 0.5
                if total > best[0] and end - at >= _SHORTEST * self._lengths[own.argmin()]:
                    best = total, [*spans, Span(at, end + 1, own)]
        self._marks.append((end, *best))

    def _finish(self) -> list[Span]:
        self._mark(self._now - 1)
        return self.pending


def phrase_within(clip: Cell, encoder: LipEncoder, templates: TemplateClassifier) -> Cell:
    """Return the part of a clip that is a known phrase, if that fits far better than the whole."""
    longest = max(map(len, templates.means_)) / RATE
    if not isinstance(clip, Stream) or clip.duration < 1.25 * longest or speech_error(clip):
        return clip
    features = encoder.transform([clip])
    spans = PhraseSpotter(templates, -0.5).push(features[0, 0].frames, final=True)
    nearest = [span.distances.min() for span in spans if span.distances is not None]
    if min(nearest, default=np.inf) > templates.distances(features).min() - _CLEARER:
        return clip
    best = spans[np.argmin(nearest)]
    return clip.cut(max(0, best.first - 1) / RATE, (best.last + 1) / RATE)
