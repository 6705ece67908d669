"""Time and memory of every estimator and route, on one core, as the job grows.

The clips are cut from GRID's crops. Labels are arbitrary where a vocabulary is made up, so
nothing here measures accuracy. Name some parts to run only those; --quick leaves out the
largest sizes and the neural readers.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import av
import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut

import sklip
from sklip import Stream
from sklip.datasets import GRID_GRAMMAR
from sklip.hmm._hearing import _LAST_HEARD

import protocols
from timing import measured, one_core, seconds

QUICK = "--quick" in sys.argv
# clips, seconds each, words
SIZES = [(20, 0.5, 2), (200, 0.5, 10), (20, 6, 2), (2000, 0.5, 200), (20, 60, 2)][
    : 4 if QUICK else 5
]
FEATURES = (
    "GraphEmbeddingClassifier",
    "LDAMLLT",
    "MultiStreamHMMClassifier",
    "MultiStreamHMMRecognizer",
)


def job(n_clips, duration, n_words):
    source = protocols.grid_sentences().clips
    clips = []
    for i in range(n_clips):
        parts = [source[(i + 20 * k) % len(source)] for k in range(int(np.ceil(duration / 2.9)))]
        sound = Stream(np.concatenate([part.soundtrack.frames for part in parts]), 16000)
        whole = Stream(np.concatenate([part.frames for part in parts]), 25, soundtrack=sound)
        start = (0.8 + 0.3 * (i // len(source))) * (duration < 2)
        clips.append(whole.cut(start, start + duration))
    return clips, np.char.add("w", (np.arange(n_clips) % n_words).astype(str))


def estimators():
    """Seconds and megabytes to fit, and then to predict or transform."""
    models = [
        *(sklip.MouthROITransformer(None), sklip.LBPFeatures(), sklip.LBPTOPFeatures()),
        *(sklip.MFCCFeatures(), sklip.AddNoise(), sklip.DCTLDAMLLT(), sklip.LDAMLLT(context=2)),
        *(
            sklip.StreamVectorizer(),
            sklip.FrameTransformer(PCA(10)),
            sklip.GraphEmbeddingClassifier(),
        ),
        *(sklip.MultiStreamHMMClassifier(), sklip.MultiStreamHMMRecognizer()),
        sklip.make_word_reader(cropped=True)[-1],
    ]
    models += (
        []
        if QUICK
        else [sklip.make_word_reader(cropped=True, reject=True)[-1], sklip.NeuralClassifier()]
    )
    rows = {type(model).__name__: [] for model in models}
    for size in [SIZES[0], *SIZES]:  # The first round warms the compiled code up.
        clips, y = job(*size)
        features = sklip.MFCCFeatures().transform(clips)
        for model, (name, row) in zip(map(clone, models), rows.items()):
            X = features if name in FEATURES else clips
            use = model.transform if hasattr(model, "transform") else model.predict
            _LAST_HEARD.clear()
            fit, run = (
                measured(lambda m=model, X=X, y=y: m.fit(X, y)),
                measured(lambda f=use, X=X: f(X)),
            )
            row.append(f"{fit[0]:6.2f} +{run[0]:5.2f} s {max(fit[1], run[1]):4.0f} MB")
    print(" " * 26, *(f"{n:5} x {d:4} s, {w:3} words" for n, d, w in SIZES))
    for name, row in rows.items():
        print(f"{name:26}", *(f"{cell:>25}" for cell in row[1:]), flush=True)


def files():
    """All of GRID, from files to a trained sentence reader, against only decoding them."""
    corpus = protocols.grid()

    def decode():
        for path in corpus.data:
            with av.open(path) as container:
                container.streams.video[0].thread_count = 1
                for _ in container.decode():
                    pass

    reader, crops = sklip.make_sentence_reader(grammar=GRID_GRAMMAR), []
    reader[0].set_params(cache_size=0).fit(corpus.data[:1])
    tracking = seconds(lambda: crops.append(reader[0].fit_transform(corpus.data)), 1)
    fitting, memory = measured(lambda: reader[1:].fit(crops[0], corpus.target))
    decoding = seconds(decode, 1)
    print(f"800 files: decode {decoding:.1f} s, track {tracking:.1f} s, fit {fitting:.1f} s")
    print(f"fit took {memory:.0f} MB; in all {(tracking + fitting) / decoding:.1f}x decoding")
    tenth = seconds(lambda: clone(reader[1:]).fit(crops[0][::10], corpus.target[::10]), 1)
    print(f"fit on 80 clips: {tenth:.1f} s")
    took = seconds(lambda: reader.predict(corpus.data[:1]))
    print(f"predict from a file: {3 / took:.0f}x real time")
    neural = sklip.make_sentence_reader("neural", grammar=GRID_GRAMMAR)
    neural[-1].emissions.set_params(n_epochs=1)
    neural.fit(corpus.data[::10], corpus.target[::10])[0].set_params(cache_size=0)
    print(
        f"the same, neural: {3 / seconds(lambda: neural.predict(corpus.data[1:2])):.0f}x real time"
    )


def search():
    """Twelve settings and ten speakers, from folders of frames, against the same on features."""
    corpus = protocols.miracl()
    rows = corpus.takes == 1
    paths, y, groups = (
        [clip.source for clip in corpus.data[rows]],
        corpus.target[rows],
        corpus.groups[rows],
    )
    reader = sklip.make_word_reader("graph", cropped=True)
    grid = {
        "graphembeddingclassifier__penalty": [1, 3, 9],
        "graphembeddingclassifier__ridge": [1, 2, 4, 8],
    }

    def timed(model, X):
        return seconds(
            lambda: GridSearchCV(model, grid, cv=LeaveOneGroupOut()).fit(X, y, groups=groups), 1
        )

    whole, ready = timed(reader, paths), timed(reader[-1:], reader[:-1].fit_transform(paths))
    print(f"search: {whole:.1f} s from files, {ready:.1f} s on features, {whole / ready:.2f}x")


def processes():
    def run(*arguments, repeats=3, **environment):
        command = [sys.executable, *arguments]
        return seconds(
            lambda: subprocess.run(
                command, check=True, capture_output=True, env=os.environ | environment
            ),
            repeats,
        )

    base = run("-c", "import sklearn.pipeline")
    for code in ("import sklip", "from sklip import *"):
        print(f"{code}: {run('-c', code) / base:.2f}x import sklearn.pipeline")
    corpus = protocols.grid()
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "model"
        sklip.save(
            sklip.make_word_reader().fit(corpus.data[::40], [s[:3] for s in corpus.target[::40]]),
            model,
        )
        predict = "-m", "sklip", "predict", model, corpus.data[0]
        first = run(*predict, repeats=1, NUMBA_CACHE_DIR=scratch)
        print(
            f"sklip predict: {run(*predict):.1f} s; the first ever, which compiles, {first:.1f} s"
        )


def cores():
    """Tracking on two cores against one."""
    os.sched_setaffinity(0, CORES)
    paths = protocols.grid().data[::5]
    one, two = (
        seconds(lambda n=n: sklip.MouthROITransformer(n_jobs=n, cache_size=0).fit(paths), n)
        for n in (1, 2)
    )
    print(f"two cores: {one / two:.2f}x")


if __name__ == "__main__":
    CORES = os.sched_getaffinity(0)
    one_core()
    protocols.run_named(estimators, files, search, processes, cores)
