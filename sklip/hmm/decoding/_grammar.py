"""What may be said."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Self

from sklip._utils import as_trained, split_words
from sklip.exceptions import SklipError
from sklip.hmm.decoding._graph import Graph, word_graph
from sklip.hmm.decoding._topology import Topology


class Grammar:
    """The sentences that a recognizer may answer with.

    Parameters
    ----------
    slots : list of lists of str
        The words allowed at each place in a sentence, with None where it may stay empty.

    Attributes
    ----------
    arcs : list of (from, to, word, cost)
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
        slot = ["*"] if words is None else [str(word) for word in words if word != ""]
        if isinstance(words, str) or not slot:
            raise ValueError(f"words is {words!r}. Give a list of at least one word.")
        grammar = cls([slot])
        grammar.arcs = [(0, 0, word, 0.0) for word in slot]
        return grammar

    @property
    def words(self) -> list[str]:
        """The words that it names, sorted."""
        return sorted({word for _, _, word, _ in self.arcs if word and word != "*"})

    @property
    def is_open(self) -> bool:
        """Whether sentences can be of any length."""
        return any(end <= start for start, end, _, _ in self.arcs)

    def compile(self, topology: Topology, vocabulary: Sequence[str], penalty: float = 0) -> Graph:
        """Return the graph of the word models that follows this grammar.

        Parameters
        ----------
        topology : Topology
        vocabulary : list of str
            The word of each model.
        penalty : float, default=0
            The log-likelihood that a word costs, where sentences can be of any length.
        """
        arcs = self.indexed(vocabulary)
        return word_graph(topology, arcs, penalty if self.is_open else 0)

    def indexed(self, vocabulary: Sequence[str]) -> list[tuple[int, int, int | None, float]]:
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
        if untrained:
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
