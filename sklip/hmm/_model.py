"""What the HMM classifier and the recognizer share: training, scoring and stream weights."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from sklip._stream import (
    NO_SPEECH,
    Stream,
    Utterances,
    Word,
    as_column,
    check_moving,
    present_cells,
)
from sklip._utils import Array, check_choice
from sklip.base import StreamEstimator, validate_streams
from sklip.exceptions import SklipError
from sklip.hmm import _hmmlearn
from sklip.hmm._emissions import Emissions
from sklip.hmm._fusion import best_weights, shares_of, split_for_tuning, weighted
from sklip.hmm._gaussians import GaussianEmissions
from sklip.hmm._training import train_embedded
from sklip.hmm._utterance import Utterance, first_cell, in_canonical_order, utterances
from sklip.hmm.alignment import (
    align_audio,
    cut_long_rows,
    first_alignment,
    is_long,
    prefix_scores,
    share_words,
    transcript_graphs,
    word_bounds,
    word_constraints,
)
from sklip.hmm.decoding import (
    Decoder,
    Graph,
    SharedStates,
    TopologyMaker,
    WholeWords,
    phone_states,
    slot_graph,
    transcript_graph,
)
from sklip.segmentation import lip_activity

_EMISSION_DEFAULTS = GaussianEmissions().get_params()

_PIECE = 4000  # frames that are scored at once


class MultiStreamHMM(StreamEstimator):
    """Word HMMs over one set of states, with an emission model for each stream."""

    def __init__(
        self,
        *,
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
        self.stream_weights = stream_weights
        self.n_states = n_states
        self.n_gaussians = n_gaussians
        self.lexicon = lexicon
        self.context = context
        self.silence = silence
        self.n_iter = n_iter
        self.mmi_iter = mmi_iter
        self.smoothing = smoothing
        self.rate = rate
        self.use_audio = use_audio
        self.emissions = emissions

    def predict(self, X: Utterances) -> Array:
        raise NotImplementedError

    def _transcripts(self, y: ArrayLike, table: Array) -> list[list[str]]:
        """Return the words of each row."""
        raise NotImplementedError

    def _decoding_graph(self) -> tuple[Graph, int]:
        """Return the graph that prediction searches, and the frames that a clip needs for it."""
        raise NotImplementedError

    def _rivals(self, rows: list[Utterance]) -> Graph:
        """Return a graph of all that the rows could be mistaken for, their own words included."""
        return slot_graph(self.topology_, [range(self.topology_.n_words)])

    def _errors(self, graph: Graph, emitted: Array, words: tuple[int, ...]) -> int:
        """Return the errors made on one clip."""
        raise NotImplementedError

    @property
    def stream_weights_(self) -> Array:
        """The weights in use, which sum to 1."""
        check_is_fitted(self)
        fixed = self._fixed_weights()
        return self.tuned_weights_ if fixed is None else fixed

    def tune_weights(self, X: Utterances, y: ArrayLike) -> Self:
        """Choose the stream weights that make fewest errors on these clips, without refitting.

        Fixed ``stream_weights`` are replaced by them.
        """
        self.tuned_weights_ = self._best_weights(self._rows(X, y))
        if self._fixed_weights() is not None:
            self.stream_weights = tuple(self.tuned_weights_.tolist())
        return self

    def align(self, X: Utterances, y: ArrayLike | None = None) -> list[list[Word]]:
        """Return, for each clip, the times of the words of ``y``, or else of those predicted."""
        rows = self._rows(X, self.predict(X) if y is None else y)
        return [self._aligned(row) for row in rows]

    def _aligned(self, row: Utterance) -> list[Word]:
        """Return the times of a row's own words. A long one is aligned between its pauses."""
        if not is_long(row):
            row = row.long_enough_for(self.topology_)
            return self._decode(row, transcript_graph(self.topology_, row.words))
        activity = lip_activity(row.present[0])
        spans = activity.utterances()
        # The pieces meet, so that a faint word between two is not lost.
        cuts = np.r_[0, (spans[1:, 0] + spans[:-1, 1]) / 2, row.times[-1] + 1]
        clocks = np.split(row.times, np.searchsorted(row.times, cuts[1:-1]))
        parts = [row._replace(times=times, bounds=None) for times in clocks if len(times)]
        seconds = activity.amounts(spans)[[len(times) > 0 for times in clocks]]

        def fit(i: int, words: Sequence[int]) -> Array:
            return prefix_scores(
                self.topology_, words, lambda g: self._emitted(parts[i], g), self.rate_
            )

        shares = share_words(row.words, seconds, fit)
        said = [part._replace(words=row.words[share]) for part, share in zip(parts, shares)]
        said = [part.long_enough_for(self.topology_) for part in said if part.words]
        return [w for p in said for w in self._decode(p, transcript_graph(self.topology_, p.words))]

    def adapt(self, X: Utterances, y: ArrayLike) -> Self:
        """Move the emission models, in place, towards a few clips of a new speaker."""
        rows, paths = in_canonical_order(self._rows(X, y)), []
        rows = cut_long_rows(rows, self.rate_, self.use_audio)
        # Models that do not fit the speaker yet align badly, so the sound helps where it can.
        n_words, rate = len(self.vocabulary_), self.rate_
        audio = align_audio(rows, n_words, rate, WholeWords(rate)) if self.use_audio else None
        for i, row in enumerate(rows):
            row = row._replace(bounds=audio.bounds.get(i, row.bounds)) if audio else row
            rows[i] = row = row.long_enough_for(self.topology_)
            graph = transcript_graph(self.topology_, row.words)
            emitted = self._emitted(row, graph) + word_constraints(graph, row)
            paths.append(graph.viterbi(emitted).states)
        for stream, model in enumerate(self.emissions_):
            if seen := _examples(rows, paths, stream):
                model.adapt(*seen)
        return self

    def _decode(self, row: Utterance, graph: Graph) -> list[Word]:
        """Return the words on the best path through a graph."""
        decoder, words = Decoder(graph), []
        for first in range(0, len(row.times), _PIECE):
            part = row._replace(times=row.times[first : first + _PIECE])
            words += decoder.push(self._emitted(part, graph))
        words += decoder.close()
        bounds = word_bounds(words, row.times, self.rate_)
        bounds = np.clip(bounds, 0, row.present[0].duration).round(6)
        return [Word(self.vocabulary_[w[0]], *pair) for w, pair in zip(words, bounds.tolist())]

    def to_hmmlearn(self, word: Any, *, stream: int = 0) -> Any:
        """Return one word's model, on one stream, as an ``hmmlearn.hmm.GMMHMM``.

        It includes the silences on each side. hmmlearn has no end state, so a clip may stop
        anywhere in it, and its scores are the higher for that.
        """
        check_is_fitted(self)
        emissions = self.emissions_[stream]
        if str(word) not in self.vocabulary_:
            raise SklipError(f"{word!r} was not trained.", f"Choose from {self.vocabulary_}.")
        if not hasattr(emissions, "mixtures_"):
            raise SklipError(f"stream {stream} has no Gaussians.", "Choose a stream that has.")
        index = self.vocabulary_.index(str(word))
        return _hmmlearn.export(self.topology_, emissions.mixtures_, index)

    def _fit(
        self, table: Array, transcripts: list[list[str]], vocabulary: list[str], y: Any = None
    ) -> None:
        self._check_parameters()
        models = self._new_emissions()
        table = _checked(table, models)
        columns = [present_cells(cells, f"stream {i}") for i, cells in enumerate(table.T)]
        rate = self.rate or max(float(np.median([s.rate for s in c])) for c in columns)
        rows = in_canonical_order(utterances(table, rate, transcripts, vocabulary, y=y))
        alignment = first_alignment(
            rows, len(vocabulary), rate, self._maker(vocabulary, rate), use_audio=self.use_audio
        )
        self.vocabulary_, self.rate_, self.topology_ = vocabulary, rate, alignment.topology
        self.n_guided_ = alignment.n_guided
        self.tuned_weights_ = np.full(len(models), 1 / len(models))
        rows, paths = alignment.rows, alignment.paths
        if len(models) > 1 and self._fixed_weights() is None:
            kept, held = split_for_tuning(rows)
            if held:
                self._train([rows[i] for i in kept], [paths[i] for i in kept])
                self.tuned_weights_ = self._best_weights([rows[i] for i in held])
        self._train(rows, paths)

    def _train(self, rows: list[Utterance], paths: list[Array]) -> None:
        """Fit the emission models and the transitions, from a first alignment."""
        self.emissions_ = self._new_emissions()
        schedules = []
        for stream, model in enumerate(self.emissions_):
            examples = _examples(rows, paths, stream)
            model.fit(*examples, self.topology_.n_states)  # type: ignore[call-arg]
            own = [i for i, row in enumerate(rows) if row.streams[stream] is not None]
            schedules.append((model.refine(*examples), {row: i for i, row in enumerate(own)}))
        graphs = transcript_graphs(self.topology_, rows)
        biases = [word_constraints(*pair) for pair in zip(graphs, rows)]
        train_embedded(schedules, graphs, biases, lambda: self._rivals(rows), self.rate_)

    def _maker(self, vocabulary: list[str], rate: float) -> TopologyMaker:
        if self.lexicon is None:
            return WholeWords(rate, self.n_states, self.silence)
        return SharedStates(phone_states(vocabulary, self.lexicon, self.context), self.silence)

    def _new_emissions(self) -> list[Emissions]:
        given = self.emissions
        models = list(given) if isinstance(given, Sequence) else [given] * self.n_features_in_
        if len(models) != self.n_features_in_:
            raise ValueError(
                f"emissions has {len(models)} models, and X has {self.n_features_in_} streams."
                " Give one for each stream, with None for Gaussians."
            )
        made = [GaussianEmissions() if model is None else clone(model) for model in models]
        for name, default in _EMISSION_DEFAULTS.items():
            if (value := getattr(self, name)) != default:
                takers = [m for m in made if m.get_params().get(name, ...) in (default, value)]
                if not takers:
                    raise ValueError(
                        f"{name} is {value!r}, but no emission model takes it from the HMM."
                        " Leave it out, or set it on the model."
                    )
                for model in takers:
                    model.set_params(**{name: value})
        return made

    def _rows(
        self, X: Utterances, y: ArrayLike | None = None, *, still: bool = False
    ) -> list[Utterance]:
        """Return the rows of X. Still lips are refused or, with ``still``, give an empty row."""
        table = validate_streams(self, X, reset=False)
        transcripts = None if y is None else self._transcripts(y, table)
        table = _checked(table, self.emissions_, still=still)
        rows = utterances(table, self.rate_, transcripts, self.vocabulary_)
        return [row._replace(streams=[]) if _is_still(row.streams) else row for row in rows]

    def _stream_scores(self, row: Utterance, graph: Graph, wanted: Array) -> dict[int, Array]:
        return {
            s: model.log_likelihoods(stream, row.times, graph.states)
            for s, (model, stream) in enumerate(zip(self.emissions_, row.streams))
            if stream is not None and wanted[s]
        }

    def _emitted(self, row: Utterance, graph: Graph) -> Array:
        """Return the weighted sum of the streams' log-likelihoods, ``(states, T)``."""
        shares = shares_of(self.stream_weights_, [stream is not None for stream in row.streams])
        return weighted(self._stream_scores(row, graph, shares), shares)

    def _best_weights(self, rows: list[Utterance]) -> Array:
        graph, least = self._decoding_graph()

        def count_errors(candidates: Array) -> Array:
            errors = np.zeros(len(candidates), int)
            for row in rows:
                present = [stream is not None for stream in row.streams]
                scores = self._stream_scores(row.with_frames(least), graph, np.array(present))
                for i, weights in enumerate(candidates):
                    emitted = weighted(scores, shares_of(weights, present))
                    errors[i] += self._errors(graph, emitted, row.words)
            return errors

        n_streams = self.n_features_in_
        return best_weights(count_errors, n_streams) if n_streams > 1 else np.ones(1)

    def _fixed_weights(self) -> Array | None:
        if isinstance(self.stream_weights, str):
            check_choice(self.stream_weights, "stream_weights", ("auto",))
            return None
        weights = np.asarray(self.stream_weights, float)
        if weights.shape != (self.n_features_in_,) or not (
            weights.min() >= 0 < weights.sum() < np.inf
        ):
            raise ValueError(
                f"stream_weights is {self.stream_weights!r}. Give 'auto', or a weight of 0 or more"
                f" for each of the {self.n_features_in_} streams, not all 0."
            )
        return weights / weights.sum()

    def _check_parameters(self) -> None:
        if self.n_states is not None:
            check_scalar(self.n_states, "n_states", Integral, min_val=1)
        if self.rate is not None:
            check_scalar(self.rate, "rate", Real, min_val=1)
        check_choice(self.context, "context", ("triphone", "biphone", "none"))
        self._fixed_weights()


def _checked(table: Array, models: Sequence[Emissions], *, still: bool = False) -> Array:
    table = np.hstack([as_column(model.check(cells)) for model, cells in zip(models, table.T)])
    if not still:
        check_moving([first_cell(row) if _is_still(row) else None for row in table])
    for row in table:  # Beside sound, lips that do not move are as good as missing.
        if not _is_still(row):
            row[[stream is not None and stream.speech == NO_SPEECH for stream in row]] = None
    return table


def _is_still(streams: Sequence[Stream | None]) -> bool:
    return all(stream.speech == NO_SPEECH for stream in streams if stream is not None)


def _examples(rows: list[Utterance], paths: list[Array], stream: int) -> list[Any]:
    """Return the Streams, times and states of the rows that have a stream."""
    seen = [(row.streams[stream], row.times, path) for row, path in zip(rows, paths)]
    return list(zip(*(example for example in seen if example[0] is not None)))
