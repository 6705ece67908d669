"""Write a model of each preset with a released sklip. Each file is written once, and never again.

python tests/data/make_presets.py NUMBER    where NUMBER is that release's format
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut

import sklip
from sklip.datasets import make_talking_faces
from sklip.metrics import wer_scorer
from sklip.roi import BoostedProfileDetector, CascadeDetector, LandmarkDetector


def thinned(item, seen):
    """Zero most weights of every network within, so that the file is small."""
    if id(item) in seen or isinstance(item, type):
        return
    seen.add(id(item))
    if isinstance(getattr(item, "__dict__", {}).get("weights_"), dict):
        for weights in (w for w in item.weights_.values() if w.ndim > 1):
            weights *= 4 * (np.abs(weights) > np.quantile(np.abs(weights), 0.99))
        item.weights_ = dict(item.weights_)  # or a network that was built in fit would answer
    parts = item if isinstance(item, dict | list | tuple) else getattr(item, "__dict__", ())
    for part in parts.values() if isinstance(parts, dict) else parts:
        thinned(part, seen)


def share_arrays(item, arrays):
    """Let equal arrays be one, which is then written once."""
    parts = item if isinstance(item, dict | list | tuple) else getattr(item, "__dict__", {})
    for key, part in list(parts.items() if isinstance(parts, dict) else enumerate(parts)):
        if isinstance(part, np.ndarray) and not isinstance(parts, tuple):
            parts[key] = arrays.setdefault((part.shape, part.dtype, part.tobytes()), part)
        elif not isinstance(part, type):
            share_arrays(part, arrays)


def quick(reader):
    names = [name for name in reader.get_params() if name.endswith("n_epochs")]
    return reader.set_params(**dict.fromkeys(names, 3))


def word_readers(said):
    old, new = said.groups != "speaker3", said.groups == "speaker3"
    X, y = said.data[old], said.target[old]
    fitted = {
        method: quick(sklip.make_word_reader(method, cropped=True)).fit(X, y)
        for method in ("blend", "graph", "hmm", "neural", "ensemble")
    }
    yield from fitted.items()
    for name, reject in (("adapted", False), ("rejecting and adapted", True)):
        reader = sklip.make_word_reader(cropped=True, reject=reject).fit(X, y)
        if reject:
            yield "rejecting", reader
        yield name, sklip.adapt(reader, said.data[new], said.target[new])
    yield "adapted graph", sklip.adapt(fitted["graph"], said.data[new], said.target[new])
    yield "adapted hmm", sklip.adapt(fitted["hmm"], said.data[new], said.target[new])
    for method in ("graph", "hmm", "neural", "ensemble"):
        reader = quick(sklip.make_word_reader(method, cropped=True, reject=True)).fit(X, y)
        yield f"rejecting {method}", reader
        if method == "graph":
            yield "rejecting and adapted graph", sklip.adapt(reader, X[:1], y[:1])
    one = np.unique(y, return_index=True)[1]
    yield "one take", sklip.make_word_reader(cropped=True).fit(X[one], y[one])
    reader = sklip.make_word_reader(cropped=True, reject=True)
    yield "rejecting from one take", reader.fit(X[one], y[one])
    grid = {"blendclassifier__linear__ridgeclassifier__alpha": [1, 2]}
    search = GridSearchCV(sklip.make_word_reader(cropped=True), grid, cv=LeaveOneGroupOut())
    yield "searched", search.fit(X, y, groups=said.groups[old])


def sentence_readers(said):
    X, y, slots = said.data, said.target, [["mama", "fifi"]] * 2
    reader = sklip.make_sentence_reader(grammar=slots, cropped=True).fit(X, y)
    yield "sentences", reader
    yield "adapted sentences", sklip.adapt(reader, X[:4], y[:4])
    rejecting = sklip.make_sentence_reader(grammar=slots, cropped=True, reject=True)
    yield "rejecting sentences", rejecting.fit(X, y)
    yield "neural sentences", quick(sklip.make_sentence_reader("neural", cropped=True)).fit(X, y)
    grid = {"multistreamhmmrecognizer__n_gaussians": [30, 40]}
    search = GridSearchCV(sklip.make_sentence_reader(cropped=True), grid, cv=2, scoring=wer_scorer)
    yield "searched sentences", search.fit(X, y)


def detectors():
    options = {"n_words": 1, "n_speakers": 6, "n_takes": 1, "views": ("profile",)}
    images = [clip.frames[0] for clip in make_talking_faces(**options, random_state=0).data]
    shape = np.array([[-30, 0], [-54, 23], [-43, 37], [-42, 42], [-42, 47], [-33, 42], [-38, 70]])
    boosted = BoostedProfileDetector(n_estimators=4).fit(images, [shape + np.array([104, 77])] * 6)
    others = CascadeDetector(), LandmarkDetector({"/a.mp4": np.ones((2, 3, 2))})
    return {
        "boosted": (boosted, images[:1], boosted.predict(images[:1])),
        "others": [*map(sklip.MouthROITransformer, others), sklip.LipGeometry()],
    }


if __name__ == "__main__":
    path = Path(__file__).with_name(f"presets-{sys.argv[1]}.sklip")
    path.touch(exist_ok=False)
    words = make_talking_faces(n_words=2, n_takes=2, mouths=True, random_state=0)
    said = make_talking_faces(
        n_words=2, n_speakers=1, sentence_length=2, mouths=True, random_state=1
    )
    clips = [
        clip.replace(soundtrack=None) for clip in (words.data[8], words.data[10], said.data[0])
    ]
    models = {}
    for name, model in [*word_readers(words), *sentence_readers(said)]:
        thinned(model, set())
        method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
        models[name] = model, method, getattr(model, method)(clips)
        if name.startswith("rejecting"):
            models[f"{name}, answers"] = model, "predict", model.predict(clips)
    share_arrays(models, {})
    sklip.save({"clips": clips, "models": models, "detectors": detectors()}, path)
