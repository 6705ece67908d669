"""Read words from video files: a grid search that leaves one speaker out at a time.

python examples/read_words.py           renders a few synthetic videos, and reads those
python examples/read_words.py FOLDER    reads FOLDER/speaker/word/clip or FOLDER/word/clip
"""

import sys
import tempfile
from pathlib import Path

from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline

from sklip import GraphEmbeddingClassifier, LBPFeatures, MouthROITransformer
from sklip.datasets import make_talking_faces

VIDEOS = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".webm"}


def own_clips(folder):
    paths = [p for p in sorted(folder.rglob("[!.]*")) if p.suffix.lower() in VIDEOS]
    if not paths:
        sys.exit(f"{folder} holds no videos. Arrange them as speaker/word/clip or word/clip.")
    return paths, [p.parent.name for p in paths], [str(p.parent.parent) for p in paths]


def search(paths, labels, groups):
    if len(set(groups)) > 1:
        print(f"{len(paths)} clips. Each fold leaves one speaker out.")
    else:
        print(f"{len(paths)} clips of one speaker. Each fold leaves out takes of every word.")
        groups = [labels[:i].count(label) % 5 for i, label in enumerate(labels)]
    reader = make_pipeline(
        MouthROITransformer(verbose=1), LBPFeatures(), GraphEmbeddingClassifier()
    )
    grid = {"lbpfeatures__blocks": [(4, 4), (5, 5)]}
    found = GridSearchCV(reader, grid, cv=LeaveOneGroupOut(), error_score="raise")
    found.fit(paths, labels, groups=groups)
    print(f"Best: {found.best_params_}, with {found.best_score_:.0%} of words right.")


if len(sys.argv) > 1:
    search(*own_clips(Path(sys.argv[1])))
else:
    print("These videos are synthetic: the score says nothing about real faces.")
    with tempfile.TemporaryDirectory() as scratch:
        faces = make_talking_faces(folder=scratch, random_state=0)
        search(faces.data, faces.target, faces.groups)
