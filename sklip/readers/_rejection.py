"""RejectingClassifier."""

import os
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self, TypeIs

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils import check_scalar

from sklip._media import AUDIO_SUFFIXES, frames_of
from sklip._rejection import NONE, Familiarity, check_keep
from sklip._stream import NO_SPEECH, Cell, Clip, Stream, Utterances, encode_labels, identity
from sklip._utils import Array, fold, remembering
from sklip.base import StreamClassifier, validate_streams
from sklip.dsp import as_grey, excursion
from sklip.exceptions import SklipError
from sklip.readers._adaptation import adapted
from sklip.readers._blend import class_scores
from sklip.readers._pipelines import croppers_of, learns_new_words, steps_of
from sklip.roi import look_of, novelty, some_of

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


def _is_video(cell: Any) -> TypeIs[Stream]:
    return isinstance(cell, Stream) and cell.frames.ndim > 2


def _own_familiarity(estimator: Any) -> Familiarity | None:
    return getattr(steps_of(estimator)[-1], "familiarity_", None)


def _temperature(scores: Array, truth: Array) -> float:
    """Return the divisor that makes held-out class scores the best log-probabilities."""
    scale, n_classes = scores.std() + 1e-12, scores.shape[1]
    targets = np.eye(n_classes)[truth]
    # As if one more clip had been wrong, so that a perfect run does not give certainty.
    targets += (1 / n_classes - targets) / (len(truth) + 1)

    def loss(log_temperature: float) -> float:
        return -np.sum(targets * log_softmax(scores / scale / np.exp(log_temperature), axis=1))

    return float(scale * np.exp(minimize_scalar(loss, bounds=(-5, 5)).x))


class RejectingClassifier(StreamClassifier):
    """Answer "none of these" to words outside the vocabulary, and to still mouths.

    Cross-validation in ``fit`` learns how known words score, and what scores worse is rejected.
    The score is the estimator's ``score_samples``, or else that of its best class. An estimator
    with a ``familiarity_``, as templates have, needs one take a word. Any other needs two, and its
    probabilities are calibrated too. Clips with the ``label`` are examples of what to reject.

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
    judge_ : classifier
        What gives the score: ``estimator_``, or the part of it that was there before `adapt`.
    response_method_ : {"score_samples", "decision_function", "predict_proba"}
        How it gives the score.
    familiarity_ : Familiarity
        How known words score.
    looks_ : ndarray or None
        The texture of some training clips. Clips that look different are allowed lower scores.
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
        check_keep(self.keep)
        table = validate_streams(self, X, reset=True)
        classes, labels = encode_labels(y, list(table[:, 0]), self)
        self.estimator_ = self.judge_ = clone(self.estimator).fit(table, classes[labels])
        known = np.array([label != self._label(classes) for label in classes.tolist()])
        self.least_movement_ = _STILL * np.percentile([*map(_movement, table[known[labels]])], 10)
        own = _own_familiarity(self.estimator_)
        scored = hasattr(self.estimator_, "score_samples")
        if own is not None and groups is not None and len(set(np.ravel(groups))) > 1:
            # A stranger fits nobody's takes, so only the scores of the classes can tell.
            scored = bool(np.bincount(labels).min() < 2)
        self.response_method_ = "score_samples" if scored else "decision_function"
        self.temperature_, self.looks_ = 1.0, None
        # With groups, the folds show how clips that look different score.
        if groups is None and all(map(_is_video, table[:, 0])):
            self.looks_ = np.array([look_of(as_grey(c.frames)) for c in some_of([*table[:, 0]])])
        if own is not None and np.bincount(labels).min() < 2:
            self.familiarity_ = own
            return self
        class_rows, truth = [], []
        samples: list[float] = []
        for taught, held in self._folds(table, labels, groups):
            model = clone(self.estimator).fit(table[taught], labels[taught])
            with remembering():
                class_rows.append(class_scores(model, table[held]))
                samples += model.score_samples(table[held]).tolist() if scored else []
            truth += labels[held].tolist()
        scores = np.vstack(class_rows)
        if own is None:
            self.temperature_ = _temperature(scores, np.array(truth))
        fits = (np.array(samples) if scored else scores.max(axis=1) / self.temperature_)[
            known[truth]
        ]
        self.familiarity_ = own.learned(fits) if own and scored else Familiarity.of(fits)
        return self

    @property
    def learns_new_words(self) -> bool:
        """Whether the estimator can learn new words as it is. If not, `adapt` adds templates."""
        return learns_new_words(self.estimator_)

    def absorb(self, steps: list[Any]) -> Self:
        """Take fitted feature steps inside, in place, so that `adapt` sees what they were given."""
        if steps:
            self.estimator, self.estimator_, self.judge_ = (
                make_pipeline(*steps, part)
                for part in (self.estimator, self.estimator_, self.judge_)
            )
            self.least_movement_ = 0.0  # It was that of the features. Still lips are also marked.
        return self

    def adapt(self, X: Utterances, y: ArrayLike) -> Self:
        """Let the estimator learn from a few more clips, in place, as `sklip.adapt` does."""
        table = validate_streams(self, X, reset=False)
        self.estimator_ = adapted(self.estimator_, table, y)
        if (own := _own_familiarity(self.estimator_)) is not None:
            self.judge_, self.response_method_ = self.estimator_, "score_samples"
            self.familiarity_ = own
        return self

    @property
    def classes_(self) -> Array:
        """The known words."""
        return self.estimator_.classes_[self._known()]

    def _known(self) -> Array:
        classes = self.estimator_.classes_
        return np.array([label != self._label(classes) for label in classes.tolist()])

    @property
    def threshold_(self) -> float:
        """The least probability that is accepted, or share of known words that fit worse."""
        return 1 - self.keep if self.threshold is None else self.threshold

    def predict(self, X: Utterances) -> Array:
        """Return each clip's word, or ``label``."""
        table = validate_streams(self, X, reset=False)
        moving = np.array([*map(_movement, table)]) > self.least_movement_
        chosen = np.full(len(table), -1)
        # An estimator that crops refuses still clips. Errors name rows, so a moving clip stands in.
        given = moving | (moving.all() or not croppers_of(self.estimator_))
        if given.any():
            rows = np.where(given, np.arange(len(table)), given.argmax())
            table, known = _as_moving(table[rows]), self._known()
            with remembering():
                scores, passed = self._scores(table), self._ranks(table) >= self.threshold_
            accepted = moving & passed & known[scores.argmax(axis=1)]
            chosen = np.where(accepted, scores[:, known].argmax(axis=1), -1)
        label = self._label(self.classes_)
        mixed = isinstance(label, str) != isinstance(self.classes_.tolist()[0], str)
        return np.array([*self.classes_.tolist(), label], object if mixed else None)[chosen]

    def score_samples(self, X: Utterances) -> Array:
        """Return what is held against ``threshold_``: the higher, the likelier a known word."""
        return self._ranks(_as_moving(validate_streams(self, X, reset=False)))

    def _scores(self, table: Array) -> Array:
        return class_scores(self.estimator_, table) / self.temperature_

    def _ranks(self, table: Array) -> Array:
        scores = self._scores(table)
        if self.threshold is not None:
            return softmax(scores, axis=1).max(axis=1)
        if self.response_method_ == "score_samples":
            fits = self.judge_.score_samples(table)
        else:
            fits = class_scores(self.judge_, table) / self.temperature_
            fits = (softmax(fits, 1) if self.response_method_ == "predict_proba" else fits).max(1)
        # A word that was added later cannot be judged, and is kept.
        judged = np.isin(self.estimator_.classes_, self.judge_.classes_)[scores.argmax(axis=1)]
        ranks = [self._expected(cell).rank(fit) for cell, fit in zip(table[:, 0], fits)]
        return np.where(judged, ranks, 1.0)

    def _expected(self, cell: Cell) -> Familiarity:
        if self.looks_ is None or not _is_video(cell):
            return self.familiarity_
        return self.familiarity_.allowing_for(novelty(self.looks_, as_grey(cell.frames)))

    def _logits(self, X: Utterances) -> Array:
        return self._scores(_as_moving(validate_streams(self, X, reset=False)))[:, self._known()]

    def _label(self, classes: Array) -> Any:
        if self.label is not None:
            return self.label
        return NONE if isinstance(classes.tolist()[0], str) else -1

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
