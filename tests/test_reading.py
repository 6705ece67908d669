"""What long recordings hold beside clear phrases: short pauses, gaps, others, and other speech."""

import itertools
import warnings
from pathlib import Path

import av
import numpy as np
import pytest
from scipy.stats import norm

import sklip
from sklip import Detection, LiveReader, Stream, transcribe
from sklip._rejection import Familiarity, RunningRejector
from sklip.cli import main
from sklip.datasets import load_folder, make_talking_faces
from sklip.datasets._synthetic import write_video
from sklip.dsp import dtw_distances, ending_distances, pack_templates
from sklip.exceptions import GapWarning, PersonWarning
from sklip.metrics import word_errors
from sklip.readers._wake import WakeGate
from sklip.segmentation import DurationMatcher, Segmenter

from lists import joined

ORDER = [5, 23, 11, 17, 29, 35]
LATER = [f"phrase-{letter}" for letter in "egchdfjaib"]


def said_in(found):
    return [word.word for word in found]


@pytest.fixture
def run(capsys):
    def call(*arguments):
        return main([*map(str, arguments), "-q"]), *capsys.readouterr()

    return call


@pytest.fixture(scope="module")
def phrases(data, models):
    corpus = load_folder(data / "phrases-faces")
    first = [Path(path).stem in ("01", "02") for path in corpus.data]
    return sklip.make_word_reader().fit(corpus.data[first], corpus.target[first])


def unit(frames):
    return (frames / np.linalg.norm(frames, axis=1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
def test_matching_all_endings_at_once_equals_matching_each(seed):
    rng = np.random.default_rng(seed)
    frames, starts = rng.normal(3, 1, (20, 6)).astype(np.float32), np.array([1, 6, 15])
    templates = [unit(rng.normal(size=(n, 6))) for n in rng.integers(2, 9, 11)]
    clips = [unit(frames[start:] - frames[start:].mean(axis=0)) for start in starts]
    beginnings = [template[:n] for template in templates for n in range(1, len(template))]
    expected = [dtw_distances(clips, t, 0.1).min(axis=1) for t in (templates, beginnings)]
    lengths = np.array([*map(len, templates)])
    found = ending_distances(frames, starts, pack_templates(templates), lengths, 0.1)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("lengths", [(), (15, 20, 25)])
@pytest.mark.parametrize("seed", range(5))
def test_spans_are_in_order_cover_each_burst_and_ignore_the_size_of_pieces(seed, lengths):
    rng = np.random.default_rng(seed)
    runs = np.column_stack([rng.integers(25, 60, 6), rng.integers(12, 300, 6)]).ravel()
    steps = np.repeat(np.tile([0.1, 2.0], 6), runs) * rng.uniform(0.6, 1.2, runs.sum())
    features = np.cumsum(steps)[:, None].astype(np.float32)
    spans = Segmenter(25, DurationMatcher(lengths)).push(features, final=True)
    pieces, online = np.split(features, np.sort(rng.integers(0, len(steps), 90))), []
    segmenter = Segmenter(25, DurationMatcher(lengths))
    for piece in pieces:
        online += segmenter.push(piece)
    assert online + segmenter.push(features[:0], final=True) == spans
    assert all(a.start < a.stop <= b.start for a, b in itertools.pairwise(spans))
    covered = np.zeros(len(steps), bool)
    for span in spans:
        covered[span.start : span.stop] = True
    assert covered[steps > 1].mean() > 0.95 and covered[steps < 1].mean() < 0.2


@pytest.mark.parametrize("method", ["blend", "graph", "hmm"])
def test_phrases_with_hardly_a_pause_are_not_merged(method, words):
    taught = words.takes < 4
    reader = sklip.make_word_reader(method, cropped=True)
    reader.fit(words.data[taught], words.target[taught])
    tight = [
        clip.cut(said[0].start - 0.12, said[0].end + 0.12)
        for clip, said in zip(words.data[ORDER], (words.words[i] for i in ORDER))
    ]
    found = transcribe(reader, [joined(tight, rest=0)])[0]
    ends = np.cumsum([clip.duration for clip in tight])
    assert [np.searchsorted(ends, (w.start + w.end) / 2) for w in found] == [*range(6)]
    assert all(a.end <= b.start for a, b in itertools.pairwise(found))


def test_no_short_phrase_is_invented_inside_a_long_one(words):
    def takes(n):
        mama, fifi, lulu, mia = (words.data[6 * word + n] for word in range(4))
        long = joined([c.cut(0.2, c.duration - 0.2) for c in (mama, fifi, lulu)], rest=0)
        return [mama, fifi, mia, long]

    labels = ["mama", "fifi", "mia", "mama fifi lulu"]
    reader = sklip.make_word_reader(cropped=True).fit(takes(0) + takes(1), labels * 2)
    assert said_in(transcribe(reader, [joined(takes(5)[::-1], rest=25)])[0]) == labels[::-1]


@pytest.mark.parametrize("method", ["blend", "graph", "hmm"])
def test_a_slow_word_is_found_once(method, data, models):
    files = [data / f"hard/accept/slow_{word}.mp4" for word in ("bin", "place")]
    reader = sklip.make_word_reader(method).fit(files, ["bin", "place"])
    assert [*map(said_in, transcribe(reader, files))] == [["bin"], ["place"]]


@pytest.mark.parametrize("command", ["transcribe", "live"])
@pytest.mark.parametrize("name", ["later", "bystander"])
def test_a_later_recording_is_read_also_beside_a_talker(
    name, command, phrases, data, run, tmp_path, monkeypatch
):
    monkeypatch.setattr("sklip.cli._capture.time.sleep", lambda seconds: None)
    sklip.save(phrases, tmp_path / "m")
    status, out, err = run(command, tmp_path / "m", data / f"lists/{name}.mp4")
    assert status == 0 and "warning" not in err
    assert word_errors([LATER], [[line.split()[-1] for line in out.splitlines()]]).errors <= 1


def test_the_user_is_found_when_they_arrive_after_someone_else(phrases, data):
    frames = np.array(sklip.io.read_video(data / "lists/bystander.mp4", grey=True).frames)
    frames[:45, :, :360] = 220
    found = [word for word in transcribe(phrases, [Stream(frames, 15)])[0] if word.start > 6]
    assert said_in(found) == LATER[3:]


def test_the_face_can_be_chosen_and_doubt_is_told(detector):
    said = make_talking_faces(n_words=2, n_speakers=1, n_takes=2, random_state=0)
    reader = sklip.make_word_reader().set_params(mouthroitransformer__detector=detector)
    reader.fit(said.data[::2], said.target[::2])
    left, right = (joined([clip], rest=40).frames[:60] for clip in said.data[1::2])
    twins = np.concatenate([left, right], axis=2)
    with pytest.warns(PersonWarning, match="--person"):
        transcribe(reader, [twins])
    with warnings.catch_warnings(action="error"):
        for person, word in (("left", "mama"), ("right", "fifi"), ((0.8, 0.6), "fifi")):
            assert said_in(transcribe(reader, [twins], person=person)[0]) == [word]


@pytest.mark.parametrize(("contrast", "n_jobs"), [(3, None), (3, 2), (60, None)])
def test_a_covered_stretch_is_reported_with_its_times(contrast, n_jobs, phrases, data):
    frames = np.array(sklip.io.read_video(data / "lists/later.mp4", grey=True).frames[:140])
    cover = np.random.default_rng(0).normal(150, contrast, (39, 55))
    frames[51:81, 343:382, 213:268] = cover.clip(0, 255)
    with pytest.warns(GapWarning) as caught:
        found = transcribe(phrases, [Stream(frames, 15)] * 2, unknown=True, n_jobs=n_jobs)[0]
    gap = caught[0].message
    assert len(caught) == 2 and (gap.start, gap.end) == pytest.approx((3.4, 5.4), abs=0.3)
    assert [w for w in said_in(found) if w != "<none>"] == [LATER[0], *LATER[3:5]]


def test_damage_is_reported_at_the_command_line(reader, words, run, tmp_path):
    write_video(joined(words.data[ORDER], sound=False, rest=25), video := tmp_path / "a.mp4")
    sklip.save(reader, tmp_path / "m")
    with av.open(video) as source, av.open(tmp_path / "b.mkv", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.dts is not None:
                late = round(2 / packet.time_base) * (packet.pts * packet.time_base > 4.2)
                packet.pts, packet.stream = packet.pts + late, stream
                target.mux(packet)
    status, out, err = run("transcribe", tmp_path / "m", tmp_path / "b.mkv")
    assert status == 0 and "b.mkv: the picture stands still from 4.2 s to 6.2 s" in err
    assert out.split()[2] == "mama" and out.split()[-1] == "sofa"


@pytest.mark.parametrize(
    "name", ["camera_stalls.mkv", "mouth_covered.mp4", "mouth_out_of_frame.mp4"]
)
def test_hidden_speech_gives_times_and_no_words(name, phrases, data):
    with pytest.warns(GapWarning, match=rf"{name}: .* from \d.\d s to \d.\d s"):
        assert transcribe(phrases, [data / "hard/refuse" / name], keep=1) == [[]]


def test_unclear_speech_is_shown_but_neither_piped_nor_subtitled(words, run, tmp_path):
    known = (words.takes < 5) & (words.target != "fool")
    reader = sklip.make_word_reader(cropped=True).fit(words.data[known], words.target[known])
    recording = joined(words.data[[0, 29, 6]], rest=20)
    found = transcribe(reader, [recording], keep=0.7, unknown=True)[0]
    assert said_in(found) == ["mama", "<none>", "fifi"]
    assert transcribe(reader, [recording], keep=0.7)[0] == found[::2]
    sklip.save(reader, tmp_path / "m")
    write_video(recording, tmp_path / "a.mp4")
    for command in (["live"], ["live", "--json"], ["transcribe"], ["transcribe", "--srt"]):
        _, out, err = run(
            command[0], tmp_path / "m", tmp_path / "a.mp4", "--keep", 0.7, *command[1:]
        )
        assert "mama" in out and "fifi" in out and "none" not in out
        assert err.count("\n") == 1
        assert float(err.removeprefix("unclear: ")[:3]) == pytest.approx(found[1].start, abs=0.15)


def test_only_the_phrase_after_the_wake_phrase_is_reported(reader, words, run, tmp_path):
    mama, fifi, lulu, mia = words.data[5:24:6]
    pause = joined([mama], rest=100)
    recording = joined([fifi, mama, lulu, mia, pause, fifi, mama, mama, mia], rest=15)
    assert said_in(transcribe(reader, [recording], wake="Mama")[0]) == ["lulu", "mia"]
    live, found = LiveReader(reader, wake="mama"), []
    for i, frame in enumerate(recording.frames):
        found += live.push(frame, i / 25)
        assert "mama" not in said_in(live.pending if i % 10 == 0 else ())
    assert said_in(found + live.close()) == ["lulu", "mia"]
    sklip.save(reader, tmp_path / "m")
    write_video(recording, video := tmp_path / "a.mp4")
    assert run("transcribe", tmp_path / "m", video, "--wake", "mama")[1].split()[2::3] == [
        "lulu",
        "mia",
    ]
    assert "one of the reader's phrases" in run("live", tmp_path / "m", video, "--wake", "hey")[2]


def test_a_wake_phrase_of_several_words_and_a_second_try():
    def words(start, *names):
        return [Detection(name, start + i, start + i + 1, 0.5) for i, name in enumerate(names)]

    gate = WakeGate("hey you", ["go", "hey", "you"])
    heard = [
        words(0, "hey", "you", "go"),
        words(4, "hey", "you"),
        words(6, "<none>"),
        words(8, "go"),
    ]
    passed = [said_in(gate.passed(utterance, apart=True)) for utterance in heard]
    assert passed == [["go"], [], ["<none>"], ["go"]]
    assert gate.passed(words(10, "hey", "you", "go"), apart=False) == []


@pytest.mark.parametrize("keep", [0.5, 0.8, 0.95])
@pytest.mark.parametrize(("shift", "novelty"), [(0, 0), (-0.5, 0), (-1, 1), (-2.5, 1)])
def test_keep_is_the_share_that_passes_also_when_todays_scores_are_lower(keep, shift, novelty):
    rng, kept = np.random.default_rng(0), []
    for _ in range(20):
        rejector = RunningRejector(Familiarity(0, 1, 0.8), keep)
        kept += [rejector.accepts(score, 0.95, novelty) for score in rng.normal(shift, 1, 40)]
    assert np.mean(kept) == pytest.approx(keep, abs=0.1)


def test_ranks_and_thresholds_are_those_of_the_distribution():
    plain, skewed = Familiarity(1, 2), Familiarity(-1, 0.3, floor=-0.5)
    assert plain.least(0.9) == pytest.approx(norm.ppf(0.1, 1, 2))
    assert skewed.rank(np.exp(norm.ppf(0.2, -1, 0.3)) - 0.5) == pytest.approx(0.2)
    assert skewed.rank(skewed.least(0.7)) == pytest.approx(0.3)


@pytest.mark.parametrize("start", [True, False])
def test_a_phrase_that_runs_into_black_at_either_end_is_unclear(start, reader, words):
    frames = np.array(joined(words.data[[5, 11, 17]], rest=20).frames)
    first, last = (round(25 * np.mean(words.words[row][0][1:])) for row in (5, 17))
    frames[np.s_[:first] if start else np.s_[last - len(words.data[17]) - 20 :]] = 0
    with pytest.warns(GapWarning, match="blank"):
        found = said_in(transcribe(reader, [frames], keep=1)[0])
    assert found == (["fifi", "lulu"] if start else ["mama", "fifi"])


def test_a_low_frame_rate_does_not_silence_known_phrases(reader, words):
    frames = joined(words.data[[5, 11, 17]], rest=25).frames
    found = transcribe(reader, [Stream(frames[::3], 25 / 3)])[0]
    assert said_in(found) == ["mama", "fifi", "lulu"]


@pytest.mark.parametrize("wake", ["mama fifi", "<none>", ""])
def test_a_wake_phrase_that_could_never_be_read_is_refused(wake, reader):
    with pytest.raises(ValueError, match="one of the reader's phrases"):
        LiveReader(reader, wake=wake)
