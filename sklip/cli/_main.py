"""The command line's arguments. It imports nothing heavy, so that ``--help`` is instant."""

import argparse
import atexit
import contextlib
import gc
import importlib
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from sklip import __version__
from sklip.cli._reporting import report

_HOMES = {
    "predict": "_reading",
    "split": "_transcripts",
    "transcribe": "_transcripts",
    "live": "_camera",
    "record": "_camera",
}
_GRAMMAR = "a file of sentences, or of slots such as left|right, one a line"
_CAMERA = "its number (default: 0)"
_FORMS = ("text", "json", "csv", "srt", "vtt")
_LABELS = "the phrases in order, between commas, or a file with one a line"
_CLIPS = "a tree of label/clip or speaker/label/clip, a CSV manifest, or a video"
_RECORDED = f"for one video of a list: {_LABELS}"


def _positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("give a number above 0")
    return float(text)


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


def _person(text: str) -> str | tuple[float, float]:
    if text in ("left", "right", "largest", "talking"):
        return text
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError("give left, right, largest, talking, or X,Y") from None
    return x, y


def _parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument(
        "--rate", type=_positive, help="frames a second of arrays and folders of frames"
    )
    common.add_argument("--jobs", type=int, default=-1, help="cores to use (default: all)")
    common.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    mouths = argparse.ArgumentParser(add_help=False, parents=[common])
    mouths.add_argument("--cropped", action="store_true", help="the clips show only a mouth")
    labels = argparse.ArgumentParser(add_help=False, parents=[mouths])
    labels.add_argument("--labels", metavar="LIST", help=_RECORDED)
    labels.add_argument(
        "--sentences",
        action="store_true",
        help="read the labels as strings of words, as a manifest's transcripts are",
    )
    reader = argparse.ArgumentParser(add_help=False, parents=[labels])
    reader.add_argument("folder", metavar="CLIPS", help=_CLIPS)
    reader.add_argument(
        "--method",
        choices=["blend", "graph", "hmm", "neural", "ensemble"],
        help="default: blend for words, hmm for sentences",
    )
    reader.add_argument("--reject", action="store_true", help="turn down other words and movement")
    reader.add_argument(
        "--grammar", help=f"{_GRAMMAR}; or 'sentences' or 'bigram', from the transcripts"
    )
    reader.add_argument(
        "--skip-bad", action="store_true", help="name the clips that cannot be used, and go on"
    )

    parser = argparse.ArgumentParser(
        prog="sklip",
        description="Train and run lipreaders.",
        epilog="Exit status: 0 done, 1 some input could not be used, 2 wrong arguments.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    train = commands.add_parser("train", parents=[reader], help="train a reader and save it")
    train.add_argument("-o", "--output", required=True, metavar="MODEL")
    predict = commands.add_parser("predict", parents=[common], help="read clips, a line each")
    predict.add_argument("model", metavar="MODEL")
    predict.add_argument("files", metavar="FILE", nargs="+")
    predict.add_argument("--format", choices=["text", "json", "csv"], default="text")
    predict.add_argument(
        "--top", type=_count, metavar="N", help="add the N likeliest answers, with their confidence"
    )
    predict.add_argument("--grammar", help=_GRAMMAR)
    for form in ("json", "csv"):
        predict.add_argument(
            f"--{form}", dest="format", action="store_const", const=form, help=f"as --format {form}"
        )
    adapt = commands.add_parser("adapt", parents=[common], help="teach a reader a few more clips")
    adapt.add_argument("model", metavar="MODEL")
    adapt.add_argument("folder", metavar="CLIPS", help=_CLIPS)
    adapt.add_argument("--labels", metavar="LIST", help=_RECORDED)
    adapt.add_argument("-o", "--output", required=True, metavar="NEW")
    adapt.set_defaults(sentences=False)
    commands.add_parser("evaluate", parents=[reader], help="cross-validate a reader")
    check = commands.add_parser("check", parents=[labels], help="list the clips that would fail")
    check.add_argument("folder", metavar="CLIPS", help=f"any folder of clips, {_CLIPS}")
    check.set_defaults(method=None, grammar=None, reject=False)
    preview = commands.add_parser("preview", parents=[mouths], help="draw a clip's track and crops")
    preview.add_argument("file", metavar="FILE")
    preview.add_argument("-o", "--output", metavar="IMAGE", help="default: FILE-preview.png, here")
    _add_recordings(commands, common, mouths)
    return parser


def _add_recordings(commands: Any, common: Any, mouths: Any) -> None:
    split = commands.add_parser("split", parents=[mouths], help="find the takes in a recording")
    split.add_argument("file", metavar="VIDEO")
    split.add_argument("--labels", metavar="LIST", help=f"{_LABELS} (default: leave them blank)")
    split.add_argument("-o", "--output", required=True, metavar="MANIFEST")
    split.add_argument("--draw", metavar="IMAGE", help="also draw the cuts")
    saved = argparse.ArgumentParser(add_help=False, parents=[common])
    saved.add_argument("model", metavar="MODEL")
    saved.add_argument("--keep", type=float, help="share of known words to pass (default: 0.95)")
    saved.add_argument("--wake", metavar="PHRASE", help="report only the phrase after this one")
    saved.add_argument(
        "--person",
        type=_person,
        metavar="WHO",
        help="left, right, largest, talking, or X,Y as shares of the picture (default: the face"
        " that looks like the training clips)",
    )
    saved.add_argument("--grammar", help=_GRAMMAR)
    transcribe = commands.add_parser("transcribe", parents=[saved], help="write timed words")
    transcribe.add_argument("file", metavar="FILE")
    transcribe.add_argument("-o", "--output", help="default: standard output")
    transcribe.add_argument(
        "--format", choices=_FORMS, help="default: by the output's name, or text"
    )
    for form in _FORMS[1:]:
        transcribe.add_argument(f"--{form}", dest="format", action="store_const", const=form)
    live = commands.add_parser("live", parents=[saved], help="read lips from a camera")
    live.add_argument("--json", action="store_true", help="print a JSON line for each word")
    source = live.add_mutually_exclusive_group()
    source.add_argument("file", metavar="FILE", nargs="?", help="play this in a camera's place")
    source.add_argument("--camera", type=int, default=0, metavar="N", help=_CAMERA)
    record = commands.add_parser("record", parents=[mouths], help="film takes of each phrase")
    record.add_argument("folder", metavar="FOLDER")
    record.add_argument("--labels", required=True, metavar="LIST", help=_LABELS)
    record.add_argument("--takes", type=_count, default=1, metavar="N", help="of each phrase")
    record.add_argument("--camera", type=int, default=0, metavar="N", help=_CAMERA)
    record.add_argument("-y", "--yes", action="store_true", help="keep each take without asking")
    record.set_defaults(file=None)


@contextlib.contextmanager
def _uncollected() -> Iterator[None]:
    """Keep the garbage collector off imported modules, which would cost a quarter of a run."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _uncollected() if arguments is None else contextlib.nullcontext():
            module = importlib.import_module(
                f"sklip.cli.{_HOMES.get(options.command, '_commands')}"
            )

        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: report(text, "warning")
            return getattr(module, options.command)(options)
    except BrokenPipeError:  # The reader of our output, such as head, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ValueError, OSError, ImportError) as error:
        report(error)
        return 1
    except KeyboardInterrupt:
        return 130
