"""Reading long recordings against reading their takes one by one, on every corpus of phrases.

Name some parts to run only those. With --tuning it uses the folds on which defaults were chosen.
"""

import functools
import sys
from typing import NamedTuple

import numpy as np
import uncut
from joblib import Parallel, delayed

import sklip
from sklip import Stream
from sklip.io import read_video
from sklip.metrics import word_errors

import protocols
from protocols import DATA

TUNING = "--tuning" in sys.argv
CORPORA = ("phrases-faces", "miracl", "italian", "avletters", "names", "names, another sitting")


class Session(NamedTuple):
    """One person's training takes, and their test takes, both apart and in recordings."""

    cropped: bool
    train: list
    train_labels: list
    test: list
    test_labels: list
    recordings: list  # each a Stream, and its (word, start, end)

    def reader(self, method="blend", **options):
        reader = sklip.make_word_reader(method, cropped=self.cropped, **options)
        return reader.fit(self.train, self.train_labels)


def joined(clips, labels, seed=0):
    """Shuffle takes, fade from each to the next in rests of 1 to 1.5 s, and add a little noise."""
    rng, rate = np.random.default_rng(seed), clips[0].rate
    order = rng.permutation(len(clips))
    takes = [clips[i].frames for i in order]
    frames, words = [], []
    for before, after, i in zip([takes[0][:1], *takes], [*takes, takes[-1][-1:]], [*order, None]):
        shares = np.linspace(0, 1, round(rng.uniform(1, 1.5) * rate), dtype="f")
        frames += [before[-1] * (1 - share) + after[0] * share for share in shares]
        if i is not None:
            words.append((labels[i], len(frames) / rate, (len(frames) + len(after)) / rate))
            frames += list(after)
    noisy = [
        np.uint8(np.clip(f + 1.5 * rng.standard_normal(f.shape, "f") + 0.5, 0, 255)) for f in frames
    ]
    return Stream(np.array(noisy), rate), words


def _session(clips, labels, taught, tested, cropped=True):
    train, test = ([clips[i] for i in np.flatnonzero(rows)] for rows in (taught, tested))
    known, said = labels[taught].tolist(), labels[tested].tolist()
    return Session(cropped, train, known, test, said, [joined(test, said)])


@functools.cache
def _files(pattern):
    paths = sorted(DATA.glob(pattern))
    return [read_video(path, grey=True) for path in paths], paths


def _faces(n):
    clips, paths = _files("phrases-faces/*/*.mp4")
    labels, takes = np.array([p.parent.name for p in paths]), np.array([int(p.stem) for p in paths])
    if TUNING:
        for test in (1, 2, 3):
            others = [take for take in (1, 2, 3) if take != test][:n]
            yield _session(clips, labels, np.isin(takes, others), takes == test, False)
    elif n < 4:
        yield _session(clips, labels, takes <= n, takes > 3, False)
    else:  # The corpus has five takes, so at most four can train.
        for test in (4, 5):
            yield _session(clips, labels, takes != test, takes == test, False)


def _italian(n):
    clips, paths = _files("italian/*/*.mp4")
    labels, sittings = np.array([p.stem for p in paths]), np.array([p.parent.name for p in paths])
    usable = labels != "00"  # Training refuses two of its takes.
    order = "cdab" if TUNING else "abcd"
    taught = np.isin(sittings, list(order[: min(n, 3)]))
    tested = ~taught & np.isin(sittings, list(order[2:]))
    yield _session(clips, labels, taught & usable, tested & usable)


def _speakers(corpus, n, first_test):
    clips = [clip.replace(soundtrack=None) for clip in corpus.data]
    speakers = np.unique(corpus.groups)
    tuning = np.isin(speakers, protocols.TUNING_SPEAKERS)
    tuning = tuning if tuning.any() else np.arange(len(speakers)) % 2 == 0
    for speaker in speakers[tuning == TUNING]:
        own = corpus.groups == speaker
        taught = own & (corpus.takes <= min(n, first_test - 1))
        yield _session(clips, corpus.target, taught, own & (corpus.takes >= first_test))


def _names(n, same):
    for sitting in "abc":
        takes = uncut.takes_of(sitting, min(n, uncut.MOST))
        others = [s for s in "abc" if (s == sitting) == same]
        names = [s + take for s in others for take in uncut.TESTED]
        clips = [uncut.RECORDINGS()[name] for name in names]
        words = [(clip, word) for clip in clips for word in clip.words]
        test = [c.cut(max(0, w.start - 0.25), w.end + 0.25).replace(words=None) for c, w in words]
        labels = [word.word for _, word in words]
        yield Session(True, *takes, test, labels, [*map(uncut.shuffled, names)])


def sessions(corpus, n):
    """Yield the sessions of a corpus, with n training takes or as many as it has."""
    match corpus:
        case "phrases-faces":
            return _faces(n)
        case "miracl":
            return _speakers(protocols.miracl(), n, 6)
        case "italian":
            return _italian(n)
        case "avletters":
            return _speakers(protocols.avletters(), n, 3)
    return _names(n, corpus == "names")


def _errors(session, method):
    reader = session.reader(method)
    clips, truth = zip(*session.recordings)
    found = sklip.transcribe(reader, clips)
    pairs = ([[word[0] for word in words] for words in side] for side in (truth, found))
    wrong = np.sum(reader.predict(session.test) != session.test_labels)
    return wrong, word_errors(*pairs).errors, len(session.test)


def errors(takes=(1, 2, 5), methods=("blend",)):
    for method, n, corpus in ((m, n, c) for m in methods for n in takes for c in CORPORA):
        jobs = (delayed(_errors)(session, method) for session in sessions(corpus, n))
        alone, found, total = np.sum(Parallel(protocols.JOBS)(jobs), axis=0)
        print(
            f"{method}, {n} takes, {corpus:22} of {total:3}: predict {100 * alone / total:5.1f},"
            f" transcribe {100 * found / total:5.1f}",
            flush=True,
        )


if __name__ == "__main__":
    protocols.run_named(errors)
