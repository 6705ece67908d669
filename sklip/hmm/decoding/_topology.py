"""Which states make up each word, and the transitions among them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sklip._utils import Array, fold
from sklip.exceptions import SklipError

SILENCE = -1  # its index among the models
_STATES_A_PHONE = 3
_PRIOR_COUNT = 2.0  # added to every arc, so that none dies for want of examples


def _left_to_right(n: int) -> Array:
    arcs = np.zeros((n + 1, n + 1))
    arcs[n, 0] = 1
    arcs[range(n), range(n)], arcs[range(n), range(1, n + 1)] = 0.65, 0.35
    return arcs


def _least_frames(arcs: Array) -> int:
    """Return the length of the shortest path through a model."""
    reached, frames = arcs[-1, :-1] > 0, 1
    while not arcs[:-1, -1][reached].any():
        reached, frames = reached @ arcs[:-1, :-1] > 0, frames + 1
    return frames


# The lips come to rest, rest, and get ready to speak. A pause may pass over any of these.
_SILENCE_ARCS = np.array(
    [[0.7, 0.2, 0.05, 0.05], [0.02, 0.9, 0.04, 0.04], [0, 0.05, 0.7, 0.25], [0.4, 0.4, 0.2, 0]]
)


class Topology:
    """Word models over one pool of states, which they may share.

    Parameters
    ----------
    states : list of ndarray
        For each word, its states in order. With ``silence``, the last entry is its model.
    arcs : list of ndarray
        For each model of n states, ``(n + 1, n + 1)`` transition probabilities. Row n enters
        the model, and column n leaves it.
    silence : bool
        Whether a silence may come before, between and after the words.
    """

    def __init__(self, states: Sequence[Array], arcs: Sequence[Array], silence: bool) -> None:
        self.states, self.silence = list(states), silence
        self.n_words = len(states) - silence
        self.n_states = 1 + max(int(own.max()) for own in states)
        self.least_frames = np.array([_least_frames(matrix) for matrix in arcs[: self.n_words]])
        # All arcs in one flat list, model by model. Graph edges point into it.
        self.ends = [np.array(np.nonzero(matrix)) for matrix in arcs]
        self.first_arc = np.cumsum([0] + [ends.shape[1] for ends in self.ends])
        self.log_arcs = np.log(np.concatenate([matrix[matrix > 0] for matrix in arcs]))

    @classmethod
    def of_states(cls, states: Sequence[Array], silence: bool) -> Topology:
        """Return left-to-right words over the given states."""
        states, arcs = list(states), [_left_to_right(len(own)) for own in states]
        if silence:
            states.append(1 + max(own.max() for own in states) + np.arange(3))
            arcs.append(_SILENCE_ARCS)
        return cls(states, arcs, silence)

    @classmethod
    def of_words(cls, lengths: Array, silence: bool) -> Topology:
        """Return whole-word models, each with that many states of its own."""
        return cls.of_states(np.split(np.arange(lengths.sum()), np.cumsum(lengths)[:-1]), silence)

    def arcs(self, model: int) -> Array:
        """Return a model's transition matrix, in the form that the constructor takes."""
        model, n = model % len(self.states), len(self.states[model])
        matrix = np.zeros((n + 1, n + 1))
        own = slice(self.first_arc[model], self.first_arc[model + 1])
        matrix[tuple(self.ends[model])] = np.exp(self.log_arcs[own])
        return matrix

    def reestimate(self, counts: Array) -> None:
        """Set each arc to its share of the counts that leave its state."""
        firsts = np.cumsum([0] + [len(own) + 1 for own in self.states])
        origin = np.concatenate([first + ends[0] for first, ends in zip(firsts, self.ends)])
        counts = counts + _PRIOR_COUNT
        self.log_arcs = np.log(counts / np.bincount(origin, counts)[origin])


class WholeWords(NamedTuple):
    """Gives each word ``n_states``, or else one for every 30 ms of its length, from 3 to 12."""

    rate: float
    n_states: int | None = None
    silence: bool = True

    def __call__(self, lengths: Array) -> Topology:
        by_time = np.clip(lengths / self.rate / 0.03, 3, 12)
        counts = self.n_states or np.rint(np.minimum(by_time, np.maximum(0.6 * lengths, 1)))
        return Topology.of_words(np.broadcast_to(counts, len(lengths)).astype(int), self.silence)


class SharedStates(NamedTuple):
    """Gives each word the states that a lexicon spelt for it."""

    states: tuple[tuple[int, ...], ...]
    silence: bool

    def __call__(self, lengths: Array) -> Topology:
        return Topology.of_states([np.array(own) for own in self.states], self.silence)


#: Makes word models, given each word's mean length in frames.
TopologyMaker = WholeWords | SharedStates


def phone_states(
    words: Sequence[str], lexicon: Mapping[str, str | Sequence[str]], context: str
) -> tuple[tuple[int, ...], ...]:
    """Return each word's states, three a phone, shared wherever their context in a word agrees."""
    pool: dict[tuple[object, ...], int] = {}
    states, spellings = [], {fold(str(word)): phones for word, phones in lexicon.items()}
    for word in words:
        spelling = spellings.get(fold(word)) or ""
        phones = ["", *(spelling.split() if isinstance(spelling, str) else spelling), ""]
        if len(phones) == 2:
            raise SklipError(f"the word {word!r} is not in the lexicon.", "Add its phones to it.")
        own = []
        for left, phone, right in zip(phones, phones[1:], phones[2:]):
            contexts: dict[str, list[object]] = {
                "triphone": [(left, right)] * _STATES_A_PHONE,
                "biphone": [left, None, right],
                "none": [None] * _STATES_A_PHONE,
            }
            own += [
                pool.setdefault((phone, *key), len(pool)) for key in enumerate(contexts[context])
            ]
        states.append(tuple(own))
    return tuple(states)
