"""Reading words from frames as they arrive. A file is frames that arrive at once."""

import copy
import functools
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sklip._media import Frame, open_video
from sklip._rejection import NONE
from sklip._stream import (
    Clip,
    Detection,
    Stream,
    Utterances,
    check_present,
    iter_cells,
    single_column,
    source_of,
)
from sklip._utils import fitted_parts, with_progress
from sklip.exceptions import GapWarning, PersonWarning
from sklip.features import RATE
from sklip.readers._listener import Gap, Listener, Stretch
from sklip.readers._naming import namer_of
from sklip.readers._pipelines import croppers_of
from sklip.readers._wake import WakeGate
from sklip.roi import one_opencv_thread

_FILE_BLOCK = 50  # frames that are encoded at once, where nobody waits


def _cropper_of(reader: Any) -> Any:
    """Return the step whose crops all of the reader can use."""
    if not (croppers := croppers_of(reader)):
        for part in fitted_parts(reader):
            if hasattr(part, "follower"):
                check_is_fitted(part)
        raise TypeError("The reader crops no mouths. Put MouthROITransformer first, as presets do.")
    if len({(c.detector_ is None, c.extent, c.drop) for c in croppers}) > 1:
        raise TypeError("The reader crops mouths in several ways. Give its members the same crop.")
    return max(croppers, key=lambda cropper: cropper.size[1])


class Transcriber:
    """Has a reader name each stretch that a `Listener` finds in one recording."""

    def __init__(
        self, reader: Any, block: int, keep: float | None, unknown: bool, wake: Any, person: Any
    ) -> None:
        reader = getattr(reader, "best_estimator_", reader)
        cropper = _cropper_of(reader)
        self._name, self._unknown = namer_of(reader, keep), unknown
        self._gate = None
        if wake is not None:
            sentences = not hasattr(reader, "classes_")
            self._gate = WakeGate(wake, self._name.vocabulary, sentences=sentences)
        self.listener = Listener(cropper.follower(person), *self._name.segmenting(), block)
        self._size, self._doubted = cropper.size, False

    def warm_up(self) -> None:
        """Load all compiled code now, so that no frame has to wait for it. It spoils this one."""
        rng = np.random.default_rng(0)
        self.push(Frame(rng.integers(0, 255, (240, 320), np.uint8)))
        images = list(rng.integers(0, 255, (round(RATE), *self._size), np.uint8))
        self.listener.warm_up(images)
        self._name(Stretch(0, 1, np.arange(RATE) / RATE, images, True))

    def push(self, frame: Frame) -> list[Detection | Warning]:
        """Return the words that a frame makes final, and what the user should be warned of."""
        found = self._read(self.listener.push(frame))
        if self.listener.mouths.in_doubt and not self._doubted:
            self._doubted = True
            found.append(PersonWarning(frame.time))
        return found

    def close(self) -> list[Detection | Warning]:
        """Return what is left at the end of the recording."""
        return self._read(self.listener.close())

    def pending(self) -> list[Detection]:
        """Return the words of what has been seen, but is not final."""
        gate = copy.copy(self._gate)
        return [w for s in self.listener.pending for w in self._words(s, gate, final=False)]

    def _read(self, events: Iterable[Stretch | Gap]) -> list[Detection | Warning]:
        found: list[Detection | Warning] = []
        for event in events:
            if isinstance(event, Gap):
                found.append(GapWarning(str(event.fault), event.start, event.end))
            else:
                found += self._words(event, self._gate, final=True)
        return found

    def _words(self, stretch: Stretch, gate: WakeGate | None, *, final: bool) -> list[Detection]:
        words = self._name(stretch, final=final)
        words = words if gate is None else gate.passed(words, apart=not any(stretch.in_motion))
        return [word for word in words if self._unknown or word.word != NONE]


def warned(found: Iterable[Detection | Warning]) -> list[Detection]:
    """Issue the warnings among what was found, and return the rest."""
    words = []
    for item in found:
        if isinstance(item, Warning):
            # Without a registry, a warning is shown each time, and none is remembered for ever.
            warnings.warn_explicit(item, type(item), "sklip", 0, "sklip")
        else:
            words.append(item)
    return words


def transcribe(
    reader: Any,
    X: Utterances,
    *,
    keep: float | None = None,
    unknown: bool = False,
    wake: Any = None,
    person: str | tuple[float, float] | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> list[list[Detection]]:
    """Return what was said in recordings of any length, and when.

    A segmenter proposes the stretches that hold speech, and the reader's own ``predict`` and
    ``predict_proba`` name each. A grammar applies to each utterance. Nothing is reported for
    stillness. Memory does not grow with the length.

    Parameters
    ----------
    reader : estimator
        A fitted word or sentence reader that holds a `MouthROITransformer`. It may be inside a
        Pipeline, a search or any other meta-estimator.
    X : table of one stream
    keep : float, optional
        The share of known phrases that should pass. Lower it against false alarms. By default
        that of a rejecting reader, and else 0.95.
    unknown : bool, default=False
        Also report speech that fits no phrase, as the word ``"<none>"`` with confidence 0.
    wake : label, optional
        One of the reader's phrases. Only the phrase that starts within three seconds after it is
        reported.
    person : {"talking", "largest", "left", "right"} or (x, y), optional
        Whom to read, as in `MouthROITransformer`. By default, the face that looks like the
        training clips, unless the transformer's ``person`` was set.
    n_jobs : int, optional
        Recordings read at once, as in joblib.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    list of lists of Detection
        ``(word, start, end, confidence)`` in seconds, for each recording. The confidence is NaN if
        the reader has no ``predict_proba``.

    Warns
    -----
    GapWarning
        With the times of each stretch in which the mouth was covered, damaged or away.
    PersonWarning
        If several faces could be the user's.
    """
    cells = single_column(X, reader)
    check_present(cells, reader)
    start = functools.partial(Transcriber, reader, _FILE_BLOCK, keep, unknown, wake, person)
    read = functools.partial(_read_file, start, verbose)
    return [warned(found) for found in iter_cells(read, dict(enumerate(cells)), n_jobs=n_jobs)]


def _read_file(start: Any, verbose: int, cell: Stream | Clip) -> list[Detection | Warning]:
    """Return the words and the warnings. A worker's own warnings would not reach the caller."""
    transcriber, video, source = start(), open_video(cell, sound=False), source_of(cell)
    frames = with_progress(video, video.count(), "Reading") if verbose else video
    with one_opencv_thread():
        found = [item for frame in frames for item in transcriber.push(frame)]
        found += transcriber.close()
    for item in found:
        if isinstance(item, GapWarning | PersonWarning):
            item.source = source
    if transcriber.listener.seen == -np.inf:
        found.append(
            UserWarning(
                f"{source or 'A recording'}: no mouth was seen in any frame. If it shows only a"
                " mouth, it needs a reader that was trained on cropped clips."
            )
        )
    return found
