"""GaussianEmissions."""

from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Self

import numpy as np
from sklearn.utils import check_scalar

from sklip._media import feature_streams
from sklip._stream import Cell, Stream
from sklip._utils import Array
from sklip.dsp import sample
from sklip.hmm._emissions import Emissions, TrainingPass
from sklip.hmm._mixtures import Mixtures, allocate

_SECONDS_A_GAUSSIAN = 1.2  # of training speech, where no budget is given
_MOST_GAUSSIANS = 1700  # by default; without a ceiling, time would grow as the square of the data
_LEAST_SECONDS = 0.2  # that a state must have for each of its Gaussians
_MMI_TAU, _MAP_TAU = 0.2, 0.1  # the weight of the old mean in an update, in seconds of frames


class GaussianEmissions(Emissions):
    """Diagonal Gaussian mixtures, grown by splitting and trained by embedded EM.

    Parameters
    ----------
    n_gaussians : int, optional
        The most Gaussians over all states, though each state has one. By default one for each
        1.2 s of training speech, up to 1,700 or four a state, whichever is more.
    n_iter : int, default=2
        EM steps after each doubling of the mixtures.
    mmi_iter : int, default=0
        Steps of discriminative training after EM, which move each word's means away from the
        words that it is confused with. Each costs several EM steps.
    smoothing : float, default=0.5
        How far each variance moves towards the pooled one, in seconds' worth of frames.

    Attributes
    ----------
    mixtures_ : Mixtures
        Has ``weights``, ``means`` and ``variances`` by Gaussian, and their states as ``owners``.

    References
    ----------
    P. Lucey and G. Potamianos, "Lipreading using profile versus frontal views", 2006, section
    III.C.

    L. Bahl et al., "Maximum mutual information estimation of hidden Markov model parameters for
    speech recognition", 1986 (second-hand).
    """

    def __init__(
        self,
        *,
        n_gaussians: int | None = None,
        n_iter: int = 2,
        mmi_iter: int = 0,
        smoothing: float = 0.5,
    ) -> None:
        self.n_gaussians = n_gaussians
        self.n_iter = n_iter
        self.mmi_iter = mmi_iter
        self.smoothing = smoothing

    def check(self, cells: Sequence[Cell]) -> list[Stream | None]:
        """Return a column of ``(T, d)`` features, of the width seen in training."""
        width = self.mixtures_.means.shape[1] if hasattr(self, "mixtures_") else None
        return feature_streams(cells, width)

    def fit(
        self,
        streams: Sequence[Stream],
        times: Sequence[Array],
        paths: Sequence[Array],
        n_states: int,
    ) -> Self:
        """Give each state one Gaussian, from the frames that ``paths`` puts in it."""
        if self.n_gaussians is not None:
            check_scalar(self.n_gaussians, "n_gaussians", Integral, min_val=1)
        check_scalar(self.n_iter, "n_iter", Integral, min_val=1)
        check_scalar(self.mmi_iter, "mmi_iter", Integral, min_val=0)
        check_scalar(self.smoothing, "smoothing", Real, min_val=0)
        clips, rate = _frames(streams, times)
        self.mixtures_: Mixtures = Mixtures.from_paths(
            clips, paths, n_states, self.smoothing * rate
        )
        return self

    def refine(
        self, streams: Sequence[Stream], times: Sequence[Array], paths: Sequence[Array]
    ) -> Iterator[TrainingPass]:
        """Double each state's Gaussians up to its share, with EM at each size. Then run MMI."""
        (clips, rate), n_states = _frames(streams, times), len(self.mixtures_.bounds) - 1
        occupancy = np.bincount(np.concatenate(paths), minlength=n_states)
        budget = self.n_gaussians or min(
            int(occupancy.sum() / rate / _SECONDS_A_GAUSSIAN), max(_MOST_GAUSSIANS, 4 * n_states)
        )
        targets = allocate(occupancy, budget, max(2, _LEAST_SECONDS * rate))
        for doublings in range(max(1, int(np.ceil(np.log2(targets.max())))) - 1, -1, -1):
            self.mixtures_ = self.mixtures_.split(-(-targets // 2**doublings))
            for _ in range(self.n_iter):
                score, sums = self.mixtures_.accumulator(clips)
                yield TrainingPass(score)
                self.mixtures_ = self.mixtures_.reestimated(sums[0], self.smoothing * rate)
        for _ in range(self.mmi_iter):
            score, sums = self.mixtures_.accumulator(clips)
            yield TrainingPass(score, discriminative=True)
            self.mixtures_ = self.mixtures_.ebw_update(sums[0], sums[1], _MMI_TAU * rate)

    def adapt(
        self, streams: Sequence[Stream], times: Sequence[Array], paths: Sequence[Array]
    ) -> Self:
        """Move the means towards a new speaker's frames, to their most probable values."""
        score, sums = self.mixtures_.accumulator(_frames(streams, times)[0])
        for i, path in enumerate(paths):
            states = np.unique(path)
            score(i, states)[1]((path == states[:, None]).astype(np.float32), False)
        self.mixtures_ = self.mixtures_.ebw_update(sums[0], sums[1], _MAP_TAU * streams[0].rate)
        return self

    def log_likelihoods(self, stream: Stream, times: Array, states: Array) -> Array:
        """Return ``(len(states), len(times))`` log-densities."""
        return self.mixtures_.score(sample(stream.frames, stream.rate, times), states)[0]


def _frames(streams: Sequence[Stream], times: Sequence[Array]) -> tuple[list[Array], float]:
    """Return the streams' frames at their times, and how many of those there are a second."""
    step = max((t[1] - t[0] for t in times if len(t) > 1), default=0) or 1 / streams[0].rate
    return [sample(s.frames, s.rate, t) for s, t in zip(streams, times)], round(1 / step, 6)
