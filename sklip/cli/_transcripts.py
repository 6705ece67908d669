"""The commands on long recordings, and the forms in which timed words are written."""

import contextlib
import html
import io
import json
import math
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sklearn.base import is_classifier

import sklip
from sklip._media import sound_of
from sklip._rejection import NONE
from sklip._stream import Detection, as_clip
from sklip.cli._inputs import check_output, listed, open_reader, with_rate
from sklip.cli._reporting import counted, print_row, printable, report
from sklip.exceptions import SklipError

_BREAK, _MOST_WORDS = 0.35, 8  # seconds of pause, and words, that end a line


def reading_options(options: Namespace) -> dict[str, Any]:
    """Return what `transcribe` and `LiveReader` take from the command line."""
    return {"keep": options.keep, "unknown": True, "wake": options.wake, "person": options.person}


def without_unclear(words: Sequence[Detection]) -> list[Detection]:
    """Tell the user of speech that fitted no phrase, on standard error, and return the rest."""
    for word in words:
        if word.word == NONE:
            print(f"unclear: {word.start:.1f} s to {word.end:.1f} s", file=sys.stderr, flush=True)
    return [word for word in words if word.word != NONE]


def as_json(word: Detection) -> str:
    """Return a word as one line of JSON, which has no NaN."""
    confidence = None if math.isnan(word.confidence) else word.confidence
    return json.dumps(word._asdict() | {"confidence": confidence})


def lines_of(words: Sequence[Detection], reader: Any) -> list[list[Detection]]:
    """Give each phrase a line. A sentence reader's words are grouped at the pauses."""
    if is_classifier(reader):
        return [[word] for word in words]
    lines: list[list[Detection]] = []
    for word in words:
        if not lines or word.start - lines[-1][-1].end > _BREAK or len(lines[-1]) == _MOST_WORDS:
            lines.append([])
        lines[-1].append(word)
    return lines


def _clock(seconds: float, point: str) -> str:
    whole, thousandths = divmod(round(1000 * max(0, seconds)), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{thousandths:03}"


def _write(words: list[Detection], form: str, lines: list[list[Detection]]) -> None:
    if form == "csv":
        for row in [Detection._fields, *words]:
            print_row(row)
    elif form == "json":
        for word in words:
            print(as_json(word))
    elif form == "vtt":
        print("WEBVTT\n")
    for number, line in enumerate(lines if form in ("text", "srt", "vtt") else (), 1):
        text, start, end = (
            printable(" ".join(str(w.word) for w in line)),
            line[0].start,
            line[-1].end,
        )
        if form == "text":
            print(f"{start:.2f}\t{end:.2f}\t{text}")
        else:
            point = "," if form == "srt" else "."
            text = html.escape(text, quote=False) if form == "vtt" or "<" in text else text
            print(f"{number}\n{_clock(start, point)} --> {_clock(end, point)}\n{text}\n")


def transcribe(options: Namespace) -> int:
    """Write what is said in a recording, and when."""
    suffix = Path(options.output or "").suffix[1:].lower()
    form = options.format or (suffix if suffix in ("json", "csv", "srt", "vtt") else "text")
    if options.output:
        check_output(options.output, options.file, options.model)
    reader = open_reader(options)
    clip = with_rate(options.file, options.rate)
    found = sklip.transcribe(reader, [clip], verbose=not options.quiet, **reading_options(options))
    if not (words := without_unclear(found[0])) and not options.quiet:
        when = " after the wake phrase" if options.wake else ""
        hint = " A higher --keep lets more pass." if found[0] else ""
        report(
            f"no known phrase was found{when}.{hint}",
            "warning",
        )
    lines = lines_of(words, reader)
    with contextlib.ExitStack() as stack:
        if options.output:
            file = stack.enter_context(open(options.output, "w", encoding="utf-8"))
            stack.enter_context(contextlib.redirect_stdout(file))
        _write(words, form, lines)
    return 0


def split(options: Namespace) -> int:
    """Write a manifest of the takes in a recording."""
    check_output(options.output, options.file, options.labels or "")
    clip, output = with_rate(options.file, options.rate), Path(options.output)
    labels = listed(options.labels) if options.labels else None
    takes = sklip.datasets.split_takes(clip, labels, cropped=options.cropped)
    names = [""] * len(takes.data) if labels is None else takes.target
    path = Path(os.path.relpath(os.path.realpath(options.file), output.resolve().parent))
    with contextlib.redirect_stdout(io.StringIO()) as table:
        print_row(["path", "label", "start", "end"])
        for label, (start, end) in zip(names, takes.times.tolist()):
            print_row([path.as_posix(), label, start, end])
    manifest = table.getvalue().encode()
    if output.is_file() and output.read_bytes() not in (manifest, b""):
        raise SklipError(
            "it holds other takes, which may have been mended by hand.",
            "Delete it, or give another output.",
            source=output,
        )
    output.write_bytes(manifest)
    print(f"Found {counted(len(names), 'take')} by the {takes.by}, and saved {printable(output)}.")
    if options.draw:
        words = [Detection(label, a, b, 1.0) for label, (a, b) in zip(names, takes.times)]
        sklip.plotting.TimelineDisplay(words, sound_of(as_clip(clip))).plot().figure_.savefig(
            options.draw
        )
    return 0
