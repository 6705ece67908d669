"""Cutting long recordings into utterances, so that aligning them takes linear time."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sklip._utils import Array
from sklip.exceptions import SklipError
from sklip.hmm._utterance import MARGIN, Utterance, clock
from sklip.hmm.decoding import Graph, Topology, transcript_graph
from sklip.segmentation import Activity, lip_activity, sound_activity

LONG = 10.0  # seconds, past which a row is cut
_LONGEST = 90.0  # seconds that are aligned whole, where there is no way to cut them
_SENTENCE = 0.15  # seconds over which the dips within a sentence are smoothed away
_AROUND = np.array([-0.3, 0.2])  # seconds of a sentence's pauses that go with it
_PIECE = 5.0  # seconds of known words that go into one utterance
_SLOW = 0.75  # seconds a word, from which each may have a pause of its own
_LEAD = 0.15  # seconds by which the lips start before the sound
_BEAM, _PACE = 8, 0.25  # places in the transcript that are kept; the spread of the log pace
_COUNTED = 5.0  # frames a second that count, since neighbours repeat each other


def is_long(row: Utterance) -> bool:
    """Tell whether a row must be cut before it is aligned."""
    return len(row.words) > 1 and row.times[-1] - row.times[0] > LONG


def piece(row: Utterance, rate: float, span: ArrayLike, words: slice) -> Utterance:
    """Return the utterance within ``span`` seconds of a row."""
    lead, span = row.present[0], np.asarray(span)
    start = np.floor(max(0, span[0] - 2 * MARGIN) * lead.rate) / lead.rate
    speech = max(0, span[0] - start), span[1] - start
    streams = [
        s and s.cut(start, span[1] + 2 * MARGIN).replace(speech=speech, words=None)
        for s in row.streams
    ]
    bounds = None if row.bounds is None else row.bounds[words] - start
    times = clock([s for s in streams if s is not None], rate, bounds)
    return Utterance(streams, times, row.words[words], bounds)


def share_words(
    words: Sequence[int], seconds: Array, fit: Callable[[int, Sequence[int]], Array]
) -> list[slice]:
    """Share a transcript among pieces that hold so many ``seconds`` of speech.

    ``fit(piece, words)`` gives its log-likelihood if it held none of the words, one, two and so on.
    """
    left, paths = np.cumsum(seconds[::-1])[::-1], {0: (0.0, (0, None))}
    for i in range(len(seconds)):
        reached: dict[int, Any] = {}
        for first, (score, path) in paths.items():
            usual = max(0.01, (len(words) - first) * seconds[i] / left[i])
            counts = np.arange(min(len(words) - first, int(2 * usual) + 3) + 1)
            scores = score - 0.5 * (np.log((counts + 1) / (usual + 1)) / _PACE) ** 2
            scores += fit(i, words[first : first + counts[-1]] or words[:1])[: len(counts)]
            for end, total in zip((first + counts).tolist(), scores.tolist()):
                if end not in reached or total > reached[end][0]:
                    reached[end] = total, (end, path)
        paths = dict(sorted(reached.items(), key=lambda item: -item[1][0])[:_BEAM])
    best = paths.get(len(words))
    link: Any = (best or next(iter(paths.values())))[1]
    ends = []
    while link is not None:
        ends.append(link[0])
        link = link[1]
    ends[0] = len(words)
    return [slice(*pair) for pair in itertools.pairwise(ends[::-1])]


def prefix_scores(
    topology: Topology, words: Sequence[int], scores: Callable[[Graph], Array], rate: float
) -> Array:
    """Return the ``fit`` of `share_words`, given what ``scores`` a graph's states."""
    graph = transcript_graph(topology, words)
    return np.maximum(graph.junction_scores(scores(graph), best=True)[1::2], -1e9) * _COUNTED / rate


def cut_long_rows(rows: list[Utterance], rate: float, use_audio: bool) -> list[Utterance]:
    """Return the rows, with each long one as its utterances."""
    return [
        part for row in rows for part in (_cut(row, rate, use_audio) if is_long(row) else [row])
    ]


def _cut(row: Utterance, rate: float, use_audio: bool) -> list[Utterance]:
    n = len(row.words)
    if row.bounds is not None:
        return _known_words(row, rate)
    heard = sound_activity(row.soundtrack) if use_audio else None
    for activity, shift in ((heard, [-_LEAD, 0]), (lip_activity(row.present[0]), [0, _LEAD])):
        if activity is None or (found := _utterances(row, activity)) is None:
            continue
        edges = np.maximum(found[0] + np.array(shift), 0).ravel()
        spans = np.maximum.accumulate(edges).reshape(-1, 2)
        if len(spans) == n:
            return _known_words(row._replace(bounds=spans), rate)
        ends = np.cumsum([0, *found[1]])
        return [
            piece(row, rate, span + _AROUND, slice(*ends[i : i + 2]))
            for i, span in enumerate(spans)
        ]
    if row.present[0].duration > _LONGEST:
        raise SklipError(
            f"its pauses do not fit its {n} words, and it is too long to align whole.",
            "End the words before each pause with a full stop or a line break, or cut the clip.",
            source=row.present[0].source,
        )
    return [row]


def _utterances(row: Utterance, activity: Activity) -> tuple[Array, Sequence[int]] | None:
    """Return the seconds of a row's utterances, and their numbers of words, if pauses show them.

    They are the transcript's sentences, or its single words, or else equal shares of it.
    """
    n, rough = len(row.words), activity.rough_count()
    if row.times[-1] - row.times[0] >= _SLOW * n and 0.7 * n <= rough <= 1.5 * n:
        spans, sure = activity.takes(n)
        if sure > -1:  # The transcript settles a count that is only in doubt.
            return spans, [1] * n
    activity = activity.smoothed(_SENTENCE)
    rough, marked = activity.rough_count(), sum(row.sentences) == n and len(row.sentences) > 1
    shares = [row.sentences] if marked else []
    shares += [
        [k] * (n // k) for k in range(2, 13) if n % k == 0 and abs(n // k - rough) <= 0.15 * rough
    ]
    for counts in shares:
        spans, sure = activity.takes(len(counts))
        if sure > -0.3 and len(counts) > 2:
            return spans, counts
    return None


def _known_words(row: Utterance, rate: float) -> list[Utterance]:
    """Cut a row between words whose bounds are known, and keep each clock off its neighbours."""
    assert row.bounds is not None
    row = row._replace(streams=[s and s.replace(soundtrack=None) for s in row.streams])
    bounds, parts = np.vstack([row.bounds, [np.inf, -np.inf]]), []  # type: ignore[list-item]
    ends = np.flatnonzero(np.diff(bounds[:-1, 0] // _PIECE, append=-1)) + 1
    for first, last in itertools.pairwise([0, *ends]):
        start, end = bounds[first, 0], bounds[last - 1, 1]
        part = piece(row, rate, (start, end), slice(first, last))
        assert part.bounds is not None
        times = part.times + start - part.bounds[0, 0]
        own = (min(bounds[first - 1, 1], start) <= times) & (times <= max(bounds[last, 0], end))
        parts.append(part._replace(times=part.times[own]) if own.any() else part)
    return parts
