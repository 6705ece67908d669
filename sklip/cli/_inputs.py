"""What several commands take in."""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

import sklip
from sklip._media import is_array_file
from sklip._stream import Clip
from sklip.exceptions import MissingFileError, SklipError


def with_rate(path: Any, rate: float | None) -> Any:
    frames = not isinstance(path, Clip) and (os.path.isdir(path) or is_array_file(str(path)))
    return Clip(path, rate=rate) if rate and frames else path


def check_output(path: str) -> None:
    """Refuse, before any work is done, a file that cannot be written."""
    if not Path(path).absolute().parent.is_dir() or os.path.isdir(path):
        raise MissingFileError(
            "it cannot be written.", "Give a file name in a folder that exists.", source=path
        )


def open_reader(options: Namespace) -> Any:
    """Return the saved reader, and take its rate for folders of frames unless one is given."""
    reader = sklip.load(options.model)
    reader = getattr(reader, "best_estimator_", reader)
    if not hasattr(reader, "predict"):
        raise SklipError(
            "it holds no reader.", "Give a file from `sklip train`.", source=options.model
        )
    if hasattr(reader, "steps"):
        options.rate = options.rate or getattr(reader[0], "rate_", None)
    return reader
