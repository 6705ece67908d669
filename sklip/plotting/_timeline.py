"""The picture of a long recording."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sklip._stream import Detection, Stream
from sklip.plotting._display import Display, literal
from sklip.readers import transcribe
from sklip.segmentation import sound_activity

_ROW, _MOST_ROWS = 20.0, 12  # seconds in a row, unless that takes more rows than so many


class TimelineDisplay(Display):
    """Timed words along a recording, in rows. The surer a word, the darker its stretch.

    Parameters
    ----------
    words : sequence of Detection
    sound : Stream, optional
        Samples, whose loudness is drawn behind them.
    """

    def __init__(self, words: Sequence[Detection], sound: Stream | None = None) -> None:
        self.words, self.sound = words, sound

    @classmethod
    def from_estimator(cls, estimator: Any, recording: Any, *, ax: Any = None) -> Self:
        """Plot what `sklip.transcribe` finds in one recording."""
        return cls(transcribe(estimator, [recording])[0]).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``."""
        length = max([word.end for word in self.words] + [self.sound.duration if self.sound else 1])
        width = max(min(_ROW, length), length / _MOST_ROWS)
        n_rows = int(np.ceil(length / width - 1e-9))
        ax = self._axes(ax, (12, 0.9 + 1.1 * n_rows))
        for word, start, end, confidence in self.words:
            for row in range(int(start // width), min(n_rows, int(end // width) + 1)):
                shade = {"color": "C0", "alpha": 0.1 + 0.4 * np.nan_to_num(confidence, nan=1.0)}
                ax.broken_barh([(start - row * width, end - start)], (row + 0.3, 0.65), **shade)
            line, middle = divmod((start + end) / 2, width)
            ax.text(middle, line + 0.25, literal(word), ha="center", fontsize=8, clip_on=True)
        if (heard := sound_activity(self.sound)) is not None:
            rows, times = np.divmod(np.arange(len(heard.levels)) / heard.rate, width)
            times[np.diff(rows, append=n_rows) > 0] = np.nan
            ax.plot(times, rows + 0.57 - 0.6 * heard.levels, "k", linewidth=0.5)
        ax.set(xlim=(0, width), ylim=(n_rows, 0), xlabel="seconds")
        ax.set_yticks(np.arange(n_rows) + 0.6, [f"+{row * width:.0f} s" for row in range(n_rows)])
        return self
