"""NeuralEmissions."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from sklip._stream import Stream
from sklip._utils import Array
from sklip.neural._base import TorchEstimator
from sklip.neural._config import NetworkConfig
from sklip.neural._hybrid import STEPS, HybridEmissions, Pieces


class NeuralEmissions(HybridEmissions, TorchEstimator):
    """Score HMM states by a small convolutional network on mouth crops.

    Pass it as ``emissions=`` to either HMM, whose stream is then the crops, or features. It
    learns from the HMM's first alignment. Grammars, alignment and fusion work as with Gaussians.

    Parameters
    ----------
    n_epochs : int, optional
        Passes over the clips. By default about 30 for 640 short sentences, and more for fewer.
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
        return NetworkConfig(self.size_, self.dilations_, STEPS, self.n_inputs_)

    def fit(
        self,
        streams: Sequence[Stream],
        times: Sequence[Array],
        paths: Sequence[Array],
        n_states: int,
    ) -> Self:
        """Train the network to tell the state at each of ``times``."""
        shape = np.median([stream.shape[1] / stream.shape[-1] for stream in streams])
        pictures = streams[0].frames.ndim > 2
        self.size_ = (8 * int(np.clip(round(4 * shape), 3, 5)), 32) if pictures else (0, 0)
        # A short reach in time keeps the network from learning the training sentences by heart.
        self.dilations_ = (1, 1, 1)
        return super().fit(streams, times, paths, n_states)

    def _learn(self, pieces: Pieces, *, anew: bool) -> None:
        n_batches = self._n_batches(pieces.an_epoch, 300) if anew else 100
        start = None if anew else self.weights_
        self._train(pieces.batches, n_batches, len(self.log_priors_), start)
