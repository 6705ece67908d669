"""NeuralClassifier."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sklip._media import spoken
from sklip._stream import (
    Stream,
    Utterances,
    canonical_order,
    check_moving,
    check_present,
    encode_labels,
)
from sklip._utils import Array
from sklip.base import StreamClassifier, validate_stream
from sklip.dsp import interpolate, stretch
from sklip.neural._base import TorchEstimator, shuffled
from sklip.neural._config import NetworkConfig
from sklip.segmentation import check_single_takes

_BATCH = 16


class NeuralClassifier(StreamClassifier, TorchEstimator):
    """Classify isolated words by a small convolutional network on mouth crops or features.

    Each clip's speech is stretched to one length, so clips may be of any length and size.

    Parameters
    ----------
    n_epochs : int, optional
        Passes over the clips. By default about 37 for 900 clips, and more for fewer.
    learning_rate : float, default=0.016
        The peak of the schedule.
    mirror : bool, default=True
        Also learn from, and predict with, mirror images. Turn it off for profiles.
    encoder : bool or "auto", default="auto"
        Start from the features of `LipEncoder` as well as from the pixels of crops. ``"auto"``
        does so with less than 25 minutes of clips.
    device : str, default="cpu"
        A PyTorch device, such as ``"cuda"``. On a machine that lacks it, a fitted network runs
        on the CPU.
    random_state : int or RandomState, default=0
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    weights_ : dict of ndarray
    n_frames_ : int
        The length to which speech is stretched.
    n_features_in_ : int
        Always 1.
    """

    @property
    def _config(self) -> NetworkConfig:
        return NetworkConfig((0, 0) if self.width_ else (24, 32), (1, 2, 4, 1), 0, self.n_inputs_)

    def fit(self, X: Utterances, y: ArrayLike) -> Self:
        """Train the network."""
        self.__dict__.pop("width_", None)
        clips = self._clips(X, reset=True)
        self._take_inputs(clips)
        classes, labels = encode_labels(y, clips, self)
        check_single_takes(clips)
        order = canonical_order(clips, labels)
        speech, labels = [self._speech(clips[i]) for i in order], labels[order]
        seconds = np.median([len(frames) / clips[i].rate for frames, i in zip(speech, order)])
        self.n_frames_ = int(np.clip(round(16 * seconds), 12, 48))

        def batches(rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
            for rows in shuffled(len(speech), _BATCH, rng):
                yield (
                    np.stack([_warped(speech[i], self.n_frames_, rng) for i in rows]),
                    labels[rows],
                )

        self._train(batches, self._n_batches(len(clips) / _BATCH, 280), len(classes))
        self.classes_ = classes
        return self

    def _logits(self, X: Utterances) -> Array:
        clips = self._clips(X, reset=False)
        return np.array([self._outputs(stretch(self._speech(c), self.n_frames_)) for c in clips])

    def _speech(self, clip: Stream) -> Array:
        return self._inputs(clip)[spoken(clip)]

    def _clips(self, X: Utterances, *, reset: bool) -> list[Stream]:
        cells = validate_stream(self, X, reset=reset)
        check_present(cells, self)
        clips = self._streams(cells)
        check_moving(clips)
        return clips


def _warped(frames: Array, length: int, rng: np.random.Generator) -> Array:
    """Stretch to ``length`` frames, with the ends and the pace a little off."""
    knots = np.linspace(0, 1, 4)
    places = np.interp(np.linspace(0, 1, length), knots, knots + rng.normal(0, 0.1, 4))
    return interpolate(frames, places * (len(frames) - 1))
