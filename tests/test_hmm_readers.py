import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline, make_union

import sklip
from sklip import (
    DCTLDAMLLT,
    LDAMLLT,
    AddNoise,
    MFCCFeatures,
    MultiStreamHMMClassifier,
    MultiStreamHMMRecognizer,
    Stream,
)
from sklip.datasets import GRID_GRAMMAR, load_grid, make_talking_faces
from sklip.exceptions import SklipError
from sklip.metrics import wer_scorer, word_errors

WORDS = ["mama", "fifi", "lulu", "mia"]


@pytest.fixture(scope="module")
def said():
    """48 synthetic sentences of three words, from two cameras."""
    views = ("frontal", "profile")
    return make_talking_faces(
        n_speakers=2, n_takes=6, sentence_length=3, views=views, mouths=True, random_state=0
    )


@pytest.fixture(scope="module")
def heard(said):
    return MFCCFeatures(n_coefficients=12).transform(said.data[:, 0])


def held_out_score(reader, X, y):
    return reader.fit(X[::2], y[::2]).score(X[1::2], y[1::2])


@pytest.mark.parametrize("grammar", [None, [WORDS] * 3])
@pytest.mark.parametrize("silent", [False, True])
def test_sentences_are_read_from_the_lips(said, grammar, silent):
    clips = [clip.replace(soundtrack=None) if silent else clip for clip in said.data[:, 0]]
    reader = sklip.make_sentence_reader(grammar=grammar, cropped=True)
    assert held_out_score(reader, clips, said.target) > 0.85
    assert reader[-1].n_guided_ == (0 if silent else 24)


def test_word_times_are_found_from_transcripts_alone(said):
    reader = make_pipeline(MFCCFeatures(), MultiStreamHMMRecognizer()).fit(
        said.data[:, 0], said.target
    )
    for y in (said.target, None):
        found = sklip.align(reader, said.data[:, 0], y)
        assert [" ".join(w.word for w in words) for words in found] == said.target.tolist()
        errors = np.array(found)[..., 1:].astype(float) - np.array(said.words)[..., 1:].astype(
            float
        )
        assert np.median(np.abs(errors)) < 0.03


def test_known_word_times_are_used(said, heard):
    # Bounds that leave each word's end to the silence show that they are obeyed.
    times = [[(w, a, b - 0.12) for w, a, b in words] for words in said.words]
    clips = [clip.replace(words=words) for clip, words in zip(heard[:, 0], times)]
    found = MultiStreamHMMRecognizer().fit(clips, said.target).align(heard, said.target)
    assert np.median([a[-1].end - b[-1][2] for a, b in zip(found, times)]) == pytest.approx(
        0, abs=0.04
    )
    with pytest.raises(SklipError, match=r"row 0: its words are .* but its y is"):
        LDAMLLT().fit(clips, said.target[::-1])


def test_soundtracks_of_other_sentences_guide_nothing(said, heard):
    order = np.random.default_rng(0).permutation(48)

    def guided(swap):
        clips = [
            clip.replace(
                soundtrack=Stream(
                    np.resize(heard[j, 0].soundtrack.frames, len(clip.soundtrack)), 16000
                )
            )
            if swap(i)
            else clip
            for i, (clip, j) in enumerate(zip(heard[:, 0], order))
        ]
        return MultiStreamHMMRecognizer().fit(clips, said.target)

    silent = MultiStreamHMMRecognizer(use_audio=False).fit(heard, said.target)
    means = [model.emissions_[0].mixtures_.means for model in (silent, guided(lambda i: True))]
    np.testing.assert_array_equal(*means)
    assert 16 <= guided(lambda i: i % 2).n_guided_ <= 30


@pytest.mark.parametrize("context", ["triphone", "biphone", "none"])
def test_phones_from_a_lexicon(said, heard, context):
    model = MultiStreamHMMRecognizer(
        lexicon={w: list(w) for w in WORDS}, context=context, n_gaussians=70
    )
    assert held_out_score(model, heard, said.target) > 0.9
    assert model.topology_.n_states < 3 * 15 + 3 + (context == "triphone")
    assert len(model.emissions_[0].mixtures_.owners) <= 70


def test_the_papers_dimensions_and_two_view_fusion(said):
    frame = pd.DataFrame(said.data, columns=["front", "side"])
    views = make_column_transformer((DCTLDAMLLT(), "front"), (DCTLDAMLLT(), "side"))
    lips = make_pipeline(views, LDAMLLT(n_components=60))
    audio = make_column_transformer((make_pipeline(MFCCFeatures(), LDAMLLT(context=5)), "front"))
    reader = make_pipeline(make_union(audio, lips), MultiStreamHMMRecognizer())
    assert held_out_score(reader, frame, said.target) > 0.9
    assert [s.shape[1] for s in reader[0].transform(frame[:1])[0]] == [60, 60]
    assert lips[-1].components_.shape == (60, 82)
    assert views.transformers_[0][1].components_.shape == (41, 450)


def test_weights_follow_the_noise_without_refitting(said):
    X, y, noise = said.data[:, 0], said.target, AddNoise(None, random_state=0)
    streams = make_union(DCTLDAMLLT(), make_pipeline(noise, MFCCFeatures()))
    reader = make_pipeline(streams, MultiStreamHMMRecognizer(grammar=[WORDS] * 3)).fit(
        X[::2], y[::2]
    )
    means = reader[-1].emissions_[1].mixtures_.means.copy()
    noise.set_params(snr=-15)
    assert (
        reader.set_params(multistreamhmmrecognizer__stream_weights=[0, 1]).score(X[1::4], y[1::4])
        < 0.7
    )
    sklip.tune_weights(reader, X[3::4], y[3::4])
    assert reader[-1].stream_weights_[0] > 0.4 and reader.score(X[1::4], y[1::4]) > 0.85
    np.testing.assert_array_equal(reader[-1].emissions_[1].mixtures_.means, means)


def noisy_streams(rng, n):
    y = np.arange(n) % 2
    ramp = np.linspace(-1, 1, 20)[:, None]
    rows = [
        [Stream(c * ramp * gain + rng.normal(size=(20, 6)), 25) for gain in (0, 0.5, 0)] for c in y
    ]
    return rows, y


def test_auto_finds_the_useful_stream_and_a_missing_one_drops_out():
    rows, y = noisy_streams(np.random.default_rng(0), 160)
    model = MultiStreamHMMClassifier(silence=False).fit(rows, y)
    assert model.stream_weights_.argmax() == 1
    without = model.set_params(stream_weights=[1, 3, 4]).log_likelihoods(
        [[a, b, None] for a, b, _ in rows]
    )
    np.testing.assert_allclose(
        without, model.set_params(stream_weights=[1, 3, 0]).log_likelihoods(rows)
    )
    assert 0.05 < np.median(model.predict_proba(rows)) < 0.95
    search = GridSearchCV(model, {"stream_weights": [(1, 0, 0), (0, 1, 0)]}, cv=2).fit(rows, y)
    assert search.best_params_ == {"stream_weights": (0, 1, 0)}


def test_bad_input_is_handled_or_named(said, heard):
    y, model = said.target, MultiStreamHMMRecognizer(grammar=[WORDS] * 3)
    short = Stream(heard[0, 0].frames[:4], 100)
    assert len(model.fit([short, *heard[1:, 0]], y).predict([short])[0].split()) == 3
    with pytest.raises(SklipError, match="row 1: its transcript is empty"):
        model.fit(heard[:2], [y[0], " "])
    with pytest.raises(SklipError, match="'fifi' is not in the lexicon"):
        MultiStreamHMMRecognizer(lexicon={"mama": "m a"}).fit(heard, y)
    with pytest.warns(UserWarning, match="'sofa'.* no training transcript"):
        model.set_params(grammar=[[*WORDS, "sofa"]] * 3).fit(heard, y)
    with pytest.raises(SklipError, match=r"slot \['sofa'\]"):
        model.set_params(grammar=[["sofa"]]).fit(heard, y)
    uneven = [[s, s.cut(0, 1) if i == 2 else s] for i, s in enumerate(heard[:, 0])]
    for joiner in (MultiStreamHMMRecognizer(), LDAMLLT()):
        with pytest.raises(SklipError, match="row 2: its streams last"):
            joiner.fit(uneven, y)


@pytest.mark.parametrize("seed", range(200))
def test_tiny_constant_duplicated_or_short_data_ends_finite(seed):
    rng = np.random.default_rng(seed)
    n, scale = rng.integers(2, 6), rng.choice([0, 1e-8, 1, 1e6])
    if seed % 4 == 3:
        clips = [
            np.uint8(bool(scale) * rng.integers(0, 255, (rng.integers(3, 9), 8, 8)))
            for _ in range(n)
        ]
        steps = [DCTLDAMLLT(5, n_static=4, context=2)]
    else:
        width, offset = rng.integers(1, 5), rng.choice([0, 1e3])
        clips = [offset + scale * rng.normal(size=(rng.integers(1, 9), width)) for _ in range(n)]
        steps = [LDAMLLT(context=1)] * (seed % 4 == 2)
    clips = [clips[0]] * n if seed % 5 == 0 else clips
    y = ["a", "b a", "b", "a a b", "b"][:n]
    settings = {"n_states": [None, 1, 7][seed % 3], "silence": seed % 7 > 0, "mmi_iter": seed % 2}
    classifier = make_pipeline(*steps, MultiStreamHMMClassifier(**settings)).fit(clips, y)
    assert np.isfinite(classifier.predict_proba(clips)).all()
    recognizer = make_pipeline(*steps, MultiStreamHMMRecognizer(**settings)).fit(clips, y)
    assert np.isfinite(recognizer.score(clips, y))


def test_word_errors_and_their_scorer(said, heard):
    assert word_errors(["a b c", "d", "e f"], ["a x c", "", " e  f g"]) == (1, 1, 1, 6)
    model = MultiStreamHMMRecognizer(insertion_penalty=-1e5)
    by_scorer = cross_val_score(model, heard, said.target, cv=2, scoring=wer_scorer)
    np.testing.assert_allclose(by_scorer + 1, cross_val_score(model, heard, said.target, cv=2))
    assert by_scorer.max() < 0


@pytest.mark.parametrize("noise", ["babble", "white"])
def test_noise_has_its_ratio_and_leaves_the_guide_clean(said, noise):
    clips = [
        clip.cut(words[0].start, words[-1].end) for clip, words in zip(said.data[:6, 0], said.words)
    ]
    out = AddNoise(5, noise=noise, random_state=0).fit_transform(clips)
    clean = clips[0].soundtrack.frames
    assert 10 * np.log10(clean.var() / np.var(out[0, 0].frames - clean)) == pytest.approx(
        5, abs=0.7
    )
    np.testing.assert_array_equal(MFCCFeatures().transform(out)[0, 0].soundtrack.frames, clean)
    other = AddNoise(5, noise=noise, random_state=1).fit_transform(clips)
    assert not np.array_equal(out[0, 0].frames, other[0, 0].frames)


def test_real_sentences_are_heard(data):
    corpus = load_grid(data / "grid-s1")
    reader = make_pipeline(
        MFCCFeatures(), LDAMLLT(context=5), MultiStreamHMMRecognizer(grammar=GRID_GRAMMAR)
    )
    assert (
        reader.fit(corpus.data[::3], corpus.target[::3]).score(
            corpus.data[1::15], corpus.target[1::15]
        )
        > 0.95
    )


def test_classifying_many_clips_keeps_no_trellis():
    clips = np.random.default_rng(0).normal(size=(400, 50, 3))
    model = MultiStreamHMMClassifier().fit(clips[:20], np.arange(20))
    model.predict(clips[:1])
    tracemalloc.start()
    model.predict(clips)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6  # All the trellises would take 50 MB.


def test_the_insertion_penalty_trades_insertions_for_deletions(said, heard):
    model = MultiStreamHMMRecognizer().fit(heard, said.target)
    low, usual, high = (
        word_errors(said.target, model.set_params(insertion_penalty=penalty).predict(heard))
        for penalty in (-1e3, 15, 1e4)
    )
    assert low.insertions > 48 and low.deletions == 0
    assert high.deletions > 48 and high.insertions == 0
    assert usual.rate < 0.05
