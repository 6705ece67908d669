"""Long recordings: cutting them, training on them, and reading them from a file or live."""

import itertools
import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest

import sklip
from sklip import Grammar, LiveReader, Stream, transcribe
from sklip.datasets import make_talking_faces, split_takes
from sklip.dsp import bursts
from sklip.exceptions import GapWarning, SklipError
from sklip.hmm import Topology
from sklip.hmm.decoding._graph import transcript_graph
from sklip.hmm.decoding._n_best import best_sentences
from sklip.metrics import word_error_rate

from lists import joined

ORDER = [5, 23, 11, 17, 29, 35]  # the last take of each word, shuffled


def said_in(found):
    return [word.word for word in found]


@pytest.mark.parametrize("seed", range(5))
def test_bursts_are_the_best_of_all_choices(seed):
    rng = np.random.default_rng(seed)
    levels = np.repeat(rng.choice([-0.5, 0.5], 14), rng.integers(1, 5, 14))
    edges = np.flatnonzero(np.diff(levels > 0, prepend=False, append=False)).reshape(-1, 2)
    best = max(sum(b - a for a, b in pair) for pair in itertools.combinations(edges, 2))
    assert np.diff(bursts(levels, 2).spans).sum() == best


@pytest.mark.parametrize("sound", [True, False])
def test_a_list_read_twice_is_split(sound, words):
    clips = [*words.data[::6], *words.data[1::6]]
    takes = split_takes(joined(clips, sound), words.target[::6], cropped=True)
    starts = np.cumsum([0, *(clip.duration + 0.32 for clip in clips)])
    middles = starts[:-1] + [np.mean(w[0][1:]) for w in (*words.words[::6], *words.words[1::6])]
    np.testing.assert_array_equal(
        (takes.times[:, :1] < middles) & (middles < takes.times[:, 1:]), np.eye(12)
    )
    assert takes.target.tolist() == 2 * words.target[::6].tolist()
    assert takes.by == ("sound" if sound else "lips")


def test_a_count_that_does_not_fit_is_refused_with_the_times(words):
    with pytest.raises(SklipError, match=r"seem to be 6, and the list has 5. They are at 0\.\d-"):
        split_takes(joined(words.data[::6]), words.target[:30:6], cropped=True)
    assert split_takes(joined(words.data[:5]), "mama", cropped=True).target.tolist() == ["mama"] * 5


@pytest.mark.parametrize("method", ["blend", "graph", "hmm"])
def test_several_takes_in_one_training_clip_are_named(method, words):
    X = [joined(words.data[:5], sound=method == "hmm"), *words.data[6:12]]
    with pytest.raises(SklipError, match=r"row 0: it seems to hold 5.*split_takes"):
        sklip.make_word_reader(method, cropped=True).fit(X, ["mama", *words.target[6:12]])
    assert (
        len(sklip.io.check([X[0], joined(words.data[::6])], sklip.MouthROITransformer(None))) == 1
    )


@pytest.mark.parametrize("method", ["blend", "graph"])
def test_phrases_are_found_in_order_and_on_time(method, words):
    taught = words.takes < 4
    reader = sklip.make_word_reader(method, cropped=True).fit(
        words.data[taught], words.target[taught]
    )
    found = transcribe(reader, [joined(words.data[ORDER], rest=15)])[0]
    assert said_in(found) == words.target[ORDER].tolist()
    assert found[0][1:3] == pytest.approx(words.words[ORDER[0]][0][1:], abs=0.25)
    assert all(0 < word.confidence <= 1 for word in found)


def test_nothing_is_reported_for_stillness_absence_or_other_words(words):
    known = np.isin(words.target, ["mama", "fifi", "lulu", "sofa"]) & (words.takes < 4)
    reader = sklip.make_word_reader(cropped=True).fit(words.data[known], words.target[known])
    mama, mia, sofa = (words.data[i].frames for i in (5, 23, 35))
    idle = np.uint8(mama[0] + np.random.default_rng(0).normal(0, 1, (60, 48, 64)))
    frames = np.vstack([idle, mama, np.zeros_like(idle), mia, idle, sofa])
    with pytest.warns(GapWarning, match="blank"):
        assert said_in(transcribe(reader, [frames], keep=0.7)[0]) == ["mama", "sofa"]


def test_a_phrase_amid_other_movement_is_predicted(words, reader):
    other = words.data[28].frames[::-1, ::-1]
    X = [np.vstack([other, clip.frames]) for clip in words.data[ORDER]]
    assert reader.predict(X).tolist() == words.target[ORDER].tolist()


def test_rejection_works_from_one_take_and_learns_from_examples(words):
    known = (words.target != "fool") & (words.takes == 1)
    reader = sklip.make_word_reader(cropped=True, reject=True).fit(
        words.data[known], words.target[known]
    )
    assert reader.predict(words.data[[5, 11]]).tolist() == ["mama", "fifi"]
    rows = known | ((words.target == "fool") & (words.takes < 3))
    reader.set_params(rejectingclassifier__keep=1)
    reader.fit(words.data[rows], np.where(known, words.target, "<none>")[rows])
    assert reader.predict(words.data[26:30]).tolist() == ["<none>"] * 4
    assert "<none>" not in reader.classes_ and reader.predict_proba(words.data[:1]).shape == (1, 5)
    assert said_in(transcribe(reader, [joined(words.data[[29, 5]])])[0]) == ["mama"]


def test_a_grammar_applies_to_each_of_many_sentences(sentences):
    reader, X, y = sentences
    recording, truth = joined(X[:8], rest=15), " ".join(y[:8])
    assert word_error_rate([truth], reader.predict([recording])) < 0.1
    assert word_error_rate([truth], [said_in(transcribe(reader, [recording])[0])]) < 0.1
    ends = [word.end for word in sklip.align(reader, [recording], [truth])[0]][2::3]
    limits = np.cumsum([clip.duration + 0.6 for clip in X[:8]])
    assert np.all((limits - 1.2 < ends) & (ends < limits))


def test_a_rejecting_sentence_reader_gives_nothing_for_other_movement(sentences):
    reader, X, y = pickle.loads(pickle.dumps(sentences))
    other = [clip.frames[::-1, ::-1] for clip in X[:4]]
    assert all(reader.predict(other))
    reader[-1].set_params(keep=0.8)
    assert not any(reader.predict(other)) and reader.score(X, y) > 0.9


@pytest.mark.parametrize("sound", [True, False])
def test_training_on_uncut_readings_of_one_list(sound, words):
    rows = [[*range(take, 36, 6), *range(take + 1, 36, 6)] for take in (0, 2)]
    reader = sklip.make_sentence_reader(cropped=True)
    reader.fit([joined(words.data[r], sound) for r in rows], [words.target[r] for r in rows])
    assert (
        reader.predict([joined(words.data[ORDER * 2])])[0].split()
        == words.target[ORDER * 2].tolist()
    )


def test_a_long_transcript_needs_its_sentences_marked():
    parts = [
        make_talking_faces(n_speakers=1, n_takes=n, sentence_length=k, mouths=True, random_state=0)
        for n, k in ((5, 2), (5, 5))
    ]
    X, y = (np.stack([p[key] for p in parts], axis=1).ravel()[:39] for key in ("data", "target"))
    reader = sklip.make_sentence_reader(cropped=True)
    with pytest.raises(SklipError, match="full stop or a line break"):
        reader.fit([joined(X)], [" ".join(y)])
    assert reader.fit([joined(X)], [". ".join(y)]).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("grammar", "allowed"),
    [
        (Grammar([["a", "b"], ["c", None], ["a"]]), ["a c a", "b c a", "a a", "b a"]),
        (Grammar.from_sentences(["a b", "A b c.", "c"]), ["a b", "a b c", "c"]),
        (
            Grammar.loop(["a", "b"]),
            [" ".join(s) for n in range(1, 5) for s in itertools.product("ab", repeat=n)],
        ),
    ],
)
def test_the_n_best_equal_brute_force(grammar, allowed):
    topology, vocabulary = Topology.of_words(np.array([2, 2, 2]), False), ["a", "b", "c"]
    emitted = np.random.default_rng(0).normal(0, 2, (6, 9)).astype(np.float32)
    graphs = [transcript_graph(topology, [vocabulary.index(w) for w in s.split()]) for s in allowed]
    scores = sorted((graph.viterbi(emitted[graph.states]).score for graph in graphs), reverse=True)
    found = best_sentences(topology, grammar.indexed(vocabulary), 0, emitted, 6)
    assert [score for _, score in found] == pytest.approx(scores[:6])


def test_a_bigram_prefers_what_it_has_seen_and_allows_the_rest(sentences, tmp_path):
    reader, X, y = pickle.loads(pickle.dumps(sentences))
    best = reader[-1].n_best(reader[:-1].transform(X[:1]), 3)[0]
    assert best[0][0] == y[0] and len({s for s, _ in best}) == 3
    seen = ["mia lulu mama fifi"] * 5
    reader[-1].set_params(grammar=Grammar.bigram(seen))
    sklip.save(reader, tmp_path / "m")
    assert sklip.load(tmp_path / "m").score(X, y) > 0.9
    reader[-1].set_params(grammar=Grammar.bigram(seen, weight=1e5))
    assert reader.predict(X[:1]).tolist() == seen[:1]


def pushed(live, frames, times):
    return [word for frame, t in zip(frames, times) for word in live.push(frame, t)] + live.close()


def test_live_equals_the_file(words, reader):
    frames = joined(words.data[ORDER]).frames
    buffer = np.empty_like(frames[0])
    reused = (np.copyto(buffer, frame) or buffer for frame in frames)
    live, filed = (
        pushed(LiveReader(reader), reused, 100 + np.arange(len(frames)) / 25),
        transcribe(reader, [frames])[0],
    )
    assert said_in(live) == said_in(filed) == words.target[ORDER].tolist()
    np.testing.assert_allclose([w.end - 100 for w in live], [w.end for w in filed], atol=0.05)


def test_live_holds_up_as_cameras_behave(detector):
    said = make_talking_faces(n_words=3, n_speakers=1, n_takes=3, random_state=0)
    reader = sklip.make_word_reader().set_params(mouthroitransformer__detector=detector)
    live = LiveReader(reader.fit(said.data[said.takes < 3], said.target[said.takes < 3]))
    a, b, c = (joined([clip], rest=20).frames for clip in said.data[2::3])
    larger = [cv2.resize(frame, None, fx=1.5, fy=1.5) for frame in c]
    frames = [frame for frame in [*a, *b, *np.zeros_like(b), *larger] for _ in range(2)]
    rng, found, states = np.random.default_rng(0), [], set()
    for i in np.flatnonzero(rng.random(len(frames)) > 0.2):
        found += live.push(frames[i], round(i / 50 + rng.uniform(0, 0.015), 2))
        states.add((live.sees_face, live.speaking, bool(live.pending)))
    assert said_in(found) == ["mama", "fifi", "lulu"] and live.close() == []
    assert {state[:2] for state in states} == {(False, False), (True, False), (True, True)}
    assert any(state[2] for state in states)


def test_a_stream_follows_the_talker_beside_a_portrait(face, detector):
    frames = np.full((len(face) + 20, 280, 640, 3), 128, np.uint8)
    frames[:, :176, :208] = np.vstack([face.frames, face.frames[[-1] * 20]])
    frames[:, :264, 300:612] = cv2.resize(face.frames[0], (312, 264))
    said = make_talking_faces(n_words=3, n_speakers=1, n_takes=1, random_state=0)
    reader = sklip.make_word_reader().set_params(mouthroitransformer__detector=detector)
    assert said_in(transcribe(reader.fit(said.data, said.target), [frames])[0]) == ["mama"]


def test_live_memory_stays_flat(words, reader):
    frames, live, sizes = joined(words.data[ORDER]).frames, LiveReader(reader), []
    for i in range(14 * len(frames)):
        live.push(frames[i % len(frames)], i / 25)
        if i % len(frames) == 0:
            sizes.append(len(pickle.dumps(live)))
    assert sizes[-1] < 1.02 * sizes[5]


def test_a_real_list_becomes_the_subtitles_of_another_recording(data, request):
    names, script = (
        [f"w{i:02}" for i in range(20)],
        request.config.rootpath / "examples/subtitles.py",
    )
    found = []
    for first, other in ((data / f"names/{s}{n}.mp4" for n in (1, 3)) for s in "abc"):
        command = [sys.executable, script, first, ",".join(names), other, "--cropped"]
        found.append(
            [line.split()[2] for line in subprocess.check_output(command, text=True).splitlines()]
        )
    assert word_error_rate([names] * 3, found) <= 0.44


@pytest.mark.parametrize("width", [1, 30])
def test_features_that_never_pause_are_one_take(width):
    X = list(np.random.default_rng(0).normal(size=(2, 500, width)))
    assert sklip.TemplateClassifier().fit(X, [0, 1]).predict(X).tolist() == [0, 1]


def test_a_timeline_shows_the_words_that_were_read(words, reader):
    pytest.importorskip("matplotlib").use("Agg")
    from sklip.plotting import TimelineDisplay

    shown = TimelineDisplay.from_estimator(reader, joined(words.data[[11, 5]]))
    assert [text.get_text() for text in shown.ax_.texts] == ["fifi", "mama"]


def test_slow_drift_leaves_the_scores_of_a_long_clip_alone():
    said = make_talking_faces(n_speakers=1, n_takes=4, mouths=True, random_state=0)
    model = sklip.MultiStreamHMMRecognizer(rate=50, emissions=sklip.PerceptronEmissions())
    network = model.fit(said.data, said.target).emissions_[0]
    frames, states = np.vstack(said.data), np.arange(model.topology_.n_states)
    blot = np.random.default_rng(0).uniform(-0.5, 0.5, (12, 16)).repeat(4, 0).repeat(4, 1)
    drifting = frames * (1 + np.linspace(-1, 1, len(frames))[:, None, None] * blot) / 1.5
    times = np.arange(1, len(frames) / 25 - 1, 0.02)
    steady, found = (
        network.log_likelihoods(network.check([Stream(np.uint8(f), 25)])[0], times, states)
        for f in (frames / 1.5, drifting)
    )
    assert np.abs(found - steady).mean() < 0.1 * steady.std()


def test_a_strange_pause_is_not_read_as_another_sentence():
    rng = np.random.default_rng(0)
    sounds = dict(zip("abcd", rng.normal(0, 3, (4, 8))))
    rest, hum = np.zeros((6, 8)), rng.normal(0, 5, (60, 8))

    def clip(*parts):
        parts = [np.tile(sounds[p], (10, 1)) if isinstance(p, str) else p for p in parts]
        frames = np.vstack([rest, *parts, rest])
        return Stream(frames + rng.normal(0, 0.5, frames.shape), 25, speech=(0, len(frames) / 25))

    said = ["a c", "a d", "b c", "b d"] * 4
    model = sklip.MultiStreamHMMRecognizer(grammar=[["a", "b"], ["c", "d"]])
    model.fit([clip(*sentence.split()) for sentence in said], said)
    clips = [clip(hum, rest, "b", "d"), clip("a", "c", *[rest] * 8, "b", "d")]
    assert model.predict(clips).tolist() == ["b d", "a c b d"]
