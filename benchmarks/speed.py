"""Each step against its peer, on one core. Name some to run only those.

MEDIAPIPE_PYTHON names the Python of an environment that has mediapipe==0.10.21.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import scipy.linalg
from skimage.feature import local_binary_pattern

import protocols
from sklip import GraphEmbeddingClassifier, LBPFeatures, MouthROITransformer
from timing import compare, one_core, seconds


def lbp():
    def peer(clips):
        height, width = clips[0].shape[1:]
        block = 5 * (np.arange(height) * 5 // height)[:, None] + np.arange(width) * 5 // width
        for frame in np.concatenate([clip.frames for clip in clips]):
            for radius in (2, 3):
                codes = local_binary_pattern(frame, 8, radius, "nri_uniform").astype(int)
                np.bincount((59 * block + codes).ravel(), minlength=25 * 59)

    for size in ((48, 64), (70, 84), (112, 150)):
        crop = MouthROITransformer(None, size=size)
        clips = crop.fit_transform(protocols.avletters().data[:30])[:, 0]
        ours = seconds(lambda c=clips: LBPFeatures().transform(c))
        compare(f"LBPFeatures, {size}", ours, "scikit-image", seconds(lambda c=clips: peer(c)))


def tracking():
    if "MEDIAPIPE_PYTHON" not in os.environ:
        return print("tracking: set MEDIAPIPE_PYTHON")
    paths = list(protocols.grid().data[::20])
    ours = seconds(lambda: MouthROITransformer(cache_size=0).fit_transform(paths))
    peer = [os.environ["MEDIAPIPE_PYTHON"], Path(__file__).with_name("mediapipe_peer.py"), *paths]
    theirs = float(subprocess.run(peer, capture_output=True, check=True).stdout)
    compare("MouthROITransformer, 40 GRID files", ours, "mediapipe face mesh", theirs)


def graph():
    corpus = protocols.miracl()
    rows = np.flatnonzero((corpus.groups == "M01") & (corpus.takes < 10))
    X = LBPFeatures().transform(MouthROITransformer(None).fit_transform(corpus.data[rows]))
    frames = np.concatenate([clip.frames for clip in X[:, 0]])
    ours = seconds(lambda: GraphEmbeddingClassifier().fit(X, corpus.target[rows]))
    peer = seconds(lambda: scipy.linalg.svd(frames, full_matrices=False))
    compare("GraphEmbeddingClassifier.fit, 90 clips", ours, "one thin SVD, float32", peer)


if __name__ == "__main__":
    one_core()
    for step in (lbp, tracking, graph):
        if step.__name__ in sys.argv or len(sys.argv) == 1:
            step()
