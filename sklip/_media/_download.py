"""Cached, checksummed downloads."""

import tempfile
from pathlib import Path

_RETRIES = 2  # pooch waits one second before the first, and two before the second


def cache_folder() -> Path:
    """Return the user's cache folder for sklip."""
    import pooch

    return Path(pooch.os_cache("sklip"))


def write_problem(folder: Path) -> str:
    """Make a folder, and return why files cannot be written in it, or an empty string."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return f"the folder {folder} cannot be written to ({error.strerror})"
    return ""


def download(
    url: str, checksum: str | None, target: Path, *, timeout: float, progress: bool
) -> Path:
    """Fetch ``url`` unless ``target`` has the checksum already, trying again if it breaks off.

    The file gets its name only once it is whole, so several processes may fetch it at once.
    """
    import pooch

    pooch.get_logger().setLevel("WARNING")
    name = target.name
    store = pooch.Pooch(target.parent, "", {name: checksum}, {name: url}, retry_if_failed=_RETRIES)
    fetch = pooch.HTTPDownloader(progressbar=progress, timeout=timeout)
    return Path(store.fetch(name, downloader=fetch))
