import os
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(script, *arguments, **environment):
    command = [sys.executable, EXAMPLES / script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_main_job_runs_without_the_face_models(tmp_path):
    printed = run("read_words.py", SKLIP_MODELS=str(tmp_path))
    assert "synthetic" in printed and "words right" in printed


def test_the_main_job_takes_a_folder(videos):
    speaker = Path(videos.data[0]).parents[1]
    assert "one speaker out" in run("read_words.py", speaker.parent)
    assert "takes of every word" in run("read_words.py", speaker)
