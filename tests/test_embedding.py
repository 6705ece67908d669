import tracemalloc

import numpy as np
import pytest
import scipy.linalg
from scipy.sparse.csgraph import floyd_warshall
from sklearn.pipeline import make_pipeline

from sklip import GraphEmbeddingClassifier, LBPFeatures, MFCCFeatures, MouthROITransformer, Stream
from sklip.datasets import load_miracl
from sklip.embedding import _decoding as decoding
from sklip.embedding._correspondence import _warp
from sklip.embedding._graph import heat_kernel, laplacian_scatter, smooth_directions


@pytest.mark.parametrize("seed", range(5))
def test_the_node_graph_equals_the_full_frame_graph(seed):
    rng = np.random.default_rng(seed)
    paths = [np.arange(8)] + [np.sort(rng.integers(0, 8, rng.integers(4, 12))) for _ in range(3)]
    nodes, clip = np.concatenate(paths), np.repeat(range(4), [len(p) for p in paths])
    distance = np.full((len(nodes), len(nodes)), np.inf)
    steps = np.flatnonzero(np.diff(clip) == 0)
    distance[steps, steps + 1] = 1
    distance[np.arange(len(nodes)), nodes] = 1e-7  # each frame to its match in the first clip
    weights = np.exp(-(floyd_warshall(distance, directed=False) ** 2) / 2)
    frames = rng.normal(size=(len(nodes), 5)).astype(np.float32)
    expected = frames.T @ (np.diag(weights.sum(axis=1)) - weights) @ frames / weights.sum()
    found = laplacian_scatter(frames, nodes, heat_kernel(paths, 2.0))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("n_frames", [8, 60])
def test_directions_solve_the_generalised_problem(n_frames):
    rng = np.random.default_rng(0)
    frames, root = (
        rng.normal(size=(n_frames, 12)).astype("f"),
        rng.normal(size=(30, 12)).astype("f"),
    )
    cost = root.T @ root
    ridged = cost + np.trace(cost) / 12 * np.eye(12)
    expected = frames @ scipy.linalg.eigh(frames.T @ frames, ridged)[1][:, ::-1][:, :3]
    curves = frames @ smooth_directions(frames, cost, 1.0, 3)
    np.testing.assert_allclose(
        np.abs(curves), np.abs(expected) / np.sqrt((expected**2).mean(0)), atol=0.02
    )


def test_bands_and_dominant_dimensions_of_known_curves():
    rng, time = np.random.default_rng(0), np.arange(24) / 24
    curves = np.tile([np.cos(2 * np.pi * f * time) for f in (2, 3, 4, 5)], (20, 1, 1))
    curves[:, 1] = rng.normal(size=(20, 24))
    assert decoding.dominant_dimensions(curves, 3).tolist() == [0, 2, 3]
    bands = decoding.peak_bands(curves[:, [0, 2]])
    np.testing.assert_allclose(bands, [[1.75, 2.25], [3.75, 4.25]])
    assert decoding.band_evidence(curves[:1, [0, 2]], bands) == pytest.approx(2, abs=0.05)
    assert decoding.band_evidence(curves[:1, [2, 0]], bands) < 0.6


def test_dtw_recovers_a_known_warp():
    def sound(time):
        return np.ascontiguousarray(3 * np.sin(np.outer(time, [3, 7, 11, 16])))

    time = np.linspace(0, 1, 40)
    np.testing.assert_allclose(_warp(sound(time**2), sound(time), 40, 40), 39 * time**2, atol=2)


def melody(n, rng):
    pitch = np.repeat(rng.uniform(200, 2000, n // 2000 + 1), 2000)[:n]
    return np.sin(np.cumsum(pitch) * 2 * np.pi / 16000) * np.exp(-(np.arange(n) % 2000) / 400)


@pytest.mark.parametrize(
    "sound", [lambda n, rng: np.zeros(n), lambda n, rng: rng.normal(size=n), melody]
)
def test_a_soundtrack_without_speech_guides_nothing(sound, lbp, mouths):
    rng, y = np.random.default_rng(0), mouths.target
    assert GraphEmbeddingClassifier().fit(lbp, y).guided_.mean() > 0.8
    clips = [s.replace(soundtrack=Stream(sound(len(s.soundtrack), rng), 16000)) for s in lbp[:, 0]]
    silent = GraphEmbeddingClassifier(use_audio=False).fit(lbp, y)
    np.testing.assert_array_equal(
        GraphEmbeddingClassifier().fit(clips, y).components_, silent.components_
    )


@pytest.mark.parametrize("rule", ["matched", "bands"])
def test_new_takes_are_read(rule, lbp, mouths):
    new = mouths.takes == 3
    model = GraphEmbeddingClassifier(decoding=rule).fit(lbp[~new], mouths.target[~new])
    assert model.score(lbp[new], mouths.target[new]) == 1
    assert model.curves(lbp[:2]).shape == (2, 3, 5, 24)
    assert model.spectra(lbp[:2]).shape == (2, 3, 5, len(model.frequencies_))


def test_long_idle_runs_are_flattened_by_the_penalty_graph(lbp, mouths):
    rng = np.random.default_rng(0)
    flicker = lbp[0, 0].frames[12] - lbp[0, 0].frames[0]

    def padded(s):
        idle = s.frames[0] + np.outer(rng.uniform(0, 1, 12), flicker)
        return Stream(np.vstack([idle, s.frames]), 25, speech=np.add(s.speech, 12 / 25))

    def response(idle_frames):
        model = GraphEmbeddingClassifier(idle_frames=idle_frames).fit(clips, mouths.target)
        runs = [np.sqrt(np.abs(clip.frames[:12])) for clip in clips]
        return np.mean([np.std(run @ model.components_.reshape(15, -1).T, axis=0) for run in runs])

    clips = [padded(s) for s in lbp[:, 0]]
    assert response(5) < 0.7 * response(100)


@pytest.mark.parametrize("seed", range(20))
def test_degenerate_data_ends_finite(seed):
    rng = np.random.default_rng(seed)
    width, scale = rng.integers(1, 30), [0, 1e-6, 1, 1e6][seed % 4]
    clips = [scale * rng.normal(size=(rng.integers(3, 8), width)) for _ in range(3)]
    model = GraphEmbeddingClassifier().fit([*clips, clips[0]], [0, 1, 1, 1])
    assert np.isfinite(model.predict_proba(clips)).all()


def test_thousands_of_clips_need_no_frames_by_frames_matrix():
    clips = np.random.default_rng(0).normal(size=(2000, 20, 16)).astype(np.float32)
    tracemalloc.start()
    GraphEmbeddingClassifier().fit(clips, np.arange(2000) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6  # one class's dense graph would take 1.6 GB


def test_a_real_speaker_is_read_with_and_without_pauses(data):
    corpus = load_miracl(data / "miracl-words" / "M01")
    new = corpus.takes > 7
    reader = make_pipeline(MouthROITransformer(None), LBPFeatures(), GraphEmbeddingClassifier())
    reader.fit(corpus.data[~new], corpus.target[~new])
    paused = [
        s.replace(frames=np.pad(s.frames, ((15, 15), (0, 0), (0, 0)), "edge"))
        for s in corpus.data[new]
    ]
    assert reader.score(corpus.data[new], corpus.target[new]) > 0.9
    assert reader.score(paused, corpus.target[new]) > 0.9


def test_a_soundtrack_of_one_feature_guides_too(lbp, mouths):
    loudness = [sound.frames[:, :1] for sound in MFCCFeatures().transform(lbp)[:, 0]]
    clips = [s.replace(soundtrack=Stream(level, 100)) for s, level in zip(lbp[:, 0], loudness)]
    assert GraphEmbeddingClassifier().fit(clips, mouths.target).score(clips, mouths.target) == 1


def test_other_words_are_flattened_by_the_penalty_graph(lbp, mouths):
    def leak(penalty):
        model = GraphEmbeddingClassifier(penalty=penalty, idle_frames=100).fit(lbp, mouths.target)
        power = np.mean(model.curves(lbp) ** 2, axis=(2, 3))
        own = mouths.target[:, None] == model.classes_
        return power[~own].mean() / power[own].mean()

    assert leak(5) < 0.7 * leak(0)
