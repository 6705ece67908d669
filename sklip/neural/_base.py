"""What the neural estimators share. PyTorch is imported when one that needs it is first used."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral, Real
from typing import Any

import cv2
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, check_scalar

from sklip._media import centred, feature_streams, frames_of, grey_clip, spoken, without_drift
from sklip._stream import Cell, Stream, check_speech, map_cells
from sklip._utils import Array
from sklip.dsp import resize, sample, ticks
from sklip.features import LipEncoder
from sklip.neural._config import NetworkConfig, schedule

PLENTY = 1500  # seconds of clips, from which the pixels alone do better
_MOST_BATCHES = 8000  # keeps a default fit within ten minutes of one core
_LOG_LEVELS = 60 * np.log(np.arange(256, dtype=np.float32) + 16)


class NetworkEstimator(BaseEstimator):
    """Takes crops or features to a network's inputs."""

    n_epochs: int | None
    random_state: int | np.random.RandomState | None

    def _streams(self, cells: Sequence[Cell]) -> list[Any]:
        """Return the cells as grey crops or as features, whichever was fitted. None stays None."""
        clips = map_cells(frames_of, cells)
        first = next((clip for clip in clips if clip is not None), None)
        width = getattr(self, "width_", first.shape[1] if first and first.frames.ndim == 2 else 0)
        clips = feature_streams(clips, width) if width else map_cells(grey_clip, clips)
        check_speech(clips, still=True)
        return clips

    def _take_inputs(self, clips: Sequence[Stream]) -> None:
        """Settle what the network will see, from the training clips."""
        self.width_ = self.n_inputs_ = clips[0].shape[1] if clips[0].frames.ndim == 2 else 0

    def _inputs(self, clip: Stream) -> Array:
        """Return a row a frame: small pixels and features, each less its mean, at unit spread."""
        span, parts = spoken(clip), []
        if not self.width_:
            pixels = without_drift(self._pictures(clip.frames), span, clip.rate)
            parts.append(pixels / (pixels[span].std() + np.float32(0.5)))
        if self.n_inputs_:
            source = self._features(clip)
            frames = sample(source.frames.astype("f"), source.rate, ticks(clip.duration, clip.rate))
            frames = centred(frames, span)
            parts.append(frames / (frames[span].std() + np.float32(1e-12)))
        return np.hstack(parts)

    def _pictures(self, frames: Array) -> Array:
        """Return a row for each grey frame."""
        raise NotImplementedError

    def _features(self, clip: Stream) -> Stream:
        return clip

    def _outputs(self, frames: Array) -> Array:
        """Return the network's log-probabilities for the `_inputs` of one clip."""
        raise NotImplementedError

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _n_batches(self, an_epoch: float, pace: int) -> int:
        """Return the batches of ``n_epochs``. By default they grow as the root of the data."""
        if self.n_epochs is None:
            return min(round(pace * an_epoch**0.5), _MOST_BATCHES)
        check_scalar(self.n_epochs, "n_epochs", Integral, min_val=1)
        return int(np.ceil(self.n_epochs * max(1, an_epoch)))


class TorchEstimator(NetworkEstimator):
    """Holds a network's weights as plain arrays, which pickle and save without PyTorch."""

    @property
    def _config(self) -> NetworkConfig:
        raise NotImplementedError

    def __init__(
        self,
        *,
        n_epochs: int | None = None,
        learning_rate: float = 0.016,
        mirror: bool = True,
        encoder: bool | str = "auto",
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = 0,
        verbose: int = 0,
    ) -> None:
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.mirror = mirror
        self.encoder = encoder
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def _take_inputs(self, clips: Sequence[Stream]) -> None:
        super()._take_inputs(clips)
        few = sum(clip.duration for clip in clips) < PLENTY
        wanted = few if self.encoder == "auto" else self.encoder
        self.encoder_ = LipEncoder().fit(clips[:1]) if wanted and not self.width_ else None
        self.n_inputs_ = (
            self.n_inputs_ if self.encoder_ is None else self._features(clips[0]).shape[1]
        )

    def _features(self, clip: Stream) -> Stream:
        return clip if self.encoder_ is None else self.encoder_.transform([clip])[0, 0]

    def _pictures(self, frames: Array) -> Array:
        return log_levels(frames, self._config.source).reshape(len(frames), -1)

    def _train(
        self,
        batches: Callable[[np.random.Generator], Iterator[tuple[Array, Array]]],
        n_batches: int,
        n_outputs: int,
        start: dict[str, Array] | None = None,
    ) -> None:
        from sklip.neural import _network

        check_scalar(
            self.learning_rate, "learning_rate", Real, min_val=0, include_boundaries="neither"
        )
        seed = self._seed()
        self.weights_ = _network.train(
            start,
            n_outputs,
            self._config,
            batches(np.random.default_rng(seed + 1)),
            schedule(self.learning_rate / (1 if start is None else 16), n_batches, self.verbose),
            mirror=self.mirror,
            seed=seed,
            device=self.device,
        )
        self.n_outputs_ = n_outputs

    def _outputs(self, frames: Array) -> Array:
        from sklip.neural import _network

        weights, device, network = _BUILT.get(self, (None, None, None))
        if weights is not self.weights_ or device != self.device:
            network = _network.build(self.weights_, self.n_outputs_, self._config, self.device)
            _BUILT[self] = self.weights_, self.device, network
        return _network.log_probabilities(network, frames, self.mirror)


_BUILT: weakref.WeakKeyDictionary[NetworkEstimator, Any] = weakref.WeakKeyDictionary()


def log_levels(frames: Array, size: tuple[int, int]) -> Array:
    """Return grey frames at a size, on a scale to which a shadow only adds."""
    if frames.shape[1:] != size:
        frames = np.stack([resize(frame, size) for frame in frames])
    return cv2.LUT(frames.reshape(len(frames), -1), _LOG_LEVELS).reshape(frames.shape)


def shuffled(n: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yield batches of row numbers without end, each row as often as any other."""
    waiting = np.empty(0, int)
    while True:
        while len(waiting) < size:
            waiting = np.concatenate([waiting, rng.permutation(n)])
        yield waiting[:size]
        waiting = waiting[size:]
