"""A last step's extra methods, called through a fitted Pipeline, which would hide them."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch

from sklip._base import fitted_parts
from sklip._blend import BlendClassifier, class_scores
from sklip._presets import personal_classifier
from sklip._rejection import RejectingClassifier
from sklip._stream import Utterances, Word
from sklip.exceptions import SklipError
from sklip.roi import MouthROITransformer

_GENERAL_WEIGHTS = (0.0, 0.05, 0.15, 0.3, 0.5)  # of a word reader, beside a personal classifier


def last_step(reader: Any, X: Utterances, method: str) -> tuple[Any, Utterances]:
    """Return the reader's final estimator, and X as it arrives there."""
    reader = getattr(reader, "best_estimator_", reader)
    if isinstance(reader, Pipeline):
        return last_step(reader[-1], reader[:-1].transform(X) if len(reader) > 1 else X, method)
    if not hasattr(reader, method):
        within = [reader.estimator_] if isinstance(reader, RejectingClassifier) else []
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


def adapt(reader: Any, X: Utterances, y: ArrayLike) -> Any:
    """Return a copy of a fitted reader, adapted to a new speaker from a few recordings.

    A word reader that starts with `MouthROITransformer` is blended with a classifier of that
    speaker's clips alone, and needs at least one clip of every word. In any other reader, the
    HMM at its end moves its Gaussians, or trains its network on.

    Parameters
    ----------
    reader : estimator
        Fitted. It is left as it is.
    X : table of streams
        One to three recordings of each word are enough.
    y : array-like

    Returns
    -------
    estimator
        Fitted. Fitting it again forgets the general training.
    """
    reader = copy.deepcopy(getattr(reader, "best_estimator_", reader))
    staged = isinstance(reader, Pipeline) and isinstance(reader[0], MouthROITransformer)
    if not (staged and is_classifier(reader)):
        model, X = last_step(reader, X, "adapt")
        model.adapt(X, y)
        return reader
    crops, gate = reader[0].transform(X), reader[-1]
    if isinstance(gate, RejectingClassifier):
        gate.estimator_ = _personalised(gate.estimator_, crops, y)
        return reader
    return Pipeline([reader.steps[0], ("blendclassifier", _personalised(reader[1:], crops, y))])


def _personalised(general: Any, crops: Utterances, y: ArrayLike) -> BlendClassifier:
    known, given = set(general.classes_.tolist()), set(np.ravel(y).tolist())
    if known != given:
        raise SklipError(
            f"the recordings lack {sorted(known - given)}, and add {sorted(given - known)}."
            " Give at least one of each word that the reader knows, and no others."
        )
    # The general reader has not seen these clips, so they show how far it can be trusted.
    scores, truth = class_scores(general, crops), np.ravel(y)[:, None] == general.classes_
    weight = max(_GENERAL_WEIGHTS, key=lambda w: log_softmax(w * scores, axis=1)[truth].sum())
    personal = personal_classifier().fit(crops, y)
    members = [("general", general), ("personal", personal)]
    blend = BlendClassifier(members, weights=[weight, 1])
    blend.named_estimators_, blend.classes_, blend.n_features_in_ = (
        Bunch(**dict(members)),
        general.classes_,
        1,
    )
    return blend
