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
import numpy as np

from sklip._media import cache_folder, download, write_problem
from sklip.exceptions import ModelsUnavailableError

FACE_MODEL = "face_detection_short_range.tflite"
MESH_MODEL = "face_landmark.tflite"
_BUCKET = "https://storage.googleapis.com/mediapipe-assets"
#: name: (sha256, the current address and the older one)
MODELS = {
    FACE_MODEL: (
        "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
        (
            f"{_BUCKET}/tasks/testdata/vision/{FACE_MODEL}?generation=1782184645070605",
            f"{_BUCKET}/{FACE_MODEL}?generation=1677044301978921",
        ),
    ),
    MESH_MODEL: (
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
        (
            f"{_BUCKET}/tasks/testdata/vision/{MESH_MODEL}?generation=1782184659286057",
            f"{_BUCKET}/{MESH_MODEL}?generation=1676316347980492",
        ),
    ),
}
_CASCADES = ("frontalface_alt2", "profileface", "eye")
_TIMEOUT = 4.0  # seconds of silence from the server
_loaded = threading.local()  # A network holds its input, so threads cannot share one.
_lock = threading.Lock()
_thread_counts: list[int] = []  # OpenCV's, as each thread that is at work found it


def model_folder(*, fetch: bool = True) -> Path:
    """Return a folder that holds both models, intact, or raise `ModelsUnavailableError`."""
    named = os.environ.get("SKLIP_MODELS")
    folder = Path(os.path.expanduser(named)) if named else cache_folder()
    for name, (checksum, urls) in MODELS.items():
        file = folder / name
        if not (cause := _flaw(file, checksum)):
            continue
        if fetch and not named:
            cause = write_problem(folder) or _fetch(urls, checksum, file)
        # Another process may have fetched it meanwhile.
        if cause and _flaw(file, checksum):
            current = " and ".join(urls[0] for _, urls in MODELS.values())
            raise ModelsUnavailableError(
                f"The face models cannot be had: {cause}.",
                f"Save {current} in a folder, each under its own name, and set"
                " SKLIP_MODELS to that folder.",
            )
    return folder


def _flaw(file: Path, checksum: str) -> str:
    """Return what is wrong with a model's file, or an empty string."""
    try:
        found = hashlib.sha256(file.read_bytes()).hexdigest()
    except FileNotFoundError:
        return f"{file} is missing"
    except OSError as error:
        return f"{file} cannot be read ({error.strerror})"
    return "" if found == checksum else f"{file} is damaged"


@functools.cache  # A process waits for a failing download once.
def _fetch(urls: tuple[str, ...], checksum: str, file: Path) -> str:
    """Download a model from the first address that has it. Return why none did, or ""."""
    failures = []
    for url in urls:
        try:
            download(url, f"sha256:{checksum}", file, timeout=_TIMEOUT, progress=False)
            return ""
        except (OSError, ValueError) as error:
            failures.append("wrong checksum" if type(error) is ValueError else type(error).__name__)
    return f"downloading {file.name} failed ({', then '.join(failures)})"


def network(name: str) -> Any:
    """Return this thread's copy of a model."""
    if name not in vars(_loaded):
        # On Windows, OpenCV cannot open a path with letters beyond ASCII, so it is given bytes.
        content = np.frombuffer((model_folder() / name).read_bytes(), np.uint8)
        vars(_loaded)[name] = cv2.dnn.readNetFromTFLite(content)
    return vars(_loaded)[name]


def _cascade_file(name: str) -> Path:
    return Path(cv2.data.haarcascades, f"haarcascade_{name}.xml")


def cascade_problem() -> ModelsUnavailableError | None:
    """Return why this build of OpenCV cannot run the cascades, if it cannot."""
    if not hasattr(cv2, "CascadeClassifier"):
        lack = "has no CascadeClassifier"
    elif not hasattr(cv2, "data") or not all(_cascade_file(name).is_file() for name in _CASCADES):
        lack = "comes without the cascade files"
    else:
        return None
    return ModelsUnavailableError(
        f"The cascades cannot run: this build of OpenCV {cv2.__version__} {lack}.",
        "Use detector='blazeface', which runs on any build, or run `pip install"
        ' --force-reinstall --no-deps "opencv-contrib-python>=5.1"`, with "-headless"'
        " after the name on a server.",
    )


def cascade(name: str) -> Any:
    """Return this thread's copy of a stock Haar cascade, or raise `ModelsUnavailableError`."""
    if name not in vars(_loaded):
        if problem := cascade_problem():
            raise problem
        text = _cascade_file(name).read_text("utf-8")  # not by OpenCV, as with the networks
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        classifier = cv2.CascadeClassifier()
        classifier.read(storage.getFirstTopLevelNode())
        vars(_loaded)[name] = classifier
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
