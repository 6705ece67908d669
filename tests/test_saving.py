import importlib.util
import io
import json
import os
import stat
import subprocess
import sys
import warnings
import zipfile
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import (
    BaggingClassifier,
    GradientBoostingClassifier,
    IsolationForest,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import sklip
from sklip._utils import fitted_parts
from sklip.datasets._synthetic import write_video
from sklip.exceptions import ReadError
from sklip.metrics import wer_scorer
from sklip.persistence._names import nodes

FORMAT_1 = Path(__file__).parent / "data" / "format-1.sklip"
IRIS = load_iris(return_X_y=True)


def test_a_search_predicts_the_same_in_a_new_process(videos, tmp_path):
    reader = sklip.make_word_reader("graph").set_params(
        mouthroitransformer__detector="cascade", mouthroitransformer__memory=tmp_path
    )
    search = GridSearchCV(
        reader, {"lbpfeatures__blocks": [(2, 2)]}, cv=LeaveOneGroupOut(), scoring=wer_scorer
    )
    sklip.save(search.fit(videos.data, videos.target, groups=videos.groups), tmp_path / "m")
    code = "import sklip, sys; print(sklip.load(sys.argv[1]).predict_proba(sys.argv[2:]).tolist())"
    printed = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "m", *videos.data[:3]]
    )
    np.testing.assert_allclose(
        json.loads(printed), search.predict_proba(videos.data[:3]), atol=1e-4
    )
    assert sklip.load(tmp_path / "m").best_estimator_[0].memory is None
    joblib.dump(search, tmp_path / "j")
    assert (
        joblib.load(tmp_path / "j").predict(videos.data[:3]).tolist() == videos.target[:3].tolist()
    )


def test_a_model_holds_no_training_video_or_audio(mouths, tmp_path):
    audio = make_pipeline(sklip.AddNoise(20, random_state=0), sklip.MFCCFeatures())
    streams = make_column_transformer((make_union(sklip.DCTLDAMLLT(8), audio), [0]))
    reader = CalibratedClassifierCV(make_pipeline(streams, sklip.MultiStreamHMMClassifier()), cv=2)
    X = mouths.data[:, None]
    sklip.save(reader.fit(X, mouths.target), tmp_path / "m")
    loaded = sklip.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.predict_proba(X), reader.predict_proba(X))
    payload = zipfile.ZipFile(tmp_path / "m").read("model.skops")
    assert not any(
        "Stream" in name.split(".") for name in skops.io.get_untrusted_types(data=payload)
    )
    assert mouths.data[0].frames[10, 24].tobytes() not in payload


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_model_of_each_format_still_opens(number):
    """The file holds a small model of each kind, synthetic clips, and what it predicted."""
    saved = sklip.load(FORMAT_1.with_name(f"format-{number}.sklip"))
    for name, (model, method, expected) in saved["models"].items():
        assert clone(model).get_params().keys() == model.get_params().keys()
        if "neural" not in name or importlib.util.find_spec("torch"):
            found = getattr(model, method)(saved["clips"])
            if found.dtype.kind == "f":
                np.testing.assert_allclose(found, expected, atol=0.02, err_msg=name)
            else:
                np.testing.assert_array_equal(found, expected, err_msg=name)


@pytest.mark.parametrize("number", [2, 3])
def test_every_preset_of_each_release_opens_and_agrees(number):
    with warnings.catch_warnings(record=True, action="always") as caught:
        saved = sklip.load(FORMAT_1.with_name(f"presets-{number}.sklip"))
    # The file of format 3 is from scikit-learn 1.9. Only its searches are no presets.
    assert {warning.message.estimator_name for warning in caught} <= {"GridSearchCV"}
    assert caught or number < 3
    for name, (model, method, expected) in saved["models"].items():
        assert clone(model).get_params().keys() == model.get_params().keys()
        if "Neural" not in repr(model.get_params()) or importlib.util.find_spec("torch"):
            found = getattr(model, method)(saved["clips"])
            if any(hasattr(part, "matcher") for part in fitted_parts(model)):
                # The last clip holds two words, and the segmenter, not the model, picks one.
                found, expected = found[:2], expected[:2]
            if found.dtype.kind == "f":
                np.testing.assert_allclose(found, expected, atol=1e-3, err_msg=name)
            else:
                np.testing.assert_array_equal(found, expected, err_msg=name)
    detector, images, points = saved["detectors"]["boosted"]
    np.testing.assert_allclose(detector.predict(images), points, atol=0.5)


def test_files_name_no_private_module_and_hold_no_private_state(tmp_path):
    old = [
        sklip.load(FORMAT_1.with_name(f"{name}.sklip"))
        for name in ("format-1", "presets-2", "presets-3")
    ]
    sklip.save(old, tmp_path / "m")
    payload = zipfile.ZipFile(tmp_path / "m").read("model.skops")
    schema = json.loads(zipfile.ZipFile(io.BytesIO(payload)).read("schema.json"))
    ours = [node for node in nodes(schema) if node["__module__"].startswith("sklip")]
    assert {n["__module__"] for n in ours} == {"sklip", "sklip.hmm", "sklip.roi", "sklip.metrics"}
    states = [n["content"].get("content") for n in ours if isinstance(n.get("content"), dict)]
    assert not [
        key for state in states if isinstance(state, dict) for key in state if key[0] == "_"
    ]
    model, method, expected = sklip.load(tmp_path / "m")[1]["models"]["rejecting and adapted"]
    np.testing.assert_allclose(getattr(model, method)(old[1]["clips"]), expected, atol=1e-3)


def test_unknown_code_needs_trust(tmp_path):
    for function in (json.dumps, write_video):
        sklip.save(FunctionTransformer(function), tmp_path / "m")
        with pytest.raises(ReadError, match=f"trusted=.*{function.__name__}"):
            sklip.load(tmp_path / "m")
        assert sklip.load(tmp_path / "m", trusted=[function]).func is function


def test_other_files_are_named(tmp_path):
    joblib.dump(sklip.LBPFeatures(), tmp_path / "m")
    with pytest.raises(ReadError, match="not written by"):
        sklip.load(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("sklip.json", '{"format": 99}')
    with pytest.raises(ReadError, match="newer"):
        sklip.load(tmp_path / "m")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("no space left")

    sklip.save(sklip.LBPFeatures(radii=(1,)), tmp_path / "m")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="no space"):
        sklip.save(sklip.LBPFeatures(), tmp_path / "m")
    assert sklip.load(tmp_path / "m").radii == (1,) and len(list(tmp_path.iterdir())) == 1


def test_what_skops_cannot_write_is_named(tmp_path):
    search = GridSearchCV(sklip.LBPFeatures(), {"radii": range(3)}, cv=(fold for fold in ()))
    with pytest.raises(ValueError, match="generator for cv"):
        sklip.save(search, tmp_path / "m")
    sklip.save(search.set_params(cv=2), tmp_path / "m")
    assert sklip.load(tmp_path / "m").param_grid == {"radii": range(3)}


def test_opening_a_model_leaves_pytorch_alone():
    code = "import sklip, sys; sklip.load(sys.argv[1]); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, FORMAT_1], check=True)


def test_no_cache_folder_is_used_after_loading(tmp_path):
    cache = tmp_path / "cache"
    inner = make_pipeline(StandardScaler(), LogisticRegression(), memory=str(cache))
    sklip.save(CalibratedClassifierCV(inner, cv=2).fit(*IRIS), tmp_path / "m")
    loaded = sklip.load(tmp_path / "m")
    assert [part.estimator.memory for part in loaded.calibrated_classifiers_] == [None, None]
    assert loaded.estimator.memory is None


@pytest.mark.parametrize(
    ("hide", "find"),
    [
        (lambda part: {part}, set.pop),
        (lambda part: {"a": np.array([None, part])}, lambda held: held["a"][1]),
        (lambda part: part.transform, lambda held: held.__self__),
        (lambda part: partial(np.add, part), lambda held: held.args[0]),
    ],
)
def test_memory_is_cleared_wherever_it_is_held(hide, find, tmp_path):
    sklip.save(FunctionTransformer(hide(sklip.MouthROITransformer(memory="c"))), tmp_path / "m")
    trusted = [partial, "sklip.MouthROITransformer.transform"]
    assert find(sklip.load(tmp_path / "m", trusted=trusted).func).memory is None


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(max_leaf_nodes=6),
        DecisionTreeClassifier(ccp_alpha=0.02),
        DecisionTreeClassifier(min_samples_split=999),
        RandomForestClassifier(5),
        BaggingClassifier(n_estimators=3, max_features=2),
        GradientBoostingClassifier(n_estimators=4),
        GradientBoostingClassifier(n_estimators=99, n_iter_no_change=1, tol=0.5),
        IsolationForest(n_estimators=5, max_features=3),
    ],
    ids=repr,
)
def test_honest_trees_open(model, tmp_path):
    sklip.save(model.set_params(random_state=0).fit(*IRIS), tmp_path / "m")
    loaded = sklip.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.predict(IRIS[0]), model.predict(IRIS[0]))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("left_child", 10**9),
        ("left_child", 0),
        ("right_child", -1),
        ("right_child", 1),
        ("feature", 4),
        ("feature", -2),
        ("max_depth", 0),
        ("node_count", 1),
    ],
)
def test_a_tree_with_wild_indices_is_refused(field, value, tmp_path):
    model = CalibratedClassifierCV(RandomForestClassifier(2, random_state=0), cv=2).fit(*IRIS)
    tree = model.calibrated_classifiers_[1].estimator.estimators_[1].tree_
    state = tree.__getstate__()
    if field in state:
        setattr(tree, field, value)
    else:
        state["nodes"][field][0] = value  # a view of the tree's own nodes
    sklip.save(model, tmp_path / "m")
    with pytest.raises(ReadError, match="impossible indices"):
        sklip.load(tmp_path / "m")


def test_a_tree_wider_than_the_input_that_is_checked_is_refused(tmp_path):
    wide, narrow = (
        GradientBoostingClassifier(n_estimators=2).fit(IRIS[0][:, :n], IRIS[1]) for n in (4, 1)
    )
    narrow.estimators_[1, 0] = wide.estimators_[1, 0]
    alone = narrow.estimators_[0, 0]
    sklip.save(narrow, tmp_path / "ensemble")
    alone.tree_ = wide.estimators_[0, 0].tree_
    sklip.save(alone, tmp_path / "alone")
    for name in ("ensemble", "alone"):
        with pytest.raises(ReadError, match="impossible indices"):
            sklip.load(tmp_path / name)


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664], ids=oct)
def test_saving_keeps_a_files_mode_and_shows_no_one_else_meanwhile(mode, tmp_path, monkeypatch):
    file, plain, meanwhile = tmp_path / "m", tmp_path / "plain", []
    plain.touch()
    sklip.save(sklip.LBPFeatures(), file)
    assert file.stat().st_mode == plain.stat().st_mode
    file.chmod(mode)
    monkeypatch.setattr("os.fsync", lambda descriptor: meanwhile.append(os.fstat(descriptor)))
    sklip.save(sklip.LBPFeatures(), file)
    assert stat.S_IMODE(file.stat().st_mode) == mode
    assert [stat.S_IMODE(seen.st_mode) for seen in meanwhile] == [0o600]


@pytest.mark.skipif(os.name != "posix" or os.getuid() != 0, reason="only root may pick any group")
def test_saving_gives_no_other_group_the_old_groups_rights(tmp_path, monkeypatch):
    def refuse(*args):
        raise PermissionError

    file = tmp_path / "m"
    file.touch(0o640)
    os.chown(file, -1, 4321)
    sklip.save(sklip.LBPFeatures(), file)
    assert (file.stat().st_gid, stat.S_IMODE(file.stat().st_mode)) == (4321, 0o640)
    monkeypatch.setattr("os.chown", refuse)
    sklip.save(sklip.LBPFeatures(), file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_reader_that_format_3_adapted_gets_the_encoder_that_it_was_adapted_with(monkeypatch):
    saved = sklip.load(FORMAT_1.with_name("presets-3.sklip"))
    monkeypatch.setattr("sklip.features._encoder.shipped_weights", None)
    model, method, expected = saved["models"]["adapted graph"]
    np.testing.assert_allclose(getattr(model, method)(saved["clips"][:2]), expected[:2], atol=1e-3)


@pytest.mark.parametrize("name", ["blend", "graph", "rejecting", "adapted hmm", "rejecting hmm"])
def test_readers_of_format_3_transcribe_and_adapt(name):
    saved = sklip.load(FORMAT_1.with_name("presets-3.sklip"))
    model, clips = saved["models"][name][0], saved["clips"][:2]
    recording = np.vstack(
        [np.pad(clip.frames, [(0, 25), (0, 0), (0, 0)], "edge") for clip in clips]
    )
    for reader in (model, sklip.adapt(model, clips, ["mama", "fifi"])):
        found = sklip.transcribe(reader, [recording], keep=1)[0]
        assert [word.word for word in found] == ["mama", "fifi"]
