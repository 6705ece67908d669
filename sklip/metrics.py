"""The word error rate."""

from sklearn.metrics import make_scorer

from sklip.hmm import WordErrors, word_error_rate, word_errors

__all__ = ["WordErrors", "wer_scorer", "word_error_rate", "word_errors"]

#: For ``scoring=``: the word error rate, negated so that higher is better.
wer_scorer = make_scorer(word_error_rate, greater_is_better=False)
