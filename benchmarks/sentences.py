"""Word errors of the sentence presets on GRID, in percent. Name some parts to run only those.

With --tuning, only the folds and speakers on which defaults may be chosen are run. No test clip was
seen by the encoder of a reader that uses one. `strangers` needs an encoder that was trained without
them, and says how to make it.
"""

import sys
import time
import warnings

import numpy as np
from joblib import Parallel, delayed

import sklip
from sklip.datasets import GRID_GRAMMAR, load_grid
from sklip.metrics import word_error_rate
from sklip.roi import shipped_weights

import protocols

TUNING = "--tuning" in sys.argv
METHODS = [method for method in ("hmm", "neural") if method in sys.argv] or ["hmm", "neural"]
STRANGERS = ("s2", "s3", "s30", "s31") if TUNING else ("s4", "s5", "s32", "s33", "s34")


def fitted(method, clips, y, seed=0):
    warnings.filterwarnings("ignore", "The grammar's words")
    reader = sklip.make_sentence_reader(method, grammar=GRID_GRAMMAR)[1:]
    for network in reader[-1].emissions[1:]:
        network.set_params(random_state=seed)
    return reader.fit(clips, y)


def report(name, columns, function, cases):
    rows = Parallel(protocols.JOBS)(delayed(function)(*case) for case in cases)
    figures = (f"{column} {value:.1f}" for column, value in zip(columns, np.mean(rows, axis=0)))
    print(f"{name}: {', '.join(figures)}", flush=True)


def _one_speaker(method, task, train, test, seed):
    start, clips, y = time.perf_counter(), [task.clips[i] for i in test], task.target[test]
    reader = fitted(method, [task.clips[i] for i in train], task.target[train], seed)
    took, idle = time.perf_counter() - start, [*map(protocols.with_idle, clips)]
    scores = [reader.score(clips, y), reader.score(idle, y)]
    reversed_ = [sklip.Stream(clip.frames[::-1], clip.rate) for clip in clips]
    reader[-1].set_params(keep=0.95)
    kept = [np.mean(reader.predict(some) != "") for some in (clips, reversed_)]
    reader[-1].set_params(keep=None, grammar=None)
    scores.append(reader.score(clips, y))
    return *(100 * (1 - np.array(scores))), *(100 * np.array(kept)), took


ONE_SPEAKER = "grammar", "idle", "free loop", "kept", "kept backwards", "seconds to fit"


def plenty():
    """With so many sentences, no preset uses the encoder."""
    task = protocols.grid_lower_faces()
    folds = [(i, fold) for i, fold in enumerate(task.folds) if fold.tuning == TUNING]
    for method in METHODS:
        cases = [(method, task, fold.train, fold.test, i) for i, fold in folds]
        report(f"640 sentences, {method}", ONE_SPEAKER, _one_speaker, cases)


def fifty():
    """Four random draws of 50 sentences. Some letters are in none of them."""
    task = protocols.grid_lower_faces()
    fold = task.folds[0 if TUNING else protocols.ENCODER_FOLD]
    test = np.setdiff1d(fold.test, task.folds[protocols.ENCODER_FOLD].train[::2])
    draws = [np.random.default_rng(i).choice(fold.train, 50, replace=False) for i in range(4)]
    for method in METHODS:
        cases = [(method, task, train, test, i) for i, train in enumerate(draws)]
        report(f"50 sentences, {method}", ONE_SPEAKER, _one_speaker, cases)


def _errors(truth, found):
    last_four = ([sentence.split()[2:] for sentence in some] for some in (truth, found))
    return 100 * word_error_rate(truth, found), 100 * word_error_rate(*last_four)


def _strangers(method, encoder, own, own_words, crops, corpus):
    shipped, held = dict(shipped_weights("encoder")), np.isin(corpus.groups, STRANGERS)
    shipped_weights("encoder").update(np.load(encoder))
    reader = fitted(method, [*own, *crops[~held]], [*own_words, *corpus.target[~held]])
    shipped_weights("encoder").update(shipped)
    truth, before, after = [], [], []
    for speaker in STRANGERS:
        rows = np.random.default_rng(0).permutation(np.flatnonzero(corpus.groups == speaker))
        for given in (rows[:5], rows[5:10]):
            test = np.setdiff1d(rows, given)
            adapted = sklip.adapt(reader, crops[given], corpus.target[given])
            truth += [*corpus.target[test]]
            before += [*reader.predict(crops[test])]
            after += [*adapted.predict(crops[test])]
    return *_errors(truth, before), *_errors(truth, after)


def strangers():
    """Train on some of the one speaker and on the other few, and adapt on five sentences."""
    folder = protocols.CACHE / "-".join(["without", *STRANGERS])
    if not (encoder := folder / "encoder.npz").exists():
        return print("python training/train.py encoder --output", folder, "--without", *STRANGERS)
    task, corpus = protocols.grid_lower_faces(), load_grid(protocols.DATA / "grid-speakers")
    crops = sklip.make_sentence_reader()[0].fit_transform(corpus.data)[:, 0]
    columns = "all words", "the last four", "adapted: all", "the last four"
    for step in (4, 1):
        rows = task.folds[protocols.ENCODER_FOLD].train[::step]
        own = [task.clips[i] for i in rows], task.target[rows]
        for method in METHODS:
            cases = [(method, encoder, *own, crops, corpus)]
            report(f"strangers, {len(rows)} of the one, {method}", columns, _strangers, cases)


if __name__ == "__main__":
    protocols.run_named(plenty, fifty, strangers)
