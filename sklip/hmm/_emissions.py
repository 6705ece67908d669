"""Emission models: from a stream's frames to the log-likelihood of each state."""

from collections.abc import Sequence
from typing import Self

from sklearn.base import BaseEstimator

from sklip._base import feature_streams
from sklip._stream import Array, Cell, Stream
from sklip.dsp import sample
from sklip.hmm._mixtures import Mixtures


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

    def log_likelihoods(self, stream: Stream, times: Array, states: Array) -> Array:
        """Return ``(len(states), len(times))`` log-densities."""
        frames = sample(stream.frames, stream.rate, times)
        return self.mixtures_.score(frames, states).log_likelihoods
