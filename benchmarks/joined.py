"""Reading long recordings against reading their takes one by one, on every corpus of phrases.

Name some parts to run only those. With --tuning it uses the folds on which defaults were chosen.
"""

import functools
import sys
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

import sklip
from sklip import Stream
from sklip._media import open_video
from sklip.io import read_video
from sklip.metrics import word_errors
from sklip.readers import Stretch
from sklip.readers._transcription import Transcriber
from sklip.readers._wake import WakeGate

import protocols
import uncut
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


def _measured(session, method, keeps):
    """Return a session's counts: takes, errors alone and joined, and takes kept at each keep."""
    reader = session.reader(method)
    clips, truth = zip(*session.recordings)
    found = [sklip.transcribe(reader, clips, keep=keep) for keep in keeps]
    pairs = ([[word[0] for word in words] for words in side] for side in (truth, found[0]))
    wrong = np.sum(reader.predict(session.test) != session.test_labels)
    kept = [
        sum(
            any(start < (d.start + d.end) / 2 < end for d in detections)
            for words, detections in zip(truth, recordings)
            for _, start, end in words
        )
        for recordings in found
    ]
    return len(session.test), wrong, word_errors(*pairs).errors, *kept


def _table(method, n, keeps):
    for corpus in CORPORA:
        if n > 2 and corpus == "avletters":
            continue
        jobs = (delayed(_measured)(session, method, keeps) for session in sessions(corpus, n))
        total, *counts = np.sum(Parallel(protocols.JOBS)(jobs), axis=0)
        alone, found, *kept = 100 * np.array(counts) / total
        print(
            f"{method}, {n} takes, {corpus:22} of {total:3}: errors of predict {alone:4.1f}, of"
            f" transcribe {found:4.1f}; kept at {keeps}: {np.round(kept)}",
            flush=True,
        )


def two_takes():
    _table("blend", 2, (0.95, 0.8))


def other_takes():
    _table("blend", 1, (0.95,))
    _table("blend", 5, (0.95,))


def hmm():
    _table("hmm", 2, (0.95,))


def live():
    """Whole faces, pushed one frame at a time."""
    truth, found = [], []
    for session in sessions("phrases-faces", 5):
        reader = sklip.LiveReader(session.reader())
        for clip, words in session.recordings:
            said = [d for i, f in enumerate(clip.frames) for d in reader.push(f, i / clip.rate)]
            truth.append([word for word, _, _ in words])
            found.append([d.word for d in said + reader.close()])
    print(f"live, whole faces: {word_errors(truth, found)}", flush=True)


def _false_phrases(reader, recordings):
    """Return the false phrases without a wake phrase, the mean with each one, and the minutes."""
    plain = woken = 0
    for clip in recordings:
        # This is `transcribe`, taken apart so that one reading serves all the wake phrases.
        transcriber = Transcriber(reader, 50, None, True, None, None)
        listener, name = transcriber.listener, transcriber._name
        events = [event for frame in open_video(clip) for event in listener.push(frame)]
        stretches = [event for event in events + listener.close() if isinstance(event, Stretch)]
        heard = [(name(stretch), not any(stretch.in_motion)) for stretch in stretches]
        plain += sum(words[0].word != "<none>" for words, _ in heard)
        for wake in name.vocabulary:
            gate = WakeGate(wake, name.vocabulary)
            passed = [w for words, apart in heard for w in gate.passed(words, apart=apart)]
            woken += sum(word.word != "<none>" for word in passed) / len(name.vocabulary)
    return plain, woken, sum(clip.duration for clip in recordings) / 60


def _half(session):
    """Return a reader of every other phrase, and the remaining phrases as a recording."""
    known = np.unique(session.train_labels)[::2]
    taught, other = np.isin(session.train_labels, known), ~np.isin(session.test_labels, known)
    X = [clip for clip, wanted in zip(session.train, taught) if wanted]
    reader = sklip.make_word_reader(cropped=True).fit(X, np.array(session.train_labels)[taught])
    clips = [clip for clip, wanted in zip(session.test, other) if wanted]
    return reader, [joined(clips, [""] * len(clips), seed)[0] for seed in (0, 1)]


def wake():
    """Speech that holds no known phrase."""
    faces = next(sessions("phrases-faces", 5)).reader()
    sentences = [read_video(path, grey=True).frames for path in protocols.grid().data[TUNING::4]]
    talk = [Stream(np.vstack(sentences[i : i + 20]), 25) for i in range(0, len(sentences), 20)]
    kinds = {
        "the user's other words, each between rests": map(_half, sessions("miracl", 5)),
        "a stranger's sentences": [(faces, talk)],
    }
    for name, cases in kinds.items():
        plain, woken, minutes = np.sum([_false_phrases(*case) for case in cases], axis=0)
        print(
            f"{name}, {minutes:.0f} minutes: false phrases per 10: {10 * plain / minutes:.1f},"
            f" with a wake phrase {10 * woken / minutes:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    protocols.run_named(two_takes, other_takes, hmm, live, wake)
