"""The first alignment: which state of which word each training frame belongs to.

Everything after it depends on its quality. It is made on the soundtracks where they prove to
hold the transcripts, and on the streams themselves elsewhere.
"""

from collections.abc import Sequence
from typing import NamedTuple

from numpy.typing import ArrayLike

from sklip._stream import Stream, as_column, check_moving
from sklip._utils import Array
from sklip.dsp import nearest
from sklip.hmm._transcripts import split_transcripts, vocabulary_of
from sklip.hmm._utterance import Utterance, clock, in_canonical_order, utterances
from sklip.hmm.alignment._audio import align_audio
from sklip.hmm.alignment._long import cut_long_rows
from sklip.hmm.alignment._streams import align_streams
from sklip.hmm.decoding import Topology, TopologyMaker, WholeWords


class Alignment(NamedTuple):
    """Word models, and the state of each frame of the utterances."""

    topology: Topology
    rows: list[Utterance]  # Their clocks are slowed where the words needed more frames.
    paths: list[Array]
    n_guided: int  # rows that were aligned by their sound


def frame_classes(
    streams: Sequence[Stream | None],
    y: ArrayLike,
    rate: float,
    user: object,
    use_audio: bool = True,
) -> Alignment:
    """Align the clips that are present to the states of their words."""
    check_moving(streams)
    table = as_column(streams)
    transcripts = split_transcripts(y, table, user)
    vocabulary = vocabulary_of(transcripts)
    rows = in_canonical_order(
        utterances(table, rate, transcripts, vocabulary, skip_missing=True, y=y)
    )
    return first_alignment(rows, len(vocabulary), rate, WholeWords(rate), use_audio=use_audio)


def first_alignment(
    rows: list[Utterance], n_words: int, rate: float, make: TopologyMaker, *, use_audio: bool
) -> Alignment:
    """Align utterances, whose clocks run at ``rate``, to the word models that ``make`` gives."""
    rows = cut_long_rows(rows, rate, use_audio)
    audio = align_audio(rows, n_words, rate, make) if use_audio else None
    if audio is None or len(audio.paths) < len(rows):
        hints = audio.bounds if audio else {}
        aligner = align_streams(rows, n_words, rate, make, hints)
        return Alignment(aligner.topology, aligner.rows, aligner.paths, len(hints))
    rows = [
        row._replace(times=clock(row.present, rate, audio.bounds[i])).long_enough_for(
            audio.topology
        )
        for i, row in enumerate(rows)
    ]
    paths = [nearest(audio.paths[i], audio.times[i], row.times) for i, row in enumerate(rows)]
    return Alignment(audio.topology, rows, paths, len(rows))
