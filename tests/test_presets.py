import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

import sklip
from sklip.datasets import make_talking_faces


@pytest.fixture(scope="module")
def said():
    return make_talking_faces(
        n_speakers=1, n_takes=8, sentence_length=2, mouths=True, random_state=0
    )


def upside_down(clips):
    """A speaker unlike any in training."""
    return [clip.replace(frames=255 - clip.frames[:, ::-1]) for clip in clips]


@pytest.mark.parametrize("method", ["blend", "graph", "hmm", "neural", "ensemble"])
def test_word_readers_read_and_adapt(method, mouths):
    reader = sklip.make_word_reader(method, cropped=True)
    if epochs := [name for name in reader.get_params() if name.endswith("n_epochs")]:
        pytest.importorskip("torch")
        reader.set_params(**dict.fromkeys(epochs, 30))
    old, new = mouths.groups != "speaker3", mouths.groups == "speaker3"
    reader.fit(mouths.data[old], mouths.target[old])
    paused = [
        c.replace(frames=np.pad(c.frames, ((25, 25), (0, 0), (0, 0)), "edge"), soundtrack=None)
        for c in mouths.data[new]
    ]
    assert reader.score(paused, mouths.target[new]) > 0.75
    clips, y = upside_down(mouths.data[new]), mouths.target[new]
    before = reader.predict_proba(clips)
    assert sklip.adapt(reader, clips[::3], y[::3]).score(clips[1::3], y[1::3]) == 1
    np.testing.assert_array_equal(reader.predict_proba(clips), before)
    # One clip of one word must leave the others to the general reader.
    assert sklip.adapt(reader, paused[:1], y[:1]).score(paused, y) > 0.75


@pytest.mark.parametrize("method", ["hmm", "neural"])
def test_sentence_readers_read_and_adapt(method, said):
    reader = sklip.make_sentence_reader(
        method, grammar=[["mama", "fifi", "lulu", "mia"]] * 2, cropped=True
    )
    if method == "neural":
        pytest.importorskip("torch")
        reader[-1].emissions[-1].set_params(n_epochs=50)
    reader.fit(said.data[::2], said.target[::2])
    assert reader.score(said.data[1::2], said.target[1::2]) > 0.85
    clips, y = upside_down(said.data), said.target
    assert sklip.adapt(reader, clips[::2], y[::2]).score(clips[1::2], y[1::2]) > reader.score(
        clips[1::2], y[1::2]
    )


def test_a_network_fuses_with_audio_and_aligns(said, capsys):
    torch = pytest.importorskip("torch")
    state = torch.get_rng_state()
    lips = sklip.NeuralEmissions(n_epochs=10, verbose=1)
    streams = make_union(sklip.MouthROITransformer(None), sklip.MFCCFeatures())
    reader = make_pipeline(streams, sklip.MultiStreamHMMRecognizer(emissions=[lips, None]))
    assert (
        reader.fit(said.data[::2], said.target[::2]).score(said.data[1::2], said.target[1::2]) > 0.9
    )
    assert sklip.align(reader, said.data[:1])[0][0].end == pytest.approx(
        said.words[0][0].end, abs=0.1
    )
    assert "Training" in capsys.readouterr().err and torch.equal(state, torch.get_rng_state())


def test_an_adapted_reader_still_aligns_and_tunes(mouths):
    reader = sklip.make_word_reader("hmm", cropped=True).fit(mouths.data[:18], mouths.target[:18])
    X, y = mouths.data[18:], mouths.target[18:]
    adapted = sklip.adapt(reader, X, y)
    reader[-1].adapt(reader[:-1].transform(X), y)
    assert sklip.align(adapted, X) == sklip.align(reader, X, y)
    assert sklip.tune_weights(adapted, X, y) is adapted


def test_seeds_change_a_network(mouths):
    pytest.importorskip("torch")
    a, b = (
        sklip.NeuralClassifier(n_epochs=1, random_state=s).fit(mouths.data, mouths.target)
        for s in (0, 1)
    )
    assert not np.allclose(a.predict_proba(mouths.data), b.predict_proba(mouths.data))


def test_without_pytorch_the_rest_works_and_the_error_says_what_to_install():
    code = """
import sys
class Hidden:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ImportError
sys.meta_path.insert(0, Hidden())
import sklip
c = sklip.datasets.make_talking_faces(n_speakers=1, n_takes=1, mouths=True)
print(sklip.make_word_reader(cropped=True).fit(c.data, c.target).score(c.data, c.target))
sklip.make_word_reader("neural", cropped=True).fit(c.data, c.target)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "1.0\n" and "pip install torch" in done.stderr


def test_unknown_words_and_still_mouths_are_rejected():
    c = make_talking_faces(n_words=5, n_speakers=1, n_takes=10, mouths=True, random_state=0)
    known, rng = c.target != "fool", np.random.default_rng(0)
    train = known & (c.takes <= 6)
    reader = sklip.make_word_reader(cropped=True, reject=True).fit(c.data[train], c.target[train])
    assert reader.score(c.data[known & ~train], c.target[known & ~train]) > 0.8
    assert np.mean(reader.predict(c.data[~known]) == "<none>") > 0.7
    still = np.uint8(np.clip(c.data[0].frames[0] + rng.normal(0, 2, (20, 48, 64)), 0, 255))
    assert reader.set_params(rejectingclassifier__threshold=0).predict([still]).tolist() == [
        "<none>"
    ]
    assert "<none>" not in reader.predict(c.data[~known])


def test_members_of_a_blend_can_be_searched():
    blend = sklip.make_word_reader()[-1]
    changed = clone(blend).set_params(
        linear__ridgeclassifier__alpha=9, hmm=sklip.NeuralClassifier()
    )
    assert changed.get_params()["linear__ridgeclassifier__alpha"] == 9
    assert isinstance(dict(changed.estimators)["hmm"], sklip.NeuralClassifier)
    assert blend.get_params()["linear__ridgeclassifier__alpha"] != 9


def test_an_overconfident_member_does_not_drown_a_balanced_blend(mouths):
    def blend(**settings):
        members = [
            (name, make_pipeline(sklip.StreamVectorizer(), scale, LinearSVC(C=1e-6)))
            for name, scale in (("a", "passthrough"), ("b", FunctionTransformer(lambda X: 30 * X)))
        ]
        model = sklip.BlendClassifier(members, balance=True, **settings)
        return model.fit(mouths.data, mouths.target).decision_function(mouths.data)

    np.testing.assert_allclose(blend(weights=[1, 0]), blend(weights=[0, 1]), atol=0.05)
    assert blend(weights=[0, 2]).std() == pytest.approx(2)


@pytest.mark.parametrize("names", [("a", "a"), ("a", "weights"), ("a", "balance"), ("a", "b__c")])
def test_members_need_names_of_their_own(names, mouths):
    blend = sklip.BlendClassifier([(name, sklip.make_word_reader()) for name in names])
    with pytest.raises(ValueError, match="distinct names"):
        blend.fit(mouths.data, mouths.target)
