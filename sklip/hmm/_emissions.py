"""The interface of emission models: from a stream's frames to the log-likelihood of each state."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

from sklearn.base import BaseEstimator

from sklip._media import feature_streams
from sklip._stream import Cell, Stream
from sklip._utils import Array


class TrainingPass(NamedTuple):
    """One pass over the training clips, in which a model gathers statistics by state posteriors.

    Attributes
    ----------
    score : callable
        Given a clip's number and some states, it returns their ``(states, T)`` log-likelihoods
        and a function ``add(occupancy, rivals)``. That is called with the posteriors under the
        transcript, and ``rivals=False``.
    discriminative : bool
        Whether ``add`` is also called with those under all rival transcripts, and ``rivals=True``.
    """

    score: Callable[[int, Array], tuple[Array, Callable[[Array, bool], None]]]
    discriminative: bool = False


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

    def refine(
        self, streams: Sequence[Stream], times: Sequence[Array], paths: Sequence[Array]
    ) -> Iterator[TrainingPass]:
        """After `fit`, yield passes of embedded training, and update the model after each.

        The HMM runs the passes of all its streams together. By default there are none.
        """
        yield from ()

    def adapt(
        self, streams: Sequence[Stream], times: Sequence[Array], paths: Sequence[Array]
    ) -> Self:
        """Move towards a new speaker's clips. A model that cannot stays as it is."""
        return self

    def log_likelihoods(self, stream: Stream, times: Array, states: Array) -> Array:
        """Return float32 ``(len(states), len(times))``. Any constant of a frame may be added."""
        raise NotImplementedError
