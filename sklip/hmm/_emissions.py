"""Emission models: from a stream's frames to the log-likelihood of each state."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from sklip._signals import feature_streams
from sklip._stream import Array, Cell, Stream
from sklip.dsp import sample
from sklip.hmm._mixtures import Mixtures

_ADAPTATION_INERTIA = 0.1  # seconds' worth of frames that hold each mean in place


class Emissions(BaseEstimator):
    """Base class of what the HMMs take as ``emissions=``.

    The HMM chooses the moments that it needs scored, in seconds, so a model may work at any
    rate. Moments beyond the ends of a stream stand for its first or last frame.
    """

    def check(self, cells: Sequence[Cell]) -> list[Stream | None]:
        """Return a column as the Streams that this model takes, or raise. None stays None."""
        return feature_streams(cells)

    def fit(
        self,
        streams: Sequence[Stream],
        times: Sequence[Array],
        paths: Sequence[Array],
        n_states: int,
    ) -> Self:
        """Learn from clips in which ``paths`` gives the state at each of ``times``."""
        raise NotImplementedError

    def adapt(
        self, streams: Sequence[Stream], times: Sequence[Array], paths: Sequence[Array]
    ) -> Self:
        """Move towards a new speaker's clips. A model that cannot stays as it is."""
        return self

    def log_likelihoods(self, stream: Stream, times: Array, states: Array) -> Array:
        """Return float32 ``(len(states), len(times))``. Any constant of a frame may be added."""
        raise NotImplementedError


class GaussianEmissions(Emissions):
    """Diagonal Gaussian mixtures, which the HMMs train together by embedded EM.

    Attributes
    ----------
    mixtures_ : Mixtures
        Has ``weights``, ``means`` and ``variances`` by Gaussian, and their states as ``owners``.
    """

    mixtures_: Mixtures

    def check(self, cells: Sequence[Cell]) -> list[Stream | None]:
        """Return a column of ``(T, d)`` features, of the width seen in training."""
        width = self.mixtures_.means.shape[1] if hasattr(self, "mixtures_") else None
        return feature_streams(cells, width)

    def adapt(
        self, streams: Sequence[Stream], times: Sequence[Array], paths: Sequence[Array]
    ) -> Self:
        """Move the means towards a new speaker's frames, to their most probable values."""
        sums = np.zeros(self.mixtures_.matrix.shape)
        for stream, moments, path in zip(streams, times, paths):
            states = np.unique(path)
            scored = self.mixtures_.score(sample(stream.frames, stream.rate, moments), states)
            scored.accumulate((path == states[:, None]).astype(np.float32), sums)
        inertia = _ADAPTATION_INERTIA * streams[0].rate
        self.mixtures_ = self.mixtures_.pushed_apart(sums, np.zeros_like(sums), inertia)
        return self

    def log_likelihoods(self, stream: Stream, times: Array, states: Array) -> Array:
        """Return ``(len(states), len(times))`` log-densities."""
        frames = sample(stream.frames, stream.rate, times)
        return self.mixtures_.score(frames, states).log_likelihoods
