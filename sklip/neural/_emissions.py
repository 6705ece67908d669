"""NeuralEmissions."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from sklip._stream import Cell, Stream
from sklip._utils import Array
from sklip.dsp import nearest, sample
from sklip.hmm import Emissions
from sklip.neural._base import NetworkEstimator, shuffled
from sklip.neural._config import NetworkConfig

_RATE = 25  # frames a second that the network sees
_BATCH, _PIECE = 20, 16  # the most pieces of clips in a batch, and frames in a piece
_AROUND = 20  # seconds
_STEPS = 2  # outputs a frame
_PRIOR_POWER = 0.5  # More puts words into the pauses, where no grammar forbids them.
_SCALE = 3.0  # brings the scores near those of Gaussians, so that penalties and weights carry over


class NeuralEmissions(Emissions, NetworkEstimator):
    """Score HMM states by a small convolutional network on mouth crops.

    Pass it as ``emissions=`` to either HMM, whose stream is then the crops, or features. It
    learns from the HMM's first alignment. Grammars, alignment and fusion work as with Gaussians.

    Parameters
    ----------
    n_epochs : int, optional
        Passes over the clips. By default about 36 for 640 short sentences, and more for fewer.
    learning_rate, mirror, encoder, device, random_state, verbose
        As in `NeuralClassifier`.

    Attributes
    ----------
    weights_ : dict of ndarray
    log_priors_ : ndarray of shape (n_states,)
    size_ : (height, width)
        The pixels that the network sees, in the shape of the training crops.
    """

    @property
    def _config(self) -> NetworkConfig:
        return NetworkConfig(self.size_, self.dilations_, _STEPS, self.n_inputs_)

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
        shape = np.median([stream.shape[1] / stream.shape[-1] for stream in streams])
        self.size_ = (0, 0) if self.width_ else (8 * int(np.clip(round(4 * shape), 3, 5)), 32)
        # A short reach in time keeps the network from learning the training sentences by heart.
        self.dilations_ = (1, 1, 1)
        counts = np.bincount(np.concatenate(paths), minlength=n_states) + 1
        self.log_priors_ = np.log(counts / counts.sum()).astype(np.float32)
        self._learn(streams, times, paths, n_states, None)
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
        moments = (np.arange(first, last + 1) + 0.5) / _RATE
        start = max(0, np.floor((moments[0] - 1) * stream.rate)) / stream.rate
        if (
            stream.duration > moments[-1] - moments[0] + _AROUND
        ):  # Only this part of it is asked for.
            stream, moments = stream.cut(start, moments[-1] + 1), moments - start
        seen = sample(self._inputs(stream), stream.rate, moments)
        scores = self._outputs(seen)[:, states] - _PRIOR_POWER * self.log_priors_[states]
        return np.ascontiguousarray(
            _SCALE * sample(scores, _STEPS * _RATE, times - first / _RATE).T
        )

    def _learn(
        self,
        streams: Sequence[Stream],
        times: Sequence[Array],
        paths: Sequence[Array],
        n_states: int,
        start: dict[str, Array] | None,
    ) -> None:
        clips = [self._inputs(stream) for stream in streams]
        lengths = np.array([(t[-1] - t[0]) * _RATE + 1 for t in times])
        piece = int(np.clip(np.median(lengths), 4, _PIECE))
        owners = np.repeat(np.arange(len(clips)), np.ceil(lengths / piece).astype(int))
        size = int(np.clip(len(owners) // 4, 4, _BATCH))  # A small corpus needs several steps too.
        # Pieces are centred on rare states most often, since rare words make most of the errors.
        rarity = [np.cumsum(np.exp(-self.log_priors_[path].astype(float))) for path in paths]

        def cut(row: int, rng: np.random.Generator) -> tuple[Array, Array]:
            """Return a piece of a clip at a random pace, and its states."""
            step, clock = np.exp(rng.normal(0, 0.075)) / _RATE, times[row]
            centre = clock[np.searchsorted(rarity[row], rng.random() * rarity[row][-1])]
            ends = sorted([clock[0], clock[-1] - piece * step])
            begin = np.clip(centre - piece * step * rng.uniform(0.2, 0.8), *ends)
            moments = begin + step * (np.arange(piece * _STEPS) + 0.5) / _STEPS
            frames = sample(clips[row], streams[row].rate, begin + step * (np.arange(piece) + 0.5))
            return frames, nearest(paths[row], clock, moments).astype(np.int64)

        def batches(rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
            for rows in shuffled(len(owners), size, rng):
                frames, states = zip(*(cut(row, rng) for row in owners[rows]))
                yield np.stack(frames), np.stack(states)

        an_epoch = lengths.sum() / piece / size
        n_batches = self._n_batches(an_epoch, 380) if start is None else 100
        self._train(batches, n_batches, n_states, start)
