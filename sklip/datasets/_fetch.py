"""Public corpora, downloaded from Zenodo once."""

import contextlib
import os
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from sklip._media import cache_folder, download, write_problem
from sklip.datasets._corpora import load_grid, load_lombard_grid
from sklip.exceptions import ReadError

GRID_URL = "https://zenodo.org/records/3625687/files/{name}?download=1"
LOMBARD_URL = "https://zenodo.org/records/3736465/files/{name}?download=1"
#: An archive without an entry is checked by its own CRCs alone.
CHECKSUMS = {
    "s1.zip": "md5:cbd6556668f061b5c3681bc722659b39",
    "lombardgrid_front.zip": "md5:63b546f53267ae3f4cffe0c772317ce1",
    "lombardgrid_side.zip": "md5:7fdc4b94f1b04de896e890f4ade355e0",
    "lombardgrid_audio.zip": "md5:fa0cfc739705323b53ba50e148b3a144",
}


def _unpacked(url: str, name: str, home: str | os.PathLike[str] | None, progress: bool) -> Path:
    """Return the folder of an archive's contents. It exists only once it is whole."""
    archive = (Path(home).expanduser() if home else cache_folder()) / name
    folder, address = archive.with_suffix(""), url.format(name=archive.name)
    if os.path.isdir(folder):
        return folder
    if problem := write_problem(folder.parent):
        raise ReadError(f"{archive.name} cannot be kept: {problem}.", "Pass another as data_home.")
    try:
        download(address, CHECKSUMS.get(archive.name), archive, timeout=60, progress=progress)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            with zipfile.ZipFile(archive) as contents:
                contents.extractall(Path(scratch) / "contents")
            (Path(scratch) / "contents").rename(folder)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        if isinstance(error, zipfile.BadZipFile):
            archive.unlink(missing_ok=True)
        # Another process that finishes first takes the folder's name, and removes the archive.
        if not folder.is_dir():
            raise ReadError(
                f"{address} could not be fetched ({error}).", f"Try again, or save it as {archive}."
            ) from error
    with contextlib.suppress(OSError):  # It is gone already, or Windows has it open elsewhere.
        archive.unlink()
    return folder


def fetch_grid(
    speakers: int | Iterable[int] = (1,),
    *,
    data_home: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Bunch:
    """Download speakers of GRID (Cooke, Barker, Cunningham and Shao 2006, CC BY 4.0).

    Parameters
    ----------
    speakers : int or iterable of int, default=(1,)
        From 1 to 34, but not 21, who has no video.
    data_home : str or path, optional
        Where downloads are kept. By default in the user's cache folder.
    progress : bool, default=True

    Returns
    -------
    Bunch
        As `load_grid` gives it.
    """
    numbers = np.ravel(speakers if np.isscalar(speakers) else list(speakers)).tolist()  # type: ignore[arg-type]
    if not numbers or not set(numbers) <= set(range(1, 35)) - {21}:
        raise ValueError(f"speakers is {numbers}. Choose from 1 to 34, but not 21.")
    parts = [load_grid(_unpacked(GRID_URL, f"grid/s{n}.zip", data_home, progress)) for n in numbers]
    joined = {
        key: np.concatenate([part[key] for part in parts]) for key in ("data", "target", "groups")
    }
    return Bunch(**joined, words=[words for part in parts for words in part.words])


def fetch_lombard_grid(
    *,
    data_home: str | os.PathLike[str] | None = None,
    as_frame: bool = False,
    progress: bool = True,
) -> Bunch:
    """Download Lombard GRID: 54 speakers from the front and the side, with audio (CC BY 4.0).

    Parameters
    ----------
    data_home : str or path, optional
        Where downloads are kept. By default in the user's cache folder.
    as_frame : bool, default=False
        Give ``data`` as a pandas DataFrame.
    progress : bool, default=True

    Returns
    -------
    Bunch
        As `load_lombard_grid` gives it.
    """
    for column in ("front", "side", "audio"):
        folder = _unpacked(LOMBARD_URL, f"lombard/lombardgrid_{column}.zip", data_home, progress)
    corpus = load_lombard_grid(folder.parent)
    if as_frame:
        import pandas as pd

        corpus.data = pd.DataFrame(corpus.data, columns=corpus.columns)
    return corpus
