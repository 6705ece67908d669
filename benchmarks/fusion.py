"""GRID word errors against babble, as in Fig. 6 of Lucey 2006, on the untuned folds.

Models are trained on clean sound. A fifth of each training fold is held out, and the stream
weights are tuned on it at each noise level. The babble is mixed from other speakers.
"""

import numpy as np
from joblib import Parallel, delayed
from sklearn.pipeline import make_pipeline, make_union

from sklip import DCTLDAMLLT, LDAMLLT, AddNoise, MFCCFeatures, MultiStreamHMMRecognizer
from sklip.datasets import GRID_GRAMMAR

import protocols

LEVELS = (None, 10, 5, 0, -5, -10)


def one_fold(train, held, test):
    noise = AddNoise(None, voices=sorted((protocols.DATA / "grid-faces").iterdir()), random_state=0)
    streams = make_union(make_pipeline(noise, MFCCFeatures(), LDAMLLT(context=5)), DCTLDAMLLT())
    X, y = streams.fit_transform(*train), train[1]
    audio, lips = (MultiStreamHMMRecognizer(grammar=GRID_GRAMMAR).fit(X[:, [s]], y) for s in (0, 1))
    joined = make_pipeline(LDAMLLT(60), MultiStreamHMMRecognizer(grammar=GRID_GRAMMAR)).fit(X, y)
    both = MultiStreamHMMRecognizer(grammar=GRID_GRAMMAR).fit(X, y)
    chosen = both.stream_weights_[0]
    automatic = 1 - both.score(streams.transform(test[0]), test[1])
    rows = []
    for snr in LEVELS:
        noise.set_params(snr=snr)
        both.tune_weights(streams.transform(held[0]), held[1])
        X, y = streams.transform(test[0]), test[1]
        scores = (
            audio.score(X[:, [0]], y),
            lips.score(X[:, [1]], y),
            joined.score(X, y),
            both.score(X, y),
        )
        rows.append([*(100 * (1 - np.array(scores))), both.stream_weights_[0]])
    return rows, chosen, 100 * automatic


if __name__ == "__main__":
    task = protocols.grid_sentences()

    def part(rows):
        return [task.clips[i] for i in rows], task.target[rows]

    results = Parallel(protocols.JOBS)(
        delayed(one_fold)(part(np.delete(f.train, np.s_[::5])), part(f.train[::5]), part(f.test))
        for f in task.folds
        if not f.tuning
    )
    table, chosen, automatic = (np.mean(values, axis=0) for values in zip(*results))
    print("SNR     audio    lips  feature decision  audio weight")
    for snr, row in zip(LEVELS, table):
        print(f"{'clean' if snr is None else snr:>5}", *(f"{value:7.2f}" for value in row))
    print(f"clean, weights from 'auto' in fit: audio weight {chosen:.2f}, WER {automatic:.2f}")
