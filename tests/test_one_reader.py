"""`transcribe`, `LiveReader` and `adapt` go through the fitted reader, whatever it is made of."""

import copy
import json
import math

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import sklip
from sklip import (
    GraphEmbeddingClassifier,
    LBPFeatures,
    LipEncoder,
    LiveReader,
    MouthROITransformer,
    RejectingClassifier,
    TemplateClassifier,
    transcribe,
)
from sklip.cli import main
from sklip.datasets._synthetic import write_video

from lists import joined

ORDER = [5, 23, 11, 17, 29, 35]  # the last take of each word, shuffled


@pytest.fixture(scope="module")
def recording(words):
    return joined(words.data[ORDER], sound=False, rest=25)


@pytest.fixture(scope="module")
def taught(words):
    return words.data[words.takes < 3], words.target[words.takes < 3]


def mouths(*steps):
    return make_pipeline(MouthROITransformer(None), *steps)


def graph():
    return sklip.make_word_reader("graph", cropped=True)


def assert_reads_as_it_predicts(reader, recording):
    found = transcribe(reader, [recording], keep=1, unknown=True)[0]
    assert len(found) == len(ORDER)
    for word, start, end, confidence in found:
        # Beyond a cut in mid-movement, the reader is shown three more frames.
        clips = [recording.cut(max(0, start - a), end + b) for a in (0, 0.12) for b in (0, 0.12)]
        answers = zip(reader.predict(clips), reader.predict_proba(clips).max(axis=1))
        assert (word, pytest.approx(confidence, abs=1e-4)) in list(answers)
    return found


@pytest.mark.parametrize(
    "settings",
    [{}, {"class_weight": {"mama": 1e40}}, {"weights": [0.01] * 5, "first_weights": [0.01] * 5}],
    ids=["plain", "class_weight", "weights"],
)
def test_the_settings_of_a_blend_take_effect(settings, reader, recording, words):
    reader = copy.deepcopy(reader)
    reader[-1].set_params(**settings)
    found = assert_reads_as_it_predicts(reader, recording)
    expected = ["mama"] * 6 if "class_weight" in settings else words.target[ORDER].tolist()
    assert [word.word for word in found] == expected
    assert (max(word.confidence for word in found) < 0.5) == ("weights" in settings)


@pytest.mark.parametrize(
    "wrap",
    [
        make_pipeline,
        lambda reader: make_pipeline(FunctionTransformer(), "passthrough", reader),
        lambda reader: make_pipeline(make_pipeline(reader[0]), reader[1:]),
        lambda reader: make_pipeline(reader[:-1], reader[-1]),
        lambda reader: make_pipeline(make_union(reader[:-1]), reader[-1]),
        lambda reader: CalibratedClassifierCV(reader, cv=2),
        lambda reader: make_pipeline(GridSearchCV(reader, {"lbpfeatures__radii": [(2,)]}, cv=2)),
        lambda reader: VotingClassifier([("a", reader), ("b", graph())], voting="soft"),
    ],
    ids=[
        "pipeline",
        "later step",
        "parted",
        "with features",
        "union",
        "calibrated",
        "search",
        "voting",
    ],
)
def test_a_wrapped_reader_reads_and_adapts(wrap, taught, recording, words):
    reader = wrap(graph()).fit(*taught)
    assert_reads_as_it_predicts(reader, recording)
    assert "new" in sklip.adapt(reader, words.data[3:4], ["new"]).classes_


def test_a_wrapped_reader_still_rejects(words):
    known = (words.takes < 5) & (words.target != "fool")
    reader = CalibratedClassifierCV(sklip.make_word_reader(cropped=True), cv=2)
    reader.fit(words.data[known], words.target[known])
    other = joined(words.data[words.target == "fool"], rest=25)
    assert [len(transcribe(reader, [other], keep=keep)[0]) for keep in (0.3, 1)] == [0, 6]


def test_a_fixed_threshold_takes_effect(taught, recording):
    reader = sklip.make_word_reader(cropped=True, reject=True).fit(*taught)
    for threshold, count in ((0.0, 6), (1.01, 0)):
        reader[-1].set_params(threshold=threshold)
        assert len(transcribe(reader, [recording])[0]) == count


def test_keep_replaces_that_of_a_rejecting_reader_and_leaves_it_alone(taught, recording):
    reader = sklip.make_word_reader(cropped=True, reject=True).fit(*taught)
    assert [len(transcribe(reader, [recording], keep=keep)[0]) for keep in (0, 1)] == [0, 6]
    assert reader[-1].keep == 0.95


def test_a_users_onnx_encoder_takes_effect(taught, recording, tmp_path):
    onnx = pytest.importorskip("onnx")
    text = """<ir_version: 8, opset_import: ["": 13]>
        pool (float[T, 1, 48, 64] x) => (float[T, 1, 3, 4] y) {
            y = AveragePool <kernel_shape = [16, 16], strides = [16, 16]> (x)
        }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "e.onnx")
    reader = sklip.make_word_reader(cropped=True)
    reader.set_params(blendclassifier__templates__lipencoder__model=tmp_path / "e.onnx")
    reader[-1].set_params(weights=[0.1, 0, 0, 0, 0], first_weights=[0.1, 0, 0, 0, 0])
    assert_reads_as_it_predicts(reader.fit(*taught), recording)


def test_an_empty_subclass_changes_nothing(taught, recording):
    class Mine(TemplateClassifier):
        pass

    ours, mine = (mouths(LipEncoder(), kind()).fit(*taught) for kind in (TemplateClassifier, Mine))
    assert assert_reads_as_it_predicts(ours, recording) == transcribe(mine, [recording], keep=1)[0]


def test_a_reader_without_probabilities_claims_no_confidence(taught, recording, tmp_path, capsys):
    reader = mouths(sklip.LBPTOPFeatures(), SVC(C=10)).fit(*taught)
    found = transcribe(reader, [recording])[0]
    assert len(found) == 6 and all(math.isnan(word.confidence) for word in found)
    sklip.save(reader, tmp_path / "m")
    write_video(recording, tmp_path / "a.mp4")
    main(["transcribe", str(tmp_path / "m"), str(tmp_path / "a.mp4"), "--json", "-q"])
    assert json.loads(capsys.readouterr().out.splitlines()[0])["confidence"] is None


def test_a_users_score_samples_decides_rejection(taught, words):
    class Longest(GraphEmbeddingClassifier):
        def score_samples(self, X):
            return -np.array([float(len(row[0])) for row in X])

    reader = mouths(LBPFeatures(), RejectingClassifier(Longest())).fit(*taught)
    padded = [np.pad(clip.frames, [(0, 40), (0, 0), (0, 0)], "edge") for clip in words.data[ORDER]]
    assert reader.predict(padded).tolist() == ["<none>"] * 6
    assert "<none>" not in reader.set_params(rejectingclassifier__keep=1).predict(padded)


@pytest.mark.parametrize(
    "make",
    [
        lambda: sklip.make_word_reader("graph", cropped=True, reject=True),
        lambda: mouths(LBPFeatures(), RejectingClassifier(GraphEmbeddingClassifier())),
        lambda: make_pipeline(sklip.make_word_reader(cropped=True, reject=True)),
        lambda: RejectingClassifier(graph()),
    ],
    ids=["preset", "after features", "nested", "outermost"],
)
def test_adapt_keeps_rejection(make, words):
    old = (words.takes < 4) & (words.target != "sofa")
    adapted = sklip.adapt(
        make().fit(words.data[old], words.target[old]), words.data[30:31], ["sofa"]
    )
    still = np.repeat(words.data[0].frames[:1], 30, axis=0)
    assert adapted.predict([words.data[0], words.data[35], still]).tolist() == [
        "mama",
        "sofa",
        "<none>",
    ]


def test_adapt_calls_a_models_own_method(taught, words):
    class Mine(GraphEmbeddingClassifier):
        def adapt(self, X, y):
            self.seen_ = X[0, 0].shape[1], list(y)

    adapted = sklip.adapt(mouths(LBPFeatures(), Mine()).fit(*taught), words.data[:1], ["mama"])
    assert adapted[-1].seen_ == (2950, ["mama"])
    templates = sklip.adapt(mouths(LipEncoder(), TemplateClassifier()).fit(*taught), *taught)[-1]
    assert [*map(len, templates.takes_)] == [4] * 6


def test_an_adapted_reader_holds_the_weights_of_its_encoder(taught, words, monkeypatch, tmp_path):
    adapted = sklip.adapt(graph().fit(*taught), *taught)
    sklip.save(adapted, tmp_path / "m")
    expected = adapted.predict_proba(words.data[ORDER])
    monkeypatch.setattr("sklip.features._encoder.shipped_weights", None)
    np.testing.assert_allclose(
        sklip.load(tmp_path / "m").predict_proba(words.data[ORDER]), expected, atol=1e-6
    )


@pytest.mark.parametrize("rest", [0, 25])
@pytest.mark.parametrize("method", ["blend", "hmm"])
def test_a_file_and_its_frames_give_the_same(method, rest, taught, words):
    reader = sklip.make_word_reader(method, cropped=True).fit(*taught)
    frames = np.array(joined(words.data[ORDER * 2], rest=rest).frames)
    frames[130:150] = 0
    live = LiveReader(reader, unknown=True)
    with pytest.warns(sklip.exceptions.GapWarning) as caught:
        pushed = [word for i, frame in enumerate(frames) for word in live.push(frame, i / 25)]
        assert pushed + live.close() == transcribe(reader, [frames], unknown=True)[0]
    assert len(pushed) > 8 and [str(w.message) for w in caught] == [str(caught[0].message)] * 2


def test_tables_as_output_and_a_generator_as_input(taught, recording, words):
    reader = sklip.make_word_reader(cropped=True).set_output(transform="pandas").fit(*taught)
    adapted = sklip.adapt(reader, iter(words.data[2:4]), ["mama", "mama"])
    assert [w.word for w in transcribe(adapted, [recording])[0]] == words.target[ORDER].tolist()


def test_a_rejecting_member_leaves_keep_to_the_blend(taught, recording):
    members = [
        ("a", make_pipeline(LipEncoder(), TemplateClassifier())),
        ("b", RejectingClassifier(graph()[1:])),
    ]
    reader = mouths(sklip.BlendClassifier(members)).fit(*taught)
    assert [len(transcribe(reader, [recording], keep=keep)[0]) for keep in (0, 1)] == [0, 6]


def test_strangers_are_judged_by_the_scores_of_the_classes():
    said = sklip.datasets.make_talking_faces(n_words=3, n_takes=2, mouths=True, random_state=0)
    reader = sklip.make_word_reader(cropped=True, reject=True)
    reader.fit(said.data, said.target, rejectingclassifier__groups=said.groups)
    best = reader.decision_function(said.data).max(axis=1)
    np.testing.assert_allclose(reader.score_samples(said.data), reader[-1].familiarity_.rank(best))
