"""The N best sentences, by Lawler's partition of the rest (Lawler 1972, second-hand)."""

import contextlib
import heapq
from collections.abc import Sequence

from sklip._utils import Array
from sklip.exceptions import SklipError
from sklip.hmm.decoding._grammar import Arc, states_after
from sklip.hmm.decoding._graph import word_graph
from sklip.hmm.decoding._topology import Topology

_END = -1  # stands for a sentence's end, among the words that may not come next


def _starting(arcs: Sequence[Arc], prefix: Sequence[int], barred: set[int]) -> list[Arc]:
    """Return the grammar of sentences that start with ``prefix``, and go on with none barred."""
    n, costs, end = len(prefix), states_after(arcs, prefix), max(b for _, b, _, _ in arcs)
    out: list[Arc] = [(i, i + 1, word, 0) for i, word in enumerate(prefix)]
    out += [
        (n, n + 1 + b, w, costs[a] + c)
        for a, b, w, c in arcs
        if a in costs and w not in {None, *barred}
    ]
    out += [(n + 1 + a, n + 1 + b, w, c) for a, b, w, c in arcs]
    # A last state of its own, so that an early end cannot go on round a loop.
    out.append((n + 1 + end, n + 2 + end, None, 0))
    return out + [(n, n + 2 + end, None, costs.get(end, 0))] * (end in costs and _END not in barred)


def best_sentences(
    topology: Topology, arcs: Sequence[Arc], penalty: float, emitted: Array, n: int
) -> list[tuple[list[int], float]]:
    """Return up to n sentences with their best paths' scores, given the scores of all states."""
    found: list[tuple[list[int], float]] = []
    waiting: list[tuple[float, list[int], int, set[int]]] = []

    def search(prefix: list[int], barred: set[int]) -> None:
        graph = word_graph(topology, _starting(arcs, prefix, barred), penalty)
        with contextlib.suppress(SklipError):  # No such sentence fits.
            path = graph.viterbi(emitted[graph.states])
            heapq.heappush(
                waiting, (-path.score, [w for w, _, _ in path.words], len(prefix), barred)
            )

    search([], set())
    while waiting and len(found) < n:
        cost, words, fixed, barred = heapq.heappop(waiting)
        found.append((words, -cost))
        for i, word in enumerate([*words, _END][fixed:] if len(found) < n else (), fixed):
            search(words[:i], {word} | (barred if i == fixed else set()))
    return found
