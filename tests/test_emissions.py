"""Emission models of other people's, written from docs/development.md."""

import numpy as np
import pytest

from sklip import LBPFeatures, MultiStreamHMMClassifier
from sklip.dsp import sample
from sklip.hmm import Emissions, GaussianEmissions, TrainingPass


class Laplacians(Emissions):
    def __init__(self, n_iter=2):
        self.n_iter = n_iter

    def fit(self, streams, times, paths, n_states):
        frames = np.vstack([sample(s.frames, s.rate, t) for s, t in zip(streams, times)])
        members = np.concatenate(paths) == np.arange(n_states)[:, None]
        self.centres_ = members @ frames / np.maximum(members.sum(axis=1, keepdims=True), 1)
        self.scale_, self.frames_seen_ = np.abs(frames - frames.mean(axis=0)).mean(), []
        return self

    def refine(self, streams, times, paths):
        for _ in range(self.n_iter):
            sums, counts = 1e-3 * self.centres_, np.full((len(self.centres_), 1), 1e-3)

            def score(i, states, sums=sums, counts=counts):
                def add(occupancy, rivals):
                    sums[states] += occupancy @ sample(streams[i].frames, streams[i].rate, times[i])
                    counts[states] += occupancy.sum(axis=1, keepdims=True)

                return self.log_likelihoods(streams[i], times[i], states), add

            yield TrainingPass(score)
            self.centres_ = sums / counts
            self.frames_seen_.append(counts.sum() / sum(map(len, times)))

    def log_likelihoods(self, stream, times, states):
        frames = sample(stream.frames, stream.rate, times)
        return np.float32(-np.abs(frames - self.centres_[states, None]).mean(axis=2) / self.scale_)


@pytest.fixture(scope="module")
def X(mouths):
    clips = LBPFeatures(blocks=(2, 2)).fit_transform(mouths.data)[:, 0]
    return [[c.replace(frames=c.frames - c.frames.mean(axis=0))] * 2 for c in clips]


def test_a_third_model_trains_beside_gaussians_and_reads_alone(X, mouths):
    model = MultiStreamHMMClassifier(
        emissions=[Laplacians(), None], stream_weights=[1, 0], n_iter=3
    )
    model.fit(X[::2], mouths.target[::2])
    assert model.score(X[1::2], mouths.target[1::2]) > 0.9
    assert model.emissions_[0].frames_seen_ == pytest.approx([1, 1, 1], abs=0.01)


def test_gaussians_own_their_settings(X, mouths):
    settings = {"n_gaussians": 90, "mmi_iter": 1, "smoothing": 2}
    a, b, c = (
        MultiStreamHMMClassifier(stream_weights=[1, 1], **given).fit(X, mouths.target)
        for given in (settings, {"emissions": GaussianEmissions(**settings)}, {})
    )
    np.testing.assert_array_equal(a.log_likelihoods(X), b.log_likelihoods(X))
    assert not np.allclose(a.log_likelihoods(X), c.log_likelihoods(X))


@pytest.mark.parametrize("name", ["n_gaussians", "mmi_iter", "smoothing", "n_iter"])
def test_a_setting_that_cannot_apply_is_an_error(name, X, mouths):
    with pytest.raises(ValueError, match=f"{name} is 7, but no emission model takes it"):
        MultiStreamHMMClassifier(emissions=Laplacians(5), **{name: 7}).fit(X, mouths.target)
