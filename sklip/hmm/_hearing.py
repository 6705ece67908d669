"""Aligning by the soundtracks, where they prove to hold the transcripts."""

import itertools
from typing import NamedTuple

import numpy as np

from sklip._signals import beyond_chance, centred, guide, in_seconds, spoken
from sklip._stream import Array, Stream
from sklip.dsp import loud_span
from sklip.hmm._corpus import SHARED_VARIANCE, Corpus, with_slopes
from sklip.hmm._mixtures import Mixtures
from sklip.hmm._topology import Topology, TopologyMaker, WholeWords
from sklip.hmm._utterance import Utterance, clock, durations_agree

_RIVALS = 10  # other transcripts that a soundtrack must fit worse than its own


def _voice(sound: Stream) -> Stream | None:
    """Return acoustic features with their speech marked, or None if the sound is monotonous."""
    if (voice := guide(sound)) is None:
        return None
    frames = voice.frames.astype(np.float32)
    if voice.speech is None:  # Of unknown features, loudness is the distance from the ends.
        distance = np.linalg.norm(frames - (frames[0] + frames[-1]) / 2, axis=1)
        voice = voice.replace(speech=in_seconds(loud_span(distance, voice.rate), voice.rate))
    return voice.replace(frames=with_slopes(centred(frames, spoken(voice)), voice.rate))


def _listen(rows: list[Utterance], n_words: int, rate: float, make: TopologyMaker) -> Corpus:
    """Align rows whose one stream is a voice, from a flat start."""
    corpus = Corpus(rows, n_words, rate)
    corpus.remodel(WholeWords(rate, 4))
    corpus.realign(corpus.frames(), (10, 20, 50), SHARED_VARIANCE)
    corpus.remodel(make)
    corpus.realign(corpus.frames(), (50, 50), smoothing=0.5 * rate)
    return corpus


def _believed(corpus: Corpus, n_rivals: int) -> Array:
    """Tell which soundtracks fit their own transcript best, under models trained on others."""
    frames, n = corpus.frames(), len(corpus.rows)
    graphs = list(dict.fromkeys(corpus.graphs))
    place = {graph: i for i, graph in enumerate(graphs)}
    n_rivals, states = min(n_rivals, len(graphs) - 1), np.arange(corpus.topology.n_states)
    spread = np.arange(n_rivals + 1) * len(graphs) // (n_rivals + 1)  # itself, then its rivals
    passed = np.zeros(n, bool)
    for half in range(2 if n > 1 and n_rivals else 0):
        others = slice(1 - half, None, 2)
        model = Mixtures.from_paths(
            frames[others], corpus.paths[others], len(states), SHARED_VARIANCE
        )
        for i in range(half, n, 2):
            scores = model.score(frames[i], states).log_likelihoods
            rivals = [graphs[pick] for pick in (place[corpus.graphs[i]] + spread) % len(graphs)]
            fits = [g.junction_scores(scores[g.states], best=True)[-1] for g in rivals]
            passed[i] = fits[0] > max(fits[1:])
    return passed & beyond_chance(int(passed.sum()), n, n_rivals)


class Heard(NamedTuple):
    """What the believed soundtracks gave, by row. It holds none of their sound."""

    topology: Topology
    times: dict[int, Array]
    paths: dict[int, Array]
    bounds: dict[int, Array]


def _hear(
    rows: list[Utterance], sounds: list[Stream], n_words: int, rate: float, make: TopologyMaker
) -> Heard | None:
    voices = {i: voice for i, sound in enumerate(sounds) if (voice := _voice(sound)) is not None}
    widths = [voice.shape[1] for voice in voices.values()]
    usual = max(set(widths), key=widths.count, default=0)
    spoken_rows = {
        i: Utterance([voice], clock([voice], rate, rows[i].bounds), rows[i].words, rows[i].bounds)
        for i, voice in voices.items()
        if voice.shape[1] == usual
    }
    if not spoken_rows:
        return None
    corpus = _listen(list(spoken_rows.values()), n_words, rate, make)
    believed = _believed(corpus, _RIVALS)
    if 0 < believed.mean() < 0.95:  # Above that, the few that fail are near misses.
        spoken_rows = dict(itertools.compress(spoken_rows.items(), believed))
        corpus = _listen(list(spoken_rows.values()), n_words, rate, make)
        believed = _believed(corpus, 4 * _RIVALS)  # Some impostors passed by luck.
    elif believed.any():
        believed[:] = True
    if not believed.any():
        return None
    by_row = ([row.times for row in corpus.rows], corpus.paths, corpus.bounds)
    kept = (dict(itertools.compress(zip(spoken_rows, values), believed)) for values in by_row)
    return Heard(corpus.topology, *kept)


def hear(rows: list[Utterance], n_words: int, rate: float, make: TopologyMaker) -> Heard | None:
    """Align the believable soundtracks, if there are any."""
    sounds = {
        i: sound
        for i, row in enumerate(rows)
        if (sound := row.soundtrack) and durations_agree([sound.duration, row.present[0].duration])
    }
    # An order of the sounds' own, in which every step finds them, whatever its stream is.
    order = sorted(sounds, key=lambda i: (rows[i].words, sounds[i].digest))
    heard = _hear([rows[i] for i in order], [sounds[i] for i in order], n_words, rate, make)
    if heard is None:
        return None
    return Heard(heard.topology, *({order[k]: v for k, v in part.items()} for part in heard[1:]))
