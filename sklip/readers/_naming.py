"""Asking a fitted reader what was said in a stretch."""

import copy
import math
from typing import Any

import numpy as np

from sklip._rejection import KEEP, NONE, RunningRejector, check_keep
from sklip._stream import Detection, as_column, as_table
from sklip._utils import fitted_parts, remembering
from sklip.features import RATE, LipEncoder
from sklip.hmm import LONG
from sklip.readers._listener import Stretch
from sklip.readers._pipelines import croppers_of, last_step, steps_of, templates_of
from sklip.roi import novelty
from sklip.segmentation import DurationMatcher, Segmenter

_LEAST_FRAMES = 3  # that a reader needs
_OVERLAP = 0.12  # seconds beyond a cut in mid-movement, which may belong to either phrase
_SLOW = 0.4, 0.7  # of the takes' frame rate: at which it counts as another day, and as the same
_MARGIN = 0.2  # seconds that a sentence reader is shown on each side of an utterance
_CONTEXT = 8.0  # seconds before one, for a reader that was trained on long recordings
_SHORT_REST = 0.2  # seconds of rest that end an utterance, for such a reader


def unclear(stretch: Stretch) -> Detection:
    """Return the Detection of speech that fits no phrase."""
    return Detection(NONE, round(stretch.start, 3), round(stretch.end, 3), 0.0)


class PhraseNamer:
    """Names each stretch by a word reader's own ``predict`` and ``predict_proba``."""

    def __init__(self, reader: Any, keep: float | None) -> None:
        if keep is not None and any(hasattr(part, "keep") for part in fitted_parts(reader)):
            reader = copy.deepcopy(reader)
            for part in fitted_parts(reader):
                if hasattr(part, "keep"):
                    part.keep = keep
        self._reader, self._cropper = reader, croppers_of(reader)[0]
        self._judge = None if hasattr(steps_of(reader)[-1], "keep") else _judge_in(reader)
        if self._judge is not None:
            familiarity = steps_of(self._judge)[-1].familiarity_
            self._rejector = RunningRejector(familiarity, KEEP if keep is None else keep)
        self.vocabulary = reader.classes_.tolist()

    def segmenting(self) -> tuple[Any, Segmenter]:
        """Return an encoder, and what cuts its features: by any templates in the reader."""
        if found := templates_of(self._reader, self.vocabulary):
            return found[0], Segmenter(RATE, found[1].matcher())
        lengths = self._cropper.durations_ * RATE
        return LipEncoder(), Segmenter(RATE, DurationMatcher(lengths))

    def __call__(self, stretch: Stretch, *, final: bool = True) -> list[Detection]:
        clip = stretch.crops(*np.multiply(stretch.in_motion, _OVERLAP))[0]
        if not stretch.whole or round(clip.duration * self._cropper.rate_) < _LEAST_FRAMES:
            return [unclear(stretch)]
        X, reader = as_column([clip]), self._reader
        with remembering():
            word = np.asarray(reader.predict(X)).tolist()[0]
            if word == NONE or word not in self.vocabulary:
                return [unclear(stretch)]
            confidence = math.nan
            if hasattr(reader, "predict_proba"):
                confidence = float(reader.predict_proba(X)[0][self.vocabulary.index(word)])
            if self._judge is not None:
                score, new = float(self._judge.score_samples(X)[0]), self._novelty(stretch, X)
                if not self._rejector.accepts(score, confidence, new, remember=final):
                    return [unclear(stretch)]
        return [unclear(stretch)._replace(word=word, confidence=_rounded(confidence))]

    def _novelty(self, stretch: Stretch, X: Any) -> float:
        """Return how unlike the takes a stretch is, from 0 to 1: in its look, or its frame rate."""
        crops = as_table(self._cropper.transform(X))[0, 0].frames
        filmed = np.ptp(np.searchsorted(stretch.times, stretch[:2])) / (stretch.end - stretch.start)
        slow = np.interp(filmed / min(self._cropper.rate_, RATE), _SLOW, (1, 0))
        return max(novelty(self._cropper.looks_, crops), float(slow))


def _rounded(confidence: float) -> float:
    """Round a probability. NaN stays the same object, so that equal Detections compare equal."""
    return confidence if math.isnan(confidence) else round(confidence, 4)


def _judge_in(reader: Any) -> Any:
    """Return the outermost part that crops, scores, and knows how known phrases score."""
    for part in fitted_parts(reader):
        judges = hasattr(part, "score_samples") and croppers_of(part)
        last = steps_of(part)[-1] if judges else None
        if getattr(last, "familiarity_", None) is not None and not hasattr(last, "keep"):
            return part
    return None


class SentenceNamer:
    """Finds the words in each stretch by a sentence reader's own ``detect``."""

    def __init__(self, reader: Any, keep: float | None) -> None:
        last = steps_of(reader)[-1]
        self._reader, self.vocabulary = reader, last.vocabulary_
        self._keep = next(k for k in (keep, getattr(last, "keep", None), KEEP) if k is not None)
        self.continuous = getattr(last, "longest_", 0) >= LONG  # It learned from uncut recordings.

    def segmenting(self) -> tuple[Any, Segmenter]:
        """Return an encoder, and what cuts its features at the rests."""
        options = {"rest": _SHORT_REST} if self.continuous else {}
        return LipEncoder(), Segmenter(RATE, DurationMatcher(), **options)

    def __call__(self, stretch: Stretch, *, final: bool = True) -> list[Detection]:
        clip, first = stretch.crops(_CONTEXT if self.continuous else _MARGIN, _MARGIN)
        if not stretch.whole or len(clip) < _LEAST_FRAMES:
            return [unclear(stretch)]
        speech = max(0, stretch.start - first), stretch.end - first
        marked = clip.replace(speech=(0, clip.duration) if self.continuous else speech)
        recognizer, X = last_step(self._reader, as_column([marked]), "detect")
        X = [[stream.replace(speech=speech) for stream in as_table(X)[0]]]
        return [
            word._replace(start=round(word.start + first, 3), end=round(word.end + first, 3))
            for word in recognizer.detect(X, keep=self._keep)[0]
        ] or [unclear(stretch)]


def namer_of(reader: Any, keep: float | None) -> PhraseNamer | SentenceNamer:
    """Return what names stretches, by what the reader offers."""
    if keep is not None:
        check_keep(keep)
    return (SentenceNamer if hasattr(steps_of(reader)[-1], "detect") else PhraseNamer)(reader, keep)
