"""RejectingClassifier."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.base import clone
from sklearn.model_selection import GroupKFold
from sklearn.utils import check_scalar

from sklip._base import StreamClassifier
from sklip._blend import class_scores
from sklip._checks import canonical_order, check_present, check_speech, encode_labels
from sklip._parallel import map_cells
from sklip._signals import grey_clip
from sklip._stream import NO_SPEECH, Array, Stream, Utterances, as_column
from sklip._text import fold
from sklip.dsp import excursion
from sklip.exceptions import SklipError

_STILL = 0.35  # of the movement of the quieter training clips, below which a mouth is still


def _movement(clip: Stream) -> float:
    return 0.0 if clip.speech == NO_SPEECH else excursion(clip.frames)


class RejectingClassifier(StreamClassifier):
    """Answer "none of these" to words outside the vocabulary, and to still mouths.

    Cross-validation in ``fit`` calibrates the classifier's probabilities, by one temperature,
    and sets the threshold on the best of them.

    Parameters
    ----------
    estimator : classifier
        It takes mouth crops.
    keep : float, default=0.95
        The share of known words that should pass. It can be changed after ``fit``.
    threshold : float, optional
        A fixed least probability, in place of ``keep``.
    label : object, optional
        What a rejected clip is called. By default ``"<none>"``, or -1 if the classes are numbers.
    cv : int, default=3
        Folds. They keep each of the ``groups`` given to ``fit`` apart.

    Attributes
    ----------
    estimator_ : classifier
        Fitted on all the clips.
    threshold_ : float
    temperature_ : float
    classes_ : ndarray of shape (n_classes,)
        The known words.
    n_features_in_ : int
        Always 1.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        keep: float = 0.95,
        threshold: float | None = None,
        label: Any = None,
        cv: int = 3,
    ) -> None:
        self.estimator = estimator
        self.keep = keep
        self.threshold = threshold
        self.label = label
        self.cv = cv

    def fit(self, X: Utterances, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Calibrate and fit. Give the speakers as ``groups`` if new ones are to be read."""
        check_scalar(self.keep, "keep", Real, min_val=0, max_val=1)
        check_scalar(self.cv, "cv", Integral, min_val=2)
        clips = self._clips(X, reset=True)
        classes, labels = encode_labels(y, list(clips[:, 0]), self)
        if self._label(classes) in classes.tolist():
            raise SklipError(f"{self._label(classes)!r} is a class already. Choose another label.")
        check_speech(list(clips[:, 0]))
        scores, truth = self._held_out_scores(clips, labels, groups)
        scale = scores.std() + 1e-12
        targets = np.eye(len(classes))[truth]
        # As if one more clip had been wrong, so that a perfect run does not give certainty.
        targets += (1 / len(classes) - targets) / (len(truth) + 1)

        def loss(log_temperature: float) -> float:
            return -np.sum(targets * log_softmax(scores / scale / np.exp(log_temperature), axis=1))

        self.temperature_ = float(scale * np.exp(minimize_scalar(loss, bounds=(-5, 5)).x))
        self.confidences_ = np.exp(log_softmax(scores / self.temperature_, axis=1).max(axis=1))
        self.least_movement_ = _STILL * np.percentile([*map(_movement, clips[:, 0])], 10)
        self.estimator_, self.classes_ = clone(self.estimator).fit(clips, classes[labels]), classes
        return self

    @property
    def threshold_(self) -> float:
        """The least probability that is accepted."""
        if self.threshold is not None:
            return self.threshold
        return float(np.quantile(self.confidences_, 1 - self.keep, method="lower"))

    def predict(self, X: Utterances) -> Array:
        """Return each clip's word, or ``label``."""
        clips = self._clips(X, reset=False)
        probabilities = self.predict_proba(clips)
        moving = np.array([*map(_movement, clips[:, 0])]) > self.least_movement_
        accepted = moving & (probabilities.max(axis=1) >= self.threshold_)
        label = self._label(self.classes_)
        mixed = isinstance(label, str) != isinstance(self.classes_.tolist()[0], str)
        answers = np.array([*self.classes_.tolist(), label], object if mixed else None)
        return answers[np.where(accepted, probabilities.argmax(axis=1), -1)]

    def _logits(self, X: Utterances) -> Array:
        given = self._clips(X, reset=False)[:, 0]
        clips = [c.replace(speech=None) if c.speech == NO_SPEECH else c for c in given]
        return class_scores(self.estimator_, as_column(clips)) / self.temperature_

    def _label(self, classes: Array) -> Any:
        if self.label is not None:
            return self.label
        return "<none>" if isinstance(classes.tolist()[0], str) else -1

    def _clips(self, X: Utterances, *, reset: bool) -> Array:
        cells = self._column(X, reset=reset)
        check_present(cells, self)
        return as_column(map_cells(grey_clip, cells))

    def _held_out_scores(self, clips: Array, labels: Array, groups: Any) -> tuple[Array, Array]:
        folds = np.empty(len(labels), int)
        groups = None if groups is None else [fold(str(group)) for group in groups]
        if groups is not None and len(set(groups)) > 1:
            splits = GroupKFold(min(self.cv, len(set(groups)))).split(labels, groups=groups)
            for number, (_, rows) in enumerate(splits):
                folds[rows] = number
        else:
            folds[canonical_order(list(clips[:, 0]), labels)] = np.arange(len(labels)) % self.cv
        scores, truth = [], []
        for held in (folds == number for number in np.unique(folds)):
            if len(set(labels[~held])) <= labels.max():
                raise SklipError(
                    "a fold of the calibration lacks a word. Give at least two clips of each"
                    " word, and from two groups if there are groups."
                )
            scores.append(
                class_scores(clone(self.estimator).fit(clips[~held], labels[~held]), clips[held])
            )
            truth.append(labels[held])
        return np.vstack(scores), np.concatenate(truth)
