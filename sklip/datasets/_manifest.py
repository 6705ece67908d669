"""CSV manifests, as spreadsheets save them."""

import csv
import io
import re
import unicodedata
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from sklip._stream import Clip
from sklip.exceptions import MissingFileError, ReadError, SklipError
from sklip.io._folder import VIDEO_SUFFIXES

_KNOWN = ("path", "label", "transcript", "speaker", "start", "end", "audio")


def _records(file: Path) -> dict[int, dict[str, str]]:
    """Return the rows below the header, by line number. Every value stays text."""
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ReadError(f"{file}: it is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = {line: [cell.strip() for cell in row] for line, row in enumerate(reader, 1)}
        except csv.Error as error:
            raise ReadError(f"{file}, line {reader.line_num}: {error}. Save it as CSV.") from None
        for top, row in rows.items():
            header = [name.lower() for name in row]
            if "path" in header and ("label" in header) != ("transcript" in header):
                below = {
                    n: cells for n, cells in rows.items() if n > top and any(cells) and cells != row
                }
                return _named(file, header, below)
    raise ReadError(
        f"{file}: no row names the columns. Give 'path', and either 'label' or 'transcript'."
    )


def _named(file: Path, header: list[str], rows: dict[int, list[str]]) -> dict[int, dict[str, str]]:
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise ReadError(f"{file}: two columns are called {twice[0]!r}. Rename one.")
    if not rows:
        raise ReadError(f"{file}: it lists no clips. Add a row for each.")
    for line, cells in rows.items():
        if any(cells[len(header) :]):
            raise ReadError(
                f"{file}, line {line}: it has more cells than the header. Put quotes around any"
                " cell that holds a comma."
            )
    return {line: dict(zip(header, cells + [""] * len(header))) for line, cells in rows.items()}


def _seconds(text: str) -> float | None:
    if not text:
        return None
    # 1,500 is a second and a half to some, and 25 minutes to others.
    ambiguous = re.fullmatch(r"[1-9]\d{0,2},\d{3}", text)
    if ambiguous or not re.fullmatch(r"(\d+\.?|\d*[.,]\d+)([eE][-+]?0?\d)?", text):
        raise ReadError(f"{text!r} is no plain number of seconds. Write it like 1.5.")
    return float(text.replace(",", "."))


def _locate(folder: Path, name: str) -> Path:
    return folder / name if (folder / name).exists() else folder / name.replace("\\", "/")


def _clip(folder: Path, row: dict[str, str], view: str, rate: float | None) -> Clip | str | None:
    if not row[view]:
        return None
    path = _locate(folder, row[view])
    audio = _locate(folder, row["audio"]) if row.get("audio") else None
    if missing := [p for p in (path, audio) if p is not None and not p.exists()]:
        raise MissingFileError(f"there is no {missing[0]}. Paths count from the manifest's folder.")
    start, end = _seconds(row.get("start", "")), _seconds(row.get("end", ""))
    clip = Clip(path, start or 0.0, end, rate if path.is_dir() else None, audio)
    return str(path) if clip == Clip(path) else clip


def read_manifest(file: Path, rate: float | None) -> Bunch:
    """Return the Bunch that `load_folder` describes."""
    records, folder = _records(file), file.parent
    columns = list(next(iter(records.values())))
    target = "label" if "label" in columns else "transcript"

    def names_clips(column: str) -> bool:
        paths = [_locate(folder, row[column]) for row in records.values() if row[column]]
        return any(p.suffix.lower() in VIDEO_SUFFIXES for p in paths) or (
            column.startswith(("path", "view")) and any(p.is_dir() for p in paths)
        )

    views = ["path", *(c for c in columns if c and c not in _KNOWN and names_clips(c))]
    data = np.empty((len(records), len(views)), dtype=object)
    for cells, (line, row) in zip(data, records.items()):
        try:
            for column in ("path", target, "speaker"):
                if row.get(column) == "":
                    raise ReadError(f"its {column} is empty. Fill it in, or remove the row.")
            cells[:] = [_clip(folder, row, view, rate) for view in views]
        except SklipError as error:
            raise type(error)(f"{file}, line {line}: {error}") from None

    def text(column: str) -> np.ndarray:
        values = (" ".join(row[column].split()) for row in records.values())
        return np.array([unicodedata.normalize("NFC", value) for value in values])

    return Bunch(
        data=data if len(views) > 1 else data[:, 0],
        target=text(target),
        groups=text("speaker") if "speaker" in columns else None,
        views=views,
        transcripts=target == "transcript",
    )
