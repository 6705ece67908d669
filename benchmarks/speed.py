"""Each step against its peer, on one core. Name some to run only those.

MEDIAPIPE_PYTHON names the Python of an environment that has mediapipe==0.10.21.
"""

import copy
import os
import subprocess
from pathlib import Path

import librosa
import numpy as np
import scipy.linalg
from hmmlearn.hmm import GMMHMM
from skimage.feature import local_binary_pattern
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from sklip import (
    GraphEmbeddingClassifier,
    LBPFeatures,
    MFCCFeatures,
    MouthROITransformer,
    MultiStreamHMMClassifier,
    dsp,
)
from sklip.hmm._graph import transcript_graph
from sklip.hmm._hmmlearn import adopt
from sklip.hmm._training import expectation
from sklip.io import read_audio

import protocols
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


def hmm():
    """Ten words of 10 states, 8 Gaussians and 41 dimensions, on clips of 100 frames."""
    rng, models = np.random.default_rng(0), {}
    for word in range(10):
        model = models[word] = GMMHMM(10, 8, n_iter=1, init_params="", covariance_type="diag")
        model.startprob_, model.transmat_ = np.eye(10)[0], 0.9 * np.eye(10) + 0.1 * np.eye(10, k=1)
        model.transmat_[-1, -1], model.weights_, model.n_features = 1, np.full((10, 8), 1 / 8), 41
        model.means_, model.covars_ = rng.normal(size=(10, 8, 41)), np.ones((10, 8, 41))
    clips = [models[0].sample(100, random_state=seed)[0] for seed in range(100)]
    topology, mixtures = adopt([models[0]])
    graphs, rows = [transcript_graph(topology, [0])] * len(clips), [[clip] for clip in clips]

    def step():
        mixtures.reestimated(expectation(graphs, rows, [mixtures], np.ones(1))[1][0], 0)

    # hmmlearn's fit always runs k-means first, which is not part of an iteration.
    peer = copy.deepcopy(models[0])
    frames, lengths = np.vstack(clips), [100] * len(clips)
    peer._init = lambda *_: peer._init_covar_priors() or peer._fix_priors_shape()
    theirs = seconds(lambda: copy.copy(peer).fit(frames, lengths))
    compare("EM iteration", seconds(step), "hmmlearn GMMHMM", theirs)
    classifier = MultiStreamHMMClassifier.from_hmmlearn(models)
    theirs = seconds(lambda: [[model.score(c) for model in models.values()] for c in clips])
    compare(
        "MultiStreamHMMClassifier.predict",
        seconds(lambda: classifier.predict(clips)),
        "hmmlearn GMMHMM",
        theirs,
    )


def mfcc():
    sounds = [read_audio(path) for path in protocols.grid().data[:50]]
    settings = {
        "sr": 16000,
        "n_mfcc": 24,
        "n_fft": 512,
        "win_length": 400,
        "hop_length": 160,
        "n_mels": 32,
    }
    theirs = seconds(lambda: [librosa.feature.mfcc(y=sound.frames, **settings) for sound in sounds])
    compare(
        "MFCCFeatures, 50 clips",
        seconds(lambda: MFCCFeatures().transform(sounds)),
        "librosa",
        theirs,
    )


def lda():
    rng = np.random.default_rng(0)
    frames, classes = rng.standard_normal((50000, 450), "f"), rng.integers(0, 350, 50000)
    ours = seconds(lambda: dsp.lda(lambda: [(frames, classes)], 350, 41, 0.01))
    peer = LinearDiscriminantAnalysis(solver="eigen", n_components=41)
    compare(
        "LDA, 50000 x 450",
        ours,
        "scikit-learn, eigen",
        seconds(lambda: peer.fit(frames, classes), 2),
    )


if __name__ == "__main__":
    one_core()
    protocols.run_named(lbp, tracking, graph, hmm, mfcc, lda)
