"""RejectingClassifier."""

import os
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, StratifiedKFold
from sklearn.utils import check_scalar

from sklip._media import AUDIO_SUFFIXES, frames_of
from sklip._stream import NO_SPEECH, Cell, Clip, Stream, Utterances, encode_labels, identity
from sklip._utils import Array, fold
from sklip.base import StreamClassifier, validate_streams
from sklip.dsp import excursion
from sklip.exceptions import SklipError
from sklip.hmm import Familiarity
from sklip.readers._blend import class_scores, template_member
from sklip.readers._spotting import phrase_within

KEEP = 0.95
#: How well known phrases usually fit their templates, in the sitting that they are from.
WORDS = Familiarity(-0.135, 0.1)
_SPREAD = 0.25  # of their mean, by which known words' scores vary at least
_STILL = 0.35  # of the movement of the quieter training clips, below which a mouth is still


def _movement(streams: Sequence[Cell]) -> float:
    """Return how far the first stream of a row moves. Sound is never taken to be still."""
    first = next(stream for stream in streams if stream is not None)
    if isinstance(first, Clip) and os.fspath(first).lower().endswith(AUDIO_SUFFIXES):
        return 1.0
    clip = frames_of(first)
    if clip.speech == NO_SPEECH or clip.frames.ndim == 1:
        return float(clip.frames.ndim == 1)
    return excursion(clip.frames)


def _as_moving(table: Array) -> Array:
    """Take off the marks of stillness, at which other classifiers stop."""
    table = table.copy()
    for place, cell in np.ndenumerate(table):
        if isinstance(cell, Stream) and cell.speech == NO_SPEECH:
            table[place] = cell.replace(speech=None)
    return table


class RejectingClassifier(StreamClassifier):
    """Answer "none of these" to words outside the vocabulary, and to still mouths.

    A reader with templates rejects what scores worse than known words do, and needs one take a
    word. Of any other, cross-validation in ``fit`` calibrates the probabilities, and sets the
    threshold on the best of them. Clips with the ``label`` are examples of what to reject.

    Parameters
    ----------
    estimator : classifier
        It gets the same X.
    keep : float, default=0.95
        The share of known words that should pass. It can be changed after ``fit``.
    threshold : float, optional
        A fixed least probability, in place of ``keep``.
    label : object, optional
        What a rejected clip is called. By default ``"<none>"``, or -1 if the classes are numbers.
    cv : int or splitter, default=3
        A number of folds keeps each of the ``groups`` given to ``fit`` apart.

    Attributes
    ----------
    estimator_ : classifier
        Fitted on all the clips.
    threshold_ : float
    temperature_ : float
    familiarity_ : Familiarity or None
        How well known words fit the templates, if there are any.
    best_scores_ : Familiarity or None
        How they score, which decides in its place. It needs two takes a word, and no `adapt`.
    classes_ : ndarray of shape (n_classes,)
        The known words.
    n_features_in_ : int
    """

    def __init__(
        self,
        estimator: Any,
        *,
        keep: float = 0.95,
        threshold: float | None = None,
        label: Any = None,
        cv: Any = 3,
    ) -> None:
        self.estimator = estimator
        self.keep = keep
        self.threshold = threshold
        self.label = label
        self.cv = cv

    def fit(self, X: Utterances, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Calibrate and fit. Give the speakers as ``groups`` if new ones are to be read."""
        check_scalar(self.keep, "keep", Real, min_val=0, max_val=1)
        table = validate_streams(self, X, reset=True)
        classes, labels = encode_labels(y, list(table[:, 0]), self)
        self.estimator_ = clone(self.estimator).fit(table, classes[labels])
        known = np.array([label != self._label(classes) for label in classes.tolist()])
        self.least_movement_ = _STILL * np.percentile([*map(_movement, table[known[labels]])], 10)
        self.temperature_, self.confidences_, self.familiarity_ = 1.0, np.ones(1), None
        self.best_scores_: Familiarity | None = None
        if template_member(self.estimator_)[1] is None:
            self._calibrate(table, labels, groups, known)
        elif np.bincount(labels).min() > 1:
            self._gauge(table, labels, groups, known)
        else:
            self.familiarity_ = WORDS
        return self

    def _gauge(self, table: Array, labels: Array, groups: Any, known: Array) -> None:
        """Learn how known words that were held out score, and how they fit their templates."""
        fits, scores = [], []
        for taught, held in self._folds(table, labels, groups):
            if not known[labels[held]].any():
                continue
            model = clone(self.estimator).fit(table[taught], labels[taught])
            (encoder, templates), X = template_member(model), table[held[known[labels[held]]]]
            fits += templates.fits(templates.distances(encoder.transform(X))).tolist()
            scores += class_scores(model, X).max(axis=1).tolist()
        self.familiarity_, mean = WORDS.learned(np.array(fits)), float(np.mean(scores))
        self.best_scores_ = Familiarity(mean, max(float(np.std(scores)), _SPREAD * mean, 1e-6))

    @property
    def classes_(self) -> Array:
        """The known words."""
        return self.estimator_.classes_[self._known()]

    def _known(self) -> Array:
        classes = self.estimator_.classes_
        return np.array([label != self._label(classes) for label in classes.tolist()])

    def _calibrate(self, table: Array, labels: Array, groups: Any, known: Array) -> None:
        folds = self._folds(table, labels, groups)
        scores = np.vstack(
            [
                class_scores(clone(self.estimator).fit(table[a], labels[a]), table[b])
                for a, b in folds
            ]
        )
        truth = np.concatenate([labels[held] for _, held in folds])
        scale = scores.std() + 1e-12
        targets = np.eye(len(known))[truth]
        # As if one more clip had been wrong, so that a perfect run does not give certainty.
        targets += (1 / len(known) - targets) / (len(truth) + 1)

        def loss(log_temperature: float) -> float:
            return -np.sum(targets * log_softmax(scores / scale / np.exp(log_temperature), axis=1))

        self.temperature_ = float(scale * np.exp(minimize_scalar(loss, bounds=(-5, 5)).x))
        self.confidences_ = softmax(scores[known[truth]] / self.temperature_, axis=1).max(axis=1)

    @property
    def threshold_(self) -> float:
        """The least probability that is accepted, or share of known words that fit worse."""
        if self.threshold is not None:
            return self.threshold
        if self.familiarity_ is not None:
            return 1 - self.keep
        return float(np.quantile(self.confidences_, 1 - self.keep, method="lower"))

    def predict(self, X: Utterances) -> Array:
        """Return each clip's word, or ``label``."""
        table = validate_streams(self, X, reset=False)
        moving, table = np.array([*map(_movement, table)]) > self.least_movement_, _as_moving(table)
        scores, known = class_scores(self.estimator_, table) / self.temperature_, self._known()
        sure = self._sureness(table, scores)
        accepted = moving & known[scores.argmax(axis=1)] & (sure >= self.threshold_)
        label = self._label(self.classes_)
        mixed = isinstance(label, str) != isinstance(self.classes_.tolist()[0], str)
        answers = np.array([*self.classes_.tolist(), label], object if mixed else None)
        return answers[np.where(accepted, scores[:, known].argmax(axis=1), -1)]

    def score_samples(self, X: Utterances) -> Array:
        """Return what is held against ``threshold_``: the higher, the likelier a known word."""
        table = _as_moving(validate_streams(self, X, reset=False))
        return self._sureness(table, class_scores(self.estimator_, table) / self.temperature_)

    def _sureness(self, table: Array, scores: Array) -> Array:
        if self.familiarity_ is None or self.threshold is not None:
            return softmax(scores, axis=1).max(axis=1)
        if self.best_scores_ is not None:
            return self.best_scores_.rank(scores.max(axis=1))
        encoder, templates = template_member(self.estimator_)
        phrases = encoder.transform([phrase_within(c, encoder, templates) for c in table[:, 0]])
        return self.familiarity_.rank(templates.fits(templates.distances(phrases)))

    def _logits(self, X: Utterances) -> Array:
        table = _as_moving(validate_streams(self, X, reset=False))
        return class_scores(self.estimator_, table)[:, self._known()] / self.temperature_

    def _label(self, classes: Array) -> Any:
        if self.label is not None:
            return self.label
        return "<none>" if isinstance(classes.tolist()[0], str) else -1

    def _folds(self, table: Array, labels: Array, groups: Any) -> list[tuple[Array, Array]]:
        order = np.array(
            sorted(range(len(table)), key=lambda i: (labels[i], identity(table[i, 0])))
        )
        names = None if groups is None else np.array([fold(str(group)) for group in groups])[order]
        cv, n_groups = self.cv, 0 if names is None else len(set(names))
        if isinstance(cv, Integral):
            check_scalar(cv, "cv", Integral, min_val=2)
            most = np.bincount(labels).min()
            cv = (
                GroupKFold(min(cv, n_groups))
                if n_groups > 1
                else StratifiedKFold(min(cv, max(2, most)))
            )
        lacking = SklipError(
            "a fold of the calibration lacks a word.",
            "Give at least two clips of each word, and from two groups if there are groups.",
        )
        if np.bincount(labels).min() < 2:
            raise lacking
        splits = cv.split(order, labels[order], names if n_groups > 1 else None)
        folds = [(order[taught], order[held]) for taught, held in splits]
        if any(len(set(labels[taught])) <= labels.max() for taught, _ in folds):
            raise lacking
        return folds
