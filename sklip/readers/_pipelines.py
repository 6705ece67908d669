"""Finding in a fitted reader, through any nesting, the steps that can do something."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from sklip._stream import Utterances, Word
from sklip._utils import fitted_parts


def steps_of(reader: Any) -> list[Any]:
    """Return the steps that X passes through, from Pipelines and searches within each other."""
    reader = getattr(reader, "best_estimator_", reader)
    if not hasattr(reader, "steps"):
        return [] if reader in (None, "passthrough") else [reader]
    return [step for _, part in reader.steps for step in steps_of(part)]


def croppers_of(reader: Any) -> list[Any]:
    """Return the fitted steps that crop mouths, however deep they lie."""
    return [p for p in fitted_parts(reader) if hasattr(p, "follower") and hasattr(p, "rate_")]


def templates_of(reader: Any, classes: Any) -> tuple[Any, Any] | None:
    """Return an encoder that runs on arriving frames, and its templates of all the words."""
    for part in fitted_parts(reader):
        for encoder, templates in itertools.pairwise(steps_of(part)):
            offered = hasattr(encoder, "online") and hasattr(templates, "matcher")
            if offered and len(getattr(templates, "classes_", ())) >= len(classes):
                return encoder, templates
    return None


def learns_new_words(model: Any) -> bool:
    """Tell whether a model's `adapt` takes any words. It does, unless the model says otherwise."""
    last = steps_of(model)[-1]
    return hasattr(last, "adapt") and getattr(last, "learns_new_words", True)


def adapt_known(model: Any, table: Any, y: Any) -> None:
    """Give a model the clips that it can learn from, in place, if it has `adapt`."""
    rows = learns_new_words(model) or np.isin(y, model.classes_)
    if hasattr(steps_of(model)[-1], "adapt") and np.any(rows):
        rows = np.broadcast_to(rows, len(y))
        step, X = last_step(model, table[rows], "adapt")
        step.adapt(X, y[rows])


def last_step(reader: Any, X: Utterances, method: str) -> tuple[Any, Utterances]:
    """Return the reader's final estimator, and X as it arrives there."""
    *transformers, reader = steps_of(reader)
    for transformer in transformers:
        X = transformer.transform(X)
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
