"""Long recordings: cutting, transcribing, spotting, and live reading. Name some parts to run those.

With --tuning, the names are tested on recording 5 (and 4), and not on 6 and 7.
"""

import functools
import sys
import time

import numpy as np

import sklip
from sklip import Stream
from sklip.datasets import GRID_GRAMMAR, split_takes
from sklip.exceptions import SklipError
from sklip.metrics import word_error_rate

import protocols

TUNING = "--tuning" in sys.argv
MOST, TESTED = (4, "5") if TUNING else (5, "67")
RECORDINGS = protocols.names_recordings
WORDS = np.array([f"w{i:02}" for i in range(20)])


@functools.cache
def shuffled(name):
    """Return a recording, silent, cut in the middle of its pauses and joined in another order."""
    clip = RECORDINGS()[name]
    cuts = [0, *((a.end + b.start) / 2 for a, b in zip(clip.words, clip.words[1:])), clip.duration]
    order, parts, words, at = np.random.default_rng(int(name, 16)).permutation(20), [], [], 0
    for i in order:
        parts.append(clip.cut(cuts[i], cuts[i + 1]))
        words += [(word, at + start, at + end) for word, start, end in parts[-1].words]
        at += parts[-1].duration
    return Stream(np.concatenate([part.frames for part in parts]), clip.rate), words


def cutting():
    for sound in (True, False):
        alone, wrongly, names = [], 0, [n for n in RECORDINGS() if (n[1] <= "5") == TUNING]
        for name in names:
            clip = RECORDINGS()[name]
            given = clip.replace(words=None, soundtrack=clip.soundtrack if sound else None)
            for labels in (WORDS, WORDS[:19], [*WORDS, "more"]):
                try:
                    times = split_takes(given, labels, cropped=True).times
                except SklipError:
                    continue
                if len(labels) != 20:
                    wrongly += 1
                    continue
                spans = np.array([word[1:] for word in clip.words])
                held = np.minimum(times[:, 1:], spans[:, 1]) - np.maximum(times[:, :1], spans[:, 0])
                share = held / np.diff(spans).ravel()
                alone.append((np.diag(share) > 0.75) & ((share > 0.25).sum(axis=1) == 1))
        print(
            f"sound {sound}: accepted {len(alone)} of {len(names)}; {np.mean(alone):.1%} of their"
            f" takes hold their word alone; accepted {wrongly} of {2 * len(names)} wrong lists",
            flush=True,
        )


@functools.cache
def takes_of(sitting, n):
    """Return the takes and labels that `split_takes` finds in the first recordings."""
    takes = [
        split_takes(RECORDINGS()[f"{sitting}{i + 1}"].replace(words=None), WORDS, cropped=True)
        for i in range(n)
    ]
    return [np.concatenate([part[key] for part in takes]) for key in ("data", "target")]


@functools.cache
def word_reader(sitting, n, words=tuple(WORDS)):
    X, y = takes_of(sitting, n)
    return sklip.make_word_reader(cropped=True).fit(X[np.isin(y, words)], y[np.isin(y, words)])


def sentence_reader(sitting, n):
    clips = [RECORDINGS()[f"{sitting}{i + 1}"].replace(words=None) for i in range(n)]
    return sklip.make_sentence_reader(cropped=True).fit(clips, [" ".join(WORDS)] * n)


def errors(pairs):
    truth, found = zip(*(([w[0] for w in words] for words in pair) for pair in pairs))
    return f"{100 * word_error_rate(truth, found):.1f}"


def phrases():
    for n in (1, 2, MOST):
        pairs = [
            (shuffled(s + t)[1], sklip.transcribe(word_reader(s, n), [shuffled(s + t)[0]])[0])
            for s in "abc"
            for t in TESTED
        ]
        print(f"names, word reader from {n} recordings: WER {errors(pairs)}", flush=True)
    tests = [(s, shuffled(o + TESTED[0])) for s in "abc" for o in "abc" if o != s]
    for keep in (0.95, 0.999):
        pairs = [
            (w, sklip.transcribe(word_reader(s, MOST), [c], keep=keep)[0]) for s, (c, w) in tests
        ]
        print(f"the same in another sitting, keep={keep}: WER {errors(pairs)}", flush=True)


def sentences():
    for n in (2, MOST):
        whole, parted = [], []
        for s in "abc":
            reader = sentence_reader(s, n)
            for clip, words in (shuffled(s + t) for t in TESTED):
                whole.append((words, sklip.align(reader, [clip])[0]))
                parted.append((words, sklip.transcribe(reader, [clip])[0]))
        print(
            f"sentence reader from {n}: predict {errors(whole)}, transcribe {errors(parted)}",
            flush=True,
        )


def spotting():
    hits = found = wanted = 0
    for s, known in ((s, tuple(WORDS[half::2])) for s in "abc" for half in (0, 1)):
        for clip, words in (shuffled(s + t) for t in TESTED):
            seen = sklip.transcribe(word_reader(s, MOST, known), [clip])[0]
            hits += sum(
                any(d.word == w and d.start < b and a < d.end for d in seen) for w, a, b in words
            )
            found, wanted = found + len(seen), wanted + len(known)
    print(f"spotting: F1 {2 * hits / (found + wanted):.2f}, recall {hits / wanted:.2f}", flush=True)


def other_movement():
    """Synthetic: a held frame with noise, speech played backwards, and a passing shadow."""
    rng, counts, seconds, right = np.random.default_rng(0), np.zeros(3), 0, []
    for s in "abc":
        reader, (clip, words) = word_reader(s, MOST), shuffled(s + TESTED[0])
        idle = np.clip(clip.frames[0] + rng.normal(0, 2, clip.shape), 0, 255)
        sweep = np.sin(np.arange(len(clip))[:, None, None] / 8 + np.linspace(0, 3, clip.shape[2]))
        kinds = np.uint8(idle), clip.frames[::-1], np.uint8(idle * (0.7 + 0.3 * sweep))
        counts += [len(found) for found in sklip.transcribe(reader, [Stream(k, 30) for k in kinds])]
        seconds += clip.duration
        takes = [clip.cut(max(0, start - 0.25), end + 0.25).frames for _, start, end in words]
        moved = [np.vstack([kinds[1][30 * i : 30 * i + 30], take]) for i, take in enumerate(takes)]
        shaded = [
            np.vstack(
                [
                    t,
                    np.uint8(
                        t[-1] * (0.7 + 0.3 * np.cos(sweep[:30] * np.arange(30)[:, None, None] / 9))
                    ),
                ]
            )
            for t in takes
        ]
        right.append(
            [
                reader.score([Stream(f, 30) for f in X], [w[0] for w in words])
                for X in (takes, moved, shaded)
            ]
        )
    print("false alarms a minute, idle, reversed, relit:", (60 * counts / seconds).round(1))
    print(
        "right: alone, after backward speech, before a shadow:",
        100 * np.mean(right, axis=0).round(3),
        flush=True,
    )


def live():
    rng, pairs, delays, pushes, seconds = np.random.default_rng(0), ([], []), [], [], 0
    for s, t in ((s, t) for s in "abc" for t in TESTED):
        clip, words = shuffled(s + t)
        for share, own in zip((0, 0.3), pairs):
            reader, found = sklip.LiveReader(word_reader(s, MOST)), []
            for i in np.flatnonzero(rng.random(len(clip)) >= share):
                start, now = time.perf_counter(), i / clip.rate
                found += (new := reader.push(clip.frames[i], now))
                if not share:
                    pushes.append(time.perf_counter() - start)
                    delays += [
                        now - b
                        for d in new
                        for w, a, b in words
                        if w == d.word and d.start < b < now + 1
                    ]
            own.append((words, found + reader.close()))
        seconds += clip.duration
    print(f"live: WER {errors(pairs[0])}, and {errors(pairs[1])} with 30% of frames dropped")
    print(f"delay, median and 95th: {np.percentile(delays, [50, 95]).round(2)} s")
    print(
        f"{seconds / sum(pushes):.0f}x real time;"
        f" slowest push in 100: {1000 * np.percentile(pushes, 99):.0f} ms",
        flush=True,
    )


def joined_sentences():
    """GRID's test sentences in twenties, on the fold that the encoder never saw."""
    task = protocols.grid_lower_faces()
    fold, X = task.folds[0 if TUNING else protocols.ENCODER_FOLD], task.clips
    reader = sklip.make_sentence_reader(grammar=GRID_GRAMMAR)
    reader[0].fit(protocols.grid().data[:2])
    reader[1:].fit([X[i] for i in fold.train], task.target[fold.train])
    reader[0].detector_ = None  # The crops are cut already.
    groups = fold.test.reshape(-1, 20)
    long = [Stream(np.vstack([X[i].frames for i in group]), 25) for group in groups]
    truth = [" ".join(task.target[group]) for group in groups]
    found = [[word.word for word in words] for words in sklip.transcribe(reader, long)]
    alone = 1 - reader[1:].score([X[i] for i in fold.test], task.target[fold.test])
    print(
        f"GRID WER: one at a time {alone:.1%}; joined, predict"
        f" {1 - reader[1:].score(long, truth):.1%}, transcribe {word_error_rate(truth, found):.1%}"
    )


if __name__ == "__main__":
    protocols.run_named(
        cutting, phrases, sentences, spotting, other_movement, live, joined_sentences
    )
