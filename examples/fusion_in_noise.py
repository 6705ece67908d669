"""Lips help most where sound is worst: word errors against babble, as in Lucey's Fig. 6.

    python examples/fusion_in_noise.py [FOLDER]    FOLDER holds a speaker of GRID

Without a folder it uses synthetic mouths.
"""

import sys

from sklearn.pipeline import make_pipeline, make_union

import sklip
from sklip.datasets import GRID_GRAMMAR, load_grid, make_talking_faces
from sklip.plotting import AlignmentDisplay, NoiseCurveDisplay

if len(sys.argv) > 1:
    corpus, detector, grammar = load_grid(sys.argv[1]), "auto", GRID_GRAMMAR
else:
    print("These mouths are synthetic.")
    corpus = make_talking_faces(
        n_speakers=1, n_takes=8, sentence_length=3, mouths=True, random_state=0
    )
    detector = grammar = None
X, y = corpus.data, corpus.target


def trained(*streams):
    steps = sklip.MouthROITransformer(detector), make_union(*streams)
    return make_pipeline(*steps, sklip.MultiStreamHMMRecognizer(grammar=grammar)).fit(
        X[::2], y[::2]
    )


def audio():
    noise = sklip.AddNoise(snr=None, random_state=0)  # clean for training
    return make_pipeline(noise, sklip.MFCCFeatures(), sklip.LDAMLLT(context=5))


readers = {
    "audio": trained(audio()),
    "lips": trained(sklip.DCTLDAMLLT()),
    "both": trained(audio(), sklip.DCTLDAMLLT()),
}
curves = NoiseCurveDisplay.from_estimator(readers, X[1::4], y[1::4], tuning=(X[3::4], y[3::4]))
curves.figure_.savefig("noise.png")
for name, errors in curves.errors.items():
    print(f"{name}: WER", *(f"{rate:.0%}" for rate in errors))
AlignmentDisplay.from_estimator(readers["both"], X[1]).figure_.savefig("alignment.png")
