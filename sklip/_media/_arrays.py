"""Clips that numpy saved."""

import os
import zipfile
import zlib

import numpy as np

from sklip._media import _limits as limits
from sklip._media._folder import ARRAY_SUFFIXES
from sklip._stream import DEFAULT_RATE, Clip, Stream
from sklip._utils import frozen
from sklip.exceptions import ReadError

_NAMES = {"frames", "video", "data"}


def is_array_file(path: str | os.PathLike[str]) -> bool:
    """Tell a .npy or .npz file by its name."""
    return os.fspath(path).lower().endswith(ARRAY_SUFFIXES)


def read_array(clip: Clip, rate: float = DEFAULT_RATE) -> Stream:
    """Return the whole of an array file, at its Clip's rate or else at ``rate``."""
    path = str(clip)
    limits.check_file(path)
    limits.check_held(path, os.path.getsize(path))
    try:
        saved = np.load(path, allow_pickle=False)
        if not isinstance(saved, np.ndarray):
            with saved:
                limits.check_held(path, sum(item.file_size for item in saved.zip.infolist()))
                names = saved.files if len(saved.files) == 1 else [*_NAMES & {*saved.files}]
                if len(names) != 1:
                    raise ReadError(
                        f"it holds the arrays {saved.files}.",
                        "Call the clip 'frames'.",
                        source=path,
                    )
                saved = saved[names[0]]
    except ReadError:
        raise
    except ValueError, EOFError, OSError, MemoryError, zipfile.BadZipFile, zlib.error:
        raise ReadError(
            "it is damaged, or holds Python objects, which could run code.",
            "Save the frames as one array of numbers, with numpy.save.",
            source=path,
        ) from None
    return Stream(frozen(np.asarray(saved)), clip.rate or rate, source=path)
