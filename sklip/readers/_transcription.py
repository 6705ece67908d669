"""Reading words from frames as they arrive. A file is frames that arrive at once."""

import functools
import warnings
from collections import deque
from numbers import Real
from typing import Any

import cv2
import numpy as np
from scipy.special import softmax
from sklearn.base import is_classifier
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from sklip._media import Frame, open_video
from sklip._stream import (
    Clip,
    Detection,
    Stream,
    Utterances,
    as_table,
    check_present,
    iter_cells,
    single_column,
    source_of,
)
from sklip._utils import Array, frozen, with_progress
from sklip.dsp import at_rate
from sklip.features import RATE
from sklip.hmm import LONG, NONE
from sklip.readers._blend import template_member
from sklip.readers._pipelines import last_step
from sklip.readers._rejection import KEEP, WORDS
from sklip.readers._spotting import PhraseSpotter, Segmenter, Span, UtteranceFinder
from sklip.roi import MouthROITransformer, one_opencv_thread

_GAP = 0.4  # seconds without a mouth, after which reading starts afresh
_KEPT = 24.0  # seconds of crops
_MARGIN = 0.2  # seconds that a reader is shown on each side of an utterance
_CONTEXT = 8.0  # seconds before one, for a reader that was trained on long recordings
_LEAST_FIT = -0.35  # below which phrases would be cut up to make more matches
_FILE_BLOCK = 50  # frames that are encoded at once, where nobody waits


class Transcriber:
    """Follows a mouth, parts its movement into utterances, and has a reader read each."""

    def __init__(self, reader: Any, keep: float | None, block: int) -> None:
        reader = getattr(reader, "best_estimator_", reader)
        if not hasattr(reader, "steps") or not isinstance(reader[0], MouthROITransformer):
            raise TypeError("Give a Pipeline that starts with MouthROITransformer, as presets do.")
        check_is_fitted(reader[0])
        self._roi, self._rest, self._block = reader[0], reader[1:], block
        self._keep = getattr(reader[-1], "keep", None) or KEEP if keep is None else keep
        check_scalar(self._keep, "keep", Real, min_val=0, max_val=1)
        self._familiarity = getattr(reader[-1], "familiarity_", None) or WORDS
        self._encoder, self._templates = template_member(self._rest)
        if self._templates is not None and len(self._templates.classes_) < len(reader.classes_):
            self._templates = None  # An adapted reader may have them for only some of its words.
        self.forget()

    def forget(self) -> None:
        """Be ready for another recording."""
        self._mouths, self._seen, self.n_crops = self._roi.follower(), -np.inf, 0
        self._restart()

    def warm_up(self) -> None:
        """Load all compiled code now, so that no frame has to wait for it."""
        rng = np.random.default_rng(0)
        self._mouths.push(Frame(rng.integers(0, 255, (240, 320), np.uint8)))
        for number in range(30):
            self._take(number / RATE, rng.integers(0, 255, self._roi.size, np.uint8))
        self._advance(final=True)
        self._read(Span(0, 25))
        self.forget()

    def _restart(self) -> None:
        self._crops: deque[tuple[float, Array]] = deque()
        self._start, self._n_ticks, self._waiting = np.nan, 0, []  # type: ignore[var-annotated]
        self._encoding = self._encoder.online()
        self.segmenter: Segmenter = UtteranceFinder(
            0.45 if getattr(self._rest[-1], "longest_", 0) < LONG else 0.2
        )
        if self._templates is not None:
            least = max(self._familiarity.least(self._keep), _LEAST_FIT)
            self.segmenter = PhraseSpotter(self._templates, least)

    def sees_mouth(self, now: float) -> bool:
        """Tell whether a mouth has just been seen."""
        return bool(self._crops) and now - self._seen <= _GAP

    def push(self, frame: Frame) -> list[Detection]:
        """Return the words that a frame makes final."""
        found = []
        for time, crop in self._mouths.push(frame):
            if time == -np.inf:  # Someone else has turned out to be the speaker.
                self._seen = time
                self._restart()
            elif crop is not None and time > self._seen:
                found += [] if self.sees_mouth(time) else self.close()
                self._take(time, crop)
        if not self.sees_mouth(frame.time - _GAP):
            return found + self.close()
        return found + (self._advance(final=False) if len(self._waiting) >= self._block else [])

    def close(self) -> list[Detection]:
        """Return the words that are left, and start afresh."""
        if not self._crops:
            return []
        found = self._advance(final=True)
        self._restart()
        return found

    def pending(self) -> list[Detection]:
        """Return the words of what has been seen, but is not final."""
        return [word for span in self.segmenter.pending for word in self._read(span)]

    def _take(self, time: float, crop: Array) -> None:
        """Keep a crop, and put the frames up to it on the encoder's steady clock."""
        before, old = self._crops[-1] if self._crops else (time - 1, crop)
        self._start, self._seen = self._start if self._crops else time, time
        while (tick := self._start + self._n_ticks / RATE) <= time + 1e-6:
            share = (tick - before) / (time - before)
            self._waiting.append(
                crop if share > 0.99 else cv2.addWeighted(old, 1 - share, crop, share, 0)
            )
            self._n_ticks += 1
        self._crops.append((time, crop))
        self.n_crops += 1
        while self._crops[0][0] < time - _KEPT:
            self._crops.popleft()

    def _advance(self, *, final: bool) -> list[Detection]:
        features, self._waiting = self._encoding.push(self._waiting, final=final), []
        return [w for span in self.segmenter.push(features, final=final) for w in self._read(span)]

    def _clip(self, start: float, end: float, since: float) -> tuple[Stream, float]:
        """Return the crops from ``since`` to ``end`` as the reader takes them, and their start."""
        times, images = map(
            np.array, zip(*(c for c in self._crops if since <= c[0] <= end + _MARGIN))
        )
        first, rate = times[0], self._roi.rate_
        frames = at_rate(images, times - first, times[-1] - first + 1 / rate, rate)
        return Stream(frozen(self._roi.registered(frames, rate)), rate), first

    def _read(self, span: Span) -> list[Detection]:
        start, end = (self._start + frame / RATE for frame in span[:2])
        last = self._rest[-1]
        if is_classifier(last):
            return self._phrase(span, start, end)
        in_context = getattr(last, "longest_", 0) >= LONG
        clip, first = self._clip(start, end, start - (_CONTEXT if in_context else _MARGIN))
        if len(clip) < 3:
            return []
        speech = max(0, start - first), end - first
        marked = clip.replace(speech=(0, clip.duration) if in_context else speech)
        recognizer, X = last_step(self._rest, [marked], "detect")
        X = [[stream.replace(speech=speech) for stream in as_table(X)[0]]]
        found = recognizer.detect(X, keep=self._keep)[0]
        return [
            w._replace(start=round(w.start + first, 3), end=round(w.end + first, 3)) for w in found
        ]

    def _phrase(self, span: Span, start: float, end: float) -> list[Detection]:
        if span.distances is not None:
            classes, odds = self._templates.classes_, self._templates.odds(span.distances[None])[0]
            known = self._familiarity.rank(self._templates.fits(span.distances[None]))[0]
            word, sure = classes[odds.argmax()], softmax(odds).max() * min(1, 0.5 + 2 * known)
        else:
            clip = self._clip(start, end, start - _MARGIN)[0]
            if len(clip) < 3:
                return []
            last, X = last_step(self._rest, [clip], "predict")
            word = last.predict(X)[0]
            sure = last.predict_proba(X).max() if hasattr(last, "predict_proba") else 1.0
        word = np.asarray(word).item()
        if word == NONE or word not in self._rest.classes_.tolist():
            return []
        return [Detection(word, round(start, 3), round(end, 3), round(float(sure), 4))]


def transcribe(
    reader: Any,
    X: Utterances,
    *,
    keep: float | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> list[list[Detection]]:
    """Return what was said in recordings of any length, and when.

    Nothing is reported for stillness, for other movement, for words off the list, or while the
    face is away. A grammar applies to each utterance. Memory does not grow with the length.

    Parameters
    ----------
    reader : estimator
        A fitted word or sentence reader that starts with `MouthROITransformer`, or a search.
    X : table of one stream
    keep : float, optional
        The share of known words that should pass. Lower it against false alarms. By default
        that of a rejecting reader, and else 0.95.
    n_jobs : int, optional
        Recordings read at once, as in joblib.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    list of lists of Detection
        ``(word, start, end, confidence)`` in seconds, for each recording.
    """

    cells = single_column(X, reader)
    check_present(cells, reader)
    words = functools.partial(_words, reader, keep, verbose)
    return list(iter_cells(words, dict(enumerate(cells)), n_jobs=n_jobs))


def _words(reader: Any, keep: float | None, verbose: int, cell: Stream | Clip) -> list[Detection]:
    transcriber, video = Transcriber(reader, keep, _FILE_BLOCK), open_video(cell, sound=False)
    frames = with_progress(video, video.count(), "Reading") if verbose else video
    with one_opencv_thread():
        found = [word for frame in frames for word in transcriber.push(frame)]
        found += transcriber.close()
    if not transcriber.n_crops:
        warnings.warn(
            f"{source_of(cell) or 'A recording'}: no mouth was seen in any frame. If it shows only"
            " a mouth, it needs a reader that was trained on cropped clips.",
            stacklevel=2,
        )
    return found
