"""Adapting a fitted reader."""

import copy
from collections.abc import Iterator
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline, make_pipeline

from sklip._media import frames_of
from sklip._stream import Utterances, as_table
from sklip.embedding import TemplateClassifier
from sklip.features import LipEncoder
from sklip.readers._blend import BlendClassifier
from sklip.readers._pipelines import croppers_of, last_step, learns_new_words, steps_of


def adapt(reader: Any, X: Utterances, y: ArrayLike) -> Any:
    """Return a copy of a fitted reader that has also learned from a few more clips.

    Each classifier in it that has an ``adapt`` method learns by that. A word reader of mouths that
    cannot learn new words that way also gets templates. So the clips may be of any few words, known
    or new: a new phrase, a correction, or another day's or speaker's takes. A sentence reader
    moves its emission models towards them.

    Parameters
    ----------
    reader : estimator
        Fitted. It is left as it is.
    X : table of streams
    y : array-like

    Returns
    -------
    estimator
        Fitted. Fitting it again forgets the earlier training.
    """
    reader = copy.deepcopy(getattr(reader, "best_estimator_", reader))
    X = list(X) if isinstance(X, Iterator) else X  # It is read more than once.
    crops = _adapt_croppers(reader, X)
    return adapted(reader, X, y) if crops and is_classifier(reader) else _by_itself(reader, X, y)


def _adapt_croppers(reader: Any, X: Utterances) -> bool:
    """Show the clips to the steps that crop one stream of them. Tell whether there are any."""
    if not croppers_of(reader):
        return False
    for step in steps_of(reader):
        if croppers := croppers_of(step):
            break
        X = step.transform(X)
    if single := as_table(X).shape[1] == 1:
        for cropper in croppers:
            cropper.adapt(X)
    return single


def _by_itself(model: Any, X: Utterances, y: ArrayLike) -> Any:
    step, X = last_step(model, X, "adapt")
    step.adapt(X, y)
    return model


def adapted(model: Any, X: Utterances, y: ArrayLike) -> Any:
    """Adapt a word classifier in place, and return it, or a blend of it and of new templates."""
    model = getattr(model, "best_estimator_", model)
    croppers = croppers_of(model)
    if learns_new_words(model):
        return _by_itself(model, X, y)
    first, *later = steps_of(model)
    if later and any(first is cropper for cropper in croppers):
        flat = model if model.steps[0][1] is first else make_pipeline(first, *later)
        rest = adapted(flat[1:], first.transform(X), y)
        return Pipeline([flat.steps[0], (type(rest).__name__.lower(), rest)])
    *front, last = steps_of(model)
    table = as_table(X)
    several = table.shape[1] > 1 or (hasattr(last, "adapt") and last.n_features_in_ > 1)
    if several or not (croppers or frames_of(table[0, 0]).frames.ndim == 3):
        return _by_itself(model, X, y)
    if hasattr(last, "absorb"):  # It has the last word, so the templates go inside it.
        return last.absorb(front).adapt(X, y)
    templates = make_pipeline(*croppers[:1], LipEncoder().fit(table), TemplateClassifier())
    return BlendClassifier.around(model, templates).adapt(X, y)
