"""The commands on long recordings, and the forms in which timed words are written."""

import contextlib
import html
import io
import json
import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from sklearn.base import is_classifier

import sklip
from sklip._media import sound_of
from sklip._stream import Detection, as_clip
from sklip.cli._inputs import check_output, listed, open_reader, with_rate
from sklip.cli._reporting import counted, print_row, printable, report
from sklip.exceptions import SklipError

_BREAK, _MOST_WORDS = 0.35, 8  # seconds of pause, and words, that end a line


def phrases(words: Sequence[Detection]) -> list[list[Detection]]:
    """Group words into lines, at the pauses."""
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
            print(json.dumps(word._asdict()))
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
    words = sklip.transcribe(reader, [clip], keep=options.keep, verbose=not options.quiet)[0]
    if not words and not options.quiet:
        report("no known phrase was found. A higher --keep lets more pass.", "warning")
    lines = [[word] for word in words] if is_classifier(reader) else phrases(words)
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
