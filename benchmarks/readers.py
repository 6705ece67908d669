"""The blend and neural readers, adaptation and rejection, in percent.

Name some parts to run only those. Each fold of a neural reader has a seed of its own.
"""

import sys
import time

import numpy as np
from joblib import Parallel, delayed

import sklip

import protocols
from protocols import evaluate

TUNING = "--tuning" in sys.argv
IDLE = {"idle": protocols.with_idle}


def reader(method, **options):
    return sklip.make_word_reader(method, cropped=True, **options)


def blend():
    for name in ("miracl_unseen", "avletters_all"):
        evaluate(
            f"{name}: blend",
            reader("blend"),
            getattr(protocols, name)(),
            tuning=TUNING,
            variants=IDLE,
        )


def neural_words():
    letters, words = protocols.avletters_all(), protocols.miracl_unseen()
    letters = letters._replace(folds=letters.folds * 2)
    words = words._replace(folds=[fold for fold in words.folds if fold.tuning == TUNING])
    for method in ("neural", "ensemble"):
        evaluate(f"avletters_all: {method}, 2 seeds", reader(method), letters, tuning=TUNING)
        evaluate(f"miracl_unseen: {method}", reader(method), words, tuning=TUNING, variants=IDLE)


def speakers():
    """Return the MIRACL speakers to report: those on whom no default was chosen."""
    names = np.unique(protocols.miracl().groups)
    return [name for name in names if (name in protocols.TUNING_SPEAKERS) == TUNING]


def _adapted(c, speaker):
    mine = c.groups == speaker
    general, test = reader("blend").fit(c.data[~mine], c.target[~mine]), mine & (c.takes > 3)
    scores = [general.score(c.data[test], c.target[test])]
    for n in (1, 2, 3):
        given, start = mine & (c.takes <= n), time.perf_counter()
        adapted = sklip.adapt(general, c.data[given], c.target[given])
        took = time.perf_counter() - start
        scores.append(adapted.score(c.data[test], c.target[test]))
    return *(100 * np.array(scores)), took


def adaptation():
    """Adapt on a new speaker's first takes, and test on takes 4 to 10."""
    rows = Parallel(protocols.JOBS)(delayed(_adapted)(protocols.miracl(), s) for s in speakers())
    print("adapted on 0, 1, 2, 3 takes, and seconds:", np.mean(rows, axis=0).round(1), flush=True)


def _rejected(c, speaker, unknown, seen):
    mine, known = c.groups == speaker, ~np.isin(c.target, unknown)
    train, test = (mine & (c.takes <= 6), mine & (c.takes > 6)) if seen else (~mine, mine)
    train &= known
    model = reader("blend", reject=True)
    model.fit(c.data[train], c.target[train], rejectingclassifier__groups=c.groups[train])
    rng, clips = np.random.default_rng(0), c.data[test]
    still = [
        s.replace(frames=np.uint8(np.clip(s.frames[0] + rng.normal(0, 2, s.shape), 0, 255)))
        for s in clips
    ]
    refused, confidence = model.predict(clips) == "<none>", model.score_samples(clips)
    return refused, confidence, known[test], model.predict(still) == "<none>"


def rejection():
    """Two words, other ones for each speaker, are left out of training."""
    c = protocols.miracl()
    pairs = np.unique(c.target).reshape(5, 2)
    for seen in (True, False):
        rows = Parallel(protocols.JOBS)(
            delayed(_rejected)(c, *case, seen) for case in zip(speakers(), pairs)
        )
        refused, confidence, known, still = map(np.concatenate, zip(*rows))
        at_95 = np.mean(confidence[~known] < np.quantile(confidence[known], 0.05))
        print(
            f"{'seen' if seen else 'unseen'} speakers: kept {1 - refused[known].mean():.0%} of"
            f" known words, rejected {refused[~known].mean():.0%} of unknown and"
            f" {still.mean():.0%} of still mouths; {at_95:.0%} of unknown where 95% are kept",
            flush=True,
        )


if __name__ == "__main__":
    protocols.run_named(blend, neural_words, adaptation, rejection)
