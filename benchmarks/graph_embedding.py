"""Word accuracy of the graph embedding and of LBP-TOP, in percent.

With --tuning, only the folds on which defaults may be chosen are run.
"""

import sys

from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sklip import (
    GraphEmbeddingClassifier,
    LBPFeatures,
    LBPTOPFeatures,
    LipEncoder,
    MouthROITransformer,
    StreamVectorizer,
)

import protocols

tuning = "--tuning" in sys.argv


def mouths(task):
    """Register all the clips at once, which needs no labels."""
    return task._replace(clips=MouthROITransformer(None).fit_transform(task.clips)[:, 0])


def graph(**parameters):
    return make_pipeline(LBPFeatures(), GraphEmbeddingClassifier(**parameters))


NAMES = "miracl_seen", "miracl_unseen", "avletters_each", "grid_digits"
for name in [name for name in NAMES if name in sys.argv] or NAMES:
    task = mouths(getattr(protocols, name)())
    idle = {"idle": protocols.with_idle}
    protocols.evaluate(f"{name}: graph", graph(), task, tuning=tuning, variants=idle)
    if task.clips[0].soundtrack is not None:
        protocols.evaluate(f"{name}: graph, no audio", graph(use_audio=False), task, tuning=tuning)
    protocols.evaluate(f"{name}: graph, bands", graph(decoding="bands"), task, tuning=tuning)
    baseline = make_pipeline(LBPTOPFeatures(), LinearSVC())
    protocols.evaluate(f"{name}: LBP-TOP, linear SVM", baseline, task, tuning=tuning)
    task = task._replace(clips=LipEncoder().transform(task.clips)[:, 0])
    if name == "grid_digits":
        task = task._replace(folds=[task.folds[protocols.ENCODER_FOLD]])
    for title, steps in (
        ("graph", [GraphEmbeddingClassifier()]),
        ("SVM", [StreamVectorizer(), LinearSVC()]),
    ):
        protocols.evaluate(f"{name}: encoder, {title}", make_pipeline(*steps), task, tuning=tuning)
