"""MultiStreamHMMRecognizer."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_scalar

from sklip._stream import Utterances, Word
from sklip._utils import Array
from sklip.base import validate_streams
from sklip.hmm._emissions import Emissions
from sklip.hmm._model import MultiStreamHMM
from sklip.hmm._transcripts import check_parted, split_transcripts, vocabulary_of
from sklip.hmm._utterance import Utterance
from sklip.hmm.decoding import Grammar, Graph, decode, slot_graph, word_error_rate, word_errors


class MultiStreamHMMRecognizer(MultiStreamHMM):
    """Recognise connected words by hidden Markov models over one or more streams (Lucey 2006).

    ``y`` holds strings or lists of words, whose case and punctuation do not count. Predictions
    are strings, and empty for a still face. It needs no word times to train, and is not a
    classifier, so ``cv=5`` gives plain folds, which are not shuffled.

    Parameters
    ----------
    grammar : Grammar or list of lists of str, optional
        What may be said. A list gives the slots of a `Grammar`.
        By default any words in any order.
    insertion_penalty : float, default=15
        In a loop, the log-likelihood that each word costs, at 100 frames a second.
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

    References
    ----------
    P. Lucey and G. Potamianos, "Lipreading using profile versus frontal views", 2006, sections
    III.B and III.C.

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
        grammar: Grammar | Sequence[Sequence[str | None]] | None = None,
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
        table = validate_streams(self, X, reset=True)
        transcripts = split_transcripts(y, table, self)
        check_parted(y, transcripts)
        vocabulary = vocabulary_of(transcripts)
        self._grammar().indexed(vocabulary)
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
        graph, least = self._decoding_graph()
        return [self._decode(row.with_frames(least), graph) if row.present else [] for row in rows]

    def score(self, X: Utterances, y: ArrayLike) -> float:
        """Return 1 minus the word error rate."""
        return 1 - word_error_rate(y, self.predict(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _transcripts(self, y: ArrayLike, table: Array) -> list[list[str]]:
        return split_transcripts(y, table, self, self.vocabulary_)

    def _grammar(self) -> Grammar:
        if self.grammar is None:
            return Grammar.loop()
        return self.grammar if isinstance(self.grammar, Grammar) else Grammar(self.grammar)

    def _decoding_graph(self) -> tuple[Graph, int]:
        penalty = self.insertion_penalty * self.rate_ / 100
        graph = self._grammar().compile(self.topology_, self.vocabulary_, penalty)
        return graph, graph.least_frames

    def _rivals(self, rows: list[Utterance]) -> Graph:
        # The words seen at each place rival each other, if all sentences have as many places.
        if self._grammar().is_open or len({len(row.words) for row in rows}) > 1:
            return Grammar.loop().compile(self.topology_, self.vocabulary_)
        places = zip(*(row.words for row in rows))
        return slot_graph(self.topology_, [sorted(set(words)) for words in places])

    def _errors(self, graph: Graph, emitted: Array, words: tuple[int, ...]) -> int:
        found = [token.word for token in decode(graph, emitted)]
        return word_errors([" ".join(map(str, words))], [" ".join(map(str, found))]).errors
