"""Decoding by token passing (Young, Russell and Thornton 1989, second-hand)."""

from typing import NamedTuple

import numpy as np

from sklip._utils import Array, kernel
from sklip.hmm.decoding._graph import Graph, check_reached
from sklip.hmm.decoding._trellis import IMPOSSIBLE

_PIECE = 2**16  # links that may be made before the dead ones are dropped
_WORD, _FIRST, _LAST, _BEFORE = range(4)  # the columns of a link. Link 0 ends every history.


class Token(NamedTuple):
    """A word of the graph, its first frame, and the frame after its last."""

    word: int
    first: int
    last: int


@kernel()
def _pass_tokens(
    emitted: Array, columns: Array, starts: Array, sources: Array, weights: Array, words: Array,
    time: int, scores: Array, tokens: Array, links: Array, n_links: int,
) -> int:  # fmt: skip
    """Move each node's best token through the frames, and return how many links there are.

    A token is its last link, and the frame at which it entered its model.
    """
    n_emitting, old_scores, old = len(columns), scores.copy(), tokens.copy()
    for t in range(-1 if time == 0 else 0, emitted.shape[1]):
        old_scores[:], old[:] = scores, tokens
        for node in range(n_emitting + 1 if t < 0 else 0, len(scores)):
            before = old_scores if node < n_emitting else scores
            top, source = IMPOSSIBLE, 0
            for edge in range(starts[node], starts[node + 1]):
                if before[sources[edge]] + weights[edge] > top:
                    top, source = before[sources[edge]] + weights[edge], int(sources[edge])
            if node < n_emitting:
                scores[node], tokens[node, 0] = top + emitted[columns[node], t], old[source, 0]
                tokens[node, 1] = old[source, 1] if source < n_emitting else time + t
                continue
            scores[node], tokens[node, 0] = top, tokens[source, 0]
            if top > IMPOSSIBLE / 2 and source < n_emitting and words[source] >= 0:
                links[n_links, _WORD], links[n_links, _FIRST] = words[source], tokens[source, 1]
                links[n_links, _LAST], links[n_links, _BEFORE] = time + t + 1, tokens[source, 0]
                tokens[node, 0], n_links = n_links, n_links + 1
    return n_links


@kernel()
def _reference_counts(links: Array, ends: Array) -> Array:
    """Return how many of the histories that end at ``ends`` run through each link."""
    counts = np.zeros(len(links), np.int64)
    for end in ends:
        counts[end] += 1
    for link in range(len(links) - 1, 0, -1):
        counts[links[link, _BEFORE]] += counts[link]
    return counts


class Decoder:
    """Finds the best words of a graph, in frames that arrive in pieces.

    A word is final once every path that is still alive has it. Only words that are not yet final
    are kept, and any way of cutting the frames gives the same words.

    Attributes
    ----------
    n_frames : int
        Frames taken so far.

    References
    ----------
    S. Young, N. Russell and J. Thornton, "Token passing: a simple conceptual model for connected
    speech recognition systems", 1989 (second-hand).
    """

    def __init__(self, graph: Graph) -> None:
        self.graph, self.n_frames = graph, 0
        self._edges = graph.edges()
        n_nodes = len(self._edges[0]) - 1
        self._scores, self._tokens = np.full(n_nodes, IMPOSSIBLE), np.zeros((n_nodes, 2), np.int64)
        self._scores[graph.n_emitting] = 0
        self._links = np.zeros((1, 4), np.int64)

    def push(self, emitted: Array) -> list[Token]:
        """Take ``(graph.states, T)`` log-likelihoods, and return the words that became final."""
        graph, final = self.graph, []
        graph.check_scores(emitted)
        n_junctions = len(self._scores) - graph.n_emitting
        step = max(1, _PIECE // n_junctions)
        for first in range(0, emitted.shape[1], step):
            piece = np.ascontiguousarray(emitted[:, first : first + step], np.float32)
            links = np.empty((len(self._links) + n_junctions * piece.shape[1], 4), np.int64)
            links[: len(self._links)] = self._links
            n_links = _pass_tokens(
                piece, graph.columns, *self._edges, graph.words,
                self.n_frames, self._scores, self._tokens, links, len(self._links),
            )  # fmt: skip
            self.n_frames += piece.shape[1]
            final += self._partial_traceback(links[:n_links])
        return final

    def close(self) -> list[Token]:
        """Return the words that are left on the best path to the graph's end."""
        check_reached(self._scores[-1], self.n_frames)
        link, words = self._tokens[-1, 0], []
        while link:
            words.append(Token(*self._links[link, :_BEFORE].tolist()))
            link = self._links[link, _BEFORE]
        return words[::-1]

    def _partial_traceback(self, links: Array) -> list[Token]:
        """Return the links that all live tokens share, and keep only those that some still need."""
        ends = self._tokens[self._scores > IMPOSSIBLE / 2, 0]
        counts = _reference_counts(links, ends)
        shared = (counts == len(ends)) & (counts > 0)
        kept = (counts > 0) & ~shared
        number = np.cumsum(kept) * kept
        kept[0] = True
        self._links, self._tokens[:, 0] = links[kept], number[self._tokens[:, 0]]
        self._links[:, _BEFORE] = number[self._links[:, _BEFORE]]
        return [Token(*link) for link in links[1:][shared[1:], :_BEFORE].tolist()]


def decode(graph: Graph, emitted: Array) -> list[Token]:
    """Return the best words of a whole clip, which is the case of one piece."""
    decoder = Decoder(graph)
    return decoder.push(emitted) + decoder.close()
