"""What all the networks share that is known without PyTorch."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sklip._utils import Array, with_progress

WIDTH = 128  # features a frame
LABEL_SMOOTHING = 0.1
SLACK = 4  # outputs each way within which a state still counts as right
_LEAST_WARM_UP = 20  # batches; a very short run that rose faster would be unstable


class NetworkConfig(NamedTuple):
    """What a network sees, how far it looks in time, and how often it answers."""

    size: tuple[int, int]  # pixels, each a multiple of 8; (0, 0) for none
    dilations: tuple[int, ...]
    steps: int  # outputs a frame, or 0 for one a clip
    n_features: int  # a frame, which follow the pixels in its row

    @property
    def source(self) -> tuple[int, int]:
        """The pixels at which clips are held. The network's views are cut from these."""
        return self.size[0] * 3 // 2, self.size[1] * 3 // 2


def schedule(peak: float, n_batches: int, verbose: int) -> Iterator[float]:
    """Yield learning rates that rise over the first seventh, and fall in a line to nothing."""
    for step in with_progress(range(n_batches), n_batches, "Training" if verbose else None):
        done = (step + 0.5) / n_batches
        yield peak * min(7 * done, (1 - done) * 7 / 6, (step + 0.5) / _LEAST_WARM_UP)


def random_views(n: int, mirror: bool, rng: np.random.Generator, amount: float = 1) -> Array:
    """Return affine maps that zoom, turn and shift a little, and perhaps mirror."""
    zoom = rng.normal(0, 0.05, (n, 1, 1)) + rng.normal(0, 0.03, (n, 2, 1))
    linear = np.exp(amount * zoom) * np.eye(2)
    linear += amount * rng.normal(0, 0.04, (n, 1, 1)) * [[0, -1], [1, 0]]
    linear[:, :, 0] *= rng.choice([-1, 1] if mirror else [1], (n, 1))
    return np.concatenate([linear, amount * rng.normal(0, 0.05, (n, 2, 1))], axis=2)


def dropout(shape: tuple[int, ...], share: float, rng: np.random.Generator) -> Array:
    """Return a mask that drops a share of values. It is cut from a long one, which is quicker."""
    size = int(np.prod(shape))
    mask = _long_mask(share, 2 ** (size.bit_length() + 1))
    return mask[(first := rng.integers(len(mask) - size)) : first + size].reshape(shape)


@functools.lru_cache(maxsize=8)
def _long_mask(share: float, length: int) -> Array:
    return (np.random.default_rng(0).random(length) > share) / np.float32(1 - share)


def with_gains(clips: Array, rng: np.random.Generator) -> Array:
    """Scale each of ``(n, T, d)`` clips a little, in place."""
    clips *= np.exp(0.15 * rng.standard_normal((len(clips), 1, 1), np.float32))
    return clips
