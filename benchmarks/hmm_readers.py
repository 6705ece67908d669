"""Accuracy of the Gaussian HMM readers, in percent: word errors on GRID, words right elsewhere.

Name some parts to run only those. With --tuning, only the folds on which defaults may be chosen
are run.
"""

import sys

import numpy as np
from sklearn.pipeline import make_pipeline

from sklip import (
    DCTLDAMLLT,
    LDAMLLT,
    MFCCFeatures,
    MultiStreamHMMRecognizer,
    Stream,
    make_sentence_reader,
    make_word_reader,
)
from sklip.datasets import GRID_GRAMMAR
from sklip.hmm import DIGIT_LEXICON

import protocols
from protocols import evaluate

TUNING = "--tuning" in sys.argv
IDLE = {"idle": protocols.with_idle}


def wer(name, model, task, **options):
    evaluate(f"GRID WER: {name}", model, task, tuning=TUNING, errors=True, **options)


def paper(**settings):
    return make_pipeline(DCTLDAMLLT(), MultiStreamHMMRecognizer(**settings))


def audio(**settings):
    return make_pipeline(MFCCFeatures(), LDAMLLT(context=5), MultiStreamHMMRecognizer(**settings))


def mouths():
    cropped = make_sentence_reader(grammar=GRID_GRAMMAR, cropped=True)
    wer("lips, preset on mouths alone", cropped, protocols.grid_sentences())


def sentences():
    task = protocols.grid_sentences()
    wer("lips, the paper's steps", paper(grammar=GRID_GRAMMAR), task)
    wer("audio", audio(grammar=GRID_GRAMMAR), task, variants=IDLE)
    wer("lips, free loop", paper(), task)
    wer("audio, free loop", audio(), task)


def soundtracks():
    task = protocols.grid_sentences()
    sounds = [clip.soundtrack for clip in task.clips]
    others = [sounds[i] for i in np.random.default_rng(0).permutation(len(sounds))]
    muted = [Stream(np.zeros(len(sound), "f"), sound.rate) for sound in sounds]
    variants = {"silent": [None] * len(sounds), "all unrelated": others}
    for name, swapped in (("half unrelated", others), ("half muted", muted)):
        variants[name] = [swapped[i] if i % 2 else sound for i, sound in enumerate(sounds)]
    task = task._replace(folds=[fold for fold in task.folds if fold.tuning == TUNING])
    for name, tracks in variants.items():
        clips = [clip.replace(soundtrack=track) for clip, track in zip(task.clips, tracks)]
        wer(f"lips, {name}", paper(grammar=GRID_GRAMMAR), task._replace(clips=clips))


def digit_strings():
    """Strings of four digits, spliced from the sentences of one fold, so none is on both sides."""
    digits, rng = protocols.grid_digits(), np.random.default_rng(0)
    clips, target, owner = [], [], []
    for index, fold in enumerate(digits.folds):
        for rows in rng.permutation(fold.test).reshape(-1, 4):
            parts = [digits.clips[i] for i in rows]
            sound = Stream(np.concatenate([part.soundtrack.frames for part in parts]), 16000)
            clips.append(Stream(np.concatenate([p.frames for p in parts]), 25, soundtrack=sound))
            target.append(" ".join(digits.target[rows]))
            owner.append(index)
    folds = [
        fold._replace(train=np.flatnonzero(~mine), test=np.flatnonzero(mine))
        for index, fold in enumerate(digits.folds)
        for mine in [np.equal(owner, index)]
    ]
    task = protocols.Task(clips, np.array(target), folds)
    wer("spliced digits, lips", paper(), task)
    wer("spliced digits, lips, triphones", paper(lexicon=DIGIT_LEXICON), task)
    wer("spliced digits, audio", audio(), task)


def words():
    reader = make_word_reader("hmm", cropped=True)
    for name in ("avletters_all", "miracl_unseen"):
        evaluate(f"{name}: hmm", reader, getattr(protocols, name)(), tuning=TUNING, variants=IDLE)


if __name__ == "__main__":
    protocols.run_named(mouths, sentences, soundtracks, digit_strings, words)
