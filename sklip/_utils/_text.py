"""Names and transcripts as people type them."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

# Han characters, and kana with the small ones that share their syllable.
_SYLLABLE = re.compile(
    "([\u3005\u3041-\u30fa\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]"
    "[ぁぃぅぇぉゃゅょっァィゥェォャュョッー]*)"
)
_BREAKS = re.compile(r"[\s。、，．！？；：—…]+|(?<=\D)[,;]|[,;](?=\D)")  # noqa: RUF001
_EDGES = "\"'.,;:!?()[]{}-–¡¿«»‹›“”„‘’「」『』（）،؛؟।॥"  # noqa: RUF001
#: Thai, Lao, Tibetan, Myanmar and Khmer, whose words only a dictionary can part.
UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff]")


def tidy(name: str) -> str:
    """Return a name with composed accents, single spaces, and no invisible spaces."""
    return " ".join(unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", name)).split())


def fold(name: str) -> str:
    """Return what all spellings of a name share, whatever their case, spacing and accents' form."""
    return unicodedata.normalize("NFKC", tidy(name).casefold()).replace("\u2019", "'")


def unify(names: Iterable[str]) -> list[str]:
    """Spell each name in the commonest of its spellings. In a tie, lower case wins."""
    tidied = [tidy(name) for name in names]
    counts = Counter(tidied)
    usual = {fold(name): name for name in sorted(counts, key=lambda n: (counts[n], n))}
    return [usual[fold(name)] for name in tidied]


def is_word_list(value: Any) -> bool:
    """Tell a transcript that is given word by word."""
    return isinstance(value, list | tuple | np.ndarray) and np.ndim(value) > 0


def split_words(transcript: Any) -> list[str]:
    """Return the words of a string, or of a list of words, without their punctuation."""
    text = " ".join(map(str, transcript)) if is_word_list(transcript) else str(transcript)
    return [word for part in _BREAKS.split(tidy(text)) if (word := part.strip(_EDGES))]


def is_parted(transcripts: Iterable[Any]) -> bool:
    """Tell whether the writer has marked off words, in scripts that need no spaces."""
    letter = f"(?:{_SYLLABLE.pattern}|{UNSPACED.pattern})"
    return any(is_word_list(t) or re.search(rf"{letter}\s+{letter}", str(t)) for t in transcripts)


def syllables(words: Sequence[str]) -> list[str]:
    """Part Chinese and Japanese words into their characters. Other words stay whole."""
    return [part for word in words for part in _SYLLABLE.split(word) if part]


def as_transcripts(y: Any) -> list[Any]:
    """Return one entry a clip, from a string, a sequence, or a table of one column."""
    if y is None or isinstance(y, str):
        return [y]
    if getattr(y, "ndim", 1) == 2:
        y = np.asarray(y)
        return (y[:, 0] if y.shape[1] == 1 else y).tolist()
    return list(y)


def as_trained(words: Sequence[str], vocabulary: Sequence[str]) -> list[str]:
    """Return words in the vocabulary's spelling. Those that it lacks stay as they are."""
    known = _by_fold(tuple(vocabulary))
    parts = [part for w in words for part in ([w] if fold(w) in known else syllables([w]))]
    return [part if part in vocabulary else known.get(fold(part), part) for part in parts]


@functools.lru_cache(maxsize=8)
def _by_fold(vocabulary: tuple[str, ...]) -> dict[str, str]:
    return {fold("".join(split_words(word)) or word): word for word in vocabulary}


def sentence_lengths(transcript: Any) -> list[int]:
    """Return the numbers of words between a transcript's full stops and line breaks."""
    text = " ".join(map(str, transcript)) if is_word_list(transcript) else str(transcript)
    return [
        n for part in re.split(r"[.!?](?=\s)|[\n\u3002]", text) if (n := len(split_words(part)))
    ]
