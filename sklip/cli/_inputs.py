"""What several commands take in."""

import os
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import sklip
from sklip._media import VIDEO_SUFFIXES, check_file, is_array_file
from sklip._stream import Clip
from sklip.exceptions import MissingFileError, ReadError, SklipError
from sklip.hmm import Grammar
from sklip.readers import croppers_of, steps_of

_MANY_CLIPS, _MANY_BYTES = 100, 20e6  # that take about five seconds to track


def is_video(path: Any) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def with_rate(path: Any, rate: float | None) -> Any:
    frames = not isinstance(path, Clip) and (os.path.isdir(path) or is_array_file(str(path)))
    return Clip(path, rate=rate) if rate and frames else path


def check_output(path: str, *inputs: str) -> None:
    """Refuse, before any work is done, a file that cannot be written, or is an input."""
    if os.path.realpath(path) in map(os.path.realpath, inputs):
        raise SklipError("it would be overwritten.", "Give another output.", source=path)
    if not Path(path).absolute().parent.is_dir() or os.path.isdir(path):
        raise MissingFileError(
            "it cannot be written.", "Give a file name in a folder that exists.", source=path
        )


def open_reader(options: Namespace) -> Any:
    """Return the saved reader, and take its rate for folders of frames unless one is given."""
    try:
        reader = sklip.load(options.model)
    except ReadError as error:
        error.remedy = "Give the saved reader first." if is_video(options.model) else error.remedy
        raise
    reader = getattr(reader, "best_estimator_", reader)
    if not hasattr(reader, "predict"):
        raise SklipError(
            "it holds no reader.", "Give a file from `sklip train`.", source=options.model
        )
    for cropper in croppers_of(reader)[:1]:
        options.rate = options.rate or cropper.rate_
    if getattr(options, "grammar", None):
        last = steps_of(reader)[-1]
        if not hasattr(last, "grammar"):
            raise SklipError(
                "it reads words, not sentences.", "Leave out --grammar.", source=options.model
            )
        last.set_params(grammar=grammar_of(options.grammar, None))
    return reader


def _lines(path: str) -> list[str]:
    check_file(path)
    try:
        return [
            line.strip() for line in Path(path).read_text("utf-8-sig").splitlines() if line.strip()
        ]
    except UnicodeDecodeError:
        raise ReadError("it is not UTF-8 text.", "Save it as that.", source=path) from None


def listed(text: str) -> list[str]:
    """Return the labels in a file, one a line, or in the text itself, between commas."""
    if os.path.isfile(f"{text}.txt") and not os.path.isfile(text):
        raise SklipError(f"{text!r} would be the one phrase.", f"Give {text}.txt for that file.")
    if text.lower().endswith(".txt") or os.path.isfile(text):
        if len(lines := _lines(text)) == 1 and lines[0].count(",") > 1:
            raise SklipError("it has one line, with commas.", "Put one phrase a line.", source=text)
        return lines
    return [label.strip() for label in text.split(",") if label.strip()]


def grammar_of(text: str, transcripts: Any) -> Grammar:
    """Return the grammar in a file, or the kind that is named, made from the transcripts."""
    if text == "loop":
        return Grammar.loop()
    if text in ("sentences", "bigram") and transcripts is not None:
        return (Grammar.bigram if text == "bigram" else Grammar.from_sentences)(transcripts)
    lines = _lines(text)
    if any("|" in line for line in lines):
        return Grammar([[word.strip() for word in line.split("|")] for line in lines])
    return Grammar.from_sentences(lines)


def jobs_for(clips: Iterable[Any], jobs: int) -> int:
    """Return the workers to track some clips with. Unasked, none is started for a small job."""
    paths = {Path(clip) for clip in clips if isinstance(clip, str | os.PathLike)}
    if jobs != -1 or len(paths) > _MANY_CLIPS:
        return jobs
    files = [file for path in paths for file in (path.iterdir() if path.is_dir() else [path])]
    return jobs if sum(file.stat().st_size for file in files if file.is_file()) > _MANY_BYTES else 1
