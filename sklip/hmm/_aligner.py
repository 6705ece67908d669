"""The first alignment: which state of which word each training frame belongs to.

Everything after it depends on its quality. It is made on the soundtracks where they prove to
hold the transcripts, and on the streams themselves elsewhere.
"""

import copy
from typing import NamedTuple

from sklip._stream import Array
from sklip.dsp import nearest
from sklip.hmm._hearing import hear
from sklip.hmm._topology import Topology, TopologyMaker
from sklip.hmm._utterance import Utterance, clock
from sklip.hmm._watching import watch


class Alignment(NamedTuple):
    """Word models, and the state of each frame of the utterances."""

    topology: Topology
    rows: list[Utterance]  # Their clocks are slowed where the words needed more frames.
    paths: list[Array]
    n_guided: int  # rows that were aligned by their sound


def first_alignment(
    rows: list[Utterance], n_words: int, rate: float, make: TopologyMaker, *, use_audio: bool
) -> Alignment:
    """Align utterances, whose clocks run at ``rate``, to the word models that ``make`` gives."""
    heard = hear(rows, n_words, rate, make) if use_audio else None
    if heard is None or len(heard.paths) < len(rows):
        hints = heard.bounds if heard else {}
        corpus = watch(rows, n_words, rate, make, hints)
        return Alignment(corpus.topology, corpus.rows, corpus.paths, len(hints))
    topology, timed, paths = copy.deepcopy(heard.topology), [], []
    for i, row in enumerate(rows):
        row = row._replace(times=clock(row.present, rate, heard.bounds[i]))
        timed.append(row.with_frames(topology.least_frames[list(row.words)].sum()))
        paths.append(nearest(heard.paths[i], heard.times[i], timed[i].times))
    return Alignment(topology, timed, paths, len(rows))
