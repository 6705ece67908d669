"""Time and memory of every estimator as the job grows. Run by speed.py.

The clips are cut from GRID's crops, and their words are made up, so nothing here measures accuracy.
"""

import contextlib
import sys

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA

import sklip
from sklip import Stream
from sklip.exceptions import SklipError

import protocols
from timing import QUICK, measured

#: Clips, seconds each, and words in the vocabulary.
FEW, USUAL, MANY, WIDE = (20, 0.5, 10), (200, 0.5, 10), (2000, 0.5, 10), (2000, 0.5, 200)
LONG, LONGEST = (20, 6, 2), (20, 60, 2)
SIZES = [FEW, USUAL, LONG] if QUICK else [FEW, USUAL, MANY, WIDE, LONG, LONGEST]
GROWTH = {"10x clips": (USUAL, MANY), "20x words": (MANY, WIDE), "10x length": (LONG, LONGEST)}
_LEAST_MB = 20  # below which a process's memory says more of the allocator than of the job


def job(n_clips, duration, n_words):
    """Return clips, a word for each, and a transcript of two words a second for each."""
    source, clips = protocols.grid_sentences().clips, []
    for i in range(n_clips):
        parts = [source[(i + 20 * k) % len(source)] for k in range(int(np.ceil(duration / 2.9)))]
        sound = Stream(np.concatenate([part.soundtrack.frames for part in parts]), 16000)
        whole = Stream(np.concatenate([part.frames for part in parts]), 25, soundtrack=sound)
        start = (0.8 + 0.3 * (i // len(source))) * (duration < 2)
        clips.append(whole.cut(start, start + duration))
    words = np.random.default_rng(0).integers(n_words, size=(n_clips, round(2 * duration)))
    words[:, 0] = np.arange(n_clips) % n_words
    names = np.char.add("w", words.astype(str))
    return clips, names[:, 0], [" ".join(row) for row in names]


def models():
    """Return each estimator, whether it takes features, and whether it takes transcripts."""
    blend = sklip.make_word_reader(cropped=True)[-1]
    mouths = sklip.MouthROITransformer(None, max_gap=np.inf, cache_size=0)
    on_crops = [
        *(mouths, sklip.LBPFeatures(), sklip.LBPTOPFeatures(), sklip.LipEncoder()),
        *(sklip.MFCCFeatures(), sklip.AddNoise(), sklip.DCTLDAMLLT(), sklip.StreamVectorizer()),
        *(sklip.FrameTransformer(PCA(10)), blend, sklip.NeuralClassifier(n_epochs=2)),
        sklip.RejectingClassifier(blend.estimators[0][1], cv=2),
    ]
    on_features = [
        *(sklip.LDAMLLT(context=2), sklip.GraphEmbeddingClassifier()),
        *(sklip.MultiStreamHMMClassifier(), sklip.TemplateClassifier()),
    ]
    neural = sklip.MultiStreamHMMRecognizer(
        emissions=sklip.NeuralEmissions(n_epochs=2, encoder=False)
    )
    plain = sklip.MultiStreamHMMRecognizer(emissions=sklip.PerceptronEmissions(n_epochs=2))
    return {
        **{type(model).__name__: (model, False, False) for model in on_crops},
        **{type(model).__name__: (model, True, False) for model in on_features},
        "MultiStreamHMMRecognizer": (sklip.MultiStreamHMMRecognizer(), True, True),
        "PerceptronEmissions": (plain, False, True),
        "NeuralEmissions": (neural, False, True),
    }


def cost(model, X, y):
    """Return the seconds to fit, the seconds to predict or transform, and the peak megabytes."""
    model = clone(model)
    fit = measured(lambda: model.fit(X, y))
    use = measured(lambda: (model.transform if hasattr(model, "transform") else model.predict)(X))
    return fit[0], use[0], max(fit[1], use[1])


def report(name, costs, growth):
    """Print the cost at each size, and by what factors time and memory grew between sizes."""
    print(name)
    for size, (fit, use, memory) in costs.items():
        print(f"  {size!s:16} fit {fit:7.2f} s   use {use:6.2f} s   {memory:5.0f} MB")
    for label, sizes in growth.items():
        if set(sizes) <= set(costs):
            small, large = (costs[size] for size in sizes)
            time, memory = sum(large[:2]) / sum(small[:2]), large[2] / max(small[2], _LEAST_MB)
            print(f"  {label:16} time {time:.1f}x, memory {max(memory, 1):.1f}x", flush=True)


def estimators():
    """Every estimator of crops or features, or those named next. Networks train for two epochs."""
    costs = {name: {} for name in models()}
    for size in [FEW, *SIZES]:  # The first round warms the compiled code up.
        clips, labels, transcripts = job(*size)
        features = sklip.MFCCFeatures().transform(clips)
        for name, (model, on_features, on_transcripts) in models().items():
            X, y = features if on_features else clips, transcripts if on_transcripts else labels
            if sys.argv[2:] and sys.argv[2] in costs and name not in sys.argv:
                continue
            with contextlib.suppress(SklipError):  # Word readers refuse clips of many phrases.
                costs[name][size] = cost(model, X, y)
    print("Sizes are (clips, seconds each, words).")
    for name, rows in costs.items():
        report(name, rows, GROWTH)


def faces():
    """The estimators of whole faces, on GRID's files."""
    paths = protocols.grid().data
    for model, n in ((sklip.MouthROITransformer(cache_size=0), 20), (sklip.LipGeometry(), 2)):
        cost(model, paths[:1], None)
        costs = {size: cost(model, paths[:size], None) for size in (n, 10 * n)[: 2 - QUICK]}
        report(f"{type(model).__name__}, by files", costs, {"10x clips": (n, 10 * n)})


PARTS = estimators, faces
