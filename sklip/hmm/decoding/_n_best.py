"""The N best sentences, by Lawler's partition of the rest (Lawler 1972, second-hand)."""

import contextlib
import heapq
from collections.abc import Sequence

import numpy as np

from sklip._utils import Array
from sklip.exceptions import SklipError
from sklip.hmm.decoding._graph import word_graph
from sklip.hmm.decoding._topology import Topology

Arc = tuple[int, int, int | None, float]
_END = -1  # stands for a sentence's end, among the words that may not come next


def _after(arcs: Sequence[Arc], words: Sequence[int]) -> dict[int, float]:
    """Return the states that can follow some words, and the least cost of getting there."""
    costs, skips = {0: 0.0}, sorted(arc for arc in arcs if arc[2] is None)
    for word in [None, *words]:
        if word is not None:
            steps = [(b, costs[a] + cost) for a, b, w, cost in arcs if w == word and a in costs]
            costs = dict(sorted(steps, key=lambda step: -step[1]))
        for a, b, _, cost in skips:
            if a in costs:
                costs[b] = min(costs.get(b, np.inf), costs[a] + cost)
    return costs


def _starting(arcs: Sequence[Arc], prefix: Sequence[int], barred: set[int]) -> list[Arc]:
    """Return the grammar of sentences that start with ``prefix``, and go on with none barred."""
    n, costs, end = len(prefix), _after(arcs, prefix), max(b for _, b, _, _ in arcs)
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
