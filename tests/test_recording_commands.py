"""The commands on recordings of a list, and on cameras."""

import csv
import json
import time

import cv2
import numpy as np
import pytest

import sklip
from sklip.cli import main
from sklip.datasets import load_folder
from sklip.datasets._synthetic import write_video

from lists import joined


@pytest.fixture
def run(capsys):
    def call(*arguments):
        return main([*map(str, arguments), "-q"]), *capsys.readouterr()

    return call


def test_commands_take_one_recording_and_its_list(run, words, tmp_path):
    video, other, model, better = (tmp_path / n for n in ("a.mp4", "b.mp4", "m", "n"))
    write_video(joined(words.data[:30:6]), video)
    write_video(joined(words.data[[35, 5]]), other)
    status, _, said = run("train", video, "-o", model)
    assert status == 1 and "a.mp4" in said and "--labels" in said
    listed = video, "--labels", "mama,fifi,lulu,mia,fool", "--cropped"
    assert run("check", *listed)[1].endswith("5 of 5 clips can be used.\n")
    assert "at least twice" in run("evaluate", *listed)[2]
    assert "overwritten" in run("train", *listed, "-o", video)[2]
    (labels := tmp_path / "l.txt").write_text("mama")
    assert "overwritten" in run("train", video, "--labels", labels, "-o", labels)[2]
    assert run("train", *listed, "-o", model)[1].startswith(
        "Found 1 reading of 5 phrases, by the sound."
    )
    assert "New: sofa" in run("adapt", model, other, "--labels", "sofa,mama", "-o", better)[1]
    assert run("transcribe", better, other)[1].split()[2::3] == ["sofa", "mama"]


def test_ordinary_mistakes_at_the_command_line_are_named(run, words, face, tmp_path):
    video, model, takes, labels = (tmp_path / n for n in ("a.mp4", "m", "t.csv", "l.txt"))
    write_video(joined(words.data[[*range(0, 36, 6), *range(1, 36, 6)]]), video)
    write_video(face, tmp_path / "face.mp4")
    said = words.target[::6].tolist()
    labels.write_text(", ".join(said))

    def error(*arguments):
        status, _, message = run(*arguments)
        assert status == 1 and message.count("error:") == 1
        return message

    train = "train", video, "-o", model, "--labels"
    assert "one phrase a line" in error(*train, labels)
    assert "l.txt for that file" in error(*train, tmp_path / "l")
    assert "List every phrase" in error(*train, ",".join(said[:4]), "--cropped")
    assert "--cropped" in error(*train, ",".join(said))
    assert run(*train, ",".join(said), "--cropped")[0] == 0
    assert "sklip transcribe" in error("predict", model, video)
    assert "reader first" in error("transcribe", video, model)
    assert "whole face" in error("transcribe", model, tmp_path / "face.mp4")
    backwards = run("adapt", model, video, "--labels", ",".join(said[::-1]), "-o", tmp_path / "n")
    assert "read 0 of 12" in backwards[1] and "their order" in backwards[2]

    assert [run("split", video, "--cropped", "-o", takes)[0] for _ in range(2)] == [0, 0]
    takes.write_text(mended := takes.read_text().replace(",,", ",x,"))
    assert mended.count(",x,") == 12
    assert "by hand" in error("split", video, "--cropped", "-o", takes)
    assert takes.read_text() == mended
    assert "Leave out --labels" in error("train", takes, "--labels", "a,b", "-o", model)
    with pytest.raises(ValueError, match="more takes"):
        sklip.adapt(sklip.load(model), [video], ["mama"])
    with pytest.warns(UserWarning, match="no mouth was seen"):
        assert sklip.transcribe(sklip.load(model), [np.zeros((30, 48, 64), np.uint8)]) == [[]]


def test_from_a_list_to_subtitles_at_the_command_line(run, words, tmp_path):
    video, other, manifest, model = (tmp_path / n for n in ("a.mp4", "b.mp4", "t.csv", "m"))
    write_video(joined(words.data[::6]), video)
    write_video(joined(words.data[[11, 5]]), other)
    labels = "=mama,<b>fifi,lulu,mia,fool,sofa"
    assert (
        run(
            "split",
            video,
            "--labels",
            labels,
            "-o",
            manifest,
            "--cropped",
            "--draw",
            tmp_path / "t.png",
        )[0]
        == 0
    )
    assert "'=mama" in manifest.read_text() and load_folder(manifest).target[0] == "=mama"
    assert run("train", manifest, "-o", model, "--cropped", "--reject")[0] == 0
    assert [line.split("\t")[2] for line in run("transcribe", model, other)[1].splitlines()] == [
        "<b>fifi",
        "=mama",
    ]
    assert [*csv.reader(run("transcribe", model, other, "--format", "csv")[1].splitlines())][2][
        0
    ] == "'=mama"
    run("transcribe", model, other, "-o", tmp_path / "b.vtt")
    assert (tmp_path / "b.vtt").read_text().startswith("WEBVTT\n\n1\n00:00:00.")
    assert "&lt;b&gt;fifi" in (tmp_path / "b.vtt").read_text()
    assert run("transcribe", model, other, "-o", other)[0] == 1
    start = time.monotonic()
    lines = run("live", model, other, "--json")[1].splitlines()
    assert [json.loads(line)["word"] for line in lines] == ["<b>fifi", "=mama"]
    assert time.monotonic() - start > 2


class Camera:
    """Stands in for cv2.VideoCapture."""

    def __init__(self, frames, opened=True):
        self.frames, self.opened, self.released = iter(frames), opened, False

    def isOpened(self):
        return self.opened

    def read(self):
        time.sleep(0.04)
        frame = next(self.frames, None)
        return (False, None) if frame is None else (True, cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))

    def release(self):
        self.released = True


def test_recording_prompts_redoes_and_never_overwrites(run, words, monkeypatch, tmp_path):
    camera = Camera(joined(words.data[[12, 0, 6]], rest=25).frames)
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: camera)
    answers = iter(["r", "", ""])
    monkeypatch.setattr("builtins.input", lambda prompt: next(answers))
    (tmp_path / "mama").mkdir()
    (tmp_path / "mama/1.mp4").write_text("mine")
    status, out, _ = run("record", tmp_path, "--labels", "mama,fifi", "--cropped")
    assert status == 0 and out.count("Say: mama") == 2 and camera.released
    assert (tmp_path / "mama/1.mp4").read_text() == "mine"
    reader = sklip.make_word_reader(cropped=True).fit(words.data[1::6], words.target[1::6])
    assert reader.predict([tmp_path / "mama/2.mp4", tmp_path / "fifi/1.mp4"]).tolist() == [
        "mama",
        "fifi",
    ]


def test_a_missing_camera_is_named_and_ctrl_c_is_clean(run, reader, words, monkeypatch, tmp_path):
    sklip.save(reader, tmp_path / "m")
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: Camera([], opened=False))
    status, _, err = run("live", tmp_path / "m", "--camera", 3)
    assert status == 1 and "camera 3: it gives no pictures" in err

    def interrupted(number):
        yield from zip(words.data[5].frames, np.arange(99) / 25)
        raise KeyboardInterrupt

    monkeypatch.setattr("sklip.cli._capture.camera_frames", interrupted)
    assert run("live", tmp_path / "m") == (0, "mama\n", "")


def test_a_grammar_file_binds_the_answers(run, sentences, tmp_path):
    reader, X, _ = sentences
    sklip.save(reader, tmp_path / "m")
    write_video(X[0], tmp_path / "a.mp4")
    for text in ("mia mia\n", "mia\nmia|mia\n"):
        (tmp_path / "g.txt").write_text(text)
        out = run("predict", tmp_path / "m", tmp_path / "a.mp4", "--grammar", tmp_path / "g.txt")[1]
        assert out.endswith("\tmia mia\n")
