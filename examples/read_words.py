"""Read words from video files: a grid search that leaves one speaker out at a time.

python examples/read_words.py           renders a few synthetic videos, and reads those
python examples/read_words.py FOLDER    reads FOLDER/speaker/word/clip or FOLDER/word/clip
"""

import sys
import tempfile

from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline

from sklip import GraphEmbeddingClassifier, LBPFeatures, MouthROITransformer
from sklip.datasets import load_folder, make_talking_faces


def search(paths, labels, groups):
    if groups is not None and len(set(groups)) > 1:
        print(f"{len(paths)} clips. Each fold leaves one speaker out.")
    else:
        print(f"{len(paths)} clips of one speaker. Each fold leaves out takes of every word.")
        groups = [sum(labels[:i] == label) % 5 for i, label in enumerate(labels)]
    reader = make_pipeline(
        MouthROITransformer(verbose=1), LBPFeatures(), GraphEmbeddingClassifier()
    )
    grid = {"lbpfeatures__blocks": [(4, 4), (5, 5)]}
    found = GridSearchCV(reader, grid, cv=LeaveOneGroupOut(), error_score="raise")
    found.fit(paths, labels, groups=groups)
    print(f"Best: {found.best_params_}, with {found.best_score_:.0%} of words right.")


if len(sys.argv) > 1:
    own = load_folder(sys.argv[1])
    search(own.data, own.target, own.groups)
else:
    print("These videos are synthetic: the score says nothing about real faces.")
    with tempfile.TemporaryDirectory() as scratch:
        faces = make_talking_faces(folder=scratch, random_state=0)
        search(faces.data, faces.target, faces.groups)
