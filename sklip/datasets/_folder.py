"""Users' own clips, from a tree of folders or a manifest."""

import os
import warnings
from collections import defaultdict
from itertools import repeat
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from sklip._stream import Clip
from sklip._utils import fold, unify
from sklip.datasets._finding import find_clips, is_array
from sklip.datasets._manifest import read_manifest
from sklip.datasets._splits import refuse_conflicts, split_of
from sklip.datasets._takes import is_take, stem_of, without_takes
from sklip.exceptions import MissingFileError, ReadError

#: For each depth below the root, the name that each clip's path has there.
Levels = dict[int, list[str]]


def _levels(root: Path, clips: list[Path]) -> tuple[Levels, list[str]]:
    """Return the levels of folders above the clips, and the clips' own names."""
    rows = [clip.relative_to(root).parts for clip in clips]
    if odd := next((clip for clip, row in zip(clips, rows) if len(row) != len(rows[0])), None):
        raise ReadError(
            f"{odd} and {clips[0]} lie at different depths.",
            "Arrange all clips as label/clip or as speaker/label/clip.",
        )
    levels = [unify(names) for names in zip(*rows)] or [[root.name]]
    # In clip/frames/1.jpg, the clip is the folder above the one that holds the images.
    alike = len(set(levels[-1])) == 1 and not any(map(str.isdigit, clips[0].name))
    if alike and clips[0].is_dir() and len(levels) > 1:
        levels.pop()
    return dict(enumerate(levels[:-1])), levels[-1]


def _pop_splits(levels: Levels) -> np.ndarray | None:
    """Take out the first level whose folders are all named as splits, and return its splits."""
    for depth, names in levels.items():
        # Val and Dev alone are two people.
        if all(map(split_of, set(names))) and set(map(fold, set(names))) != {"val", "dev"}:
            return np.array([split_of(name) for name in levels.pop(depth)])
    return None


def _telling(levels: Levels) -> list[int]:
    """Return the depths at which folders tell the clips apart."""
    depths, rows = [], list(zip(*levels.values()))
    for place, (depth, names) in enumerate(levels.items()):
        children = defaultdict(set)
        for row in rows:
            children[row[:place]].add(row[place])
        last = depth == max(levels)
        if any(len(c) > 1 for c in children.values()) or (last and len(set(names)) > 1):
            depths.append(depth)
    return depths


def _names_words(clips: list[Path], names: list[str]) -> bool:
    """Tell folders of frames that are named like ``hello_1``, ``hello_2`` and ``bye_1``."""
    stems = unify(map(stem_of, names))
    return (
        all(clip.is_dir() for clip in clips)
        and 1 < len(set(stems)) < len(set(names))
        and all(len(stem) > 1 and not any(map(str.isdigit, stem)) for stem in stems)
        and not any(map(is_take, names))
    )


def _read_tree(root: Path, clips: list[Path]) -> Bunch:
    """Return the labels, speakers and splits that the folders give."""
    levels, names = _levels(root, clips)
    splits = _pop_splits(levels)
    if len(levels) > 1:
        *_, parents, lowest = levels.values()
        # A lone folder "word" above word_1 and word_2 is no label.
        if all(map(is_take, lowest, parents if len(set(parents)) > 1 else repeat(""))):
            levels.popitem()
    depths = _telling(levels)
    if _names_words(clips, names):
        if not depths:
            depths = [len(clips[0].relative_to(root).parts) - 1]
            levels = {depths[0]: names}
        elif len(depths) == 1 and _recur(names, levels[depths[0]]):
            warnings.warn(
                f"{clips[0]}: its label is read as {levels[depths[0]][0]!r}. If it is a take of"
                f" {stem_of(names[0])!r}, arrange the clips as speaker/label/clip.",
                stacklevel=3,
            )
    depths = depths or list(levels)[-1:]
    if len(depths) not in (1, 2):
        aside = "" if splits is None else ", apart from its split"
        raise ReadError(
            f"{clips[0]} lies under {len(depths)} levels of folders that differ{aside}.",
            "Arrange the clips as label/clip or as speaker/label/clip, or list them in a"
            " CSV manifest.",
        )
    speakers = levels[depths[0]] if len(depths) == 2 else None
    kinds = {split_of(name): name for name in sorted(set(speakers or ()))}
    if "train" in kinds and None in kinds and len(kinds) > 2:
        raise ReadError(
            f"{kinds['train']!r} is a split, and {kinds[None]!r} beside it is none.",
            "Name each of these folders train, val or test, or move it away.",
            source=root,
        )
    folders = [Path(root, *clip.relative_to(root).parts[: depths[-1] + 1]) for clip in clips]
    return Bunch(
        target=np.array(without_takes(levels[depths[-1]], folders)),
        groups=np.array(speakers) if speakers else None,
        splits=splits,
    )


def _recur(names: list[str], labels: list[str]) -> bool:
    """Tell whether the words in clips' names are found under several labels."""
    pairs = set(zip(unify(map(stem_of, names)), labels))
    return len(pairs) > len(dict(pairs))


def load_folder(path: str | os.PathLike[str], *, rate: float | None = None) -> Bunch:
    """List your own clips with their labels. No clip is read yet.

    Labels and speakers that differ only in case, spacing or the form of their accents are one.

    Parameters
    ----------
    path : str or path
        A tree of ``label/clip`` or ``speaker/label/clip``, where a clip is a video file, a
        folder of numbered frames, or a .npy or .npz file. A level of splits, such as ``train``
        and ``test``, may lie at any depth. Levels with only one folder are passed through, and
        hidden files are passed over. Or a CSV manifest, with the columns ``path`` and either
        ``label`` or ``transcript``, and optionally ``speaker``, ``sitting``, ``split``,
        ``start`` and ``end`` in seconds, ``audio``, and further columns of videos.
    rate : float, optional
        Frames a second of the folders of frames and of the arrays. By default 25.

    Returns
    -------
    Bunch
        ``data``: paths, or `Clip` objects where a path is not enough; one column for each of
        ``views`` if there are several. ``target``: strings. ``groups``: speakers, or None.
        ``splits``: "train", "val" or "test" for each clip, or None. ``sittings``: that column,
        or None. ``transcripts``: whether the manifest called its targets that.
    """
    root = Path(path)
    if root.is_file():
        return read_manifest(root, rate)
    if not root.is_dir():
        raise MissingFileError("there is no such folder or file.", "Check the path.", source=root)
    clips = find_clips(root)
    if not clips:
        raise ReadError(
            "it holds no videos, folders of frames or arrays.", "Check the path.", source=root
        )
    data = [Clip(c, rate=rate) if rate and (c.is_dir() or is_array(c)) else str(c) for c in clips]
    corpus = Bunch(
        data=np.array(data, dtype=object),
        **_read_tree(root, clips),
        sittings=None,
        views=["path"],
        transcripts=False,
    )
    refuse_conflicts(corpus, map(Clip, clips), list(map(str, clips)))
    return corpus
