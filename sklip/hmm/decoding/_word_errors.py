"""The word error rate."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from sklip._utils import as_transcripts, fold, is_parted, split_words, syllables
from sklip.exceptions import SklipError


class WordErrors(NamedTuple):
    """The edits that turn the true words into the predicted ones, and how many were true."""

    substitutions: int
    deletions: int
    insertions: int
    n_words: int

    @property
    def errors(self) -> int:
        """All edits."""
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float:
        """Edits for each true word. Insertions can take it above 1."""
        return self.errors / self.n_words


def word_errors(y_true: ArrayLike, y_pred: ArrayLike) -> WordErrors:
    """Count substitutions, deletions and insertions over all clips.

    Parameters
    ----------
    y_true, y_pred : str or array-like of str or of lists of words
        Case and punctuation do not count. Chinese and Japanese are counted by characters,
        unless ``y_true`` marks off their words.

    Returns
    -------
    WordErrors

    Examples
    --------
    >>> word_errors(["four two nine"], ["four nine nine one"])
    WordErrors(substitutions=1, deletions=0, insertions=1, n_words=3)
    """
    import jiwer

    given = as_transcripts(y_true), as_transcripts(y_pred)
    part = list if is_parted(given[0]) else syllables
    truth, predicted = ([fold(" ".join(part(split_words(text)))) for text in y] for y in given)
    if len(truth) != len(predicted):
        raise SklipError(
            f"y_true has {len(truth)} clips and y_pred {len(predicted)}.", "Give one each."
        )
    if not any(truth):
        raise SklipError(
            "y_true holds no words, so there is no rate.", "Give the true transcripts."
        )
    found = jiwer.process_words(truth, predicted)
    n_words = found.hits + found.substitutions + found.deletions
    return WordErrors(found.substitutions, found.deletions, found.insertions, n_words)


def word_error_rate(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Return the edits of `word_errors` for each true word.

    Examples
    --------
    >>> word_error_rate(["four two", "nine one"], ["four two", "nine"])
    0.25
    """
    return word_errors(y_true, y_pred).rate
