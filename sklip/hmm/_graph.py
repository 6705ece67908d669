"""Word models joined into sparse graphs: a transcript, a grammar, a loop, or rival words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sklip._stream import Array
from sklip.exceptions import SklipError
from sklip.hmm import _trellis
from sklip.hmm._topology import SILENCE, Topology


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
    models : list of (model, from, to)
    skips : list of (from, to)
        Free moves, each to a later junction.
    penalty : float
        The log-likelihood that entering a word costs.

    Attributes
    ----------
    states : ndarray
        The distinct states in the graph. Scores are passed with one row for each.
    """

    def __init__(
        self,
        topology: Topology,
        models: Sequence[tuple[int, int, int]],
        skips: Sequence[tuple[int, int]],
        penalty: float = 0.0,
    ) -> None:
        self.topology = topology
        which, entry, leave = np.array(models).T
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
        edges = np.hstack([edges, base + np.array(skips, int).reshape(-1, 2).T])
        shift = topology.first_arc[index] - (np.cumsum(n_arcs) - n_arcs)
        arcs = np.arange(n_arcs.sum()) + np.repeat(shift, n_arcs)
        costs = penalty * (outer[0] & np.repeat(which != SILENCE, n_arcs))

        order = np.argsort(edges[1], kind="stable")
        self._arcs = np.concatenate([arcs, np.full(len(skips), -1)])[order]
        self._priced = (self._arcs >= 0).astype(float)  # Skips are free.
        self._costs = np.concatenate([costs, np.zeros(len(skips))])[order]
        # Unsigned indices spare the kernels a test for negative ones.
        self._columns, self._sources = columns.astype(np.uint32), edges[0, order].astype(np.uint32)
        starts = np.searchsorted(edges[1, order], np.arange(edges.max() + 2))
        self._starts = starts.astype(np.uint32)

    def _edges(self) -> tuple[Array, Array, Array]:
        weights = self.topology.log_arcs[self._arcs] * self._priced - self._costs
        return self._starts, self._sources, weights

    def junction_scores(self, emitted: Array, *, best: bool = False) -> Array:
        """Return the log-likelihood of reaching each junction with the last frame."""
        alpha = _trellis.forward(emitted, self._columns, *self._edges(), best)
        return alpha[-1, self.n_emitting :].copy()  # A view would keep the whole trellis alive.

    def posteriors(self, emitted: Array) -> tuple[float, Array, Array]:
        """Return the log-likelihood, the ``(states, T)`` occupancies, and the arc counts."""
        edges = self._edges()
        alpha = _trellis.forward(emitted, self._columns, *edges, False)
        occupancy, counts = _trellis.backward(alpha, self._columns, *edges, len(self.states))
        arcs = np.bincount(self._arcs + 1, counts, len(self.topology.log_arcs) + 1)[1:]
        return alpha[-1, -1], occupancy, arcs

    def viterbi(self, emitted: Array) -> Path:
        """Return the best path, given ``(states, T)`` log-likelihoods."""
        edges = self._edges()
        alpha = _trellis.forward(emitted, self._columns, *edges, True)
        if not alpha[-1, -1] > _trellis.IMPOSSIBLE / 2:
            raise SklipError(
                f"no path fits its {emitted.shape[1]} frames. Use a longer clip, or fewer states."
            )
        nodes, entered = _trellis.backtrace(alpha, self.n_emitting, *edges)
        firsts = np.flatnonzero(entered).tolist()
        tokens = zip(self.words[nodes[firsts]].tolist(), firsts, [*firsts[1:], len(nodes)])
        words = [token for token in tokens if token[0] != SILENCE]
        return Path(alpha[-1, -1], self.states[self._columns[nodes]], words)


def _with_pauses(
    topology: Topology,
    words: list[tuple[int, int, int]],
    pauses: list[tuple[int, int]],
    penalty: float = 0.0,
    skips: Sequence[tuple[int, int]] = (),
) -> Graph:
    silences = [(SILENCE, *pause) for pause in pauses if topology.silence]
    return Graph(topology, words + silences, [*pauses, *skips], penalty)


def slot_graph(
    topology: Topology, slots: Sequence[Sequence[int]], optional: Sequence[bool] = ()
) -> Graph:
    """Return the graph of one word from each slot in turn, or none from an ``optional`` one."""
    words = [(word, 2 * i + 1, 2 * i + 2) for i, slot in enumerate(slots) for word in slot]
    pauses = [(2 * i, 2 * i + 1) for i in range(len(slots) + 1)]
    skips = [(2 * i + 1, 2 * i + 3) for i, skip in enumerate(optional) if skip]
    return _with_pauses(topology, words, pauses, skips=skips)


def transcript_graph(topology: Topology, transcript: Sequence[int]) -> Graph:
    """Return the graph of the given words."""
    return slot_graph(topology, [[word] for word in transcript])


def loop_graph(topology: Topology, penalty: float) -> Graph:
    """Return the graph of any number of words in any order."""
    words = [(word, 1, 0) for word in range(topology.n_words)]
    return _with_pauses(topology, words, [(0, 1)], penalty)


def rival_graph(topology: Topology) -> Graph:
    """Return the graph in which word w, and any silence after it, ends at junction 3 + 2w."""
    words = [(word, 1, 2 + 2 * word) for word in range(topology.n_words)]
    return _with_pauses(topology, words, [(2 * i, 2 * i + 1) for i in range(topology.n_words + 1)])
