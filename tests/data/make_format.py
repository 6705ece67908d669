"""Write the file of a new format. Each stands for a released model, and is never written again."""

from pathlib import Path

from make_presets import thinned
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline, make_union

import sklip
from sklip.datasets import make_talking_faces
from sklip.persistence._migrations import FORMAT


def small_models():
    linear = make_pipeline(sklip.LBPTOPFeatures(blocks=(2, 1, 1), mirror=True), RidgeClassifier())
    pca = make_pipeline(sklip.FrameTransformer(PCA(3)), sklip.StreamVectorizer(), RidgeClassifier())
    lips = sklip.DCTLDAMLLT(6, n_coefficients=20, n_static=5, context=2)
    audio = make_pipeline(
        sklip.AddNoise(20, noise="white", random_state=0), sklip.MFCCFeatures(), sklip.LDAMLLT(6)
    )
    lbp = sklip.LBPFeatures(radii=(2,), blocks=(2, 2))
    blend = sklip.BlendClassifier([("a", linear), ("b", pca)], balance=True)
    return {
        "graph": [lbp, sklip.GraphEmbeddingClassifier()],
        "blend": [sklip.RejectingClassifier(blend)],
        "hmm": [lips, sklip.MultiStreamHMMClassifier()],
        "fusion": [make_union(lips, audio), sklip.MultiStreamHMMRecognizer()],
        "neural": [sklip.NeuralClassifier(n_epochs=3)],
        "neural hmm": [sklip.MultiStreamHMMClassifier(emissions=sklip.NeuralEmissions(n_epochs=3))],
    }


if __name__ == "__main__":
    path = Path(__file__).with_name(f"format-{FORMAT}.sklip")
    path.touch(exist_ok=False)
    faces = make_talking_faces(n_words=2, n_speakers=1, n_takes=4, mouths=True, random_state=0)
    clips, models = [faces.data[0], faces.data[4]], {}
    for name, steps in small_models().items():
        model = clone(make_pipeline(sklip.MouthROITransformer(None, size=(24, 32)), *steps))
        last = model.fit(faces.data, faces.target)[-1]
        thinned(last, set())
        method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
        models[name] = model, method, getattr(model, method)(clips)
    sklip.save({"clips": clips, "models": models}, path)
