import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sklip.cli._main import main
from sklip.datasets import make_talking_faces
from sklip.datasets._synthetic import write_video


@pytest.fixture(scope="module")
def lips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lips")
    make_talking_faces(n_words=2, n_speakers=2, mouths=True, folder=folder, random_state=0)
    for speaker in (folder / "frontal").iterdir():
        (speaker / "fifi").rename(speaker / "=fifi")
    return folder / "frontal"


@pytest.fixture
def run(capsys):
    def call(*arguments):
        status = main([*map(str, arguments), "--jobs", "1", "-q"])
        return status, *capsys.readouterr()

    return call


def test_train_then_predict_in_each_format(run, lips, tmp_path):
    model, clips = tmp_path / "m", [lips / "speaker2/mama/1.mp4", lips / "speaker2/=fifi/1.mp4"]
    assert run("train", lips, "-o", model, "--cropped")[0] == 0
    assert run("predict", model, *clips)[:2] == (0, f"{clips[0]}\tmama\n{clips[1]}\t=fifi\n")
    assert json.loads(run("predict", model, clips[1], "--json")[1])["prediction"] == "=fifi"
    rows = list(csv.reader(run("predict", model, clips[1], "--csv")[1].splitlines()))
    assert rows == [["file", "prediction"], [str(clips[1]), "'=fifi"]]
    status, out, err = run("predict", model, "gone.mp4", clips[0])
    assert (status, out) == (1, f"{clips[0]}\tmama\n") and "gone.mp4: there is no such file" in err


def test_evaluate_says_its_protocol(run, lips):
    out = run("evaluate", lips, "--cropped", "--method", "graph")[1]
    assert "leave one speaker out" in out and "All 12 clips: accuracy 100.0%" in out
    assert (
        "nothing of new speakers"
        in run("evaluate", lips / "speaker1", "--cropped", "--method", "graph")[1]
    )


def test_a_manifest_of_transcripts_gives_a_sentence_reader(run, tmp_path):
    said = make_talking_faces(
        n_speakers=1, sentence_length=2, mouths=True, folder=tmp_path, random_state=0
    )
    rows = [f"{path},{words}" for path, words in zip(said.data, said.target)]
    (tmp_path / "m.csv").write_text("\n".join(["path,transcript", *rows]))
    assert run("train", tmp_path / "m.csv", "-o", tmp_path / "m", "--cropped")[0] == 0
    assert run("predict", tmp_path / "m", said.data[0])[1] == f"{said.data[0]}\t{said.target[0]}\n"


def test_mistakes_get_a_message_and_a_status(run, lips, tmp_path):
    status, _, err = run("train", lips, "-o", tmp_path / "m")
    assert status == 1 and "use --cropped" in err and not (tmp_path / "m").exists()
    assert "folder that exists" in run("train", lips, "-o", tmp_path / "no/m")[2]
    assert "not written by" in run("predict", lips / "speaker1/mama/1.mp4", "x.mp4")[2]
    with pytest.raises(SystemExit, match="2"):
        run("train", lips)


def test_check_and_preview(run, videos, tmp_path):
    shutil.copy(videos.data[0], tmp_path)
    assert run("check", tmp_path)[:2] == (0, "1 of 1 clips can be used.\n")
    (tmp_path / "empty.mp4").touch()
    status, out, _ = run("check", tmp_path)
    assert status == 1 and "empty.mp4: the file is empty" in out
    assert run("preview", videos.data[0], "-o", tmp_path / "p.png")[0] == 0
    assert Path(tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "sklip", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "evaluate" in done.stdout and "numpy" not in done.stderr


def test_a_real_speaker_needs_two_options(run, data, tmp_path):
    folder = data / "miracl-words/F01"
    assert run("train", folder, "-o", tmp_path / "m", "--rate", 15, "--cropped")[0] == 0
    assert run("predict", tmp_path / "m", folder / "words/07/01")[1].endswith("\t07\n")


def test_bad_clips_are_listed_at_once_and_can_be_skipped(run, lips, mouths, tmp_path):
    folder = shutil.copytree(lips, tmp_path / "clips")
    clip = mouths.data[0].replace(soundtrack=None)
    write_video(clip.replace(frames=clip.frames[10:12]), folder / "speaker1/mama/short.mp4")
    # Enough frames at its own rate, but not at that of the others.
    write_video(
        clip.replace(frames=clip.frames[10:14], rate=100), folder / "speaker2/mama/fast.mp4"
    )
    status, out, _ = run("check", folder, "--cropped")
    assert status == 1 and "short.mp4" in out and "fast.mp4" in out and "12 of 14" in out
    for command in (["evaluate"], ["train", "-o", tmp_path / "m"]):
        status, _, err = run(*command, folder, "--cropped")
        assert status == 1 and all(text in err for text in ("short.mp4", "fast.mp4", "--skip-bad"))
        status, out, err = run(*command, folder, "--cropped", "--skip-bad")
        assert status == 0 and "12 clips" in out and err.count("skipped: ") == 2


def test_splits_are_kept_apart(run, lips, tmp_path):
    for speaker, split in (("speaker1", "train"), ("speaker2", "Test")):
        shutil.copytree(lips / speaker, tmp_path / "clips" / split)
    out = run("evaluate", tmp_path / "clips", "--cropped")[1]
    assert "test: accuracy" in out and "All 6 clips" in out
    assert "Trained on 6" in run("train", tmp_path / "clips", "--cropped", "-o", tmp_path / "m")[1]


def test_names_cannot_steer_a_terminal_or_a_spreadsheet(run, lips, tmp_path):
    run("train", lips, "-o", tmp_path / "m", "--cropped")
    clip = shutil.copy(lips / "speaker1/mama/1.mp4", tmp_path / "я\r=1+1\x1b[2J.mp4")
    _, out, err = run("predict", tmp_path / "m", clip, "\x1b[2J")
    assert "\\r=1+1\\x1b" in out and "\x1b" not in out + err
    command = [sys.executable, "-m", "sklip", "predict", tmp_path / "m", clip, "--csv"]
    out = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert len(out.splitlines()) == 2 and "я" in out.decode()


def test_confidence_top_words_and_adapt(run, lips, mouths, tmp_path):
    model, clip = tmp_path / "m", tmp_path / "more/lulu/1.mp4"
    write_video(mouths.data[6], clip)
    run("train", lips, "-o", model, "--cropped")
    assert "New: lulu" in run("adapt", model, tmp_path / "more", "-o", model)[1]
    line = json.loads(run("predict", model, clip, "--json")[1])
    assert line["prediction"] == "lulu" and 0.5 < line["confidence"] <= 1 and "top" not in line
    cells = run("predict", model, clip, "--top", 2)[1].split("\t")
    assert cells[1:3] == ["lulu", "lulu"] and float(cells[3]) == line["confidence"] > float(
        cells[5]
    )
    header, row = csv.reader(run("predict", model, clip, "--top", 9, "--csv")[1].splitlines())
    assert len(header) == len(row) == 8


def test_evaluate_leaves_out_a_sitting_and_names_confusions(run, lips, tmp_path):
    rows = [
        f"{p},{'mamma' if p.match('speaker1/mama/*') else p.parent.name},{p.parts[-3]}"
        for p in lips.rglob("*.mp4")
    ]
    (tmp_path / "m.csv").write_text("\n".join(["path,label,Session", *rows]))
    out = run("evaluate", tmp_path / "m.csv", "--cropped")[1]
    assert "leave one sitting out" in out and "clips: mama and mamma" in out
