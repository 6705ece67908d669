"""The cells of a CSV file, as spreadsheets save it."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path

from sklip._media import ARRAY_SUFFIXES, VIDEO_SUFFIXES
from sklip._utils import fold, tidy
from sklip.datasets._columns import header_rank
from sklip.exceptions import ReadError

_HEADER_WITHIN = 1000  # rows


def _swallows_rows(lines: list[str], delimiter: str, folder: Path) -> bool:
    """Tell an unclosed quote from a cell that is meant to run over several lines."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # A stray quote further down closes the first, and leaves valid CSV.
    rows = [line.split(delimiter) for line in lines[1:] if delimiter in line]
    return any(
        cell.lower().endswith(VIDEO_SUFFIXES + ARRAY_SUFFIXES) or os.path.exists(folder / cell)
        for row in rows
        for cell in (cell.strip('" \n') for cell in row)
        if cell.strip("./")
    )


def _rows(lines: list[str], delimiter: str, folder: Path) -> Iterator[tuple[int, list[str] | None]]:
    """Yield each row with the number of its first line. It is None if a quote is left open."""
    reader, done = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for row in reader:
            own = lines[done : reader.line_num]
            unclosed = len(own) > 1 and _swallows_rows(own, delimiter, folder)
            yield done + 1, None if unclosed else [cell.strip() for cell in row]
            done = reader.line_num
    except csv.Error:  # The cell has outgrown the csv module's limit.
        yield done + 1, None


def read_table(file: Path) -> tuple[list[int], dict[str, list[str]]]:
    """Return the line of each row below the header, and each named column's cells, as text."""
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ReadError("it is not UTF-8 text.", "Save it as 'CSV UTF-8'.", source=file) from None
    # The further line gives a quote that is left open in the last row something to swallow.
    lines = [f"{line}\n" for line in [*text.split("\n"), ""]]
    best, top, rows = 0, 0, dict(_rows(lines, ",", file.parent))
    for delimiter in ",;\t|":
        parsed = dict(_rows(lines, delimiter, file.parent))
        for line in list(parsed)[:_HEADER_WITHIN]:
            if (rank := header_rank(parsed[line] or [])) > best:
                best, top, rows = rank, line, parsed
    if unclosed := [line for line, row in rows.items() if row is None]:
        raise ReadError(
            'a quote (") opens here and is not closed in this row.',
            'Close or remove it. Inside a quoted cell, write a quote as "".',
            source=f"{file}, line {unclosed[0]}",
        )
    if not best:
        raise ReadError(
            "no row names the columns.",
            "Give 'path', and either 'label' or 'transcript'.",
            source=file,
        )
    header = rows[top] or []
    below = {n: row for n, row in rows.items() if n > top and row and any(row) and row != header}
    return list(below), _columns(file, list(map(tidy, header)), below)


def _columns(file: Path, header: list[str], rows: dict[int, list[str]]) -> dict[str, list[str]]:
    folded = list(map(fold, header))
    if twice := [name for name in folded if name and folded.count(name) > 1]:
        raise ReadError(f"two columns are called {twice[0]!r}.", "Rename one.", source=file)
    if not rows:
        raise ReadError("it lists no clips.", "Add a row for each.", source=file)
    for line, cells in rows.items():
        if any(cells[len(header) :]):
            raise ReadError(
                "it has more cells than the header.",
                "Put quotes around any cell that holds a comma.",
                source=f"{file}, line {line}",
            )
    padded = (cells + [""] * len(header) for cells in rows.values())
    return {name: list(cells) for name, cells in zip(header, zip(*padded)) if name}
