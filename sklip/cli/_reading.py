"""The commands that read lips with a saved reader."""

import itertools
import json
from argparse import Namespace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from sklip.cli._inputs import jobs_for, open_reader, with_rate
from sklip.cli._reporting import print_row, printable, report
from sklip.exceptions import SklipError
from sklip.readers import last_step
from sklip.roi import MouthROITransformer

_BATCH = 64  # clips that are predicted at once
_FEW = 8  # clips, below which no progress is shown


def _readings(reader: Any, clips: list[Any], top: int | None) -> list[Any]:
    """Return what each clip says, or its error. One bad file does not hold up the others."""
    try:
        last, X = last_step(reader, clips, "predict")
        found: list[dict[str, Any]] = [{"prediction": words} for words in last.predict(X).tolist()]
        if top is not None and hasattr(last, "predict_proba"):
            for reading, row in zip(found, last.predict_proba(X).round(4)):
                order = np.argsort(-row, kind="stable")[:top]
                reading["confidence"] = row.max().item()
                reading["top"] = list(zip(last.classes_[order].tolist(), row[order].tolist()))
        elif top:
            for reading, sentences in zip(found, last.n_best(X, top)):
                reading["top"] = [(words, round(share, 4)) for words, share in sentences]
        return found
    except SklipError as error:
        return [error] if len(clips) == 1 else [_readings(reader, [c], top)[0] for c in clips]


def predict(options: Namespace) -> int:
    """Print a line for each file."""
    reader, failed = open_reader(options), False
    last = reader[-1] if isinstance(reader, Pipeline) else reader
    if options.top and not (hasattr(last, "predict_proba") or hasattr(last, "n_best")):
        raise SklipError(
            "this reader gives no probabilities.", "Leave out --top.", source=options.model
        )
    if isinstance(reader, Pipeline) and isinstance(reader[0], MouthROITransformer):
        many = len(options.files) >= _FEW
        reader[0].set_params(
            n_jobs=jobs_for(options.files, options.jobs), verbose=int(many and not options.quiet)
        )
    top = options.top or (0 if options.format == "json" else None)
    if options.format == "csv":
        ranked = range(1, min(top, len(getattr(reader, "classes_", range(top)))) + 1) if top else ()
        print_row(
            [
                "file",
                "prediction",
                *(f"{name}_{i}" for i in ranked for name in ("word", "confidence")),
            ]
        )
    for first in range(0, len(options.files), _BATCH):
        files = options.files[first : first + _BATCH]
        for file, reading in zip(
            files, _readings(reader, [with_rate(f, options.rate) for f in files], top)
        ):
            if isinstance(reading, SklipError):
                failed = True
                report(reading)
                continue
            best = reading.pop("top", [])
            cells = [file, reading["prediction"], *itertools.chain(*best)]
            if options.format == "json":
                ranks = {"top": [{"word": w, "confidence": p} for w, p in best]} if best else {}
                print(json.dumps({"file": file} | reading | ranks))
            elif options.format == "csv":
                print_row(cells)
            else:
                print(*map(printable, cells), sep="\t")
    return int(failed)
