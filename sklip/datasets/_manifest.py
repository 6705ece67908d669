"""CSV manifests: a row for each clip."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

import numpy as np
from sklearn.utils import Bunch

from sklip._media import VIDEO_SUFFIXES
from sklip._stream import Clip
from sklip._utils import fold, tidy, unify
from sklip.datasets._columns import assign_roles, name_unread, per_second
from sklip.datasets._csv import read_table
from sklip.datasets._finding import holds_pictures, is_array
from sklip.datasets._splits import refuse_conflicts, split_of
from sklip.exceptions import MissingFileError, ReadError, SklipError

Locate = Callable[[str], Path]
_ROUNDING = 0.1  # seconds by which a duration may differ from its start and end


def _seconds(text: str, column: str) -> float:
    """Return a time in seconds. It is in the column's unit, unless it names its own."""
    if clock := re.fullmatch(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)", text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    number = re.fullmatch(r"((?:\d+\.?|\d*[.,]\d+)(?:e[-+]?0?\d)?) ?(ms|s|sec)?", fold(text))
    if number:
        units = per_second(f"start {number[2]}" if number[2] else column)
        # 1,500 is one and a half to some, and fifteen hundred to others. So is 1.500 ms.
        if not re.fullmatch(rf"[1-9]\d{{0,2}}[{',.' if units > 1 else ','}]\d{{3}}", number[1]):
            return float(number[1].replace(",", ".")) / units
    raise ReadError(
        f"{text!r} in the column {column!r} is no clear time.",
        "Write it like 1.5, 1500 ms or 0:01.5, or rename the column if it does not bound"
        " the clips.",
    )


def _bounds(row: dict[str, str], roles: dict[str, str]) -> tuple[float, float | None]:
    start, end, duration = (
        _seconds(row[roles[role]], roles[role]) if role in roles and row[roles[role]] else None
        for role in ("start", "end", "duration")
    )
    if end is None and duration is not None:
        end = round((start or 0.0) + duration, 9)
    return start or 0.0, end


def _locator(folder: Path) -> Locate:
    """Return a function that finds a path however it is spelt, and lists each folder once."""

    @functools.cache
    def entries(parent: Path) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in sorted(os.listdir(parent)) if os.access(parent, os.R_OK) else ():
            names[fold(name)].append(name)
        return names

    def locate(name: str) -> Path:
        typed = name.replace("\\", "/")
        for path in (folder / name, folder / typed):
            if os.path.exists(path):
                return path
        fits = [folder]
        for part in Path(typed).parts:
            fits = [
                parent / entry
                for parent in filter(os.path.isdir, fits)
                for entry in entries(parent).get(fold(part), [part])
                if os.path.exists(parent / entry)
            ]
        if len(fits) > 1:
            raise ReadError(f"{name!r} may be {fits[0]} or {fits[1]}.", "Spell it as on the disk.")
        return fits[0] if fits else folder / typed

    return locate


def _is_view(column: str, cells: list[str], paths: list[str], locate: Locate) -> bool:
    """Tell a column of further clips from one of notes, landmarks or the clips' bare names."""
    if all(cell == PureWindowsPath(path).name for cell, path in zip(cells, paths)):
        return False
    cells, called = list(filter(None, cells)), fold(column).startswith(("path", "view"))
    if any(cell.lower().endswith(VIDEO_SUFFIXES) for cell in cells):
        return True
    if array := next(filter(is_array, cells), None):
        among_arrays, path = is_array(paths[0]), locate(array)
        pictures = os.path.exists(path) and holds_pictures(path)
        return (called and among_arrays) or (pictures and (called or among_arrays))
    return called and any(os.path.isdir(locate(cell)) for cell in cells)


def _clips(
    row: dict[str, str], roles: dict[str, str], views: list[str], locate: Locate, rate: float | None
) -> list[Clip | None]:
    """Check a row, and return its clip in each view."""
    for role in ("path", "label", "transcript", "speaker", "split"):
        if role in roles and not tidy(row[roles[role]]):
            raise ReadError(f"its {role} is empty.", "Fill it in, or remove the row.")
    if "split" in roles and not split_of(row[roles["split"]]):
        raise ReadError(
            f"{row[roles['split']]!r} is no split.",
            f"Write train, val or test, or rename the column {roles['split']!r}.",
        )

    def find(column: str) -> Path | None:
        path = locate(row[column]) if row.get(column) else None
        if path is not None and not os.path.exists(path):
            raise MissingFileError(
                f"there is no {path}.", "Paths count from the manifest's folder."
            )
        return path

    bounds, audio = _bounds(row, roles), find(roles.get("audio", ""))
    return [
        Clip(p, *bounds, rate if p.is_dir() or is_array(p) else None, audio) if p else None
        for p in map(find, views)
    ]


def _repeats_bounds(rows: list[dict[str, str]], roles: dict[str, str], column: str) -> bool:
    """Tell whether a column of durations agrees with the starts and ends."""
    try:
        spans = [(*_bounds(r, roles), _seconds(r[column], column)) for r in rows if r[column]]
    except ReadError:
        return False
    return all(end and abs(end - start - length) <= _ROUNDING for start, end, length in spans)


def read_manifest(file: Path, rate: float | None) -> Bunch:
    """Return the Bunch that `load_folder` describes."""
    (lines, table), locate = read_table(file), _locator(file.parent)
    # An apostrophe keeps a spreadsheet from running a cell, and is no part of its text.
    table = {name: [re.sub(r"^'(?=[-=+@])", "", c) for c in cells] for name, cells in table.items()}
    roles, rows = assign_roles(file, table), [dict(zip(table, r)) for r in zip(*table.values())]
    if {"end", "duration"} <= set(roles):
        duration = roles.pop("duration")
        if _repeats_bounds(rows, roles, duration):
            del table[duration]
    paths = table[roles["path"]]
    others = [column for column in table if column not in roles.values() and any(table[column])]
    views = [roles["path"], *(c for c in others if _is_view(c, table[c], paths, locate))]
    name_unread(file, [column for column in others if column not in views], roles)

    places, clips = [f"{file}, line {line}" for line in lines], []
    for place, row in zip(places, rows):
        try:
            clips.append(_clips(row, roles, views, locate, rate))
        except SklipError as error:
            raise error.at(place) from None
    data = np.array(
        [[str(c.path) if c and c == Clip(c.path) else c for c in row] for row in clips], object
    )
    cells = {role: table[column] for role, column in roles.items()}
    said = unify(cells["label"]) if "label" in cells else list(map(tidy, cells["transcript"]))
    corpus = Bunch(
        data=data if len(views) > 1 else data[:, 0],
        target=np.array(said),
        groups=np.array(unify(cells["speaker"])) if "speaker" in cells else None,
        sittings=np.array(unify(cells["sitting"])) if "sitting" in cells else None,
        splits=np.array(list(map(split_of, cells["split"]))) if "split" in cells else None,
        views=["path", *(view.lower() for view in views[1:])],
        transcripts="transcript" in cells,
    )
    refuse_conflicts(corpus, (row[0] for row in clips if row[0]), places)
    return corpus
