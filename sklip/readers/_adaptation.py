"""Adapting a fitted reader."""

import copy
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from sklip._stream import Utterances
from sklip.readers._blend import BlendClassifier
from sklip.readers._pipelines import last_step
from sklip.readers._presets import template_reader
from sklip.readers._rejection import RejectingClassifier


def adapt(reader: Any, X: Utterances, y: ArrayLike) -> Any:
    """Return a copy of a fitted reader that has also learned from a few more clips.

    A word reader takes them as templates, so they may be of any few words, known or new: a new
    phrase, a correction, or another day's or speaker's takes. An HMM on anything but mouth crops,
    or one that reads sentences, moves its emission models towards them.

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
    if is_classifier(reader) and hasattr(reader, "steps") and hasattr(reader[0], "detector_"):
        reader = _with_templates(reader)
    step, X = last_step(reader, X, "adapt")
    step.adapt(X, y)
    return reader


def _with_templates(reader: Pipeline) -> Pipeline:
    """Return a reader of mouths whose classifier is a blend with templates in it."""
    if isinstance(gate := reader[-1], RejectingClassifier) and len(reader) == 2:
        gate.estimator_ = BlendClassifier.around(gate.estimator_, template_reader())
        gate.best_scores_ = None  # New takes change the scale of the scores.
        return reader
    blend = BlendClassifier.around(reader[1:], template_reader())
    return Pipeline([reader.steps[0], ("blendclassifier", blend)])
