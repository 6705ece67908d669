"""Every example, and every block of code in the README and the docs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

from sklip import Stream
from sklip.datasets import make_talking_faces
from sklip.datasets._synthetic import write_video

ROOT = Path(__file__).parents[1]
EXPECTED = {
    "fusion_in_noise.py": "both: WER",
    "lucey_2006.py": "multi-view: WER",
    "many_machines.py": "2 workers took part",
    "own_words.py": "held-out fifi as fifi",
    "read_words.py": "words right",
    "stock_classifier.py": "words right",
    "subtitles.py": "sofa",
    "zhou_2010.py": "% of words right",
}


@pytest.fixture
def run(tmp_path):
    def call(*command, **environment):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = os.environ | environment | {"PATH": path}
        done = subprocess.run(command, capture_output=True, text=True, env=variables, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return call


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_examples(script, run):
    printed = run(sys.executable, script)
    assert "synthetic" in printed and EXPECTED[script.name] in printed
    if script.name == "lucey_2006.py":
        errors = word_error_rates(printed)
        assert 0 < errors["frontal"] < errors["profile"] < 100
        assert 0 < errors["multi-view"] < errors["profile"]
    if script.name == "zhou_2010.py":
        # 35 of 36: each fold has two takes a word, and the third speaker's last "lulu" is missed.
        assert float(re.search(r"([\d.]+)% of words", printed)[1]) > 97


def test_the_main_job_takes_a_folder_and_needs_no_face_models(videos, run, tmp_path):
    command, speaker = (
        (sys.executable, ROOT / "examples/read_words.py"),
        Path(videos.data[0]).parents[1],
    )
    assert "one speaker out" in run(*command, speaker.parent, SKLIP_MODELS=str(tmp_path))
    assert "takes of every word" in run(*command, speaker)


def word_error_rates(printed):
    return {name: float(rate) for name, rate in re.findall(r"(\S+): WER ([\d.]+)%", printed)}


@pytest.mark.parametrize("layout", ["lombard", "manifest"])
def test_lucey_takes_local_clips(layout, run, tmp_path):
    views = ("frontal", "profile")
    faces = make_talking_faces(n_words=2, n_speakers=1, n_takes=10, views=views, random_state=0)
    rows = ["file,side,text"]
    for number, (clips, word) in enumerate(zip(faces.data, faces.target)):
        stem = f"s{number}_p_{'bbaf2n' if word == 'mama' else 'lgby3s'}"
        for view, clip in zip(("front", "side"), clips):
            write_video(clip, tmp_path / view / f"{stem}.mov")
        (tmp_path / "audio").mkdir(exist_ok=True)
        wavfile.write(tmp_path / f"audio/{stem}.wav", 16000, clips[0].soundtrack.frames)
        rows.append(f"front/{stem}.mov,side/{stem}.mov,{word}")
    (tmp_path / "m.csv").write_text("\n".join(rows))
    source = tmp_path if layout == "lombard" else tmp_path / "m.csv"
    printed = run(sys.executable, ROOT / "examples/lucey_2006.py", source)
    assert "synthetic" not in printed
    assert word_error_rates(printed) == {"frontal": 0, "profile": 0, "multi-view": 0}


def with_pauses(clips):
    frames = np.vstack([np.pad(c.frames, [(0, 15), *[(0, 0)] * 3], "edge") for c in clips])
    samples = np.hstack([np.pad(clip.soundtrack.frames, (0, 9600)) for clip in clips])
    return Stream(frames, 25, soundtrack=Stream(samples, 16000))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:python|bash)")], ids=lambda p: p.name
)
def test_code_in_the_docs(page, run, tmp_path):
    """Pages speak of `clips`, `new.mp4` and recordings of a list. CI runs the set-up commands."""
    said = make_talking_faces(n_words=6, n_speakers=1, n_takes=3, random_state=0).data
    lists = {"list": [*said[:15:3], *said[1:15:3]], "today": said[2:15:3], "again": said[[8, 15]]}
    for name, takes in lists.items():
        write_video(with_pauses(takes), tmp_path / f"{name}.mp4")
    faces = make_talking_faces(n_words=3, n_speakers=2, n_takes=3, folder=tmp_path, random_state=0)
    (tmp_path / "new.mp4").write_bytes(Path(faces.data[0]).read_bytes())
    (tmp_path / "frontal").rename(tmp_path / "clips")
    (tmp_path / "said.csv").write_text(
        "path,transcript\n"
        + "".join(f"{p},{p.parent.name}\n" for p in tmp_path.glob("clips/*/*/*"))
    )
    run(sys.executable, "-c", "\n".join(blocks(page, "python")))
    for commands in blocks(page, "bash"):
        if not commands.startswith("python3 -m venv"):
            run("bash", "-ec", commands)
