"""Pictures of one clip."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from sklip._media import open_video
from sklip._stream import Stream, Word, as_table
from sklip._utils import Array
from sklip.dsp import resize
from sklip.plotting._display import Display, legend, literal
from sklip.readers import align, last_step
from sklip.roi import Track

_SHOWN, _HEIGHT = 6, 160  # frames, and their height in pixels


def _crops(estimator: Any, clip: Any) -> tuple[Any, Stream]:
    roi = estimator[0] if isinstance(estimator, Pipeline) else estimator
    roi = roi if hasattr(roi, "rate_") else clone(roi).fit([clip])
    return roi, roi.transform([clip])[0, 0]


class TrackDisplay(Display):
    """Some frames of a clip with the tracked box on each, above their crops.

    Parameters
    ----------
    frames : dict
        Small RGB images by frame number, each with the factor by which it was reduced.
    track : Track or None
    crops : Stream
    """

    def __init__(self, frames: dict[int, tuple[Array, float]], track: Track | None, crops: Stream):
        self.frames, self.track, self.crops = frames, track, crops

    @classmethod
    def from_estimator(cls, estimator: Any, clip: Any, *, ax: Any = None) -> Self:
        """Track one clip with a `MouthROITransformer`, or a Pipeline's first step, and plot it."""
        roi, crops = _crops(estimator, clip)
        track = None if roi.detector_ is None else roi.track([clip])[0]
        frames = {}
        if track is not None:
            wanted = np.linspace(0, len(track.times) - 1, _SHOWN).round()
            for frame in open_video(as_table([clip])[0, 0]):
                if frame.index in wanted:
                    scale = _HEIGHT / frame.height
                    frames[frame.index] = (
                        resize(frame.rgb, (_HEIGHT, round(frame.width * scale))),
                        scale,
                    )
        return cls(frames, track, crops).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``. A red box marks a frame in which no face was found."""
        ax, left, track = self._axes(ax, (12, 3.6)), 0, self.track
        for index, (image, scale) in self.frames.items():
            assert track is not None  # Clips without a track have no frames to show.
            ax.imshow(image, extent=(left, left + image.shape[1], _HEIGHT, 0))
            x, y, width, height = track.boxes[index] * scale
            corners = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j, -1 - 1j]) / 2
            turned = (corners.real * width + 1j * corners.imag * height) * np.exp(
                1j * np.radians(track.angles[index])
            )
            outline = complex(left + x + width / 2, y + height / 2) + turned
            ax.plot(outline.real, outline.imag, color="lime" if track.found[index] else "red")
            ax.text(left + 3, -4, f"{track.times[index]:.2f} s")
            left += image.shape[1]
        strip = np.hstack(
            list(
                self.crops.frames[
                    np.linspace(0, len(self.crops) - 1, 2 * _SHOWN).round().astype(int)
                ]
            )
        )
        top, right = (_HEIGHT + 4, left) if left else (0, strip.shape[1])
        bottom = top + right * strip.shape[0] / strip.shape[1]
        ax.imshow(strip, cmap="gray", extent=(0, right, bottom, top))
        ax.set(xlim=(0, right), ylim=(bottom, -18))
        if track is not None:
            side = f", nose to the {track.side}" if track.view == "profile" else ""
            found = f"{track.found.sum()} of {len(track.found)}"
            ax.set_title(f"{track.view}{side}; face found in {found} frames")
        ax.set_axis_off()
        return self


class EmbeddingDisplay(Display):
    """A clip's curves in the subspaces of some words, and their spectra (Zhou's Figs. 3 and 4).

    Parameters
    ----------
    curves : ndarray of shape (n_words, n_dominant, length)
    spectra : ndarray of shape (n_words, n_dominant, n_frequencies)
    frequencies : ndarray
    bands : ndarray of shape (n_words, n_dominant, 2)
    words : sequence
    """

    def __init__(
        self, curves: Array, spectra: Array, frequencies: Array, bands: Array, words: Sequence[Any]
    ) -> None:
        self.curves, self.spectra, self.frequencies = curves, spectra, frequencies
        self.bands, self.words = bands, words

    @classmethod
    def from_estimator(
        cls, estimator: Any, clip: Any, *, words: Sequence[Any] | None = None, ax: Any = None
    ) -> Self:
        """Plot one clip for a fitted graph reader. By default, for its two likeliest words."""
        model, X = last_step(estimator, [clip], "curves")
        if words is None:
            words = model.classes_[np.argsort(-model.predict_proba(X)[0])[:2]].tolist()
        rows = [model.classes_.tolist().index(word) for word in words]
        curves, spectra = model.curves(X)[0, rows], model.spectra(X)[0, rows]
        return cls(curves, spectra, model.frequencies_, model.bands_[rows], words).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``, a grid of 2 by n_dominant axes. The learned bands are shaded."""
        n = self.curves.shape[1]
        above, below = np.reshape(self._axes(ax, (2.4 * n + 1, 4.4), (2, n)), (2, n))
        for d in range(n):
            for word, curves, spectra, bands in zip(
                self.words, self.curves, self.spectra, self.bands
            ):
                (line,) = above[d].plot(
                    np.linspace(0, 1, len(curves[d])), curves[d], label=literal(word)
                )
                below[d].plot(self.frequencies, spectra[d], color=line.get_color())
                below[d].axvspan(*bands[d], color=line.get_color(), alpha=0.15, linewidth=0)
            reach = 1.1 * np.abs(self.curves).max() + 1e-9
            above[d].set(
                title=f"dimension {d + 1}", xlabel="share of the clip", ylim=(-reach, reach)
            )
            below[d].set(
                xlabel="cycles a clip", xlim=(0, 6), ylim=(0, 1.1 * self.spectra.max() + 1e-9)
            )
        above[0].set_ylabel("projection")
        below[0].set_ylabel("magnitude")
        legend(
            self.figure_,
            above[0].lines[-len(self.words) :],
            title="subspace of",
            loc="outside right upper" if ax is None else "upper right",
        )
        return self


class AlignmentDisplay(Display):
    """The words of a clip, placed over its sound and the movement of its lips.

    Parameters
    ----------
    words : sequence of Word
    clip : Stream, optional
        Mouth crops, features or samples.
    """

    def __init__(self, words: Sequence[Word], clip: Stream | None = None) -> None:
        self.words, self.clip = words, clip

    @classmethod
    def from_estimator(
        cls, estimator: Any, clip: Any, transcript: str | None = None, *, ax: Any = None
    ) -> Self:
        """Align one clip to its transcript, or else to the words that the reader predicts."""
        words = align(estimator, [clip], None if transcript is None else [transcript])[0]
        shown = estimator[0].transform([clip]) if isinstance(estimator, Pipeline) else [clip]
        first = as_table(shown)[0, 0]
        return cls(words, first if isinstance(first, Stream) else None).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``."""
        ax, clip = self._axes(ax, (9, 2.6)), self.clip
        for i, (word, start, end) in enumerate(self.words):
            ax.axvspan(start, end, color=f"C{i % 2}", alpha=0.18, linewidth=0)
            ax.text((start + end) / 2, 1.12, literal(word), ha="center")
        sound = clip if clip is None or clip.frames.ndim == 1 else clip.soundtrack
        if sound is not None and sound.frames.ndim == 1:
            samples = np.abs(sound.frames) / (np.abs(sound.frames).max() + 1e-12)
            ax.plot(
                np.arange(len(sound)) / sound.rate,
                samples,
                color="0.7",
                linewidth=0.4,
                label="sound",
            )
        if clip is not None and clip.frames.ndim > 1:
            speed = np.diff(clip.frames.reshape(len(clip), -1).astype(float), axis=0).std(axis=1)
            ax.plot(
                np.arange(1, len(clip)) / clip.rate,
                speed / (speed.max() + 1e-12),
                "k",
                label="movement",
            )
        if clip is not None:
            ax.legend(loc="upper right")
        ax.set(xlabel="seconds", ylim=(0, 1.3), yticks=[], xlim=(0, clip and clip.duration))
        return self
