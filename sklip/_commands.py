"""What each command of the command line does."""

import csv
import json
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch

import sklip
from sklip._parallel import in_parallel
from sklip._reporting import in_our_terms, report
from sklip._stream import Array, Clip
from sklip.exceptions import MissingFileError, SklipError
from sklip.roi import MouthROITransformer

_FOLDS = 5
_BATCH = 64  # clips that are predicted at once
_FEW = 8  # clips, below which starting workers costs more than it saves


def _clip(path: Any, rate: float | None) -> Any:
    frames = not isinstance(path, Clip) and os.path.isdir(path)
    return Clip(path, rate=rate) if rate and frames else path


def _corpus_and_reader(options: Namespace) -> tuple[Bunch, Pipeline]:
    corpus = sklip.datasets.load_folder(options.folder, rate=options.rate)
    if len(corpus.views) > 1:
        raise SklipError(
            f"{options.folder} lists the views {corpus.views}, and the command line reads one."
            " Keep one column of videos, or build a Pipeline in Python."
        )
    corpus.transcripts |= options.sentences
    make: Any = sklip.make_sentence_reader if corpus.transcripts else sklip.make_word_reader
    reader = make(*[options.method] * bool(options.method), cropped=options.cropped)
    reader[0].set_params(n_jobs=options.jobs, verbose=int(not options.quiet))
    bars = [name for name in reader.get_params() if "neural" in name or "emissions" in name]
    reader.set_params(**{name: int(not options.quiet) for name in bars if name.endswith("verbose")})
    return corpus, reader


def train(options: Namespace) -> int:
    """Fit a preset on all the clips, and save it."""
    if not Path(options.output).absolute().parent.is_dir() or os.path.isdir(options.output):
        raise MissingFileError(f"{options.output}: give a file name in a folder that exists.")
    corpus, reader = _corpus_and_reader(options)
    reader.fit(corpus.data, corpus.target)
    reader[0].set_params(n_jobs=None, verbose=0)
    sklip.save(reader, options.output)
    print(f"Trained on {len(corpus.data)} clips, and saved to {options.output}.")
    return 0


def _predictions(reader: Any, clips: list[Any]) -> list[Any]:
    """Return each clip's words, or its error. One bad file does not hold up the others."""
    try:
        return reader.predict(clips).tolist()
    except SklipError as error:
        if len(clips) == 1:
            return [SklipError(str(error).replace(" (row 0)", "", 1))]
        return [_predictions(reader, [clip])[0] for clip in clips]


def _as_text(cell: object) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if str(cell).startswith(("=", "+", "-", "@", "\t", "\r")) else str(cell)


def predict(options: Namespace) -> int:
    """Print a line for each file."""
    reader, rate, failed = sklip.load(options.model), options.rate, False
    reader = getattr(reader, "best_estimator_", reader)
    if not hasattr(reader, "predict"):
        raise SklipError(f"{options.model}: it holds no reader. Give a file from `sklip train`.")
    if isinstance(reader, Pipeline) and isinstance(reader[0], MouthROITransformer):
        many = len(options.files) >= _FEW
        reader[0].set_params(
            n_jobs=options.jobs if many else 1, verbose=int(many and not options.quiet)
        )
        rate = rate or getattr(reader[0], "rate_", None)
    table = csv.writer(sys.stdout, lineterminator="\n")
    if options.format == "csv":
        table.writerow(["file", "prediction"])
    for first in range(0, len(options.files), _BATCH):
        files = options.files[first : first + _BATCH]
        for file, words in zip(files, _predictions(reader, [_clip(f, rate) for f in files])):
            if isinstance(words, SklipError):
                failed = True
                report(words)
            elif options.format == "csv":
                table.writerow([_as_text(file), _as_text(words)])
            elif options.format == "json":
                print(json.dumps({"file": file, "prediction": words}))
            else:
                print(f"{file}\t{words}")
    return int(failed)


def _protocol(corpus: Bunch) -> tuple[str, Array]:
    """Return the name of the split, and each clip's fold."""
    if corpus.groups is not None and len(set(corpus.groups)) > 1:
        return f"leave one speaker out, over {len(set(corpus.groups))} speakers", corpus.groups
    order = np.random.default_rng(0).permutation(len(corpus.target))
    if not corpus.transcripts:
        if np.unique(corpus.target, return_counts=True)[1].min() < 2:
            raise SklipError("a word has only one clip, so it cannot be held out. Add more.")
        order = order[np.argsort(corpus.target[order], kind="stable")]
    folds = np.char.add("fold ", (1 + np.argsort(order) % _FOLDS).astype(str))
    return f"{len(set(folds))} shuffled folds, which say nothing of new speakers", folds


def evaluate(options: Namespace) -> int:
    """Cross-validate a preset, leaving speakers out where they are known."""
    corpus, reader = _corpus_and_reader(options)
    (protocol, folds), y = _protocol(corpus), corpus.target
    print(f"Protocol: {protocol}.", flush=True)
    crops, names = reader[0].fit_transform(corpus.data), np.unique(folds)

    def run(name: str) -> Array:
        held = folds == name
        return clone(reader[1:]).fit(crops[~held], y[~held]).predict(crops[held])

    def figure(rows: Any) -> str:
        if corpus.transcripts:
            return f"word error rate {sklip.metrics.word_error_rate(y[rows], heard[rows]):.1%}"
        return f"accuracy {np.mean(heard[rows] == y[rows]):.1%}"

    heard, progress = np.empty(len(y), object), None if options.quiet else "Folds"
    results = in_parallel(run, [(name,) for name in names], n_jobs=options.jobs, progress=progress)
    for result, name in zip(results, names):
        heard[folds == name] = result
    for name in names:
        print(f"{name}: {figure(folds == name)}")
    print(f"All {len(y)} clips: {figure(slice(None))}")
    return 0


def _mouths(options: Namespace) -> MouthROITransformer:
    return MouthROITransformer(None if options.cropped else "auto")


def check(options: Namespace) -> int:
    """Name every clip that would fail."""
    from sklip.datasets._folder import find_clips

    clips = find_clips(options.folder) if os.path.isdir(options.folder) else []
    if not clips:
        clips = [
            c for c in sklip.datasets.load_folder(options.folder).data.ravel() if c is not None
        ]
    clips = [_clip(clip, options.rate) for clip in clips]
    problems = sklip.io.check(
        clips, _mouths(options), n_jobs=options.jobs, verbose=not options.quiet
    )
    for path, reason in problems:
        print(f"{path}: {in_our_terms(reason)}")
    print(f"{len(clips) - len(problems)} of {len(clips)} clips can be used.")
    return int(bool(problems))


def preview(options: Namespace) -> int:
    """Save a picture of a clip's track and crops."""
    from sklip.plotting import TrackDisplay

    output = options.output or f"{Path(options.file).absolute().stem}-preview.png"
    display = TrackDisplay.from_estimator(_mouths(options), _clip(options.file, options.rate))
    display.figure_.savefig(output, dpi=110)
    print(f"Saved {output}.")
    return 0
