"""Aligning by the soundtracks, where they prove to hold the transcripts."""

import itertools
from typing import NamedTuple

import numpy as np

from sklip._media import centred, guide, in_seconds, spoken, verify_soundtracks
from sklip._stream import Stream
from sklip._utils import Array
from sklip.dsp import loud_span
from sklip.hmm._mixtures import Mixtures
from sklip.hmm._utterance import Utterance, clock, durations_agree
from sklip.hmm.alignment._flat_start import SHARED_VARIANCE, FlatStartAligner, with_slopes
from sklip.hmm.decoding import Topology, TopologyMaker, WholeWords

_RIVALS = 10  # other transcripts that a soundtrack must fit worse than its own


def _speech_features(sound: Stream) -> Stream | None:
    """Return acoustic features with their speech marked, or None if the sound is monotonous."""
    if (voice := guide(sound)) is None:
        return None
    frames = voice.frames.astype(np.float32)
    if voice.speech is None:  # Of unknown features, loudness is the distance from the ends.
        distance = np.linalg.norm(frames - (frames[0] + frames[-1]) / 2, axis=1)
        voice = voice.replace(speech=in_seconds(loud_span(distance, voice.rate), voice.rate))
    return voice.replace(frames=with_slopes(centred(frames, spoken(voice)), voice.rate))


def _flat_start(
    rows: list[Utterance], n_words: int, rate: float, make: TopologyMaker
) -> FlatStartAligner:
    """Align rows whose one stream is a voice, from a flat start."""
    aligner = FlatStartAligner(rows, n_words, rate)
    aligner.rebuild_topology(WholeWords(rate, 4))
    aligner.realign(aligner.frames(), (10, 20, 50), SHARED_VARIANCE)
    aligner.rebuild_topology(make)
    aligner.realign(aligner.frames(), (50, 50), smoothing=0.5 * rate)
    return aligner


def _verified(aligner: FlatStartAligner, n_rivals: int) -> Array:
    """Tell which soundtracks fit their own transcript best, under models trained on others."""
    frames, n = aligner.frames(), len(aligner.rows)
    graphs = list(dict.fromkeys(aligner.graphs))
    place = {graph: i for i, graph in enumerate(graphs)}
    n_rivals, states = min(n_rivals, len(graphs) - 1), np.arange(aligner.topology.n_states)
    spread = np.arange(n_rivals + 1) * len(graphs) // (n_rivals + 1)  # itself, then its rivals
    fits = np.zeros((n, n_rivals + 1))
    for half in range(2 if n > 1 and n_rivals else 0):
        others = slice(1 - half, None, 2)
        model = Mixtures.from_paths(
            frames[others], aligner.paths[others], len(states), SHARED_VARIANCE
        )
        for i in range(half, n, 2):
            scores = model.score(frames[i], states)[0]
            rivals = [graphs[pick] for pick in (place[aligner.graphs[i]] + spread) % len(graphs)]
            fits[i] = [g.junction_scores(scores[g.states], best=True)[-1] for g in rivals]
    return verify_soundtracks(fits)


class AudioAlignment(NamedTuple):
    """What the believed soundtracks gave, by row."""

    topology: Topology
    times: dict[int, Array]
    paths: dict[int, Array]
    bounds: dict[int, Array]


def align_audio(
    rows: list[Utterance], n_words: int, rate: float, make: TopologyMaker
) -> AudioAlignment | None:
    """Align the believable soundtracks, if there are any."""
    sounds = {
        i: sound
        for i, row in enumerate(rows)
        if (sound := row.soundtrack) and durations_agree([sound.duration, row.present[0].duration])
    }
    # An order of the sounds' own, in which every step finds them, whatever its stream is.
    order = sorted(sounds, key=lambda i: (rows[i].words, sounds[i].digest))
    voices = {i: voice for i in order if (voice := _speech_features(sounds[i])) is not None}
    widths = [voice.shape[1] for voice in voices.values()]
    usual = max(set(widths), key=widths.count, default=0)
    spoken_rows = {
        i: Utterance([voice], clock([voice], rate, rows[i].bounds), rows[i].words, rows[i].bounds)
        for i, voice in voices.items()
        if voice.shape[1] == usual
    }
    if not spoken_rows:
        return None
    aligner = _flat_start(list(spoken_rows.values()), n_words, rate, make)
    believed = _verified(aligner, _RIVALS)
    if 0 < believed.mean() < 0.95:  # Above that, the few that fail are near misses.
        spoken_rows = dict(itertools.compress(spoken_rows.items(), believed))
        aligner = _flat_start(list(spoken_rows.values()), n_words, rate, make)
        believed = _verified(aligner, 4 * _RIVALS)  # Some wrong soundtracks passed by luck.
    elif believed.any():
        believed[:] = True
    if not believed.any():
        return None
    by_row = ([row.times for row in aligner.rows], aligner.paths, aligner.bounds)
    kept = (dict(itertools.compress(zip(spoken_rows, values), believed)) for values in by_row)
    return AudioAlignment(aligner.topology, *kept)
