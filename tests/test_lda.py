import numpy as np
import pytest
import scipy.fft
import scipy.linalg
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from sklip import DCTLDAMLLT, LDAMLLT, MFCCFeatures, dsp


def test_dct_equals_scipy():
    frames = np.random.default_rng(0).integers(0, 256, (40, 30, 41), dtype=np.uint8)
    expected = scipy.fft.dctn(frames.astype(float), axes=(1, 2), norm="ortho").reshape(40, -1)
    np.testing.assert_allclose(dsp.dct_coefficients(frames), expected, atol=0.01)
    chosen = np.array([83, 0, 5])
    np.testing.assert_allclose(dsp.dct_coefficients(frames, chosen), expected[:, chosen], atol=0.01)


def test_lda_spans_what_scikit_learn_finds():
    rng, classes = np.random.default_rng(0), np.arange(600) % 5
    frames = (rng.normal(size=(600, 9)) + rng.normal(size=(5, 9))[classes]) @ rng.normal(
        2 * np.eye(9), 0.4
    )
    ours = dsp.lda(lambda: zip(np.split(frames, 3), np.split(classes, 3)), 5, 3, 0)
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit(frames, classes).scalings_[:, :3]
    assert scipy.linalg.subspace_angles(frames @ ours, frames @ theirs).max() < 0.02


def objective(transform, counts, covariances):
    variances = np.einsum("ij,cjk,ik->ci", transform, covariances, transform)
    return counts.sum() * np.linalg.slogdet(transform)[1] - 0.5 * counts @ np.log(variances).sum(1)


@pytest.mark.parametrize("seed", range(4))
def test_mllt_never_falls_and_reaches_the_full_covariance_bound(seed):
    rng = np.random.default_rng(seed)
    counts, roots = rng.uniform(10, 99, 8), rng.normal(size=(8, 5, 9))
    covariances = roots @ roots.transpose(0, 2, 1)
    values = [objective(dsp.mllt(counts, covariances, n), counts, covariances) for n in range(8)]
    assert (np.diff(values) > -1e-9).all()
    mixing = rng.normal(size=(5, 5))
    joint = np.array([mixing * rng.uniform(0.1, 5, 5) @ mixing.T for _ in counts])
    bound = -0.5 * counts @ np.linalg.slogdet(joint)[1]
    assert objective(dsp.mllt(counts, joint, 1000), counts, joint) == pytest.approx(bound, abs=0.01)


def test_five_clips_of_two_words_are_enough(mouths):
    X, y = mouths.data[:5], mouths.target[:5]
    lips = DCTLDAMLLT().fit(X, y)
    seen = lips.transform(X)[0, 0]
    heard = LDAMLLT(context=5).fit_transform(MFCCFeatures().transform(X), y)[0, 0]
    assert (seen.shape, heard.shape) == ((4 * len(X[0]), 41), (4 * len(X[0]), 60))
    assert np.linalg.matrix_rank(seen.frames) > 20 and np.isfinite(heard.frames).all()
    brighter = X[0].replace(frames=X[0].frames + np.uint8(9))
    np.testing.assert_allclose(lips.transform([brighter])[0, 0].frames, seen.frames, atol=0.05)


def test_lda_mllt_leaves_each_class_uncorrelated():
    rng, classes = np.random.default_rng(0), np.arange(12000) % 4
    sources = rng.normal(rng.normal(size=(4, 3))[classes], rng.uniform(0.2, 3, (4, 3))[classes])
    frames = sources @ rng.normal(2 * np.eye(3), 1)

    def correlation(method):
        projected = frames @ method(lambda: [(frames, classes)], 4, 3, 0)
        return max(
            np.abs(np.corrcoef(projected[classes == c].T) - np.eye(3)).max() for c in range(4)
        )

    assert correlation(dsp.lda_mllt) < 0.1 < 0.3 < correlation(dsp.lda)
