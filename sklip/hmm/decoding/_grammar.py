"""What may be said."""

import itertools
import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from sklip._rejection import NONE
from sklip._utils import as_trained, split_words, unify
from sklip.exceptions import SklipError
from sklip.hmm.decoding._graph import Graph, word_graph
from sklip.hmm.decoding._topology import Topology

#: From a state, to a state, by a word's index or by none, at a cost.
Arc = tuple[int, int, int | None, float]


class Grammar:
    """The sentences that a recognizer may answer with.

    Parameters
    ----------
    slots : list of lists of str
        The words allowed at each place in a sentence, with None where it may stay empty.

    Attributes
    ----------
    arcs : list of ``(from, to, word, cost)``
        Moves between numbered states, from state 0 to the last. A word of None says nothing, and
        leads to a later state. ``"*"`` is any trained word. Costs are negative log-probabilities.

    Examples
    --------
    >>> Grammar([["turn"], ["left", "right"], ["please", None]]).words
    ['left', 'please', 'right', 'turn']
    """

    arcs: list[tuple[int, int, str | None, float]]

    def __init__(self, slots: Sequence[Sequence[str | None]]) -> None:
        if not len(slots) or any(isinstance(slot, str) or not len(slot) for slot in slots):
            raise ValueError(f"grammar is {slots!r}. Give a list of slots, each a list of words.")
        self.arcs = [
            (i, i + 1, None if word in (None, "") else str(word), 0.0)
            for i, slot in enumerate(slots)
            for word in slot
        ]

    @classmethod
    def loop(cls, words: Iterable[str] | None = None) -> Self:
        """Return the grammar of any number of ``words`` in any order. By default, of all."""
        if isinstance(words, str):
            raise ValueError(f"words is {words!r}. Give a list of words.")
        return cls._of([(0, 0, str(word), 0.0) for word in (["*"] if words is None else words)])

    @classmethod
    def from_sentences(cls, sentences: Iterable[Any]) -> Self:
        """Return the grammar of exactly these sentences, each a string or a list of words."""
        states: dict[tuple[str, ...], int] = {(): 0}
        arcs, ends = [], set()
        for words in _sentences(sentences):
            for n in range(1, len(words) + 1):
                if words[:n] not in states:
                    states[words[:n]] = len(states)
                    arcs.append((states[words[: n - 1]], states[words[:n]], words[n - 1], 0.0))
            ends.add(states[words])
        return cls._of([*arcs, *((end, len(states), None, 0.0) for end in sorted(ends))])

    @classmethod
    def bigram(cls, transcripts: Iterable[Any], *, weight: float = 8.0) -> Self:
        """Return a loop in which each word is as likely after another as in the transcripts.

        Unseen pairs fall back on the words' own frequencies, by Witten-Bell smoothing. ``weight``
        multiplies the costs, since frames that repeat each other would outweigh them.
        """
        said = _sentences(transcripts)
        words = sorted({word for sentence in said for word in sentence})
        state = {word: i + 1 for i, word in enumerate(words)}
        back, end = len(words) + 1, len(words) + 2
        seen = [pair for s in said for pair in itertools.pairwise([0, *(state[w] for w in s), end])]
        pairs, counts, lone = Counter(seen), *(Counter(pair[i] for pair in seen) for i in (0, 1))
        kinds, names = Counter(a for a, _ in pairs), dict(enumerate(words, 1))
        chances = {(a, b): n / (counts[a] + kinds[a]) for (a, b), n in pairs.items()}
        chances |= {(a, back): kinds[a] / (counts[a] + kinds[a]) for a in counts}
        chances |= {(back, b): n / len(seen) for b, n in lone.items()}
        return cls._of(
            [(a, b, names.get(b), -weight * math.log(p)) for (a, b), p in chances.items()]
        )

    @classmethod
    def _of(cls, arcs: list[Any]) -> Self:
        if not any(word for _, _, word, _ in arcs):
            raise ValueError("The grammar has no words. Give at least one.")
        grammar = cls.__new__(cls)
        grammar.arcs = arcs
        return grammar

    @property
    def words(self) -> list[str]:
        """The words that it names, sorted."""
        return sorted({word for _, _, word, _ in self.arcs if word and word != "*"})

    @property
    def is_open(self) -> bool:
        """Whether sentences can be of any length."""
        return any(end <= start for start, end, _, _ in self.arcs)

    def compile(
        self,
        topology: Topology,
        vocabulary: Sequence[str],
        penalty: float = 0,
        *,
        repeated: bool = False,
    ) -> Graph:
        """Return the graph of the word models that follows this grammar.

        Parameters
        ----------
        topology : Topology
        vocabulary : list of str
            The word of each model.
        penalty : float, default=0
            The log-likelihood that a word costs, where sentences can be of any length.
        repeated : bool, default=False
            Allow several sentences.
        """
        arcs = self.indexed(vocabulary)
        return word_graph(topology, arcs, penalty if self.is_open else 0, repeated=repeated)

    def most_frames(self, topology: Topology, vocabulary: Sequence[str]) -> float:
        """Return how long the longest sentence of a closed grammar usually lasts."""
        frames: dict[int, float] = {0: 0}
        for a, b, word, _ in sorted(self.indexed(vocabulary, warn=False), key=lambda arc: arc[0]):
            length = 0 if word is None else np.sum(1 / (1 - np.diag(topology.arcs(word))[:-1]))
            frames[b] = max(frames.get(b, 0), frames.get(a, 0) + length)
        return max(frames.values())

    def rivals(self, vocabulary: Sequence[str]) -> dict[int, list[int]]:
        """Return, for each word, those that can stand in its place, itself included."""
        leaving = defaultdict(set)
        for a, _, word, _ in self.indexed(vocabulary, warn=False):
            if word is not None:
                leaving[a].add(word)
        rivals: dict[Any, set[Any]] = defaultdict(set)
        for words in leaving.values():
            for word in words:
                rivals[word] |= words
        return {word: sorted(others) for word, others in rivals.items()}

    def sentence_numbers(self, words: Sequence[str], vocabulary: Sequence[str]) -> list[int]:
        """Return, for the words of several sentences in a row, which one each belongs to."""
        arcs, numbers, number, begun = self.indexed(vocabulary, warn=False), [], 0, []
        for word in map(vocabulary.index, words):
            begun.append(word)
            if not states_after(arcs, begun):
                number, begun = number + 1, [word]
            numbers.append(number)
        return numbers

    def indexed(self, vocabulary: Sequence[str], *, warn: bool = True) -> list[Arc]:
        """Return the arcs with words as indices. Warn of those that were not trained."""
        index = {word: [i] for i, word in enumerate(vocabulary)}
        models: dict[str | None, Sequence[int | None]] = {None: [None], "*": range(len(index))}
        for word in self.words:
            models[word] = index.get(
                " ".join(as_trained(split_words(word) or [word], vocabulary)), []
            )
        arcs = [(a, b, model, cost) for a, b, word, cost in self.arcs for model in models[word]]
        untrained, reached = [word for word in self.words if not models[word]], {0}
        while further := {b for a, b, _, _ in arcs if a in reached} - reached:
            reached |= further
        if max(b for _, b, _, _ in self.arcs) not in reached or all(a[2] is None for a in arcs):
            slot = [word for a, _, word, _ in self.arcs if a == max(reached)]
            raise SklipError(
                f"no word of the grammar's slot {slot} is in the training transcripts.",
                "Add clips of them, or remove the slot.",
            )
        if NONE in index and "*" not in [word for _, _, word, _ in self.arcs]:
            arcs.append((0, max(b for _, b, _, _ in self.arcs), index[NONE][0], 0.0))
        if untrained and warn:
            warnings.warn(
                f"The grammar's words {untrained} are in no training transcript, so they cannot be"
                " recognised. Add clips of them.",
                stacklevel=3,
            )
        return arcs

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grammar) and self.arcs == other.arcs

    def __repr__(self) -> str:
        return f"<Grammar of {len(self.words) or 'any'} words>"


def states_after(arcs: Sequence[Arc], words: Sequence[int]) -> dict[int, float]:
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


def _sentences(given: Iterable[Any]) -> list[tuple[str, ...]]:
    """Return sentences as words, each in one spelling."""
    if isinstance(given, str):
        raise ValueError(f"the sentences are {given!r}. Give a list of them.")
    said = [words for sentence in given if (words := split_words(sentence))]
    spelt = iter(unify(word for words in said for word in words))
    return [tuple(next(spelt) for _ in words) for words in said]
