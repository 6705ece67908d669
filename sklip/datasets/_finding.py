"""Which of the files below a folder are clips."""

import os
import re
import warnings
import zipfile
from pathlib import Path
from typing import IO

from numpy.lib import format as npy

from sklip._media import ARRAY_SUFFIXES, AUDIO_SUFFIXES, VIDEO_SUFFIXES, is_frame, is_litter
from sklip._utils import fold
from sklip.exceptions import ReadError

_SMALLEST = 5  # pixels on a side. Landmarks have up to four numbers a point.


def is_array(path: str | Path) -> bool:
    """Tell a saved array by its name."""
    return str(path).lower().endswith(ARRAY_SUFFIXES)


def _is_film(file: IO[bytes]) -> bool:
    first = npy.read_magic(file) == (1, 0)
    shape = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)[0]
    return len(shape) in (3, 4) and sorted(shape[1:])[-2] >= _SMALLEST


def holds_pictures(path: Path) -> bool:
    """Tell a saved clip of pixels from landmarks or features, by its header alone."""
    try:
        if not zipfile.is_zipfile(path):
            with path.open("rb") as file:
                return _is_film(file)
        with zipfile.ZipFile(path) as archive:
            return any(_is_film(archive.open(name)) for name in archive.namelist())
    except Exception:
        return True  # A damaged file is listed, so that reading it names the damage.


def _unaccompanied(arrays: list[Path], clips: list[Path]) -> list[Path]:
    """Return the arrays that are not named after a clip, as ``a.npy`` and ``a_lips.npy`` are."""
    taken = {(clip.parent, fold(name)) for clip in clips for name in (clip.stem, clip.name)}

    def owners(array: Path) -> set[tuple[Path, str]]:
        stem = fold(array.stem)
        ends = [match.start() for match in re.finditer(r"[ ._-][^\W\d_]|$", stem)]
        return {(array.parent, stem[:end]) for end in ends}

    return [array for array in arrays if taken.isdisjoint(owners(array))]


def _among_videos(arrays: list[Path], videos: list[Path]) -> list[Path]:
    """Return the arrays that are clips in their own right, in a tree that has other clips."""
    depths, homes = {len(v.parts) for v in videos}, {v.parent for v in videos}
    level = [a for a in _unaccompanied(arrays, videos) if len(a.parts) in depths]
    films = [array for array in level if holds_pictures(array)]
    names = {(video.parent.name, video.stem) for video in videos}
    apart = [array for array in films if array.parent not in homes]
    if apart and all((array.parent.name, array.stem) in names for array in apart):
        warnings.warn(
            f"{apart[0]}: it and the arrays like it repeat the names of videos, so they are taken"
            " for copies and passed over. To use them too, list the clips in a CSV manifest.",
            stacklevel=2,
        )
        return [array for array in films if array.parent in homes]
    return films


def find_clips(folder: str | os.PathLike[str]) -> list[Path]:
    """Return the videos, folders of frames and arrays below a folder or, with none, its audio."""
    videos: list[Path] = []
    arrays: list[Path] = []
    sounds: list[Path] = []

    def refuse(error: OSError) -> None:
        raise ReadError("it cannot be listed.", "Check its permissions.", source=error.filename)

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here, real = Path(parent), Path(parent).resolve()
        # A link to a folder above would never end.
        folders[:] = [
            f for f in folders if not is_litter(f) and not real.is_relative_to((here / f).resolve())
        ]
        paths = [here / name for name in files if not is_litter(name)]
        filmed = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES]
        saved = {path.stem: path for path in sorted(paths, reverse=True) if is_array(path)}
        sounds += [path for path in paths if path.suffix.lower() in AUDIO_SUFFIXES]
        # An image that is named after a saved clip is its thumbnail.
        frames = (
            path.stem not in saved or not holds_pictures(saved[path.stem])
            for path in paths
            if is_frame(path.name)
        )
        if not filmed and not folders and any(frames):
            videos.append(here)
        else:
            videos += filmed
            arrays += saved.values()
    if videos:
        return sorted(videos + _among_videos(sorted(arrays), videos))
    if films := set(filter(holds_pictures, arrays)):
        return sorted([*films, *_unaccompanied([a for a in arrays if a not in films], list(films))])
    return sorted(sounds or arrays)
