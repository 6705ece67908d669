"""Labels, transcripts and columns as people write them."""

import numpy as np
import pandas as pd
import pytest

import sklip
from sklip import MFCCFeatures, MultiStreamHMMClassifier, MultiStreamHMMRecognizer
from sklip.datasets import make_talking_faces
from sklip.exceptions import SklipError
from sklip.metrics import word_errors

WORDS = ["mama", "fifi", "lulu", "mia"]


@pytest.fixture(scope="module")
def said():
    said = make_talking_faces(
        n_speakers=1, n_takes=6, sentence_length=2, mouths=True, random_state=0
    )
    return MFCCFeatures(n_coefficients=12).transform(said.data), said.target.tolist()


def means(model):
    return model.emissions_[0].mixtures_.means


def test_case_punctuation_and_lists_give_the_same_model(said):
    X, y = said
    clean = MultiStreamHMMRecognizer().fit(X, y)
    typed = [f"“{t.capitalize().replace(' ', ', ')}.” " if i % 3 else t for i, t in enumerate(y)]
    for form in (typed, [t.split() for t in y], pd.Series([t.split() for t in y])):
        model = MultiStreamHMMRecognizer().fit(X, form)
        assert sorted(word.lower() for word in model.vocabulary_) == sorted(WORDS)
        assert model.score(X, form) == clean.score(X, form) == clean.score(X, y) > 0.95
        assert clean.align(X, form) == clean.align(X, y)


def test_scripts_without_spaces(said):
    X, y = said

    def written(letters, gap=""):
        return [gap.join(letters[WORDS.index(word)] for word in t.split()) for t in y]

    assert MultiStreamHMMRecognizer().fit(X, written("一二三四")).vocabulary_ == sorted("一二三四")
    pairs = ["你好", "谢谢", "再见", "请问"]
    assert MultiStreamHMMRecognizer().fit(X, written(pairs, " ")).vocabulary_ == sorted(pairs)
    assert word_errors(["一二三。"], ["一 四 三"]) == (1, 0, 0, 3)
    with pytest.raises(SklipError, match=r"row 0: .*Put spaces"):
        MultiStreamHMMRecognizer().fit(X, written(["มา", "ไป", "ดี", "นะ"]))


def test_none_makes_a_slot_optional(said):
    X, y = said
    slots = [[word.upper() for word in WORDS], WORDS, [*WORDS, None]]
    assert MultiStreamHMMRecognizer(grammar=slots).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("other", ["Café", "café ", "cafe\u0301"])
def test_one_word_is_never_two_classes(other, said):
    with pytest.raises(SklipError, match=r"row 2: its y is .* two classes of one word"):
        MultiStreamHMMClassifier().fit(said[0][:3], ["café", "tea", other])


def test_columns_are_checked_by_name(said):
    X, y = said
    table = pd.DataFrame({"front": X[:, 0], "side": X[:, 0]})
    for model, method in ((MultiStreamHMMRecognizer(), "predict"), (sklip.LDAMLLT(5), "transform")):
        assert model.fit(table, y).feature_names_in_.tolist() == ["front", "side"]
        with pytest.raises(ValueError, match="same order"):
            getattr(model, method)(table[["side", "front"]])
        assert not hasattr(model.fit(table.to_numpy(), y), "feature_names_in_")


def test_a_fit_does_not_depend_on_the_one_before(said):
    X, y = said
    cepstra = [s.replace(soundtrack=s.replace(soundtrack=None)) for s in X[:, 0]]
    other = [s.replace(soundtrack=s.soundtrack.replace(speech=(0, 0.3))) for s in cepstra]
    first = means(MultiStreamHMMRecognizer().fit(cepstra, y))
    MultiStreamHMMRecognizer().fit(cepstra[:8], y[:8])
    MultiStreamHMMRecognizer().fit(other, y)
    np.testing.assert_array_equal(means(MultiStreamHMMRecognizer().fit(cepstra, y)), first)
