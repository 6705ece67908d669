"""Networks as emission models (Bourlard and Morgan 1994, second-hand)."""

from collections.abc import Callable, Iterator, Sequence
from typing import Self

import numpy as np

from sklip._stream import Cell, Stream
from sklip._utils import Array
from sklip.dsp import interpolate, nearest, sample
from sklip.hmm import Emissions
from sklip.neural._base import NetworkEstimator

STEPS = 2  # outputs a frame
_RATE = 25  # frames a second that a network sees
_BATCH, _PIECE = 20, 16  # the most pieces of clips in a batch, and frames in a piece
_AROUND = 20  # seconds
_PRIOR_POWER = 0.5  # More puts words into the pauses, where no grammar forbids them.
_SCALE = 3.0  # brings the scores near those of Gaussians, so that penalties and weights carry over


class Pieces:
    """Cuts short pieces from aligned clips, each at a random pace.

    They are centred on rare states most often, since rare words make most of the errors.
    """

    def __init__(
        self,
        inputs: Callable[[Stream], Array],
        streams: Sequence[Stream],
        times: Sequence[Array],
        paths: Sequence[Array],
    ) -> None:
        self._firsts = np.cumsum([0, *map(len, streams)])
        self._frames = np.empty((self._firsts[-1], inputs(streams[0]).shape[1]), np.float32)
        for first, stream in zip(self._firsts, streams):
            self._frames[first : first + len(stream)] = inputs(stream)
        self.seconds = sum(stream.duration for stream in streams)
        self._rates = np.array([stream.rate for stream in streams])
        self._spans = np.array([clock[[0, -1]] for clock in times])
        lengths = np.diff(self._spans).ravel() * _RATE + 1
        self._length = int(np.clip(np.median(lengths), 4, _PIECE))
        n_pieces = lengths.sum() / self._length
        self._size = int(np.clip(n_pieces // 4, 4, _BATCH))  # A small corpus needs several too.
        self.an_epoch = n_pieces / self._size
        # All the clips are put on one clock, each after the one before.
        self._shifts = np.cumsum(lengths) - lengths - self._spans[:, 0]
        self._owners = np.repeat(np.arange(len(times)), [*map(len, times)])
        self._clock = np.concatenate(times) + self._shifts[self._owners]
        self._states = np.concatenate(paths).astype(np.int64)
        self._rarity = np.cumsum(1 / np.bincount(self._states)[self._states])

    def batches(self, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        """Yield ``(n, T, d)`` inputs and their ``(n, STEPS * T)`` states, without end."""
        frames, steps = (np.arange(0.5, n * self._length) / n for n in (1, STEPS))
        while True:
            chosen = np.searchsorted(self._rarity, rng.random((self._size, 1)) * self._rarity[-1])
            rows, step = self._owners[chosen], np.exp(rng.normal(0, 0.075, chosen.shape)) / _RATE
            first, last, seconds = *self._spans.T[:, rows], self._length * step
            begin = self._clock[chosen] - self._shifts[rows]
            begin -= seconds * rng.uniform(0.2, 0.8, chosen.shape)
            begin = np.clip(begin, *np.sort([first, last - seconds], axis=0))
            places = self._firsts[rows] + (begin + step * frames) * self._rates[rows] - 0.5
            places = np.clip(places, self._firsts[rows], self._firsts[rows + 1] - 1)
            moments = np.clip(begin + step * steps, first, last) + self._shifts[rows]
            yield (
                interpolate(self._frames, places.ravel()).reshape(*places.shape, -1),
                nearest(self._states, self._clock, moments),
            )


class HybridEmissions(Emissions, NetworkEstimator):
    """Scores states by a network's log-posteriors. It learns from the HMM's first alignment."""

    def check(self, cells: Sequence[Cell]) -> list[Stream | None]:
        """Return a column of grey mouth crops, or of features."""
        return self._streams(cells)

    def fit(
        self,
        streams: Sequence[Stream],
        times: Sequence[Array],
        paths: Sequence[Array],
        n_states: int,
    ) -> Self:
        """Train the network to tell the state at each of ``times``."""
        self._take_inputs(streams)
        counts = np.bincount(np.concatenate(paths), minlength=n_states) + 1
        self.log_priors_ = np.log(counts / counts.sum()).astype(np.float32)
        self._learn(Pieces(self._inputs, streams, times, paths), anew=True)
        return self

    def adapt(
        self, streams: Sequence[Stream], times: Sequence[Array], paths: Sequence[Array]
    ) -> Self:
        """Train on briefly, and gently, with a new speaker's clips."""
        self._learn(Pieces(self._inputs, streams, times, paths), anew=False)
        return self

    def log_likelihoods(self, stream: Stream, times: Array, states: Array) -> Array:
        """Return ``(len(states), len(times))`` log-posteriors, less part of the log-priors."""
        # The network's frames keep to a grid of the clip's own, wherever the speech starts.
        first, last = np.floor(times[[0, -1]] * _RATE)
        moments = (np.arange(first, last + 1) + 0.5) / _RATE
        start = max(0, np.floor((moments[0] - 1) * stream.rate)) / stream.rate
        if stream.duration > moments[-1] - moments[0] + _AROUND:  # Only a part is asked for.
            stream, moments = stream.cut(start, moments[-1] + 1), moments - start
        seen = sample(self._inputs(stream), stream.rate, moments)
        scores = self._outputs(seen)[:, states] - _PRIOR_POWER * self.log_priors_[states]
        return np.ascontiguousarray(_SCALE * sample(scores, STEPS * _RATE, times - first / _RATE).T)

    def _learn(self, pieces: Pieces, *, anew: bool) -> None:
        raise NotImplementedError
