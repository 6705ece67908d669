"""A last step's extra methods, called through a fitted Pipeline, which would hide them."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from sklip._stream import Utterances, Word
from sklip._utils import fitted_parts


def last_step(reader: Any, X: Utterances, method: str) -> tuple[Any, Utterances]:
    """Return the reader's final estimator, and X as it arrives there."""
    reader = getattr(reader, "best_estimator_", reader)
    if isinstance(reader, Pipeline):
        return last_step(reader[-1], reader[:-1].transform(X) if len(reader) > 1 else X, method)
    if not hasattr(reader, method):
        within = [reader.estimator_] if hasattr(reader, "estimator_") else []
        for member in [*within, *getattr(reader, "named_estimators_", {}).values()]:
            if any(hasattr(part, method) for part in fitted_parts(member)):
                return last_step(member, X, method)
        raise TypeError(
            f"{type(reader).__name__} has no {method}. Use a reader whose last step has."
        )
    return reader, X


def align(reader: Any, X: Utterances, y: ArrayLike | None = None) -> list[list[Word]]:
    """Return when each word starts and ends.

    Parameters
    ----------
    reader : estimator
        A fitted HMM, a Pipeline that ends in one, or a search over either.
    X : table of streams
    y : array-like, optional
        The transcripts. By default, the words that the reader predicts.

    Returns
    -------
    list of lists of Word
        ``(word, start, end)`` in seconds, for each clip.
    """
    model, arrived = last_step(reader, X, "align")
    if y is None and is_classifier(model):  # In a blend, it is not the HMM alone that decides.
        y = reader.classes_[reader.predict_proba(X).argmax(axis=1)]
    return model.align(arrived, y)


def tune_weights(reader: Any, X: Utterances, y: ArrayLike) -> Any:
    """Choose, in place, the stream weights that make fewest errors on new clips.

    Parameters
    ----------
    reader : estimator
        A fitted HMM, a Pipeline that ends in one, or a search over either.
    X : table of streams
        Clips that were not trained on, as noisy as those to come.
    y : array-like

    Returns
    -------
    estimator
        The same reader. Nothing else in it is refitted.
    """
    model, X = last_step(reader, X, "tune_weights")
    model.tune_weights(X, y)
    return reader
