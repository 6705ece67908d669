"""Google's two face models and OpenCV's cascades: finding them, and running them in threads."""

import functools
import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2

from sklip.exceptions import ModelsUnavailableError
from sklip.io._download import cache_folder, download

FACE_MODEL = "face_detection_short_range.tflite"
MESH_MODEL = "face_landmark.tflite"
URL = "https://storage.googleapis.com/mediapipe-assets/{name}?generation={generation}"
#: name: (sha256, generation)
MODELS = {
    FACE_MODEL: (
        "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
        1677044301978921,
    ),
    MESH_MODEL: (
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
        1676316347980492,
    ),
}
_TIMEOUT = 4.0  # seconds of silence from the server
_loaded = threading.local()  # A network holds its input, so threads cannot share one.
_lock = threading.Lock()
_thread_counts: list[int] = []  # OpenCV's, as each thread that is at work found it


def model_folder() -> Path:
    """Return a folder that holds both models, intact, or raise `ModelsUnavailableError`."""
    named = os.environ.get("SKLIP_MODELS")
    folder = Path(named) if named else cache_folder()
    urls = {name: URL.format(name=name, generation=g) for name, (_, g) in MODELS.items()}
    for name, (checksum, _) in MODELS.items():
        file = folder / name
        if file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == checksum:
            continue
        if named:
            cause = f"{file} is {'damaged' if file.exists() else 'missing'}"
        else:
            cause = _fetch(urls[name], checksum, file)
        if cause:
            raise ModelsUnavailableError(
                f"The face models cannot be had: {cause}. Save {' and '.join(urls.values())}"
                " in a folder, each under its own name, and set SKLIP_MODELS to that folder."
            )
    return folder


@functools.cache  # A process waits for a failing download once.
def _fetch(url: str, checksum: str, file: Path) -> str:
    """Download a model, and return why that failed, or an empty string."""
    try:
        download(url, f"sha256:{checksum}", file, timeout=_TIMEOUT, progress=False)
    except (OSError, ValueError) as error:
        return f"downloading {file.name} failed ({type(error).__name__})"
    return ""


def network(name: str) -> Any:
    """Return this thread's copy of a model."""
    if name not in vars(_loaded):
        engine = [cv2.dnn.ENGINE_CLASSIC] if cv2.__version__.startswith("5.0.") else []
        vars(_loaded)[name] = cv2.dnn.readNetFromTFLite(str(model_folder() / name), *engine)
    return vars(_loaded)[name]


def cascade(name: str) -> Any:
    """Return this thread's copy of one of OpenCV's stock Haar cascades."""
    if name not in vars(_loaded):
        vars(_loaded)[name] = cv2.CascadeClassifier(
            f"{cv2.data.haarcascades}haarcascade_{name}.xml"
        )
    return vars(_loaded)[name]


@contextmanager
def one_opencv_thread() -> Iterator[None]:
    """Keep OpenCV to one thread. That holds for the process, so the last to leave undoes it."""
    with _lock:
        _thread_counts.append(cv2.getNumThreads())
        if len(_thread_counts) == 1:
            cv2.setNumThreads(1)
    try:
        yield
    finally:
        with _lock:
            found = _thread_counts.pop()
            if not _thread_counts:
                cv2.setNumThreads(found)
