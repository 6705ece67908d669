"""Public corpora, and synthetic talking faces."""

from sklip.datasets._corpora import (
    GRID_GRAMMAR,
    load_avletters,
    load_grid,
    load_lombard_grid,
    load_miracl,
)
from sklip.datasets._fetch import fetch_grid, fetch_lombard_grid
from sklip.datasets._finding import find_clips
from sklip.datasets._folder import load_folder
from sklip.datasets._splitting import split_takes
from sklip.datasets._synthetic import make_talking_faces, write_video

__all__ = [
    "GRID_GRAMMAR",
    "fetch_grid",
    "fetch_lombard_grid",
    "load_avletters",
    "load_folder",
    "load_grid",
    "load_lombard_grid",
    "load_miracl",
    "make_talking_faces",
    "split_takes",
]
