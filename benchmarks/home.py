"""The default word reader on few takes and other days, in percent. Name some parts to run those.

With --tuning, only the folds on which defaults may be chosen are run.
"""

import sys
import time

import numpy as np
from joblib import Parallel, delayed

import sklip
from sklip.dsp import sample, ticks

import protocols

TUNING = "--tuning" in sys.argv


def reader():
    return sklip.make_word_reader(cropped=True)


def refilmed(rate=None, pace=1.0):
    def change(clip):
        new = rate or clip.rate
        times = ticks(clip.duration / pace, new) * pace
        rows = np.minimum((times * clip.rate).astype(int), len(clip) - 1)
        frames = clip.frames[rows] if new <= clip.rate else sample(clip.frames, clip.rate, times)
        return sklip.Stream(frames, new)

    return change


def relit(clip):
    """Darker, with more contrast, and lit from one side."""
    light = np.linspace(0.35, 0.9, clip.shape[2])
    return clip.replace(frames=np.uint8(255 * (clip.frames / 255) ** 1.3 * light))


CHANGES = {
    "mirrored": lambda clip: clip.replace(frames=clip.frames[:, :, ::-1]),
    "relit": relit,
    "15 fps": refilmed(15),
    "60 fps": refilmed(60),
    "faster": refilmed(pace=1.3),
    "slower": refilmed(pace=0.75),
}


def _read(train, y, tests, truth):
    model = reader().fit(train, y)
    found = [model.predict_proba(test) for test in tests]
    return [(model.classes_[p.argmax(axis=1)] == truth).mean() for p in found], found[0].max(
        axis=1
    ).mean()


def report(name, task, changes=None):
    changes = {"right": lambda clip: clip, **(changes or {})}
    folds = [fold for fold in task.folds if fold.tuning == TUNING]
    rows = Parallel(protocols.JOBS)(
        delayed(_read)(
            [task.clips[i] for i in fold.train],
            task.target[fold.train],
            [[change(task.clips[i]) for i in fold.test] for change in changes.values()],
            task.target[fold.test],
        )
        for fold in folds
    )
    right, sure = (100 * np.mean(part, axis=0) for part in zip(*rows))
    figures = "  ".join(f"{change} {value:.1f}" for change, value in zip(changes, right))
    print(f"{name:34} confidence {sure:.1f}  {figures}", flush=True)


def names():
    for sitting in ("same", "another"):
        for n in (1, 2, 5)[: 3 - TUNING]:
            changes = CHANGES if (sitting, n) == ("same", 2) else None
            report(f"names, {sitting} sitting, {n} takes", protocols.names(n, sitting), changes)


def studio():
    report("MIRACL, one take", protocols.miracl_one_take(), CHANGES)
    report("MIRACL unseen", protocols.miracl_unseen())
    report("AVLetters", protocols.avletters_all())


def _added(c, speaker, new):
    mine, rare = c.groups == speaker, np.isin(c.target, new)
    old, given, test = (
        mine & ~rare & (c.takes <= 5),
        mine & rare & (c.takes == 2),
        mine & (c.takes > 5),
    )
    general, start = reader().fit(c.data[old], c.target[old]), time.perf_counter()
    adapted = sklip.adapt(general, c.data[given], c.target[given])
    took, together = (
        time.perf_counter() - start,
        reader().fit(c.data[old | given], c.target[old | given]),
    )
    scores = [
        m.score(c.data[test & k], c.target[test & k])
        for m in (adapted, together)
        for k in (rare, ~rare)
    ]
    return *(100 * np.array(scores)), took


def new_words():
    """Two words of one take each join eight of five takes: by `adapt`, and in one `fit`."""
    c = protocols.miracl()
    speakers = [s for s in np.unique(c.groups) if (s in protocols.TUNING_SPEAKERS) == TUNING]
    cases = [(s, pair) for s in speakers for pair in np.unique(c.target).reshape(5, 2)]
    rows = Parallel(protocols.JOBS)(delayed(_added)(c, *case) for case in cases)
    print("adapt: new, old; fit: rare, others; seconds to adapt:", np.mean(rows, axis=0).round(1))


if __name__ == "__main__":
    protocols.run_named(names, studio, new_words)
