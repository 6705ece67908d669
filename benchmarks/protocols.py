"""The corpora and splits that the benchmarks share.

SKLIP_TEST_DATA names the folder of corpora. Defaults are chosen on the folds marked ``tuning``
alone, and each result is given for the other folds and for the whole protocol.
"""

import functools
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.model_selection import KFold

from sklip import MouthROITransformer, Stream, make_sentence_reader
from sklip.datasets import load_avletters, load_grid, load_miracl
from sklip.io import read_video

DATA = Path(os.environ["SKLIP_TEST_DATA"])
CACHE = Path(tempfile.gettempdir()) / "sklip-benchmarks"
JOBS = int(os.environ.get("SKLIP_JOBS", -1))
TUNING_SPEAKERS = ("F01", "F04", "F06", "F08", "M02")
TUNING_GRID_FOLDS = 2
ENCODER_FOLD = 4  # the one whose test clips LipEncoder was not trained on


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray
    tuning: bool
    reported: bool = True


class Task(NamedTuple):
    clips: list
    target: np.ndarray
    folds: list


def _fold(train, test, tuning, reported=True):
    return Fold(np.flatnonzero(train), np.flatnonzero(test), tuning, reported)


miracl = functools.cache(lambda: load_miracl(DATA / "miracl-words"))
avletters = functools.cache(lambda: load_avletters(DATA / "avletters"))
grid = functools.cache(lambda: load_grid(DATA / "grid-s1"))


def miracl_seen():
    """One model a speaker, leaving one repetition out."""
    c = miracl()
    folds = [
        _fold(
            (c.groups == s) & (c.takes != r), (c.groups == s) & (c.takes == r), s in TUNING_SPEAKERS
        )
        for s in np.unique(c.groups)
        for r in np.unique(c.takes)
    ]
    return Task(list(c.data), c.target, folds)


def miracl_unseen():
    """Leave one speaker out."""
    c = miracl()
    folds = [_fold(c.groups != s, c.groups == s, s in TUNING_SPEAKERS) for s in np.unique(c.groups)]
    return Task(list(c.data), c.target, folds)


def _avletters(speaker_masks):
    c, folds = avletters(), []
    for mine in speaker_masks:
        folds.append(_fold(mine & (c.takes < 3), mine & (c.takes == 3), False))
        for r in (1, 2):  # Tuning never sees the third repetition.
            folds.append(_fold(mine & (c.takes == r), mine & (c.takes == 3 - r), True, False))
    return Task(list(c.data), c.target, folds)


def avletters_each():
    """One model a speaker: train on repetitions 1 and 2, test on 3."""
    return _avletters([avletters().groups == s for s in np.unique(avletters().groups)])


def avletters_all():
    """All speakers in one model: train on repetitions 1 and 2, test on 3."""
    return _avletters([True])


@functools.cache
def names_recordings():
    """Each home recording by its name, such as "a1", as grey frames with sound and word times."""
    table, recordings = pd.read_csv(DATA / "names/words.csv"), {}
    for path, rows in table.groupby("path"):
        clip = read_video(DATA / "names" / path, grey=True, size=(100, 200))
        recordings[path[:2]] = clip.replace(words=rows[["label", "start", "end"]].to_numpy())
    return recordings


def names(n_takes, sitting):
    """Words with 0.25 s on each side, from the first recordings of a sitting.

    They are tested on recordings 6 and 7 of the "same" sitting, or of "another". Defaults were
    chosen within recordings 1 to 5.
    """
    rows = [
        (
            clip.cut(max(0, start - 0.25), end + 0.25).replace(words=None),
            word,
            name[0],
            int(name[1]),
        )
        for name, clip in names_recordings().items()
        for word, start, end in clip.words
    ]
    clips, words, sittings, takes = zip(*rows)
    sittings, takes, folds = np.array(sittings), np.array(takes), []
    for own in (sittings == name for name in "abc"):
        tested, taught = own if sitting == "same" else ~own, own & (takes <= n_takes)
        folds.append(_fold(taught, tested & (takes > 5), False))
        if n_takes < 5:
            folds.append(_fold(taught, tested & (n_takes < takes) & (takes <= 5), True, False))
    return Task(list(clips), np.array(words), folds)


def miracl_one_take():
    """One model a speaker, trained on one repetition, and tested on the others."""
    c = miracl()
    folds = [
        _fold(
            (c.groups == s) & (c.takes == r), (c.groups == s) & (c.takes != r), s in TUNING_SPEAKERS
        )
        for s in np.unique(c.groups)
        for r in (1, 2, 7)
    ]
    return Task(list(c.data), c.target, folds)


def grid_sentences(**tracking):
    """Five shuffled folds of sentences, tracked from the files."""
    c = grid()
    crops = MouthROITransformer(memory=CACHE, n_jobs=JOBS, **tracking).fit_transform(c.data)[:, 0]
    splits = KFold(5, shuffle=True, random_state=0).split(crops)
    folds = [Fold(*split, i < TUNING_GRID_FOLDS) for i, split in enumerate(splits)]
    return Task(list(crops), c.target, folds)


def grid_lower_faces(**tracking):
    """The same, cropped as the sentence presets crop."""
    preset = make_sentence_reader()[0]
    return grid_sentences(size=preset.size, extent=preset.extent, drop=preset.drop, **tracking)


def grid_digits():
    """The digit of each sentence, cut at the corpus's word boundaries."""
    task, words = grid_sentences(), [sentence[4] for sentence in grid().words]
    clips = [clip.cut(word.start, word.end) for clip, word in zip(task.clips, words)]
    return Task(clips, np.array([word.word for word in words]), task.folds)


def with_idle(clip, seconds=1.0):
    """Hold the first and last frames, with sensor noise, and pad the sound with faint noise."""
    rng, n = np.random.default_rng(len(clip)), round(seconds * clip.rate)
    ends = [
        np.clip(frame + rng.normal(0, 2, (n, *frame.shape)), 0, 255).round().astype(np.uint8)
        for frame in clip.frames[[0, -1]]
    ]
    sound = clip.soundtrack
    if sound is not None and sound.frames.ndim == 1:
        hush = rng.normal(0, sound.frames[:800].std(), (2, round(seconds * sound.rate)))
        sound = Stream(np.concatenate([hush[0], sound.frames, hush[1]], dtype="f"), sound.rate)
    return clip.replace(frames=np.concatenate([ends[0], clip.frames, ends[1]]), soundtrack=sound)


def _scores(model, seed, train, target, tests, truth):
    seeds = {name: seed for name in model.get_params() if name.endswith("random_state")}
    start = time.perf_counter()
    model = clone(model).set_params(**seeds).fit(train, target)
    return time.perf_counter() - start, *(model.score(test, truth) for test in tests)


def evaluate(name, model, task, *, tuning=False, variants=None, errors=False):
    """Print the score on the test clips, and on each variant of them: a name and a function."""
    folds = [fold for fold in task.folds if (fold.tuning if tuning else fold.reported)]
    variants = {"": lambda clip: clip, **(variants or {})}
    scores = Parallel(JOBS)(
        delayed(_scores)(
            model,
            seed,
            [task.clips[i] for i in fold.train],
            task.target[fold.train],
            [[change(task.clips[i]) for i in fold.test] for change in variants.values()],
            task.target[fold.test],
        )
        for seed, fold in enumerate(folds)
    )
    took, scores = np.mean(scores, axis=0)[0], np.array(scores)[:, 1:]
    scores = 100 * (1 - np.array(scores) if errors else np.array(scores))
    untuned = [not fold.tuning for fold in folds]
    for variant, column in zip(variants, scores.T):
        apart = (
            f"  untuned folds {column[untuned].mean():5.1f}"
            if 0 < sum(untuned) < len(folds)
            else ""
        )
        print(
            f"{name + ' ' + variant:60} {column.mean():5.1f}{apart}  (fit {took:.1f} s)", flush=True
        )
    return scores


def run_named(*parts):
    """Run the functions that the command line names, or all of them."""
    named = [part for part in parts if part.__name__ in sys.argv]
    for part in named or parts:
        part()
