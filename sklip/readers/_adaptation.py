"""Adapting a fitted reader."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch

from sklip._stream import Utterances
from sklip.exceptions import SklipError
from sklip.readers._blend import BlendClassifier, class_scores
from sklip.readers._presets import personal_classifier

_GENERAL_WEIGHTS = (0.0, 0.05, 0.15, 0.3, 0.5)  # of a word reader, beside a personal classifier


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
    return _adapted(reader, X, y)


def _adapted(reader: Any, X: Utterances, y: ArrayLike) -> Any:
    """Walk to the step that can adapt, and let it."""
    if hasattr(reader, "adapt"):
        return reader.adapt(X, y)
    if not hasattr(reader, "steps"):
        raise TypeError(f"{type(reader).__name__} has no adapt. Use a reader whose last step has.")
    crops = reader[0].transform(X) if len(reader) > 1 else X
    if hasattr(reader[0], "detector_") and is_classifier(reader):
        if hasattr(gate := reader[-1], "threshold_"):
            gate.estimator_ = _personalised(gate.estimator_, crops, y)
            return reader
        return Pipeline([reader.steps[0], ("blendclassifier", _personalised(reader[1:], crops, y))])
    _adapted(reader[1:] if len(reader) > 1 else reader[0], crops, y)
    return reader


def _personalised(general: Any, crops: Utterances, y: ArrayLike) -> BlendClassifier:
    known, given = set(general.classes_.tolist()), set(np.ravel(y).tolist())
    if known != given:
        raise SklipError(
            f"the recordings lack {sorted(known - given)}, and add {sorted(given - known)}.",
            "Give at least one of each word that the reader knows, and no others.",
        )
    # The general reader has not seen these clips, so they show how far it can be trusted.
    scores, truth = class_scores(general, crops), np.ravel(y)[:, None] == general.classes_
    weight = max(_GENERAL_WEIGHTS, key=lambda w: log_softmax(w * scores, axis=1)[truth].sum())
    personal = personal_classifier().fit(crops, y)
    members = [("general", general), ("personal", personal)]
    blend = BlendClassifier(members, weights=[weight, 1])
    blend.spreads_ = 1.0
    blend.named_estimators_, blend.classes_, blend.n_features_in_ = (
        Bunch(**dict(members)),
        general.classes_,
        1,
    )
    return blend
