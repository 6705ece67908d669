"""MultiStreamHMMRecognizer."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter1d
from scipy.special import logsumexp, softmax
from sklearn.utils import Tags, check_scalar

from sklip._rejection import NONE, Familiarity, check_keep
from sklip._stream import Detection, Utterances, Word
from sklip._utils import Array
from sklip.base import validate_streams
from sklip.hmm._emissions import Emissions
from sklip.hmm._model import MultiStreamHMM
from sklip.hmm._transcripts import check_parted, split_transcripts, vocabulary_of
from sklip.hmm._utterance import Utterance
from sklip.hmm.alignment import LONG
from sklip.hmm.decoding import (
    Grammar,
    Graph,
    best_sentences,
    decode,
    rival_graph,
    slot_graph,
    word_error_rate,
    word_errors,
)

#: How well known words fit, from 0 for the median other word to 1 for the best states of all.
_SENTENCES = Familiarity(0.96, 0.07)
_MADE_UP = 0.35  # by how much worse than the best sentence of its clip one must fit
_COUNTED = 2.0  # frames a second that count towards a word's confidence
_REPEATED = 1.4  # times the length of a grammar's longest sentence, from which a clip holds several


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
    keep : float, optional
        The share of known speech that should pass. What fits the models worse is left out, and so
        is what matches training clips whose transcript is ``"<none>"``. By default only that is.
    stream_weights, n_states, n_gaussians, lexicon, context, silence, n_iter, mmi_iter
        As in `MultiStreamHMMClassifier`.
    smoothing, rate, use_audio, emissions
        As in `MultiStreamHMMClassifier`.

    Attributes
    ----------
    vocabulary_ : list of str
    longest_ : float
        Seconds of the longest training clip.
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
        keep: float | None = None,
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
        self.keep = keep
        self.insertion_penalty = insertion_penalty

    def fit(self, X: Utterances, y: ArrayLike) -> Self:
        """Train a model for each word in ``y``, from a table of ``(T, d)`` features."""
        check_scalar(self.insertion_penalty, "insertion_penalty", Real)
        table = validate_streams(self, X, reset=True)
        transcripts = split_transcripts(y, table, self)
        check_parted(y, transcripts)
        vocabulary = vocabulary_of(transcripts)
        self._grammar().indexed(vocabulary)
        self._fit(table, transcripts, vocabulary, y)
        self.longest_ = max(s.duration for row in self._rows(X) for s in row.present[:1])
        return self

    def predict(self, X: Utterances) -> Array:
        """Return the words of each clip, separated by spaces."""
        return np.array([" ".join(word.word for word in words) for words in self.align(X)])

    def align(self, X: Utterances, y: ArrayLike | None = None) -> list[list[Word]]:
        """Return, for each clip, the times of the words of ``y``, or else of those predicted."""
        if y is not None:
            return super().align(X, y)
        if self.keep is not None:
            return [[Word(*word[:3]) for word in words] for words in self.detect(X)]
        return [[w for w in self._said(*pair) if w.word != NONE] for pair in self._with_graphs(X)]

    def detect(self, X: Utterances, *, keep: float | None = None) -> list[list[Detection]]:
        """Return each clip's words with times and confidence. ``keep`` replaces the setting."""
        keep = next(share for share in (keep, self.keep, 1.0) if share is not None)
        check_keep(keep)
        out = []
        for row, graph in self._with_graphs(X):
            judged = self._judged(row, graph, self._said(row, graph)) if row.present else []
            fits = np.array([fit for _, fit in judged])
            if judged:
                # The words of a sentence stand or fall together. In a loop, neighbours count less.
                own = 0.5 * self._grammar().is_open
                fits = own * fits + (1 - own) * uniform_filter1d(fits, 7, mode="reflect")
                fits = fits if own or len(fits) > 12 else np.full(len(fits), fits.mean())
            passed = _SENTENCES.rank(fits) >= 1 - keep
            out.append([w for (w, _), ok in zip(judged, passed) if ok and w.word != NONE])
        return out

    def n_best(self, X: Utterances, n: int = 5) -> list[list[tuple[str, float]]]:
        """Return each clip's n likeliest sentences, with their probabilities among those."""
        check_scalar(n, "n", Integral, min_val=1)
        arcs, out = self._grammar().indexed(self.vocabulary_), []
        penalty, every = self._penalty() * self._grammar().is_open, rival_graph(self.topology_)
        for row, graph in self._with_graphs(X):
            if not row.present:
                out.append([("", 1.0)])
                continue
            emitted = self._emitted(row.with_frames(graph.least_frames), every)
            sentences, scores = zip(*best_sentences(self.topology_, arcs, penalty, emitted, n))
            shares = softmax(np.array(scores) * _COUNTED / self.rate_).tolist()
            out.append(
                [(" ".join(self.vocabulary_[w] for w in s), p) for s, p in zip(sentences, shares)]
            )
        return out

    def _with_graphs(self, X: Utterances) -> Iterator[tuple[Utterance, Graph]]:
        """Yield each row with its graph, which allows several sentences if it is that long."""
        rows, grammar = self._rows(X, still=True), self._grammar()
        once, repeated = self._decoding_graph()[0], None
        longest = np.inf
        if not grammar.is_open:
            usual = grammar.most_frames(self.topology_, self.vocabulary_) / self.rate_
            longest = 0.5 + _REPEATED * usual
        for row in rows:
            if len(row.times) / self.rate_ <= max(longest, 1.2 * min(self.longest_, LONG)):
                yield row, once
            else:
                repeated = repeated or grammar.compile(
                    self.topology_, self.vocabulary_, repeated=True
                )
                yield row, repeated

    def _read(self, row: Utterance, graph: Graph) -> list[Word]:
        return self._decode(row.with_frames(graph.least_frames), graph) if row.present else []

    def _said(self, row: Utterance, graph: Graph) -> list[Word]:
        """Return the words, less any sentence that was only made up to fill a strange pause."""
        words, grammar = self._read(row, graph), self._grammar()
        if grammar.is_open:
            return words
        numbers = np.array(grammar.sentence_numbers([w.word for w in words], self.vocabulary_))
        if not numbers.any():
            return words
        fits = [fit for _, fit in self._judged(row, graph, words)]
        means = np.bincount(numbers, fits) / np.bincount(numbers)
        return list(itertools.compress(words, means[numbers] >= means.max() - _MADE_UP))

    def _judged(
        self, row: Utterance, graph: Graph, words: list[Word]
    ) -> list[tuple[Detection, float]]:
        """Return the words, each with its fit as in `_SENTENCES`."""
        row, every, judged = row.with_frames(graph.least_frames), rival_graph(self.topology_), []
        rivals = self._grammar().rivals(self.vocabulary_)
        for _, some in itertools.groupby(words, lambda word: word.start // LONG):
            near = list(some)
            times = row.times[
                (row.times >= near[0].start - 0.1) & (row.times <= near[-1].end + 0.1)
            ]
            scores = self._emitted(row._replace(times=times if len(times) else row.times), every)
            for word in near:
                own = self.vocabulary_.index(word.word)
                first, last = np.searchsorted(times, word[1:])
                frames = np.linspace(
                    first,
                    max(first, last - 1),
                    max(last - first, self.topology_.least_frames.max()),
                )
                emitted = scores[:, np.minimum(frames.round().astype(int), scores.shape[1] - 1)]
                emitted = np.ascontiguousarray(emitted - emitted.max(axis=0))
                fits = every.junction_scores(emitted, best=True)[3::2] / len(frames)
                odds = (fits[rivals[own]] - fits[own]) * _COUNTED * max(0.3, word.end - word.start)
                sure = round(float(np.exp(-logsumexp(odds))), 4)
                other = np.median(np.delete(fits, own)) if len(fits) > 1 else -np.inf
                judged.append((Detection(*word, sure), 1 - fits[own] / min(other, -1e-6)))
        return judged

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
        graph = self._grammar().compile(self.topology_, self.vocabulary_, self._penalty())
        return graph, graph.least_frames

    def _penalty(self) -> float:
        return self.insertion_penalty * self.rate_ / 100

    def _rivals(self, rows: list[Utterance]) -> Graph:
        # The words seen at each place rival each other, if all sentences have as many places.
        if self._grammar().is_open or len({len(row.words) for row in rows}) > 1:
            return Grammar.loop().compile(self.topology_, self.vocabulary_)
        places = zip(*(row.words for row in rows))
        return slot_graph(self.topology_, [sorted(set(words)) for words in places])

    def _errors(self, graph: Graph, emitted: Array, words: tuple[int, ...]) -> int:
        found = [token.word for token in decode(graph, emitted)]
        return word_errors([" ".join(map(str, words))], [" ".join(map(str, found))]).errors
