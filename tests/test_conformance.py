"""What every estimator must do, alone and inside scikit-learn's compositions."""

import pickle
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.inspection import permutation_importance
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    LeaveOneGroupOut,
    cross_val_predict,
    learning_curve,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.utils import estimator_checks, get_tags

import sklip
from sklip import Stream
from sklip._stream._table import as_column
from sklip._utils._estimators import fitted_parts
from sklip.dsp import dct_coefficients


class Case(NamedTuple):
    estimator: BaseEstimator
    takes: str  # "pixels", "histograms" or "features"
    varied: tuple  # a parameter to search, and another value of it
    then: tuple = ()  # for a transformer, the steps that make a classifier of it


GRAPH = sklip.GraphEmbeddingClassifier(n_axes=30)
RIDGE = RidgeClassifier(0.01)
LINEAR = make_pipeline(sklip.StreamVectorizer(), RIDGE)
HMM = sklip.MultiStreamHMMClassifier()
SMALL_LBP = sklip.LBPFeatures(blocks=(2, 2))
CASES = [
    Case(
        sklip.MouthROITransformer(None, size=(24, 32)),
        "pixels",
        ("size", (12, 16)),
        (SMALL_LBP, GRAPH),
    ),
    Case(SMALL_LBP, "pixels", ("radii", (1,)), (GRAPH,)),
    Case(sklip.LBPTOPFeatures(blocks=(2, 1, 2)), "pixels", ("radius", 1), (RIDGE,)),
    Case(
        sklip.LipEncoder(),
        "pixels",
        ("remove_mean", False),
        (sklip.StreamVectorizer(remove_mean=False), RIDGE),
    ),
    Case(sklip.TemplateClassifier(), "features", ("max_takes", 1)),
    Case(sklip.NeuralClassifier(n_epochs=30), "features", ("n_epochs", 1)),
    Case(sklip.MFCCFeatures(), "pixels", ("n_coefficients", 2), (GRAPH,)),
    Case(sklip.AddNoise(20, random_state=0), "pixels", ("snr", -20), (sklip.MFCCFeatures(), GRAPH)),
    Case(
        sklip.DCTLDAMLLT(8, n_static=8, rate=50, context=2, shrinkage=0.2),
        "pixels",
        ("n_components", 1),
        (HMM,),
    ),
    Case(sklip.LDAMLLT(8, shrinkage=0.3), "features", ("n_components", 1), (HMM,)),
    Case(sklip.StreamVectorizer(), "features", ("n_frames", 2), (RIDGE,)),
    Case(sklip.FrameTransformer(PCA(5)), "features", ("transformer__n_components", 1), (HMM,)),
    Case(
        sklip.BlendClassifier([("linear", LINEAR), ("graph", GRAPH)]),
        "histograms",
        ("weights", (1, 9)),
    ),
    Case(sklip.RejectingClassifier(LINEAR, threshold=0.0, cv=2), "pixels", ("threshold", 1.0)),
    Case(sklip.NeuralClassifier(n_epochs=30), "pixels", ("n_epochs", 1)),
    Case(
        sklip.MultiStreamHMMClassifier(rate=50, emissions=sklip.NeuralEmissions(n_epochs=8)),
        "pixels",
        ("emissions__n_epochs", 1),
    ),
    Case(
        sklip.MultiStreamHMMClassifier(rate=50, emissions=sklip.PerceptronEmissions(n_epochs=12)),
        "pixels",
        ("emissions__n_epochs", 1),
    ),
    Case(GRAPH, "histograms", ("n_dominant", 1)),
    Case(HMM, "features", ("n_states", 1)),
    Case(
        sklip.MultiStreamHMMRecognizer(grammar=[["mama", "fifi", "lulu"]]),
        "features",
        ("grammar", [["mama"]]),
    ),
]


def cases(keep=lambda estimator: True):
    chosen = [case for case in CASES if keep(case.estimator)]
    return pytest.mark.parametrize("case", chosen, ids=[type(c.estimator).__name__ for c in chosen])


every = cases()
classifiers = cases(is_classifier)
transformers = cases(lambda estimator: hasattr(estimator, "transform"))


@pytest.fixture
def X(case, mouths, lbp):
    if "Neural" in repr(case.estimator):
        pytest.importorskip("torch")
    if case.takes == "histograms":
        return lbp
    if case.takes == "pixels":
        return as_column(mouths.data)
    cosines = [
        dct_coefficients(clip.frames, np.array([2, 4, 64, 66, 128, 130, 192, 256]))
        for clip in mouths.data
    ]
    return as_column([clip.replace(frames=c - c.mean(0)) for clip, c in zip(mouths.data, cosines)])


@pytest.fixture
def y(mouths):
    return mouths.target


@pytest.fixture
def estimator(case):
    return clone(case.estimator)


@pytest.fixture
def reader(case):
    steps = (case.estimator, *case.then)
    return Pipeline([(f"step{i}", clone(step)) for i, step in enumerate(steps)])


def output(estimator, X):
    method = next(m for m in ("transform", "predict_proba", "predict") if hasattr(estimator, m))
    result = np.asarray(getattr(estimator, method)(X))
    return [
        np.asarray(row[0] if result.dtype == object and result.ndim == 2 else row) for row in result
    ]


def assert_same(first, second):
    assert len(first) == len(second)
    for a, b in zip(first, second):
        if a.dtype.kind == "f":
            np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-4)
        else:
            np.testing.assert_array_equal(a, b)


def test_every_public_estimator_is_a_case():
    public = [getattr(sklip, name) for name in sklip.__all__]
    estimators = {c for c in public if isinstance(c, type) and issubclass(c, BaseEstimator)}
    covered = {type(part) for case in CASES for part in fitted_parts(case.estimator)}
    # One needs whole faces, and the other has no parameter to vary: see test_features.
    assert estimators - covered == {sklip.LipGeometry, sklip.GreyFrames}


@every
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_mixin_order",
        "check_valid_tag_types",
    ],
)
def test_scikit_learn_api_checks(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


@every
def test_use_before_fit(estimator, X):
    if get_tags(estimator).requires_fit:
        with pytest.raises(NotFittedError):
            output(estimator, X)
    else:
        assert len(output(estimator, X)) == len(X)


@every
def test_clone_pickle_save_and_refit_agree(estimator, X, y, tmp_path):
    parameters = estimator.get_params(deep=False)
    assert estimator.fit(X, y) is estimator
    assert estimator.get_params(deep=False) == parameters
    assert estimator.n_features_in_ == 1
    expected = output(estimator, X)
    assert_same(output(pickle.loads(pickle.dumps(estimator)), X), expected)
    sklip.save(estimator, tmp_path / "model")
    assert_same(output(sklip.load(tmp_path / "model"), X), expected)
    assert_same(output(clone(estimator).fit(X[:9], y[:9]).fit(X, y), X), expected)


@every
def test_input_is_left_alone(estimator, X, y):
    before, labels = pickle.dumps([s.__getstate__() for s in X[:, 0]]), y.copy()
    output(estimator.fit(X, y), X)
    assert pickle.dumps([s.__getstate__() for s in X[:, 0]]) == before
    np.testing.assert_array_equal(y, labels)


@every
def test_row_order_and_batch_do_not_matter(estimator, X, y):
    expected = output(estimator.fit(X, y), X)
    assert_same([output(estimator, X[i : i + 1])[0] for i in range(4)], expected[:4])
    order = np.random.default_rng(0).permutation(len(X))
    assert_same(output(clone(estimator).fit(X[order], y[order]), X), expected)


@every
def test_equal_lengths_and_every_container(estimator, X, y):
    clips = [stream.cut(0, 0.8) for stream in X[:, 0]]
    expected = output(estimator.fit(clips, y), clips)
    assert len(expected) == len(clips)
    for form in (tuple(clips), pd.Series(clips), pd.DataFrame({"a": clips}), [[c] for c in clips]):
        assert_same(output(estimator, form), expected)


@transformers
def test_fit_transform_is_fit_then_transform(estimator, X, y):
    together = clone(estimator).fit_transform(X, y)
    rows = [np.asarray(row[0] if together.dtype == object else row) for row in together]
    assert_same(rows, output(estimator.fit(X, y), X))


@transformers
def test_pandas_output_union_and_columns(estimator, X, y):
    width = estimator.fit_transform(X, y).shape[1]
    frame = clone(estimator).set_output(transform="pandas").fit_transform(X, y)
    assert list(frame.columns) == list(estimator.get_feature_names_out())
    assert make_union(estimator, clone(estimator)).fit_transform(X, y).shape == (len(X), 2 * width)
    table = pd.DataFrame({"front": X[:, 0], "side": X[:, 0]})
    columns = make_column_transformer((estimator, "front"), (clone(estimator), ["side"]))
    assert columns.fit_transform(table, y).shape == (len(X), 2 * width)


@every
def test_nan_is_refused_by_row_and_file(estimator, X, y):
    clips, bad = list(X[:, 0]), X[5, 0]
    sound = bad.soundtrack.replace(frames=bad.soundtrack.frames * np.float32("nan"))
    clips[5] = bad.replace(frames=bad.frames * np.float32("nan"), soundtrack=sound, source="x.mp4")
    with pytest.raises(ValueError, match=r"x\.mp4 \(row 5\).*NaN"):
        output(estimator.fit(clips, y), clips)


def margin(reader, X, y):
    """Return a score that, unlike accuracy on easy clips, moves with any change of the model."""
    if not hasattr(reader, "decision_function"):
        return reader.score(X, y)
    return reader.score(X, y) + reader.decision_function(X)[y[:, None] == reader.classes_].mean()


@every
def test_searches_and_curves(case, reader, X, y, mouths):
    by_speaker = {"cv": LeaveOneGroupOut(), "error_score": "raise"}
    name, other = f"step0__{case.varied[0]}", case.varied[1]
    grid = {name: [reader.get_params()[name], other]}
    scoring = {"score": lambda fitted, X, y: fitted.score(X, y), "margin": margin}
    search = GridSearchCV(reader, grid, scoring=scoring, refit="score", **by_speaker)
    results = search.fit(list(X[:, 0]), y, groups=mouths.groups).cv_results_
    assert results["mean_test_score"][0] > 0.6
    assert results["mean_test_margin"][0] != pytest.approx(results["mean_test_margin"][1], rel=1e-3)
    assert np.mean(cross_val_predict(reader, X, y, cv=3) == y) > 0.6
    halving = HalvingGridSearchCV(reader, grid, cv=2, min_resources=27)
    assert halving.fit(X, y).score(X, y) > 0.6
    scores = learning_curve(reader, X, y, groups=mouths.groups, train_sizes=[1.0], **by_speaker)[2]
    assert scores.mean() == pytest.approx(results["mean_test_score"][0])
    reader.set_output(transform="pandas").fit(X, y)
    assert permutation_importance(reader, X, y, n_repeats=1, random_state=0).importances_mean > 0.2


@classifiers
@pytest.mark.parametrize(
    "wrap",
    [
        lambda e: CalibratedClassifierCV(e, cv=2),
        lambda e: VotingClassifier([("a", e), ("b", clone(e))], voting="soft"),
        lambda e: StackingClassifier([("a", e)], cv=2),
        lambda e: BaggingClassifier(e, n_estimators=2, random_state=0),
        OneVsRestClassifier,
        make_pipeline,
    ],
    ids=["calibrated", "voting", "stacking", "bagging", "one-vs-rest", "pipeline"],
)
def test_ensembles(estimator, wrap, X, y):
    assert wrap(estimator).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.7


@classifiers
def test_labels_and_scores_agree(estimator, X, y):
    words = estimator.fit(X, y).predict(X)
    probabilities = estimator.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(estimator.classes_[probabilities.argmax(axis=1)], words)
    np.testing.assert_array_equal(
        estimator.classes_[estimator.decision_function(X).argmax(1)], words
    )
    numbers = 10 + np.searchsorted(estimator.classes_, y)
    predicted = clone(estimator).fit(X, numbers).predict(X)
    np.testing.assert_array_equal(estimator.classes_[predicted - 10], words)


@classifiers
def test_one_example_a_class_fits(estimator, X, y):
    if isinstance(estimator, sklip.RejectingClassifier):
        with pytest.raises(ValueError, match="two clips of each"):
            estimator.fit(X[[0, 3]], y[[0, 3]])
        return
    if "Neural" in repr(estimator):
        estimator.set_params(**{k: 150 for k in estimator.get_params() if k.endswith("n_epochs")})
    estimator.fit(X[[0, 3]], y[[0, 3]])
    assert estimator.decision_function(X[:6]).shape == (6,)
    np.testing.assert_array_equal(estimator.predict(X[[0, 3]]), y[[0, 3]])


@classifiers
def test_a_soundtrack_never_changes_a_prediction(estimator, X, y):
    swapped = [s.replace(soundtrack=X[0, 0].soundtrack, words=[("lulu", 0, 1)]) for s in X[:, 0]]
    assert_same(output(estimator.fit(X, y), swapped), output(estimator, X))


@classifiers
def test_bad_targets_and_shapes_are_named(estimator, X, y):
    with pytest.raises(ValueError, match="only one class"):
        estimator.fit(X[:3], y[:3])
    with pytest.raises(ValueError, match="27 clips and y has 26"):
        estimator.fit(X, y[1:])
    with pytest.raises(ValueError, match="row 2: its y is nan"):
        estimator.fit(X, [*y[:2], np.nan, *y[3:]])
    with pytest.raises(ValueError, match=r"row 1: .*missing"):
        estimator.fit([X[0, 0], None], y[[0, 3]])
    with pytest.raises(ValueError, match="row 0: "):
        estimator.fit(X, y).predict([Stream(np.ones((20, 3)), 25)])
