"""Word models joined into sparse graphs: a transcript, a grammar, a loop, or rival words."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sklip._utils import Array
from sklip.exceptions import SklipError
from sklip.hmm.decoding import _trellis
from sklip.hmm.decoding._topology import SILENCE, Topology


class Path(NamedTuple):
    """The best way through a graph."""

    score: float
    states: Array  # of each frame
    words: list[tuple[int, int, int]]  # word, first frame, and the frame after its last


class Graph:
    """Models placed between numbered junctions. Paths run from junction 0 to the last.

    Parameters
    ----------
    topology : Topology
        Its transitions are looked up at each use, so the graph follows training.
    models : list of (model, from, to, cost)
    skips : list of (from, to, cost)
        Moves that take no time, each to a later junction.

    Attributes
    ----------
    states : ndarray
        The distinct states in the graph. Scores are passed with one row for each.
    least_frames : int
        The length of the shortest path that says a word.
    """

    def __init__(
        self,
        topology: Topology,
        models: Sequence[tuple[int, int, int, float]],
        skips: Sequence[tuple[int, int, float]],
    ) -> None:
        self.topology, self._moves = topology, (models, skips)
        which, entry, leave, prices = map(np.array, zip(*models))
        index = which % len(topology.states)
        sizes = np.array([len(topology.states[m]) for m in index])
        n_arcs = np.diff(topology.first_arc)[index]
        self.n_emitting = base = int(sizes.sum())
        self.words = np.repeat(which, sizes)
        self.states, columns = np.unique(
            np.concatenate([topology.states[m] for m in index]), return_inverse=True
        )
        ends = np.hstack([topology.ends[m] for m in index])  # (2, arcs), within each model
        outer = ends == np.repeat(sizes, n_arcs)
        inside = ends + np.repeat(np.cumsum(sizes) - sizes, n_arcs)
        edges = np.where(outer, base + np.repeat([entry, leave], n_arcs, axis=1), inside)
        edges = np.hstack([edges, base + np.array([skip[:2] for skip in skips]).T])
        shift = topology.first_arc[index] - (np.cumsum(n_arcs) - n_arcs)
        arcs = np.arange(n_arcs.sum()) + np.repeat(shift, n_arcs)
        costs = outer[0] * np.repeat(prices, n_arcs)

        order = np.argsort(edges[1], kind="stable")
        self._arcs = np.concatenate([arcs, np.full(len(skips), -1)])[order]
        self._priced = (self._arcs >= 0).astype(float)  # Skips have no transition.
        self._costs = np.concatenate([costs, [skip[2] for skip in skips]])[order]
        # Unsigned indices spare the kernels a test for negative ones.
        self.columns, self._sources = columns.astype(np.uint32), edges[0, order].astype(np.uint32)
        starts = np.searchsorted(edges[1, order], np.arange(edges.max() + 2))
        self._starts = starts.astype(np.uint32)

    @functools.cached_property
    def least_frames(self) -> int:
        models, skips = self._moves
        moves = [(a, b, self.topology.least_frames[m]) for m, a, b, _ in models if m != SILENCE]
        size, frames = len(self._starts) - 1 - self.n_emitting, {0: 0}
        for a, b, n in sorted(moves + [(a, b, 0) for a, b, _ in skips]):
            if a in frames:
                frames[b] = min(frames.get(b, 2**31), frames[a] + n)
        return int(frames.get(size - 1) or min(n for _, _, n in moves))

    def edges(self) -> tuple[Array, Array, Array]:
        """Return where the edges into each node start, their sources, and their log-weights."""
        weights = self.topology.log_arcs[self._arcs] * self._priced - self._costs
        return self._starts, self._sources, weights

    def check_scores(self, emitted: Array) -> None:
        """Refuse log-likelihoods of another shape, which the kernels would read past."""
        if emitted.ndim != 2 or len(emitted) != len(self.states):
            raise ValueError(
                f"The log-likelihoods have shape {emitted.shape}. Give a row for each of the"
                f" {len(self.states)} states, and a column for each frame."
            )

    def _forward(self, emitted: Array, best: bool) -> tuple[Array, tuple[Array, Array, Array]]:
        self.check_scores(emitted)
        edges = self.edges()
        return _trellis.forward(emitted, self.columns, *edges, best), edges

    def junction_scores(self, emitted: Array, *, best: bool = False) -> Array:
        """Return the log-likelihood of reaching each junction with the last frame."""
        alpha, _ = self._forward(emitted, best)
        return alpha[-1, self.n_emitting :].copy()  # A view would keep the whole trellis alive.

    def posteriors(self, emitted: Array) -> tuple[float, Array, Array]:
        """Return the log-likelihood, the ``(states, T)`` occupancies, and the arc counts."""
        alpha, edges = self._forward(emitted, best=False)
        occupancy, counts = _trellis.backward(alpha, self.columns, *edges, len(self.states))
        arcs = np.bincount(self._arcs + 1, counts, len(self.topology.log_arcs) + 1)[1:]
        return alpha[-1, -1], occupancy, arcs

    def viterbi(self, emitted: Array) -> Path:
        """Return the best path, given ``(states, T)`` log-likelihoods."""
        alpha, edges = self._forward(emitted, best=True)
        check_reached(alpha[-1, -1], emitted.shape[1])
        nodes, entered = _trellis.backtrace(alpha, self.n_emitting, *edges)
        firsts = np.flatnonzero(entered).tolist()
        tokens = zip(self.words[nodes[firsts]].tolist(), firsts, [*firsts[1:], len(nodes)])
        words = [token for token in tokens if token[0] != SILENCE]
        return Path(alpha[-1, -1], self.states[self.columns[nodes]], words)


def check_reached(score: float, n_frames: int) -> None:
    """Raise if no path reached the end of its graph."""
    if not score > _trellis.IMPOSSIBLE / 2:
        raise SklipError(
            f"no path fits its {n_frames} frames.", "Use a longer clip, or fewer states."
        )


def word_graph(
    topology: Topology,
    arcs: Sequence[tuple[int, int, int | None, float]],
    penalty: float = 0.0,
    *,
    repeated: bool = False,
) -> Graph:
    """Return the graph of ``(from, to, word or None, cost)`` arcs, with a pause at each state.

    State i is junction 2i, and its pause leads to junction 2i + 1. A word costs ``penalty`` more.
    If ``repeated``, a sentence may follow another.
    """
    if repeated:  # Whatever word can end a sentence can also lead back to the start.
        ending = {max(b for _, b, _, _ in arcs)}
        for a, b, w, _ in sorted(arcs, key=lambda arc: -arc[0]):
            ending |= {a} if w is None and b in ending else set()
        arcs = [
            *arcs,
            *((a, 0, w, cost) for a, b, w, cost in arcs if w is not None and b in ending),
        ]
    pauses = [(2 * i, 2 * i + 1, 0.0) for i in range(1 + max(b for _, b, _, _ in arcs))]
    words = [(w, 2 * a + 1, 2 * b, cost + penalty) for a, b, w, cost in arcs if w is not None]
    skips = [(2 * a + 1, 2 * b + 1, cost) for a, b, w, cost in arcs if w is None]
    silences = [(SILENCE, *pause) for pause in pauses if topology.silence]
    return Graph(topology, words + silences, pauses + skips)


def slot_graph(topology: Topology, slots: Sequence[Sequence[int]]) -> Graph:
    """Return the graph of one word from each slot in turn."""
    return word_graph(topology, [(i, i + 1, w, 0) for i, slot in enumerate(slots) for w in slot])


def transcript_graph(topology: Topology, transcript: Sequence[int]) -> Graph:
    """Return the graph of the given words."""
    return slot_graph(topology, [[word] for word in transcript])


def rival_graph(topology: Topology) -> Graph:
    """Return the graph in which word w, and any silence after it, ends at junction 3 + 2w."""
    return word_graph(topology, [(0, word + 1, word, 0) for word in range(topology.n_words)])
