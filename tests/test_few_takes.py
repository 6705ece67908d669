"""Registration, the encoder, templates, and adaptation with any few clips."""

import pickle

import cv2
import numpy as np
import pytest
from scipy.signal import correlate

import sklip
from sklip import LipEncoder, MouthROITransformer, Stream, TemplateClassifier
from sklip.datasets import load_folder, make_talking_faces
from sklip.dsp import convolve, dtw_distances, dtw_path
from sklip.exceptions import SklipError


@pytest.fixture(scope="module")
def words():
    return make_talking_faces(n_words=6, n_speakers=1, n_takes=8, mouths=True, random_state=0)


@pytest.fixture(scope="module")
def real(data):
    return MouthROITransformer(extent=0.9, size=(96, 128)).fit_transform(
        [data / "grid-faces/lbax4n.mpg"]
    )[0, 0]


def unit(rng, n):
    frames = rng.normal(size=(n, 4)).astype(np.float32)
    return frames / np.linalg.norm(frames, axis=1, keepdims=True)


def cheapest(d, penalty):
    """The cost of the best warping path, by trying every one."""
    if d.size == 1:
        return 2 * d[0, 0]
    steps = ((d[:-1, :-1], d[-1, -1]), (d[:-1], penalty), (d[:, :-1], penalty))
    return d[-1, -1] + min(cheapest(rest, penalty) + more for rest, more in steps if rest.size)


@pytest.mark.parametrize("seed", range(4))
def test_warping_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    clips, templates = (
        [unit(rng, rng.integers(1, 6)) for _ in range(n)] for n in (3, 11 * seed + 1)
    )
    expected = [[cheapest(1 - a @ b.T, 0.2) / (len(a) + len(b)) for b in templates] for a in clips]
    np.testing.assert_allclose(dtw_distances(clips, templates, 0.2), expected, atol=1e-5)
    path, d = dtw_path(clips[0], templates[0], 0.2), 1 - clips[0] @ templates[0].T
    diagonal = np.diff(path, axis=0, prepend=-1).all(axis=1)
    cost = np.where(diagonal, 2 * d[tuple(path.T)], d[tuple(path.T)] + 0.2).sum()
    assert cost == pytest.approx(cheapest(d, 0.2), abs=1e-5)


@pytest.mark.parametrize(("window", "stride"), [((5, 5), 2), ((3, 3), 1), ((1, 3), 1)])
def test_a_convolution_equals_scipy(window, stride):
    rng = np.random.default_rng(0)
    x, w, b = (rng.normal(size=s).astype("f") for s in ((2, 7, 10, 3), (*window, 3, 4), 4))
    padded = np.pad(x, ((0, 0), *[(k // 2, k // 2) for k in window], (0, 0)))
    expected = np.concatenate([correlate(padded, w[None, ..., o], "valid") for o in range(4)], -1)
    np.testing.assert_allclose(
        convolve(x, w, b, stride), np.maximum(expected + b, 0)[:, ::stride, ::stride], atol=1e-4
    )


def shaken(clip, seed):
    rng, t = np.random.default_rng(seed), np.arange(len(clip))[:, None]
    shifts = rng.normal(0, 7, 2) + 5 * np.sin(t / 9 + rng.uniform(0, 6, 2))
    moves = [np.column_stack([np.eye(2), shift]) for shift in shifts]
    frames = [cv2.warpAffine(f, m, (128, 96), borderMode=1) for f, m in zip(clip.frames, moves)]
    return clip.replace(frames=np.array(frames))


def test_wandering_crops_are_brought_together(models, real):
    clips, spread = [shaken(real, seed) for seed in range(5)], []
    for register in (False, "auto"):
        crops = MouthROITransformer(None, register=register).fit_transform(clips)[:, 0]
        spread.append(np.std([crop.frames[:, 10:-10, 12:-12] for crop in crops], axis=0).mean())
    assert spread[1] < 0.35 * spread[0]


def test_the_encoder_sees_through_mirrors_light_size_and_rate(models, real):
    frames = real.frames
    light = np.uint8(255 * (frames / 255) ** 1.4 * np.linspace(0.4, 0.9, 128))
    small = np.array([cv2.resize(f[16:-16, 20:-20], (61, 37), interpolation=3) for f in frames])
    fast = Stream(np.repeat(frames, 2, axis=0), 50)
    own, backwards, *others = LipEncoder().transform(
        [frames, frames[::-1], frames[..., ::-1], light, small, fast]
    )[:, 0]
    likeness = [
        np.corrcoef(own.frames.ravel(), x.frames.ravel())[0, 1] for x in (*others, backwards)
    ]
    assert min(likeness[:-1]) > 0.85 and likeness[-1] < 0.3


def test_a_saved_encoder_keeps_its_weights(words, monkeypatch, tmp_path):
    fitted = LipEncoder().fit(words.data)
    expected = fitted.transform(words.data[:1])[0, 0].frames
    sklip.save(fitted, tmp_path / "m")
    monkeypatch.setattr("sklip.features._encoder.shipped_weights", None)
    np.testing.assert_array_equal(
        sklip.load(tmp_path / "m").transform(words.data[:1])[0, 0], expected
    )


def test_a_users_onnx_encoder(words, tmp_path):
    onnx = pytest.importorskip("onnx")
    text = """<ir_version: 8, opset_import: ["": 13]>
        pool (float[T, 1, 48, 64] x) => (float[T, 1, 6, 8] y) {
            y = AveragePool <kernel_shape = [8, 8], strides = [8, 8]> (x)
        }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "e.onnx")
    sklip.save(LipEncoder(tmp_path / "e.onnx", remove_mean=False).fit(words.data), tmp_path / "m")
    (tmp_path / "e.onnx").write_bytes(b"junk")
    for clip in words.data[:2]:
        expected = clip.frames.reshape(-1, 6, 8, 8, 8).mean(axis=(2, 4)).reshape(-1, 48) / 255
        np.testing.assert_allclose(
            sklip.load(tmp_path / "m").transform([clip])[0, 0], expected, atol=1e-5
        )
    with pytest.raises(SklipError, match="OpenCV cannot get"):
        LipEncoder(tmp_path / "e.onnx").fit_transform(words.data[:1])


def noisy_words(rng, shapes, counts):
    y = np.repeat(np.arange(len(counts)), counts)
    return [
        Stream(shapes[c] + rng.normal(0, 2.6, shapes[c].shape), 25, speech=(0, 0.6)) for c in y
    ], y


def test_a_word_with_one_take_is_found_as_often_as_the_others():
    rng, gaps = np.random.default_rng(0), []
    for _ in range(6):
        shapes = rng.normal(size=(4, 15, 12))
        model = TemplateClassifier().fit(*noisy_words(rng, shapes, [1, 6, 6, 6]))
        test, y = noisy_words(rng, shapes, [30] * 4)
        for share in (1, 0):
            model.gain_ *= share
            right = model.predict(test) == y
            gaps.append(right[y > 0].mean() - right[y == 0].mean())
    assert abs(np.mean(gaps[::2])) < 0.1 and np.mean(gaps[1::2]) > 0.3


@pytest.mark.parametrize("blend", [False, True])
def test_weights_of_clips_and_of_classes(blend):
    rng = np.random.default_rng(0)
    shapes = rng.normal(size=(3, 15, 12))
    (X, y), test = noisy_words(rng, shapes, [3, 3, 3]), noisy_words(rng, shapes, [9] * 3)[0]

    def model(**settings):
        if blend:
            members = [("a", TemplateClassifier()), ("b", sklip.GraphEmbeddingClassifier())]
            return sklip.BlendClassifier(members, **settings)
        return TemplateClassifier(**settings)

    plain = model().fit(X, y).predict_proba(test)
    np.testing.assert_allclose(
        model().fit([*X, X[0]], [*y, 2], [1] * 9 + [0]).predict_proba(test), plain
    )
    assert not np.allclose(model().fit(X, y, [5] + [1] * 8).predict_proba(test), plain)
    odds = model(class_weight={1: 4}).fit(X, y).predict_proba(test) / plain
    np.testing.assert_allclose(odds[:, 1] / odds[:, 0], 4)


@pytest.mark.parametrize("method", ["blend", "graph", "hmm"])
def test_a_new_word_is_learned_from_one_take_and_the_old_are_kept(method, words, tmp_path):
    X, y, new = words.data, words.target, words.target == "sofa"
    old, test = ~new & (words.takes <= 3), words.takes > 5
    reader = sklip.make_word_reader(method, cropped=True).fit(X[old], y[old])
    sklip.save(sklip.adapt(reader, X[new][:1], ["sofa"]), tmp_path / "m")
    adapted = sklip.load(tmp_path / "m")
    assert "sofa" not in reader.classes_ and adapted.score(X[test], y[test]) > 0.9
    assert adapted.score(X[test & new], y[test & new]) == 1
    assert len(sklip.adapt(adapted, X[:1], ["MAMA "]).classes_) == 6


def test_adapting_for_weeks_does_not_grow_the_model(words):
    reader, sizes = sklip.make_word_reader(cropped=True).fit(words.data[:16], words.target[:16]), []
    for _ in range(5):
        reader = sklip.adapt(reader, words.data[:16], words.target[:16])
        sizes.append(len(pickle.dumps(reader)))
    assert sizes[-1] < 1.01 * sizes[1] and reader.score(words.data[:16], words.target[:16]) == 1


def test_one_real_take_of_each_name_is_read_in_the_same_sitting_and_another(data):
    corpus = load_folder(data / "names/words.csv")
    files = np.array([clip.path.stem for clip in corpus.data])
    clips = np.array([sklip.Clip(c.path, c.start - 0.25, c.end + 0.25) for c in corpus.data])
    reader = sklip.make_word_reader(cropped=True).fit(
        clips[files == "b1"], corpus.target[files == "b1"]
    )
    assert reader.score(clips[files == "b3"], corpus.target[files == "b3"]) >= 0.68
    assert reader.score(clips[files == "c3"], corpus.target[files == "c3"]) >= 0.5
