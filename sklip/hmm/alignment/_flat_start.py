"""Utterances whose word bounds are improved step by step, with one Gaussian a state."""

from collections.abc import Sequence

import numpy as np

from sklip._media import in_seconds, spoken
from sklip._utils import Array
from sklip.dsp import sample, splice
from sklip.hmm._emissions import TrainingPass
from sklip.hmm._mixtures import Mixtures
from sklip.hmm._training import expectation
from sklip.hmm._utterance import Utterance
from sklip.hmm.decoding import SILENCE, Graph, Topology, TopologyMaker, transcript_graph

SHARED_VARIANCE = 1e12  # smoothing that leaves all states one variance
_FORBIDDEN = np.float32(-1e3)  # the score of a frame in a state that its known word lacks
_SILENCE_EDGE = 0.08  # seconds that the outer states of a silence start with


def _even_bounds(row: Utterance) -> Array:
    if row.bounds is not None:
        return row.bounds
    stream = row.present[0]
    edges = np.linspace(*in_seconds(spoken(stream), stream.rate), len(row.words) + 1)
    return np.column_stack([edges[:-1], edges[1:]])


def _spread_states(topology: Topology, row: Utterance, bounds: Array) -> Array:
    """Return the path that spreads each word's states evenly between its bounds."""
    times = row.times
    nearest = np.searchsorted((bounds[1:, 0] + bounds[:-1, 1]) / 2, times)
    start, end = bounds[nearest].T
    states = [topology.states[word] for word in row.words]
    sizes = np.array([len(own) for own in states])
    place = np.clip((times - start) / (end - start + 1e-9), 0, 1 - 1e-9) * sizes[nearest]
    path = np.concatenate(states)[(np.cumsum(sizes) - sizes)[nearest] + place.astype(int)]
    if topology.silence:
        closing, resting, opening = topology.states[SILENCE]
        path[(times < start) | (times > end)] = resting
        path[(times < start) & (times > start - _SILENCE_EDGE)] = opening
        path[(times > end) & (times < end + _SILENCE_EDGE)] = closing
    return path


def word_constraints(graph: Graph, row: Utterance) -> Array:
    """Return scores that keep a row's states inside their words' known bounds, or else a 0."""
    if row.bounds is None or not graph.topology.silence:
        return np.zeros((), np.float32)
    allowed = np.zeros((graph.topology.n_states, len(row.times)), bool)
    for word, (start, end) in zip(row.words, row.bounds):
        allowed[graph.topology.states[word]] |= (start <= row.times) & (row.times < end)
    allowed[graph.topology.states[SILENCE]] = ~allowed.any(axis=0)
    return _FORBIDDEN * ~allowed[graph.states]


class FlatStartAligner:
    """Aligns utterances from evenly spread words, by improving their bounds step by step."""

    def __init__(self, rows: list[Utterance], n_words: int, rate: float) -> None:
        self.rows, self.n_words, self.rate = rows, n_words, rate
        self.bounds = [_even_bounds(row) for row in rows]

    def rebuild_topology(self, make: TopologyMaker) -> None:
        """Make word models for the present bounds, and spread their states between them."""
        words = np.concatenate([row.words for row in self.rows])
        lengths = np.diff(np.concatenate(self.bounds)).ravel() * self.rate
        counts = np.bincount(words, minlength=self.n_words)
        means = np.bincount(words, lengths, self.n_words) / np.maximum(counts, 1)
        self.topology = topology = make(np.where(counts, means, lengths.mean()))
        self.rows = [row.long_enough_for(topology) for row in self.rows]
        self.paths = [_spread_states(topology, *pair) for pair in zip(self.rows, self.bounds)]
        self.graphs = transcript_graphs(topology, self.rows)

    def frames(self) -> list[Array]:
        return [sample(r.present[0].frames, r.present[0].rate, r.times) for r in self.rows]

    def realign(self, frames: list[Array], schedule: Sequence[float], smoothing: float) -> None:
        """Train one Gaussian a state, and align with them.

        There is an EM step for each entry of ``schedule``, in which so many frames a second
        count. Starting with few keeps early mistakes from hardening.
        """
        model = Mixtures.from_paths(frames, self.paths, self.topology.n_states, SHARED_VARIANCE)
        biases = [word_constraints(*pair) for pair in zip(self.graphs, self.rows)]
        graphs, numbers = dict(enumerate(self.graphs)), {i: i for i in range(len(frames))}
        for per_second in schedule:
            score, sums = model.accumulator(frames)
            learner = TrainingPass(score), numbers
            arcs = expectation(graphs, [learner], min(1, per_second / self.rate), biases)[1]
            model = model.reestimated(sums[0], smoothing)
            self.topology.reestimate(arcs)
        for i, (graph, row, bias) in enumerate(zip(self.graphs, self.rows, biases)):
            path = graph.viterbi(model.score(frames[i], graph.states)[0] + bias)
            self.paths[i] = path.states
            if row.bounds is None:
                self.bounds[i] = word_bounds(path.words, row.times, self.rate)


def word_bounds(words: Sequence[tuple[int, int, int]], times: Array, rate: float) -> Array:
    """Return ``(words, 2)`` starts and ends in seconds, from the frames of a path."""
    edges = np.concatenate(
        [[times[0] - 0.5 / rate], (times[1:] + times[:-1]) / 2, [times[-1] + 0.5 / rate]]
    )
    return edges[np.array([word[1:] for word in words], int).reshape(-1, 2)]


def transcript_graphs(topology: Topology, rows: Sequence[Utterance]) -> list[Graph]:
    """Return each row's graph. Rows with the same words share one."""
    graphs = {words: transcript_graph(topology, words) for words in {row.words for row in rows}}
    return [graphs[row.words] for row in rows]


def with_slopes(frames: Array, rate: float) -> Array:
    """Append each feature's change over about 80 ms."""
    before, _, after = np.hsplit(splice(frames, 1, max(1, round(0.03 * rate))), 3)
    return np.hstack([frames, after - before])
