"""Passing on only what follows a wake phrase."""

import math
from collections.abc import Sequence
from typing import Any

from sklip._rejection import NONE
from sklip._stream import Detection
from sklip._utils import fold, split_words

_AWAKE = 3.0  # seconds after the wake phrase, within which the next one must start
_SURE = 0.9  # the confidence that a wake phrase needs in running speech, where many bits fit


class WakeGate:
    """Takes the words of one utterance at a time, and lets the one after the wake phrase pass."""

    def __init__(self, wake: Any, vocabulary: Sequence[Any], *, sentences: bool = True) -> None:
        known = {fold(str(word)): word for word in vocabulary if word != NONE}
        names = [fold(str(wake))]
        if sentences and names[0] not in known:
            names = [*map(fold, split_words(wake))]
        if not names or not set(names) <= set(known):
            raise ValueError(f"wake is {wake!r}. Give one of the reader's phrases: {vocabulary}.")
        self._wake, self._until = [known[name] for name in names], -math.inf

    def passed(self, words: list[Detection], *, apart: bool) -> list[Detection]:
        """Return the words of an utterance that count. It is ``apart`` if rests surround it."""
        n = len(self._wake)
        if [word.word for word in words[:n]] == self._wake:
            if not apart and words[0].confidence < _SURE:
                return []
            self._until, words = words[n - 1].end + _AWAKE, words[n:]
        if not words or words[0].start > self._until:
            return []
        # After unclear speech, the user may say the phrase again.
        self._until = self._until if words[0].word == NONE else -math.inf
        return words
