"""The experiment of Lucey 2006: word errors from the front, the side, and both views fused.

    python examples/lucey_2006.py --lombard    downloads Lombard GRID, and uses ten speakers

Without that it uses synthetic faces, which say nothing about real side views.
"""

import sys
import tempfile

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from sklip import DCTLDAMLLT, LDAMLLT, Clip, MouthROITransformer, MultiStreamHMMRecognizer
from sklip.datasets import GRID_GRAMMAR, fetch_lombard_grid, make_talking_faces


def lips(view, size):
    return make_pipeline(MouthROITransformer(view=view, size=size, n_jobs=-1), DCTLDAMLLT())


def compare(X, y, grammar):
    front, side = (lips("frontal", (64, 64)), [0]), (lips("profile", (32, 32)), [1])
    systems = {
        "frontal": [make_column_transformer(front)],
        "profile": [make_column_transformer(side)],
        "multi-view": [make_column_transformer(front, side), LDAMLLT(60)],
    }
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    for name, steps in systems.items():
        reader = make_pipeline(*steps, MultiStreamHMMRecognizer(grammar=grammar))
        print(f"{name}: WER {1 - reader.fit(X_train, y_train).score(X_test, y_test):.1%}")


if "--lombard" in sys.argv:
    corpus = fetch_lombard_grid()
    rows = np.isin(corpus.groups, np.unique(corpus.groups)[:10])
    clips = [
        [Clip(front, audio=wav), Clip(side, audio=wav)] for front, side, wav in corpus.data[rows]
    ]
    compare(np.array(clips), corpus.target[rows], GRID_GRAMMAR)
else:
    print("These faces are synthetic.")
    with tempfile.TemporaryDirectory() as scratch:
        options = {"views": ("frontal", "profile"), "folder": scratch, "random_state": 0}
        faces = make_talking_faces(n_speakers=1, n_takes=5, sentence_length=2, **options)
        compare(faces.data, faces.target, None)
