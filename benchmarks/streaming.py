"""Timings of few takes, long recordings and live reading. Run by speed.py."""

import os
import tempfile
import time

import cv2
import numpy as np
from dtaidistance import dtw_ndim

import sklip
from sklip.datasets import GRID_GRAMMAR
from sklip.datasets._synthetic import write_video
from sklip.metrics import word_error_rate

import peers
import protocols
from timing import QUICK, compare, measured, seconds


def few_takes():
    task = protocols.names(5, "same")
    X, y = [task.clips[i] for i in task.folds[0].train], task.target[task.folds[0].train]
    reader = sklip.make_word_reader(cropped=True).set_params(mouthroitransformer__cache_size=0)
    print(f"the default reader fits {len(X)} clips in {seconds(lambda: reader.fit(X, y), 2):.1f} s")
    crops = reader[0].transform(X)
    each = seconds(lambda: sklip.LipEncoder().fit_transform(crops), 1)
    features = sklip.LipEncoder().fit_transform(crops)
    takes = [np.float64(clip.frames) for clip in features[:, 0]]
    print(f"LipEncoder: {1000 * each / sum(map(len, takes)):.2f} ms a frame")
    model, block = sklip.TemplateClassifier().fit(features, y), ((0, len(X)), (len(X), 2 * len(X)))
    peer = seconds(lambda: dtw_ndim.distance_matrix_fast(takes * 2, block=block, parallel=False), 1)
    ours = seconds(lambda: model.predict(features))
    compare("TemplateClassifier.predict, 100 x 100", ours, "dtaidistance, in C", peer)


def long_recordings():
    """GRID sentences in a row, repeated up to the length. Only the costs mean anything."""
    corpus, reader = protocols.grid(), sklip.make_sentence_reader(grammar=GRID_GRAMMAR)
    crops, y = reader[0].fit_transform(corpus.data[::8])[:, 0], corpus.target[::8].tolist()
    for n in (1, 12)[: 2 - QUICK]:
        X = [sklip.Stream(np.vstack([clip.frames for clip in crops] * n), 25)]
        text, model = [". ".join(y * n)], reader[1:]
        took, memory = measured(lambda X=X, t=text, m=model: sklip.align(m.fit(X, t), X, t))
        print(f"fit and align {5 * n} minutes: {took:.0f} s, {memory:.0f} MB", flush=True)


def cameras():
    corpus, reader = protocols.grid(), sklip.make_sentence_reader(grammar=GRID_GRAMMAR)
    reader.fit(corpus.data[::8], corpus.target[::8])
    frames = np.vstack([sklip.io.read_video(path).frames for path in corpus.data[3::80]])
    with tempfile.TemporaryDirectory() as folder:
        for n in (1, 10)[: 2 - QUICK]:
            write_video(sklip.Stream(np.vstack([frames] * n), 25), path := f"{folder}/{n}.mp4")
            took, memory = measured(lambda p=path: sklip.transcribe(reader, [p]))
            print(f"transcribe {30 * n} s: {30 * n / took:.0f}x real time, {memory:.0f} MB more")
        filed = [word.word for word in sklip.transcribe(reader, [f"{folder}/1.mp4"])[0]]
        for size in ((640, 480), (1280, 720)):
            shots = np.array([framed(frames[i * 5 // 6], size) for i in range(450)])
            pushes, found = _live(reader, shots)
            differ = word_error_rate([filed[: len(found)]], [found])
            print(
                f"live at {size}: {15 / sum(pushes):.0f}x real time, slowest push in 100"
                f" {1000 * np.percentile(pushes, 99):.0f} ms, {differ:.0%} unlike the file"
            )
            if "MEDIAPIPE_PYTHON" in os.environ and size[0] == 640:
                write_video(sklip.Stream(shots, 30), path := f"{folder}/live.mp4")
                ours = seconds(lambda p=path: _live(reader, _decoded(p)), 1)
                compare("LiveReader", ours, "mediapipe", *peers.elsewhere("mediapipe", path))
    print(f"LiveReader is ready in {seconds(lambda: sklip.LiveReader(reader), 1):.2f} s")


def framed(frame, size):
    frame = cv2.resize(frame, (size[1] * 5 // 4, size[1]))
    side = (size[0] - frame.shape[1]) // 2
    return cv2.copyMakeBorder(frame, 0, 0, side, side, cv2.BORDER_REPLICATE)


def _decoded(path):
    capture = cv2.VideoCapture(path)
    while (image := capture.read()[1]) is not None:
        yield cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def _live(reader, shots):
    live, pushes, found = sklip.LiveReader(reader), [], []
    for number, shot in enumerate(shots):
        start = time.perf_counter()
        found += live.push(shot, number / 30)
        pushes.append(time.perf_counter() - start)
    return pushes, [word.word for word in found + live.close()]


PARTS = few_takes, long_recordings, cameras
