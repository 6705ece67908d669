"""The experiment of Lucey 2006: word errors from the front, the side, and both views fused.

    python examples/lucey_2006.py FOLDER       a copy of Lombard GRID: front/, side/ and audio/
    python examples/lucey_2006.py FILE.csv     a manifest: path (the front), side and transcript
    python examples/lucey_2006.py --lombard    downloads Lombard GRID

Of Lombard GRID it uses ten speakers. Without an argument it uses synthetic faces, which say
nothing about real side views.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from sklip import DCTLDAMLLT, LDAMLLT, Clip, MouthROITransformer, MultiStreamHMMRecognizer
from sklip.datasets import (
    GRID_GRAMMAR,
    fetch_lombard_grid,
    load_folder,
    load_lombard_grid,
    make_talking_faces,
)

NOISE = 240  # in grey levels


def lips(view, size, cropped):
    options = {"detector": None} if cropped else {"view": view, "n_jobs": -1}
    return make_pipeline(MouthROITransformer(size=size, **options), DCTLDAMLLT())


def compare(X, y, grammar=None, splits=None, cropped=False):
    front = lips("frontal", (64, 64), cropped), [0]
    side = lips("profile", (32, 32), cropped), [1]
    systems = {
        "frontal": [make_column_transformer(front)],
        "profile": [make_column_transformer(side)],
        "multi-view": [make_column_transformer(front, side), LDAMLLT(60)],
    }
    train, test = train_test_split(np.arange(len(y)), test_size=0.2, random_state=0)
    if splits is not None and {"train", "test"} <= set(splits):
        train, test = splits == "train", splits == "test"
    for name, steps in systems.items():
        reader = make_pipeline(*steps, MultiStreamHMMRecognizer(grammar=grammar))
        print(f"{name}: WER {1 - reader.fit(X[train], y[train]).score(X[test], y[test]):.1%}")


def in_poor_light(clip, rng):
    """Give each camera noise of its own. Clean drawings are read without an error from any view."""
    noise = rng.normal(0, NOISE, clip.shape)
    return clip.replace(frames=np.clip(clip.frames + noise, 0, 255).astype(np.uint8))


source = sys.argv[1] if len(sys.argv) > 1 else None
if source is None:
    print("These mouths are synthetic, and noisy.")
    options = {"views": ("frontal", "profile"), "mouths": True, "random_state": 0}
    faces = make_talking_faces(n_words=10, n_speakers=2, n_takes=5, sentence_length=3, **options)
    X = np.frompyfunc(in_poor_light, 2, 1)(faces.data, np.random.default_rng(0))
    compare(X, faces.target, cropped=True)
elif Path(source).is_file():
    corpus = load_folder(source)
    if len(corpus.views) != 2:
        sys.exit(f"{source} lists the views {corpus.views}. Give two: the front, then the side.")
    compare(corpus.data, corpus.target, splits=corpus.splits)
else:
    corpus = fetch_lombard_grid() if source == "--lombard" else load_lombard_grid(source)
    rows = np.isin(corpus.groups, np.unique(corpus.groups)[:10])
    clips = [
        [Clip(front, audio=wav), Clip(side, audio=wav)] for front, side, wav in corpus.data[rows]
    ]
    compare(np.array(clips), corpus.target[rows], GRID_GRAMMAR)
