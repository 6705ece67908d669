"""MultiStreamHMMRecognizer."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_scalar

from sklip._stream import Array, Utterances, Word
from sklip._text import UNSPACED, as_transcripts, is_parted, split_words
from sklip.exceptions import SklipError
from sklip.hmm._emissions import Emissions
from sklip.hmm._graph import Graph, loop_graph, slot_graph
from sklip.hmm._model import MultiStreamHMM
from sklip.hmm._utterance import Utterance, as_trained, split_transcripts, vocabulary_of
from sklip.metrics import word_error_rate, word_errors


class MultiStreamHMMRecognizer(MultiStreamHMM):
    """Recognise connected words by hidden Markov models over one or more streams (Lucey 2006).

    ``y`` holds strings or lists of words, whose case and punctuation do not count. Predictions
    are strings, and empty for a still face. It needs no word times to train, and is not a
    classifier, so ``cv=5`` gives plain folds, which are not shuffled.

    Parameters
    ----------
    grammar : list of lists of str, optional
        The words allowed at each place in a sentence, with None where the place may stay
        empty. By default any words in any order.
    insertion_penalty : float, default=15
        Without a grammar, the log-likelihood that each word costs, at 100 frames a second.
        Raise it against insertions, and lower it against deletions. Like ``grammar``, it can be
        changed after ``fit``.
    stream_weights, n_states, n_gaussians, lexicon, context, silence, n_iter, mmi_iter
        As in `MultiStreamHMMClassifier`.
    smoothing, rate, use_audio, emissions
        As in `MultiStreamHMMClassifier`.

    Attributes
    ----------
    vocabulary_ : list of str
    stream_weights_, topology_, emissions_, rate_, n_guided_, n_features_in_
        As in `MultiStreamHMMClassifier`.

    Examples
    --------
    >>> from sklip import MFCCFeatures
    >>> from sklip.datasets import make_talking_faces
    >>> clips = make_talking_faces(n_speakers=1, sentence_length=3, mouths=True, random_state=0)
    >>> X, y = MFCCFeatures().transform(clips.data), clips.target
    >>> MultiStreamHMMRecognizer().fit(X[1:], y[1:]).score(X[:1], y[:1])
    1.0
    """

    def __init__(
        self,
        *,
        grammar: Sequence[Sequence[str]] | None = None,
        insertion_penalty: float = 15.0,
        stream_weights: Any = "auto",
        n_states: int | None = None,
        n_gaussians: int | None = None,
        lexicon: Mapping[str, str | Sequence[str]] | None = None,
        context: str = "triphone",
        silence: bool = True,
        n_iter: int = 2,
        mmi_iter: int = 0,
        smoothing: float = 0.5,
        rate: float | None = None,
        use_audio: bool = True,
        emissions: Emissions | Sequence[Emissions | None] | None = None,
    ) -> None:
        super().__init__(
            stream_weights=stream_weights,
            n_states=n_states,
            n_gaussians=n_gaussians,
            lexicon=lexicon,
            context=context,
            silence=silence,
            n_iter=n_iter,
            mmi_iter=mmi_iter,
            smoothing=smoothing,
            rate=rate,
            use_audio=use_audio,
            emissions=emissions,
        )
        self.grammar = grammar
        self.insertion_penalty = insertion_penalty

    def fit(self, X: Utterances, y: ArrayLike) -> Self:
        """Train a model for each word in ``y``, from a table of ``(T, d)`` features."""
        check_scalar(self.insertion_penalty, "insertion_penalty", Real)
        table = self._table(X, reset=True)
        transcripts = split_transcripts(y, table, self)
        _check_parted(y, transcripts)
        vocabulary = vocabulary_of(transcripts)
        if self.grammar is not None:
            _slots(self.grammar, vocabulary)
        self._fit(table, transcripts, vocabulary)
        return self

    def predict(self, X: Utterances) -> Array:
        """Return the words of each clip, separated by spaces."""
        return np.array([" ".join(word.word for word in words) for words in self.align(X)])

    def align(self, X: Utterances, y: ArrayLike | None = None) -> list[list[Word]]:
        """Return, for each clip, the times of the words of ``y``, or else of those predicted."""
        if y is not None:
            return super().align(X, y)
        rows = self._rows(X, still=True)
        decoder = self._decoder()
        return [self._decode(row, *decoder) if row.present else [] for row in rows]

    def score(self, X: Utterances, y: ArrayLike) -> float:
        """Return 1 minus the word error rate."""
        return 1 - word_error_rate(y, self.predict(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _transcripts(self, y: ArrayLike, table: Array) -> list[list[str]]:
        return split_transcripts(y, table, self, self.vocabulary_)

    def _decoder(self) -> tuple[Graph, int]:
        if self.grammar is None:
            penalty = self.insertion_penalty * self.rate_ / 100
            return loop_graph(self.topology_, penalty), int(self.topology_.least_frames.min())
        slots = _slots(self.grammar, self.vocabulary_)
        optional = [any(word in (None, "") for word in slot) for slot in self.grammar]
        lengths = [self.topology_.least_frames[slot].min() for slot in slots]
        least = sum(n for n, skip in zip(lengths, optional) if not skip) or min(lengths)
        return slot_graph(self.topology_, slots, optional), least

    def _rivals(self, rows: list[Utterance]) -> Graph:
        # The words seen at each place rival each other, if all sentences have as many places.
        if self.grammar is None or len({len(row.words) for row in rows}) > 1:
            return loop_graph(self.topology_, 0)
        places = zip(*(row.words for row in rows))
        return slot_graph(self.topology_, [sorted(set(words)) for words in places])

    def _errors(self, graph: Graph, emitted: Array, words: tuple[int, ...]) -> int:
        heard = [word for word, _, _ in graph.viterbi(emitted).words]
        return word_errors([" ".join(map(str, words))], [" ".join(map(str, heard))]).errors


def _check_parted(y: Any, transcripts: list[list[str]]) -> None:
    """Refuse sentences in a script without spaces, each of which would be learned as one word."""
    for row, words in enumerate([] if is_parted(as_transcripts(y)) else transcripts):
        if any(map(UNSPACED.search, words)):
            raise SklipError(
                f"row {row}: its transcript does not show where its words end. Put spaces between"
                " them, or give each transcript as a list of words."
            )


def _slots(grammar: Sequence[Sequence[str]], vocabulary: list[str]) -> list[list[int]]:
    """Return the grammar's trained words by index, and name the others."""
    if not len(grammar) or any(isinstance(slot, str) for slot in grammar):
        raise ValueError(f"grammar is {grammar!r}. Give a list of slots, each a list of words.")
    index = {word: i for i, word in enumerate(vocabulary)}
    grammar = [
        [
            " ".join(as_trained(split_words(w) or [str(w)], vocabulary))
            for w in slot
            if w not in (None, "")
        ]
        for slot in grammar
    ]
    slots = [[index[word] for word in slot if word in index] for slot in grammar]
    for words, trained in zip(grammar, slots):
        if not trained:
            raise SklipError(
                f"no word of the grammar's slot {list(words)} is in the training transcripts."
                " Add clips of them, or remove the slot."
            )
    if untrained := sorted({str(word) for slot in grammar for word in slot} - set(index)):
        warnings.warn(
            f"The grammar's words {untrained} are in no training transcript, so they cannot be"
            " recognised. Add clips of them.",
            stacklevel=3,
        )
    return slots
