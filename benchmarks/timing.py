"""Timing two things side by side, on one core. It needs Linux."""

import ctypes
import os
import sys
import threading
import time

import cv2
import psutil
from threadpoolctl import threadpool_limits

from sklip._utils import BoundedCache
from sklip.features import _encoder

QUICK = "--quick" in sys.argv
CORES = os.sched_getaffinity(0)


def one_core():
    """Pin this process, and those that it starts, to one core and one thread."""
    os.sched_setaffinity(0, {min(CORES)})
    cv2.setNumThreads(1)
    threadpool_limits(1)


def seconds(function, repeats=3):
    """Return the best of a few runs, so that compilation and a cold disk do not count."""
    times = []
    for _ in range(repeats):
        _encoder.CACHE = BoundedCache()  # Each run must encode for itself.
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def measured(function):
    """Return the seconds of one run, and the megabytes by which memory peaked above its start."""
    ctypes.CDLL(None).malloc_trim(0)  # Memory that earlier runs freed would hide this one's.
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        return seconds(function, 1), (max(sizes) - sizes[0]) / 1e6
    finally:
        done.set()


def compare(what, ours, peer_name, peer):
    print(
        f"{what:52} {ours:8.4f} s   {peer_name:26} {peer:8.4f} s   {peer / ours:6.1f}x", flush=True
    )
