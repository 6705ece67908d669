"""From a folder of your own words to a saved reader.

    python examples/own_words.py [FOLDER]    FOLDER is label/clip or speaker/label/clip

Without a folder it renders synthetic videos.
"""

import sys
import tempfile
from pathlib import Path

import sklip
from sklip.datasets import load_folder, make_talking_faces

with tempfile.TemporaryDirectory() as scratch:
    if len(sys.argv) == 1:
        print("These videos are synthetic.")
        make_talking_faces(n_words=3, n_speakers=2, n_takes=2, folder=scratch, random_state=0)
    clips = load_folder(sys.argv[1] if len(sys.argv) > 1 else scratch)
    if problems := sklip.io.check(clips.data):
        sys.exit("\n".join(f"{path}: {reason}" for path, reason in problems))

    sklip.save(sklip.make_word_reader().fit(clips.data[1:], clips.target[1:]), "words.sklip")
    word = sklip.load("words.sklip").predict(clips.data[:1])[0]
    print(
        f"Saved {Path('words.sklip').resolve()}. It reads a held-out {clips.target[0]} as {word}."
    )
