"""MultiStreamHMMClassifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sklip._stream import DEFAULT_RATE, Utterances, check_targets, encode_labels, identity
from sklip._utils import Array
from sklip.base import StreamClassifier, validate_streams
from sklip.hmm._gaussians import GaussianEmissions
from sklip.hmm._hmmlearn import adopt
from sklip.hmm._model import MultiStreamHMM
from sklip.hmm._utterance import first_cell
from sklip.hmm.decoding import Graph, rival_graph
from sklip.segmentation import check_single_takes

# The spread of the training clips' logits at which probabilities are about right: with one take
# a word, and with very many. A model of few takes is far too sure of them.
_SPREADS = 2.6, 4.0
_SPREAD_CLIPS = 40


class MultiStreamHMMClassifier(StreamClassifier, MultiStreamHMM):
    """Classify isolated words by hidden Markov models over one or more streams (Lucey 2006).

    Each class is a left-to-right model between optional silences, trained by EM. With several
    columns in X, a state's score is the weighted sum of its streams' log-likelihoods, and a
    stream that a clip lacks drops out.

    Parameters
    ----------
    stream_weights : "auto" or array-like of shape (n_streams,), default="auto"
        ``"auto"`` minimises errors on a held-out quarter of the clips, and then trains on all.
        Weights set after ``fit`` take effect at once.
    n_states : int, optional
        States a word. By default one for each 30 ms of its mean length, from 3 to 12.
    lexicon : dict, optional
        Each word's phones, as a list or separated by spaces. Words are then made of three
        states a phone, which they share.
    context : {"triphone", "biphone", "none"}, default="triphone"
        With a lexicon, what two words must agree on to share a state, beside its phone: both
        neighbouring phones, the nearer one, or nothing.
    silence : bool, default=True
        Allow a silence around each word.
    n_gaussians, n_iter, mmi_iter, smoothing
        Passed on to the emission models, as `sklip.hmm.GaussianEmissions` describes them. It is
        an error to set one that no stream's model has.
    rate : float, optional
        Frames a second of the models. By default that of the fastest stream.
    use_audio : bool, default=True
        Align the training clips by their soundtracks, where those prove to hold their words.
    emissions : Emissions or list, optional
        A model to use in place of Gaussians, or one for each stream with None for Gaussians.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    stream_weights_ : ndarray of shape (n_streams,)
    topology_ : Topology
        Has ``n_states``, and each word's ``states``.
    emissions_ : list of Emissions
    rate_ : float
    sharpness_ : float
        What turns log-likelihoods a frame into the logits of `predict_proba`.
    n_guided_ : int
        The training clips that were aligned by their soundtracks.
    n_features_in_ : int
        The number of streams.

    References
    ----------
    P. Lucey and G. Potamianos, "Lipreading using profile versus frontal views", 2006, sections
    III.B and III.C.

    Examples
    --------
    >>> rise = np.linspace(0, 1, 20)[:, None]
    >>> model = MultiStreamHMMClassifier().fit([rise, rise[::-1]], ["up", "down"])
    >>> model.predict([rise[::2]]).tolist()
    ['up']
    """

    #: `adapt` moves the models of the known words, and cannot add one.
    learns_new_words = False

    @classmethod
    def from_hmmlearn(cls, models: Mapping[Any, Any], *, rate: float = DEFAULT_RATE) -> Self:
        """Return a fitted classifier of one stream, whose likelihoods are those of hmmlearn.

        Parameters
        ----------
        models : dict
            A fitted ``GMMHMM`` with diagonal covariances for each class.
        rate : float, default=25
            Frames a second of the features that they were trained on.
        """
        self = cls(silence=False, rate=rate)
        self.classes_ = np.array(sorted(models))
        self.vocabulary_ = [str(label) for label in self.classes_]
        emissions = GaussianEmissions()
        self.topology_, emissions.mixtures_ = adopt([models[label] for label in sorted(models)])
        self.emissions_, self.tuned_weights_ = [emissions], np.ones(1)
        self.sharpness_ = 0.8
        self.rate_, self.n_guided_, self.n_features_in_ = float(rate), 0, 1
        return self

    def fit(self, X: Utterances, y: ArrayLike) -> Self:
        """Train a model for each class, from a table of ``(T, d)`` features."""
        table = validate_streams(self, X, reset=True)
        classes, labels = encode_labels(y, [first_cell(row) for row in table], self)
        check_single_takes([first_cell(row) for row in table])
        self._fit(table, self._transcripts(y, table), [str(label) for label in classes])
        self.classes_ = classes
        order = sorted(
            range(len(table)), key=lambda i: (labels[i], identity(first_cell([*table[i]])))
        )
        order = order[:: -(-len(order) // _SPREAD_CLIPS)]
        some = X.iloc[order] if hasattr(X, "iloc") else table[order]
        spread = _SPREADS[1] - (_SPREADS[1] - _SPREADS[0]) * len(classes) / len(labels)
        self.sharpness_ = 1.0
        self.sharpness_ = float(spread / (self._logits(some).std() + 1e-3))
        return self

    def log_likelihoods(self, X: Utterances) -> Array:
        """Return ``(n_clips, n_classes)`` weighted log-likelihoods, summed over all paths."""
        return self._scores(X)[0]

    def _logits(self, X: Utterances) -> Array:
        scores, lengths = self._scores(X)
        return (scores - scores.mean(axis=1, keepdims=True)) / lengths[:, None] * self.sharpness_

    def _scores(self, X: Utterances) -> tuple[Array, Array]:
        rows = self._rows(X)
        graph, least = self._decoding_graph()
        rows = [row.with_frames(least) for row in rows]
        scores = [graph.junction_scores(self._emitted(row, graph))[3::2] for row in rows]
        return np.array(scores), np.array([len(row.times) for row in rows])

    def _transcripts(self, y: ArrayLike, table: Array) -> list[list[str]]:
        return [[str(v)] for v in check_targets(y, [first_cell(row) for row in table], self)]

    def _decoding_graph(self) -> tuple[Graph, int]:
        return rival_graph(self.topology_), int(self.topology_.least_frames.max())

    def _errors(self, graph: Graph, emitted: Array, words: tuple[int, ...]) -> int:
        return int(graph.junction_scores(emitted)[3::2].argmax() != words[0])
