"""Cached, checksummed downloads."""

from pathlib import Path


def cache_folder() -> Path:
    """Return the user's cache folder for sklip."""
    import pooch

    return Path(pooch.os_cache("sklip"))


def download(
    url: str, checksum: str | None, target: Path, *, timeout: float, progress: bool
) -> Path:
    """Fetch ``url`` unless ``target`` has the checksum already. No partial file is left."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    fetch = pooch.HTTPDownloader(progressbar=progress, timeout=timeout)
    return Path(pooch.retrieve(url, checksum, target.name, target.parent, downloader=fetch))
