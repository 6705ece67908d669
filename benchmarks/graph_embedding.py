"""Word accuracy of the graph embedding and of LBP-TOP, in percent.

With --tuning, only the folds on which defaults may be chosen are run.
"""

import sys

from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sklip import GraphEmbeddingClassifier, LBPFeatures, LBPTOPFeatures, MouthROITransformer

import protocols

tuning = "--tuning" in sys.argv


def reader(*steps):
    return make_pipeline(MouthROITransformer(detector=None), *steps)


def graph(**parameters):
    return reader(LBPFeatures(), GraphEmbeddingClassifier(**parameters))


for name in ("miracl_seen", "miracl_unseen", "avletters_each", "grid_digits"):
    task = getattr(protocols, name)()
    idle = {"idle": protocols.with_idle}
    protocols.evaluate(f"{name}: graph", graph(), task, tuning=tuning, variants=idle)
    if task.clips[0].soundtrack is not None:
        protocols.evaluate(f"{name}: graph, no audio", graph(use_audio=False), task, tuning=tuning)
    protocols.evaluate(f"{name}: graph, bands", graph(decoding="bands"), task, tuning=tuning)
    baseline = reader(LBPTOPFeatures(), LinearSVC())
    protocols.evaluate(f"{name}: LBP-TOP, linear SVM", baseline, task, tuning=tuning)
