"""Diagonal Gaussian mixtures for a pool of states, scored by one matrix product."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sklip._utils import Array, frozen, kernel
from sklip.dsp import class_sums

_VARIANCE_FLOOR = 1e-3  # of the variance over all frames
_LEAST_FRAMES = 1e-3  # of occupancy, below which a Gaussian stays where it is
_LEAST_SHARE = 1e-4  # of a frame, below which it is not added to a Gaussian
_SPLIT = 0.2  # standard deviations by which the halves of a Gaussian move apart


@kernel(fastmath=True)
def _design(frames: Array, centre: Array, scale: Array) -> Array:
    d = len(centre)
    design = np.ones((len(frames), 2 * d + 1), np.float32)
    for t in range(len(frames)):
        frame, first, second = frames[t], design[t, :d], design[t, d:]
        for i in range(d):
            x = (frame[i] - centre[i]) / scale[i]
            first[i], second[i] = x, x * x
    return design


@kernel()
def _gaussians_of(states: Array, bounds: Array) -> tuple[Array, Array]:
    """Return the rows of these states' Gaussians, and where each state's begin among them."""
    own = np.zeros(len(states) + 1, np.int64)
    for i, state in enumerate(states):
        own[i + 1] = own[i] + bounds[state + 1] - bounds[state]
    rows = np.empty(own[-1], np.int64)
    for i, state in enumerate(states):
        for k in range(own[i], own[i + 1]):
            rows[k] = bounds[state] + k - own[i]
    return rows, own


@kernel(fastmath=True)
def _subtract_peaks(scores: Array, bounds: Array) -> Array:
    """Take from each state's rows their largest value at each frame, and return those."""
    peaks = np.empty((len(bounds) - 1, scores.shape[1]), np.float32)
    for state in range(len(peaks)):
        peak = peaks[state]
        peak[:] = -3e38
        for g in range(bounds[state], bounds[state + 1]):
            for t in range(len(peak)):
                peak[t] = max(peak[t], scores[g, t])
        for g in range(bounds[state], bounds[state + 1]):
            for t in range(len(peak)):
                # Far lower values would give subnormal floats, which are slow.
                scores[g, t] = max(scores[g, t] - peak[t], np.float32(-60))
    return peaks


@kernel(fastmath=True)
def _sum_rows(shares: Array, bounds: Array) -> Array:
    totals = np.zeros((len(bounds) - 1, shares.shape[1]), np.float32)
    for state in range(len(totals)):
        for g in range(bounds[state], bounds[state + 1]):
            for t in range(shares.shape[1]):
                totals[state, t] += shares[g, t]
    return totals


@kernel(fastmath=True)
def _accumulate(
    design: Array, occupancy: Array, shares: Array, bounds: Array, rows: Array, sums: Array
) -> None:
    for state in range(len(occupancy)):
        for t in range(len(design)):
            if occupancy[state, t] > _LEAST_SHARE:
                total = 0.0
                for g in range(bounds[state], bounds[state + 1]):
                    total += shares[g, t]
                for g in range(bounds[state], bounds[state + 1]):
                    weight = occupancy[state, t] * shares[g, t] / total
                    if weight > _LEAST_SHARE:
                        target, source = sums[rows[g]], design[t]
                        for i in range(len(source)):
                            target[i] += weight * source[i]


class Mixtures:
    """The Gaussians of all states in one list, sorted by state.

    Parameters
    ----------
    owners : ndarray of shape (n_gaussians,)
        The state of each. Every state has at least one.
    weights : ndarray of shape (n_gaussians,)
    means, variances : ndarray of shape (n_gaussians, n_features)
    centre, scale : ndarray of shape (n_features,)
        Roughly those of the data. Squares are taken about them, so that float32 suffices.
    """

    def __init__(
        self,
        owners: Array,
        weights: Array,
        means: Array,
        variances: Array,
        centre: Array,
        scale: Array,
    ) -> None:
        self.owners, self.weights, self.means, self.variances = owners, weights, means, variances
        self.centre, self.scale = centre.astype(np.float32), scale.astype(np.float32)
        self.bounds = np.searchsorted(owners, np.arange(owners[-1] + 2))
        m, precision = (means - self.centre) / self.scale, self.scale.astype(float) ** 2 / variances
        costs = np.log(2 * np.pi * variances) + m * m * precision
        constant = np.log(weights) - 0.5 * costs.sum(axis=1)
        self.matrix = np.column_stack([m * precision, -0.5 * precision, constant]).astype("f")

    @classmethod
    def from_paths(
        cls, clips: Sequence[Array], paths: Sequence[Array], n_states: int, smoothing: float
    ) -> Mixtures:
        """Return one Gaussian a state, from each frame's state. Unseen states get the mean."""
        frames = np.concatenate(clips)
        centre, scale = frames.mean(axis=0, dtype=float), frames.std(axis=0, dtype=float)
        scale = np.where(scale > 1e-6 * np.abs(centre) + 1e-15, scale, np.abs(centre) + 1)
        means, variances = np.tile(centre, (n_states, 1)), np.tile(scale**2, (n_states, 1))
        flat = cls(np.arange(n_states), np.ones(n_states), means, variances, centre, scale)
        sums = class_sums(flat.design(frames), np.concatenate(paths), n_states)
        return flat.reestimated(sums, smoothing)

    def design(self, frames: Array) -> Array:
        """Return ``[x, x*x, 1]`` of the standardised frames."""
        exact = np.result_type(frames, np.float32)
        return _design(frozen(np.ascontiguousarray(frames, exact)), self.centre, self.scale)

    def score(self, frames: Array, states: Array) -> tuple[Array, Callable[[Array, Array], None]]:
        """Return the ``(states, T)`` scores of ``(T, d)`` frames, and ``add(occupancy, sums)``.

        That adds ``[x, x*x, 1]`` of each frame to each Gaussian's sums, by its responsibility.
        """
        rows, bounds = _gaussians_of(states, self.bounds)
        design = self.design(frames)
        whole = len(rows) == len(self.matrix) and (states[1:] > states[:-1]).all()
        matrix = self.matrix if whole else self.matrix[rows]
        shares = matrix @ design.T  # (gaussians, T)
        if len(rows) == len(states):
            scores, shares = shares, np.ones_like(shares)
        else:
            scores = _subtract_peaks(shares, bounds)
            scores += np.log(_sum_rows(np.exp(shares, out=shares), bounds))
        return scores, lambda seen, sums: _accumulate(design, seen, shares, bounds, rows, sums)

    def accumulator(self, clips: Sequence[Array]) -> tuple[Any, Array]:
        """Return the ``score`` of a `TrainingPass`, and the sums it fills: own, and rivals'."""
        sums = np.zeros((2, *self.matrix.shape))

        def score(clip: int, states: Array) -> tuple[Array, Callable[[Array, bool], None]]:
            scores, add = self.score(clips[clip], states)
            return scores, lambda occupancy, rivals: add(occupancy, sums[int(rivals)])

        return score, sums

    def reestimated(self, sums: Array, smoothing: float) -> Mixtures:
        """Return the M step. Variances move ``smoothing`` frames' worth to the pooled one."""
        counts = sums[:, -1:]
        seen, (first, second) = counts > _LEAST_FRAMES, np.hsplit(sums[:, :-1], 2)
        means = first / np.maximum(counts, _LEAST_FRAMES)
        scatter = np.maximum(second - first * means, 0)
        pooled = scatter.sum(axis=0) / counts.sum()
        variances = pooled + (scatter - counts * pooled) / (counts + smoothing + 1e-12)
        variances = np.maximum(variances, _VARIANCE_FLOOR) * self.scale.astype(float) ** 2
        weights = counts[:, 0] + _LEAST_FRAMES
        return Mixtures(
            self.owners,
            weights / np.bincount(self.owners, weights)[self.owners],
            np.where(seen, means * self.scale + self.centre, self.means),
            np.where(seen, variances, self.variances),
            self.centre,
            self.scale,
        )

    def ebw_update(self, own: Array, every: Array, tau: float) -> Mixtures:
        """Return the extended Baum-Welch step, from sums under the transcripts and all rivals.

        ``mean += (x_own - x_all - (n_own - n_all) mean) / (n_own - n_all + D)``, where
        ``D = n_all + tau``.
        """
        gain, means = own - every, (self.means - self.centre) / self.scale
        step = (gain[:, : means.shape[1]] - gain[:, -1:] * means) / (own[:, -1:] + tau)
        moved = self.means + step * self.scale
        return Mixtures(self.owners, self.weights, moved, self.variances, self.centre, self.scale)

    def split(self, targets: Array) -> Mixtures:
        """Split each state's heaviest Gaussians, once each at most, towards ``targets`` a state."""
        order = np.lexsort((-self.weights, self.owners))
        rank = np.empty(len(order), int)
        rank[order] = np.arange(len(order)) - self.bounds[self.owners]
        copies = 1 + (rank < (targets - np.diff(self.bounds))[self.owners])
        rows = np.repeat(np.arange(len(copies)), copies)
        side = np.where(np.diff(rows, prepend=-1), 1, -1) * (copies[rows] - 1)
        # A fixed pattern of signs, so that successive splits do not all lie on one line.
        signs = np.random.default_rng(len(copies)).choice([-1, 1], self.means.shape)
        means = self.means[rows] + _SPLIT * side[:, None] * (signs * np.sqrt(self.variances))[rows]
        weights, variances = (self.weights / copies)[rows], self.variances[rows]
        return Mixtures(self.owners[rows], weights, means, variances, self.centre, self.scale)


def allocate(occupancy: Array, budget: int, least_frames: float) -> Array:
    """Share a budget of Gaussians among states: one each, then by the root of their frames."""
    most = np.clip(occupancy // least_frames, 1, max(1, budget)).astype(int)
    owners = np.repeat(np.arange(len(most)), most - 1)
    nth = 2 + np.arange(len(owners)) - np.searchsorted(owners, owners)
    chosen = np.argsort(nth / np.sqrt(occupancy[owners]), kind="stable")
    return 1 + np.bincount(owners[chosen[: max(0, budget - len(most))]], minlength=len(most))
