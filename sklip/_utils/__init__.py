"""Helpers that know nothing of lips: parameter checks, text, workers and numba."""

from sklip._utils._arrays import Array, frozen
from sklip._utils._cache import BoundedCache
from sklip._utils._estimators import fitted_parts, remembered, remembering
from sklip._utils._numba import kernel
from sklip._utils._parameters import check_choice, check_counts
from sklip._utils._text import (
    UNSPACED,
    as_trained,
    as_transcripts,
    fold,
    is_parted,
    is_word_list,
    sentence_lengths,
    split_words,
    syllables,
    tidy,
    unify,
)
from sklip._utils._workers import in_parallel, with_progress
