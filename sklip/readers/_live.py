"""LiveReader."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sklip._media import Frame
from sklip._stream import Detection
from sklip.dsp import as_pixels
from sklip.readers._transcription import Transcriber, warned

_LEAST_STEP = 1e-3  # seconds between frames, where a coarse clock gives them one time
_BLOCK = 4  # frames that are encoded at once
_RESET = 1.0  # seconds by which a clock must jump back to count as a new one


class LiveReader:
    """Read lips from a camera's frames, as `transcribe` does from a file.

    Parameters
    ----------
    reader : estimator
        A fitted word or sentence reader that holds a `MouthROITransformer`.
    keep, unknown, wake, person
        As in `transcribe`, which also lists the warnings.

    Examples
    --------
    >>> from sklip import make_word_reader
    >>> from sklip.datasets import make_talking_faces
    >>> said = make_talking_faces(n_speakers=1, mouths=True, random_state=0)
    >>> live = LiveReader(make_word_reader(cropped=True).fit(said.data[1:], said.target[1:]))
    >>> found = [w for t, frame in enumerate(said.data[0].frames) for w in live.push(frame, t / 25)]
    >>> [word.word for word in found + live.close()]
    ['mama']
    """

    def __init__(
        self,
        reader: Any,
        *,
        keep: float | None = None,
        unknown: bool = False,
        wake: Any = None,
        person: str | tuple[float, float] | None = None,
    ) -> None:
        self._start = functools.partial(Transcriber, reader, _BLOCK, keep, unknown, wake, person)
        self._start().warm_up()
        self._transcriber, self._time = self._start(), -math.inf

    def push(self, frame: ArrayLike, time: float) -> list[Detection]:
        """Take one frame, and return the words that became final.

        Parameters
        ----------
        frame : array-like of shape (h, w) or (h, w, 3)
            Grey or RGB. It is copied, so its buffer may be used again.
        time : float
            When it was filmed, in seconds on any clock. Detections are on the same one.
        """
        if not math.isfinite(time):
            raise ValueError(f"time is {time}. Give the frame's seconds.")
        image, found = as_pixels(np.array(frame)[None])[0], []
        if time < self._time - _RESET:
            found = self.close()
        self._time = max(float(time), self._time + _LEAST_STEP)
        return found + warned(self._transcriber.push(Frame(image, self._time)))

    def close(self) -> list[Detection]:
        """Return the words that are left. Further frames start a new recording."""
        ended, self._transcriber, self._time = self._transcriber, self._start(), -math.inf
        return warned(ended.close())

    @property
    def sees_face(self) -> bool:
        """Whether a mouth has just been seen."""
        return self._transcriber.listener.sees_mouth

    @property
    def speaking(self) -> bool:
        """Whether its lips have just been moving."""
        return self.sees_face and self._transcriber.listener.segmenter.speaking

    @property
    def pending(self) -> list[Detection]:
        """The words that are not yet final, and may change. Each look at them reads them anew."""
        return self._transcriber.pending()
