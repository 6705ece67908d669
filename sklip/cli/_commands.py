"""The commands that learn from labelled clips, and those that look at them first."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch

import sklip
from sklip._stream import Clip
from sklip._utils import Array, fitted_parts, fold, in_parallel
from sklip.cli._inputs import (
    check_output,
    grammar_of,
    is_video,
    jobs_for,
    listed,
    open_reader,
    with_rate,
)
from sklip.cli._reporting import counted, printable, report, worded
from sklip.datasets import find_clips
from sklip.exceptions import SklipError
from sklip.readers import croppers_of
from sklip.roi import MouthROITransformer

_FOLDS = 5
_SITTING = re.compile(r"(?i)(sitting|session|day)[\W_]*\w{1,2}$|\d{4}-\d\d-\d\d")
_CONFUSIONS = 5  # pairs of phrases that are named


def _takes(options: Namespace) -> Bunch:
    """Return the takes in a recording of a list."""
    root = Path(options.folder)
    if root.suffix.lower() == ".csv" or (root.is_dir() and find_clips(root) != [root]):
        raise SklipError("it is not one recording.", "Leave out --labels.", source=root)
    recording, labels = with_rate(options.folder, options.rate), listed(options.labels)
    takes = sklip.datasets.split_takes(recording, labels, cropped=options.cropped)
    readings = counted(len(takes.data) // len(labels), "reading")
    print(f"Found {readings} of {counted(len(labels), 'phrase')}, by the {takes.by}.", flush=True)
    unknown = dict.fromkeys(("groups", "splits", "sittings"))
    return Bunch(data=takes.data, target=takes.target, transcripts=options.sentences, **unknown)


def _corpus(options: Namespace) -> Bunch:
    if options.labels:
        return _takes(options)
    if is_video(options.folder):
        remedy = "List the phrases in it with --labels."
        raise SklipError("it is one video.", remedy, source=options.folder)
    corpus = sklip.datasets.load_folder(options.folder, rate=options.rate)
    if len(corpus.views) > 1 and options.command != "check":
        raise SklipError(
            f"{options.folder} lists the views {corpus.views}, and the command line reads one.",
            "Keep one column of videos, or build a Pipeline in Python.",
        )
    corpus.transcripts |= options.sentences
    return corpus


def _reader(options: Namespace, clips: Any, sentences: bool) -> Pipeline:
    make: Any = sklip.make_sentence_reader if sentences else sklip.make_word_reader
    reader = make(
        *[options.method] * bool(options.method), cropped=options.cropped, reject=options.reject
    )
    if options.grammar and not sentences:
        raise SklipError("a grammar is for sentences.", "Pass --sentences, or give transcripts.")
    reader[0].set_params(n_jobs=jobs_for(clips, options.jobs))
    _show_progress(reader, not options.quiet)
    return reader


def _show_progress(reader: Pipeline, shown: bool) -> None:
    for part in fitted_parts(reader):
        if isinstance(part, MouthROITransformer) or hasattr(part, "n_epochs"):
            part.set_params(verbose=int(shown))


def _rows(corpus: Bunch, keep: Array) -> Bunch:
    columns = {name: corpus[name] for name in ("data", "target", "groups", "splits", "sittings")}
    return Bunch(**corpus | {name: v if v is None else v[keep] for name, v in columns.items()})


def _with_times(problems: dict[int, SklipError], clips: Any) -> Iterator[SklipError]:
    """Yield the errors of rows, and say which take of its file each is about."""
    for row, problem in problems.items():
        if isinstance(clip := clips[row], Clip) and clip.end:
            problem.source = f"{clip}, {clip.start:g} s to {clip.end:g} s"
        yield problem


def _cropped(corpus: Bunch, reader: Pipeline, skip_bad: bool) -> Bunch:
    """Return the corpus as mouth crops. Name every bad clip, and then stop or leave them out."""
    crops, problems = reader[0].screen(corpus.data, words=not corpus.transcripts)
    if len(problems) == len(crops) and len({p.source for p in problems.values()}) == 1:
        raise problems[0]  # All the takes of a recording fail for one reason.
    for problem in _with_times(problems, corpus.data):
        report(problem, "skipped" if skip_bad else "error")
    if problems and not (skip_bad and len(problems) < len(crops)):
        raise SklipError(
            f"{len(problems)} of {len(crops)} clips cannot be used.",
            "Mend them" + ", or pass --skip-bad to go on" * (len(problems) < len(crops)) + ".",
        )
    kept = _rows(Bunch(**corpus | {"data": crops}), ~np.isin(range(len(crops)), [*problems]))
    if not corpus.transcripts and (lost := sorted({*corpus.target.tolist()} - {*kept.target})):
        report(f"no clip of {lost} is left, so they cannot be read.", "warning")
    return kept


def _fitted(steps: Pipeline, crops: Array, y: Array, options: Namespace) -> Pipeline:
    if options.grammar:
        steps[-1].set_params(grammar=grammar_of(options.grammar, y))
    return steps.fit(crops, y)


def train(options: Namespace) -> int:
    """Fit a preset on all the clips, or on their training split, and save it."""
    check_output(options.output, options.folder, options.labels or "")
    corpus = _corpus(options)
    if _is_split(corpus):
        print(
            f"Leaving out the {np.sum(corpus.splits != 'train')} clips that are not for training."
        )
        corpus = _rows(corpus, corpus.splits == "train")
    reader = _reader(options, corpus.data, corpus.transcripts)
    corpus = _cropped(corpus, reader, options.skip_bad)
    _fitted(reader[1:], corpus.data, corpus.target, options)
    reader[0].set_params(n_jobs=None)
    _show_progress(reader, False)
    sklip.save(reader, options.output)
    print(f"Trained on {len(corpus.data)} clips, and saved to {printable(options.output)}.")
    return 0


def adapt(options: Namespace) -> int:
    """Save a copy of a reader that has also learned from some more clips."""
    check_output(options.output, options.folder, options.labels or "")
    reader = open_reader(options)
    options.cropped = any(cropper.detector_ is None for cropper in croppers_of(reader))
    corpus = _corpus(options)
    adapted = sklip.adapt(reader, corpus.data, corpus.target)
    sklip.save(adapted, options.output)
    clips = counted(len(corpus.data), "clip")
    print(f"Learned from {clips}, and saved to {printable(options.output)}.")
    _compare_labels(reader, corpus)
    if new := sorted({*getattr(adapted, "classes_", ())} - {*getattr(reader, "classes_", ())}):
        print(printable(f"New: {', '.join(map(str, new))}"))
    return 0


def _compare_labels(reader: Any, corpus: Bunch) -> None:
    """Say what a word reader made of the clips before it learned from them."""
    spelt = {fold(str(label)): label for label in getattr(reader, "classes_", ())}
    known = np.array([fold(str(label)) in spelt for label in corpus.target])
    if not known.any():
        return
    labels = [spelt[fold(str(label))] for label in corpus.target[known]]
    right = np.sum(reader.predict(corpus.data[known]) == labels)
    print(f"Before, it read {right} of {counted(len(labels), 'clip')} as labelled.")
    if len(labels) > 2 and right < len(labels) / 2:
        report("if it read these phrases well before, check the labels and their order.", "warning")


def _is_split(corpus: Bunch) -> bool:
    return corpus.splits is not None and {"train"} < set(corpus.splits)


def _protocol(corpus: Bunch) -> tuple[str, Array]:
    """Return the name of the split, and each clip's fold."""
    if _is_split(corpus):
        return "train on the clips marked train, and test on the others", corpus.splits
    if corpus.groups is not None and len(set(corpus.groups)) > 1:
        kind = "sitting" if all(map(_SITTING.match, corpus.groups)) else "speaker"
        return f"leave one {kind} out, over {len(set(corpus.groups))} {kind}s", corpus.groups
    if corpus.sittings is not None and len(set(corpus.sittings)) > 1:
        return f"leave one sitting out, over {len(set(corpus.sittings))} sittings", corpus.sittings
    order = np.random.default_rng(0).permutation(len(corpus.target))
    if not corpus.transcripts:
        if lone := [word for word, n in Counter(corpus.target.tolist()).items() if n < 2]:
            raise SklipError(
                f"there is only one clip of {lone}, so none can be held out.",
                "Film each at least twice.",
            )
        order = order[np.argsort(corpus.target[order], kind="stable")]
    folds = np.char.add("fold ", (1 + np.argsort(order) % _FOLDS).astype(str))
    return f"{len(set(folds))} shuffled folds, which say nothing of new speakers or days", folds


def evaluate(options: Namespace) -> int:
    """Cross-validate a preset, leaving speakers out where they are known."""
    corpus = _corpus(options)
    reader = _reader(options, corpus.data, corpus.transcripts)
    corpus = _cropped(corpus, reader, options.skip_bad)
    (protocol, folds), crops, y = _protocol(corpus), corpus.data, corpus.target
    print(f"Protocol: {protocol}.", flush=True)
    tested = folds != "train" if _is_split(corpus) else np.ones(len(y), bool)
    names = np.unique(folds[tested])

    def run(name: str) -> Array:
        taught = folds != name if tested.all() else ~tested
        return _fitted(clone(reader[1:]), crops[taught], y[taught], options).predict(
            crops[folds == name]
        )

    def figure(rows: Any) -> str:
        if corpus.transcripts:
            return f"word error rate {sklip.metrics.word_error_rate(y[rows], heard[rows]):.1%}"
        return f"accuracy {np.mean(heard[rows] == y[rows]):.1%}"

    heard, progress = np.empty(len(y), object), None if options.quiet else "Folds"
    results = in_parallel(run, [(name,) for name in names], n_jobs=options.jobs, progress=progress)
    for result, name in zip(results, names):
        heard[folds == name] = result
    for name in names:
        print(f"{printable(name)}: {figure(folds == name)}")
    print(f"All {tested.sum()} clips: {figure(tested)}")
    wrong = tested & (heard != y) & (not corpus.transcripts)
    for pair, n in Counter(map(frozenset, zip(y[wrong], heard[wrong]))).most_common(_CONFUSIONS):
        names_of_pair = printable(" and ".join(sorted(pair)))
        print(f"Confused in {n} of {np.isin(y[tested], [*pair]).sum()} clips: {names_of_pair}")
    return 0


def _mouths(options: Namespace) -> MouthROITransformer:
    return MouthROITransformer(None if options.cropped else "auto")


def check(options: Namespace) -> int:
    """Name every clip that `train` would refuse, and any fault in their labels."""
    root, sentences = Path(options.folder), options.sentences
    clips: list[Any] = find_clips(root) if root.is_dir() else [root] * is_video(root)
    if options.labels or not clips or any(root not in (clip, clip.parent) for clip in clips):
        corpus = _corpus(options)
        clips, sentences = [c for c in corpus.data.ravel() if c is not None], corpus.transcripts
    clips = [with_rate(clip, options.rate) for clip in clips]
    problems = _reader(options, clips, sentences)[0].screen(clips, words=not sentences)[1]
    for problem in _with_times(problems, clips):
        print(worded(problem))
    print(f"{len(clips) - len(problems)} of {len(clips)} clips can be used.")
    return int(bool(problems))


def preview(options: Namespace) -> int:
    """Save a picture of a clip's track and crops."""
    from sklip.plotting import TrackDisplay

    output = options.output or f"{Path(options.file).absolute().stem}-preview.png"
    display = TrackDisplay.from_estimator(_mouths(options), with_rate(options.file, options.rate))
    display.figure_.savefig(output, dpi=110)
    print(f"Saved {printable(output)}.")
    return 0
