"""The words of y."""

from collections.abc import Sequence
from typing import Any

from sklip._stream import check_targets, source_of
from sklip._utils import (
    UNSPACED,
    Array,
    as_trained,
    as_transcripts,
    is_parted,
    is_word_list,
    split_words,
    syllables,
    unify,
)
from sklip.exceptions import SklipError
from sklip.hmm._utterance import first_cell


def split_transcripts(
    y: Any, table: Array, user: object, vocabulary: Sequence[str] | None = None
) -> list[list[str]]:
    """Return the words of each y, each spelt one way: as in ``vocabulary``, if there is one."""
    cells, values = [first_cell(streams) for streams in table], as_transcripts(y)
    joined = (
        None if y is None else [" ".join(map(str, v)) if is_word_list(v) else v for v in values]
    )
    transcripts = [split_words(v) or str(v).split() for v in check_targets(joined, cells, user)]
    for row, words in enumerate(transcripts):
        if not words:
            raise SklipError(
                "its transcript is empty.",
                "Give its words, or remove the row.",
                source=source_of(cells[row]),
                row=row,
            )
    if vocabulary is not None:
        return [as_trained(words, vocabulary) for words in transcripts]
    if not is_parted(values):
        transcripts = [syllables(words) for words in transcripts]
    spelt = iter(unify(word for words in transcripts for word in words))
    return [[next(spelt) for _ in words] for words in transcripts]


def vocabulary_of(transcripts: Sequence[Sequence[str]]) -> list[str]:
    """Return the distinct words, sorted."""
    return sorted({word for words in transcripts for word in words})


def check_parted(y: Any, transcripts: list[list[str]]) -> None:
    """Refuse sentences in a script without spaces, each of which would be learned as one word."""
    for row, words in enumerate([] if is_parted(as_transcripts(y)) else transcripts):
        if any(map(UNSPACED.search, words)):
            raise SklipError(
                "its transcript does not show where its words end.",
                "Put spaces between them, or give each transcript as a list of words.",
                row=row,
            )
