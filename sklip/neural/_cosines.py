"""PerceptronEmissions."""

import functools
from collections.abc import Iterator

import numpy as np

from sklip._utils import Array
from sklip.dsp import dct_coefficients
from sklip.neural import _perceptron
from sklip.neural._base import PLENTY, log_levels
from sklip.neural._config import dropout, random_views, schedule, with_gains
from sklip.neural._hybrid import STEPS, HybridEmissions, Pieces

_SIDE, _COSINES = 64, 300  # pixels of a crop, and the coarsest of its cosines that are kept
_CHOSEN = np.argsort(np.hypot(*np.indices((_SIDE, _SIDE))), axis=None, kind="stable")[:_COSINES]
_DOWN, _ACROSS = np.divmod(_CHOSEN, _SIDE)
# Fine detail is faint. This brings the cosines half-way to one size.
_GAINS = (np.hypot(np.hypot(_DOWN, _ACROSS), 3) ** 0.6).astype(np.float32)
_STILL, _CHANGE = 0.3, 2.0  # the weights of a picture and of its change, which says more
_VIEWS, _SHAKE = 48, 0.7  # ways in which a training clip is moved, and how far
_RATE, _DROPOUT = 0.006, 0.1


class PerceptronEmissions(HybridEmissions):
    """Score HMM states by a small perceptron on the cosines of mouth crops. It needs no PyTorch.

    Pass it as ``emissions=`` to either HMM, whose stream is then the crops, or features. It trains
    in seconds, on clips that are shaken a little and played at other paces. With less than 25
    minutes of them, it also learns their mirror images.

    Parameters
    ----------
    n_epochs : int, optional
        Passes over the clips. By default about 20 for 640 short sentences, and more for fewer.
    random_state, verbose
        As in `NeuralClassifier`.

    Attributes
    ----------
    weights_ : list of ndarray
        Each layer's matrix, whose last row is the bias.
    log_priors_ : ndarray of shape (n_states,)
    """

    def __init__(
        self,
        *,
        n_epochs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: int = 0,
    ) -> None:
        self.n_epochs = n_epochs
        self.random_state = random_state
        self.verbose = verbose

    def _pictures(self, frames: Array) -> Array:
        return dct_coefficients(log_levels(frames, (_SIDE, _SIDE)), _CHOSEN) * _GAINS

    def _with_changes(self, clips: Array) -> Array:
        """Return ``(n, T, d)`` inputs as the network takes them: each cosine with its change."""
        if self.width_:
            return clips
        return np.dstack([_STILL * clips, _CHANGE * np.diff(clips, axis=1, append=clips[:, -1:])])

    def _outputs(self, frames: Array) -> Array:
        logits = _perceptron.forward(self.weights_, self._with_changes(frames[None]))[0]
        logits = logits.reshape(STEPS * len(frames), -1)
        logits -= logits.max(axis=1, keepdims=True)
        return logits - np.log(np.exp(np.maximum(logits, -40)).sum(axis=1, keepdims=True))

    def _learn(self, pieces: Pieces, *, anew: bool) -> None:
        rng = np.random.default_rng(self._seed())
        # With plenty of clips of a face, its two sides are worth telling apart.
        mirror = anew and pieces.seconds < PLENTY

        def batches() -> Iterator[tuple[Array, Array]]:
            for clips, states in pieces.batches(rng):
                if not self.width_:
                    for clip, view in zip(clips, rng.integers(_VIEWS, size=len(clips))):
                        clip[:] = clip @ _views(mirror)[view]
                clips = self._with_changes(with_gains(clips, rng))
                clips *= dropout(clips.shape, _DROPOUT, rng)
                yield clips, states

        if anew:
            n_inputs = self.width_ or 2 * _COSINES
            self.weights_ = _perceptron.drawn(n_inputs, STEPS * len(self.log_priors_), rng)
        n_batches = self._n_batches(pieces.an_epoch, 200) if anew else 100
        rates = schedule(_RATE if anew else _RATE / 24, n_batches, self.verbose)
        self.weights_ = _perceptron.train(self.weights_, batches(), rates, rng)


@functools.cache
def _views(mirror: bool) -> Array:
    """Return matrices that take the cosines of a picture to those of it, moved a little."""
    side = 32  # points each way, which is enough for these cosines
    places = (np.indices((side, side)).reshape(2, -1)[::-1] + 0.5) * 2 / side - 1

    def cosines(points: Array) -> Array:
        orders = np.arange(_DOWN.max() + 1)[:, None]
        waves = np.cos(np.pi * orders * (points[:, None] + 1) / 2) * np.sqrt(1 + (orders > 0))
        x, y = waves.astype(np.float32)
        return x[_ACROSS] * y[_DOWN] / side

    maps, plain = random_views(_VIEWS, mirror, np.random.default_rng(0), _SHAKE), cosines(places)
    moved = np.array([cosines(m[:, :2] @ places + m[:, 2:]) @ plain.T for m in maps])
    return moved / _GAINS[:, None] * _GAINS
