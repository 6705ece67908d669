"""Users' own clips, from a tree of folders or a manifest."""

import os
import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from sklip._stream import Clip
from sklip.datasets._manifest import read_manifest
from sklip.exceptions import MissingFileError, ReadError
from sklip.io._folder import AUDIO_SUFFIXES, VIDEO_SUFFIXES, is_frame, is_litter


def find_clips(folder: str | os.PathLike[str]) -> list[Path]:
    """Return the videos and the folders of frames below a folder or, with none, the audio files."""
    clips: list[Path] = []
    sounds: list[Path] = []

    def refuse(error: OSError) -> None:
        raise ReadError(f"{error.filename}: it cannot be listed. Check its permissions.")

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here, real = Path(parent), Path(parent).resolve()
        # A link to a folder above would never end.
        folders[:] = [
            f for f in folders if not is_litter(f) and not real.is_relative_to((here / f).resolve())
        ]
        paths = [here / name for name in files if not is_litter(name)]
        videos = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES]
        sounds += [path for path in paths if path.suffix.lower() in AUDIO_SUFFIXES]
        frames = not videos and not folders and any(map(is_frame, files))
        clips += [here] if frames else videos
    return sorted(clips or sounds)


def _levels(root: Path, clips: list[Path]) -> list[tuple[str, ...]]:
    """Return the levels of folders above the clips that tell them apart: a tuple for each."""
    rows = [clip.relative_to(root).parts for clip in clips]
    if odd := next((clip for clip, row in zip(clips, rows) if len(row) != len(rows[0])), None):
        raise ReadError(
            f"{odd} and {clips[0]} lie at different depths. Arrange all clips as label/clip or as"
            " speaker/label/clip."
        )
    # In clip/frames/1.jpg, the clip is the folder above the one that holds the images.
    wrapped = (
        clips[0].is_dir()
        and len({c.name for c in clips}) == 1
        and not any(map(str.isdigit, clips[0].name))
    )
    levels, depth = [], len(rows[0]) - 1 - wrapped
    for level in range(depth):
        children = defaultdict(set)
        for row in rows:
            children[row[:level]].add(row[level])
        names = tuple(row[level] for row in rows)
        if any(len(c) > 1 for c in children.values()) or (
            level == depth - 1 and len(set(names)) > 1
        ):
            levels.append(names)
    if not levels and depth > 0:
        levels.append(tuple(row[depth - 1] for row in rows))
    if len(levels) not in (1, 2):
        raise ReadError(
            f"{clips[0]} lies under {len(levels)} levels of folders that differ. Arrange the clips"
            " as label/clip or as speaker/label/clip, or list them in a CSV manifest."
        )
    return levels


def load_folder(path: str | os.PathLike[str], *, rate: float | None = None) -> Bunch:
    """List your own clips with their labels. No clip is opened yet.

    Parameters
    ----------
    path : str or path
        A tree of ``label/clip`` or ``speaker/label/clip``, where a clip is a video file or a
        folder of numbered frames. Levels with only one folder are passed through, and hidden
        files are passed over. Or a CSV manifest, with the columns ``path`` and either ``label`` or
        ``transcript``, and optionally ``speaker``, ``start`` and ``end`` in seconds, ``audio``,
        and further columns of videos.
    rate : float, optional
        Frames a second of the folders of frames. By default 25.

    Returns
    -------
    Bunch
        ``data``: paths, or `Clip` objects where a path is not enough; one column for each of
        ``views`` if there are several. ``target``: strings. ``groups``: speakers, or None.
        ``transcripts``: whether the manifest called its targets that.
    """
    root = Path(path)
    if root.is_file():
        return read_manifest(root, rate)
    if not root.is_dir():
        raise MissingFileError(f"{root}: there is no such folder or file. Check the path.")
    clips = find_clips(root)
    if not clips:
        raise ReadError(f"{root}: it holds no videos or folders of frames. Check the path.")
    *speakers, labels = _levels(root, clips)
    data = [Clip(clip, rate=rate) if rate and clip.is_dir() else str(clip) for clip in clips]
    return Bunch(
        data=np.array(data, dtype=object),
        target=np.array([unicodedata.normalize("NFC", label) for label in labels]),
        groups=np.array(speakers[0]) if speakers else None,
        views=["path"],
        transcripts=False,
    )
