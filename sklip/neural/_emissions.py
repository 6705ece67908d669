"""NeuralEmissions."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from sklip._stream import Array, Cell, Stream
from sklip.dsp import sample
from sklip.hmm import Emissions
from sklip.neural._base import NetworkEstimator, mouth_clips, movement, shuffled

_RATE = 25  # frames a second that the network sees
_BATCH, _PIECE = 8, 40  # pieces of clips in a batch, and frames in a piece
_PRIOR_POWER = 0.5
_SCALE = 3.0  # brings the scores near those of Gaussians, so that penalties and weights carry over


class NeuralEmissions(Emissions, NetworkEstimator):
    """Score HMM states by a small convolutional network on mouth crops.

    Pass it as ``emissions=`` to either HMM, whose stream is then the crops themselves. It
    learns from the HMM's first alignment. Grammars, alignment and fusion work as with Gaussians.

    Parameters
    ----------
    n_epochs : int, optional
        Passes over the clips. By default about 50 for 640 short sentences, and more for fewer.
    learning_rate, mirror, device, random_state, verbose
        As in `NeuralClassifier`.

    Attributes
    ----------
    weights_ : dict of ndarray
    log_priors_ : ndarray of shape (n_states,)
    """

    _steps = 2

    def check(self, cells: Sequence[Cell]) -> list[Stream | None]:
        """Return a column of grey mouth crops."""
        return mouth_clips(cells)

    def fit(
        self,
        streams: Sequence[Stream],
        times: Sequence[Array],
        paths: Sequence[Array],
        n_states: int,
    ) -> Self:
        """Train the network to tell the state at each of ``times``."""
        self._learn(streams, times, paths, n_states, None)
        counts = np.bincount(np.concatenate(paths), minlength=n_states) + 1
        self.log_priors_ = np.log(counts / counts.sum()).astype(np.float32)
        return self

    def adapt(
        self, streams: Sequence[Stream], times: Sequence[Array], paths: Sequence[Array]
    ) -> Self:
        """Train on briefly, and gently, with a new speaker's clips."""
        self._learn(streams, times, paths, self.n_outputs_, self.weights_)
        return self

    def log_likelihoods(self, stream: Stream, times: Array, states: Array) -> Array:
        """Return ``(len(states), len(times))`` log-posteriors, less part of the log-priors."""
        # The network's frames keep to a grid of the clip's own, wherever the speech starts.
        first, last = np.floor(times[[0, -1]] * _RATE)
        seen = sample(movement(stream), stream.rate, (np.arange(first, last + 1) + 0.5) / _RATE)
        scores = self._outputs(seen)[:, states] - _PRIOR_POWER * self.log_priors_[states]
        return np.ascontiguousarray(
            _SCALE * sample(scores, self._steps * _RATE, times - first / _RATE).T
        )

    def _learn(
        self,
        streams: Sequence[Stream],
        times: Sequence[Array],
        paths: Sequence[Array],
        n_states: int,
        start: dict[str, Array] | None,
    ) -> None:
        clips = [movement(stream) for stream in streams]
        lengths = np.array([(t[-1] - t[0]) * _RATE + 1 for t in times])
        piece = int(np.clip(np.median(lengths), 4, _PIECE))
        owners = np.repeat(
            np.arange(len(clips)), np.maximum(1, np.rint(lengths / np.median(lengths)).astype(int))
        )

        def cut(row: int, rng: np.random.Generator) -> tuple[Array, Array]:
            """Return a piece of a clip at a random pace, and its states."""
            step = np.exp(rng.normal(0, 0.075)) / _RATE
            ends = sorted([times[row][0], times[row][-1] - piece * step])
            begin = np.clip(rng.uniform(ends[0] - 0.15, ends[1] + 0.15), *ends)
            moments = begin + step * (np.arange(piece * self._steps) + 0.5) / self._steps
            nearest = np.rint(np.interp(moments, times[row], np.arange(len(times[row])))).astype(
                int
            )
            frames = sample(clips[row], streams[row].rate, begin + step * (np.arange(piece) + 0.5))
            return frames, paths[row][nearest].astype(np.int64)

        def batches(rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
            for rows in shuffled(len(owners), _BATCH, rng):
                frames, states = zip(*(cut(row, rng) for row in owners[rows]))
                yield np.stack(frames), np.stack(states)

        an_epoch = lengths.sum() / piece / _BATCH
        n_batches = self._n_batches(an_epoch, 560) if start is None else 100
        self._train(batches, n_batches, n_states, start)
