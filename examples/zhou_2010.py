"""The experiment of Zhou 2010: one model a speaker, leaving one repetition out.

    python examples/zhou_2010.py [FOLDER]    FOLDER holds the mouth crops of MIRACL-VC1

Without a folder it uses synthetic mouths. It draws the paper's Figs. 3 to 5.
"""

import sys

import numpy as np
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import sklip
from sklip.datasets import load_miracl, make_talking_faces
from sklip.plotting import EmbeddingDisplay, SpeakerAccuracyDisplay

if len(sys.argv) > 1:
    corpus = load_miracl(sys.argv[1])
else:
    print("These mouths are synthetic.")
    corpus = make_talking_faces(mouths=True, random_state=0)

reader, heard = sklip.make_word_reader("graph", cropped=True), np.empty_like(corpus.target)
for speaker in np.unique(corpus.groups):
    own = corpus.groups == speaker
    X, y = corpus.data[own], corpus.target[own]
    heard[own] = cross_val_predict(reader, X, y, groups=corpus.takes[own], cv=LeaveOneGroupOut())
print(f"{np.mean(heard == corpus.target):.1%} of words right")

speakers = SpeakerAccuracyDisplay.from_predictions(corpus.target, heard, corpus.groups)
speakers.figure_.savefig("speakers.png")
EmbeddingDisplay.from_estimator(reader.fit(X[1:], y[1:]), X[0]).figure_.savefig("embedding.png")
