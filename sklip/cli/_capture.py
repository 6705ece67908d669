"""Frames as a camera gives them: at their own pace, and lost if nobody takes them."""

import contextlib
import queue
import threading
import time
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import cv2

from sklip._media import open_video
from sklip._stream import as_clip
from sklip._utils import Array
from sklip.cli._inputs import with_rate
from sklip.exceptions import ReadError

_PATIENCE = 5.0  # seconds for which a camera may give nothing
_BEHIND = 0.25  # seconds of frames that may wait

#: An RGB frame, and its seconds.
Shot = tuple[Array, float]


def camera_frames(number: int) -> Iterator[Shot]:
    """Yield a camera's frames. A thread keeps taking them, so that none is stale."""
    capture = cv2.VideoCapture(number)
    waiting: queue.Queue[Shot | None] = queue.Queue()
    done, start = threading.Event(), time.monotonic()

    def take() -> None:
        while not done.is_set() and (read := capture.read())[0]:
            waiting.put((cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB), time.monotonic() - start))
            with contextlib.suppress(queue.Empty):
                while waiting.qsize() > 8:
                    waiting.get_nowait()
        waiting.put(None)

    thread = threading.Thread(target=take, daemon=True)
    try:
        if capture.isOpened():
            thread.start()
            with contextlib.suppress(queue.Empty):
                while shot := waiting.get(timeout=_PATIENCE):
                    if time.monotonic() - start - shot[1] < _BEHIND:
                        yield shot
        raise ReadError(
            "it gives no pictures: it is missing, unplugged, or in use.",
            "Close other programs that use it, allow access to it, or try another --camera.",
            source=f"camera {number}",
        )
    finally:
        done.set()
        if thread.is_alive():
            thread.join(1)
        capture.release()


def file_frames(path: Any) -> Iterator[Shot]:
    """Yield a file's frames when they would have been filmed, less those that are too late."""
    start = None
    for frame in open_video(as_clip(path), sound=False):
        start = time.monotonic() - frame.time if start is None else start
        if (early := start + frame.time - time.monotonic()) > -_BEHIND:
            time.sleep(max(0, early))
            yield frame.rgb, frame.time


def frames(options: Namespace) -> Any:
    """Return the frames of the file or camera that the options name, to use in ``with``."""
    return contextlib.closing(
        file_frames(with_rate(options.file, options.rate))
        if options.file
        else camera_frames(options.camera)
    )  # type: ignore[type-var]
