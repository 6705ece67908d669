"""The streams of one row, and their transcript, on a common clock."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sklip._stream import NO_SPEECH, Stream, canonical_order, naming
from sklip._utils import Array, as_transcripts, fold, sentence_lengths, split_words
from sklip.exceptions import SklipError
from sklip.hmm.decoding import Topology

MARGIN = 0.15  # seconds that are kept on each side of the speech
_MISMATCH = 0.2, 0.1  # seconds, and share, by which the streams of a row may differ in duration


class Utterance(NamedTuple):
    """One row of X, as the HMMs see it."""

    streams: Sequence[Stream | None]
    times: Array  # of its frames in seconds. Past the ends of a stream, its edge is held.
    words: tuple[int, ...] = ()  # indices into the vocabulary
    bounds: Array | None = None  # (words, 2): known starts and ends in seconds
    sentences: Sequence[int] = ()  # the numbers of words between full stops

    @property
    def present(self) -> list[Stream]:
        return [stream for stream in self.streams if stream is not None]

    @property
    def soundtrack(self) -> Stream | None:
        return next((stream.soundtrack for stream in self.present if stream.soundtrack), None)

    def with_frames(self, least: int) -> Utterance:
        """Slow the clock, if need be, so that a path through ``least`` states exists."""
        if len(self.times) >= least:
            return self
        return self._replace(times=np.linspace(self.times[0], self.times[-1], least))

    def long_enough_for(self, topology: Topology) -> Utterance:
        """Slow the clock, if need be, so that a path through its own words exists."""
        return self.with_frames(topology.least_frames[list(self.words)].sum())


def durations_agree(durations: Sequence[float]) -> bool:
    """Tell whether streams of these lengths can be of one utterance."""
    return max(durations) - min(durations) <= max(_MISMATCH[0], _MISMATCH[1] * max(durations))


def common_duration(streams: Sequence[Stream]) -> float:
    """Return the duration of a row. Its streams start together, and must end about together."""
    durations = [stream.duration for stream in streams]
    if not durations_agree(durations):
        raise SklipError(
            f"its streams last {' and '.join(f'{d:.2f} s' for d in durations)}.",
            "Check their rates, and cut them to the same stretch of time.",
        )
    return max(durations)


def common_speech(streams: Sequence[Stream]) -> tuple[float, float] | None:
    """Return the time in which any of the streams holds speech, if all of them say."""
    spans = [stream.speech for stream in streams if stream.speech is not None]
    if len(spans) < len(streams):
        return None
    spans = [span for span in spans if span != NO_SPEECH] or spans
    return min(span[0] for span in spans), max(span[1] for span in spans)


def clock(streams: Sequence[Stream], rate: float, bounds: Array | None = None) -> Array:
    """Return the times of frames that cover the streams' speech, and any word ``bounds``."""
    start, end = 0.0, common_duration(streams)
    if speech := common_speech(streams):
        # A fixed margin, held where the clip is shorter, makes pauses of any length look alike.
        start, end = speech[0] - MARGIN, speech[1] + MARGIN
        if bounds is not None:
            start, end = min(start, bounds.min()), max(end, bounds.max())
    first = int(np.floor(start * rate + 0.51))
    return (first + 0.5 + np.arange(max(1, round((end - start) * rate)))) / rate


def _known_bounds(streams: Sequence[Stream], transcript: Sequence[str]) -> Array | None:
    words = next((stream.words for stream in streams if stream.words), None)
    if words is None:
        return None
    if [fold(part) for w in words for part in split_words(w.word)] == [*map(fold, transcript)]:
        return np.array([word[1:] for word in words])
    if len(transcript) == 1:  # A class may be a number, or a phrase of several words.
        return np.array([[words[0].start, words[-1].end]])
    raise SklipError(
        f"its words are {' '.join(word.word for word in words)!r}, but its y is"
        f" {' '.join(transcript)!r}.",
        "Make them agree, or leave the words out.",
    )


def _utterance(
    streams: Sequence[Stream | None], rate: float, transcript: Sequence[str], index: dict[str, int]
) -> Utterance:
    present = [stream for stream in streams if stream is not None]
    if not present:
        raise SklipError("all its streams are missing (None).", "Supply one, or remove the row.")
    bounds = _known_bounds(present, transcript) if transcript else None
    if unknown := [word for word in transcript if word not in index]:
        raise SklipError(
            f"the word {unknown[0]!r} was not in the training transcripts.", "Refit with it."
        )
    words = tuple(index[word] for word in transcript)
    return Utterance(streams, clock(present, rate, bounds), words, bounds)


def utterances(
    table: Array,
    rate: float,
    transcripts: Sequence[Sequence[str]] | None = None,
    vocabulary: Sequence[str] = (),
    *,
    skip_missing: bool = False,
    y: Any = None,
) -> list[Utterance]:
    """Put each row of a table of Streams on a clock of ``rate`` Hz that covers its speech."""
    index = {word: i for i, word in enumerate(vocabulary)}
    out, given = [], as_transcripts(y)
    for row, streams in enumerate(table):
        if skip_missing and first_cell(streams) is None:
            continue
        with naming(first_cell(streams), row):
            out.append(
                _utterance(list(streams), rate, transcripts[row] if transcripts else (), index)
            )
            said = [] if y is None else sentence_lengths(given[row])
            out[-1] = out[-1]._replace(sentences=said)
    return out


def first_cell(streams: Sequence[Stream | None]) -> Stream | None:
    """Return the stream by which to name a row."""
    return next((stream for stream in streams if stream is not None), None)


def in_canonical_order(rows: Sequence[Utterance]) -> list[Utterance]:
    """Sort by transcript and content, so that training does not depend on the order of X."""
    order = canonical_order([row.present[0] for row in rows], [row.words for row in rows])
    return [rows[i] for i in order]
