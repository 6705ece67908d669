"""Every example, and every block of code in the README and the docs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sklip.datasets import make_talking_faces

ROOT = Path(__file__).parents[1]
EXPECTED = {
    "fusion_in_noise.py": "both: WER",
    "lucey_2006.py": "multi-view: WER",
    "many_machines.py": "2 workers took part",
    "own_words.py": "held-out fifi as fifi",
    "read_words.py": "words right",
    "stock_classifier.py": "words right",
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


def test_the_main_job_takes_a_folder_and_needs_no_face_models(videos, run, tmp_path):
    command, speaker = (
        (sys.executable, ROOT / "examples/read_words.py"),
        Path(videos.data[0]).parents[1],
    )
    assert "one speaker out" in run(*command, speaker.parent, SKLIP_MODELS=str(tmp_path))
    assert "takes of every word" in run(*command, speaker)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:python|bash)")], ids=lambda p: p.name
)
def test_code_in_the_docs(page, run, tmp_path):
    """Pages speak of a folder `clips` and a file `new.mp4`. CI runs the two set-up commands."""
    faces = make_talking_faces(n_words=3, n_speakers=2, n_takes=3, folder=tmp_path, random_state=0)
    (tmp_path / "new.mp4").write_bytes(Path(faces.data[0]).read_bytes())
    (tmp_path / "frontal").rename(tmp_path / "clips")
    run(sys.executable, "-c", "\n".join(blocks(page, "python")))
    for commands in blocks(page, "bash"):
        if not commands.startswith("python3 -m venv"):
            run("bash", "-ec", commands)
