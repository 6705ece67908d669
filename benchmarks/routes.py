"""Whole jobs, through a Pipeline, a search and the command line. Run by speed.py."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline

import sklip
from sklip.datasets import GRID_GRAMMAR
from sklip.datasets._synthetic import write_video

import protocols
import scale
import streaming
from timing import CORES, QUICK, measured, seconds


def python(*arguments, repeats=1, **environment):
    """Return the seconds that a new process takes."""
    command, options = [sys.executable, *arguments], {"check": True, "capture_output": True}
    return seconds(
        lambda: subprocess.run(command, env=os.environ | environment, **options), repeats
    )


def _command(*arguments):
    """Return the seconds of a command, and the megabytes at which its process peaked."""
    command = [sys.executable, "-m", "sklip", *arguments, "--jobs", "1", "-q"]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak / 1e6


def _command_line(folder, paths):
    fit = _command("train", folder / "clips", "--cropped", "-o", folder / "model")
    use = _command("predict", folder / "model", *paths)
    return fit[0], use[0], max(fit[1], use[1])


def interfaces():
    """The default word reader on video files of mouths, by each of its three interfaces."""
    reader = sklip.make_word_reader(cropped=True).set_params(mouthroitransformer__cache_size=0)
    grid = {"blendclassifier__linear__ridgeclassifier__alpha": [1, 3]}
    search = GridSearchCV(sklip.make_word_reader(cropped=True), grid, cv=2)
    costs = {"Pipeline": {}, "GridSearchCV of 2 settings and 2 folds": {}, "command line": {}}
    reader.fit(*scale.job(*scale.FEW)[:2])
    for size in (scale.FEW, scale.USUAL, scale.MANY)[: 3 - QUICK]:
        with tempfile.TemporaryDirectory() as scratch:
            clips, y, _ = scale.job(*size)
            paths = [Path(scratch, "clips", word, f"{i}.mp4") for i, word in enumerate(y)]
            for clip, path in zip(clips, paths):
                path.parent.mkdir(parents=True, exist_ok=True)
                write_video(clip, path)
            found = [scale.cost(model, paths, y) for model in (reader, search)]
            for rows, row in zip(costs.values(), [*found, _command_line(Path(scratch), paths)]):
                rows[size] = row
    for name, rows in costs.items():
        scale.report(name, rows, scale.GROWTH)


def files():
    """All of GRID, from files to a trained sentence reader, against only decoding them."""
    corpus = protocols.grid()
    paths, y = corpus.data[:: 1 + 9 * QUICK], corpus.target[:: 1 + 9 * QUICK]

    def decode():
        for path in paths:
            with av.open(path) as container:
                container.streams.video[0].cctx.thread_count = 1
                for _ in container.decode():
                    pass

    reader, crops = sklip.make_sentence_reader(grammar=GRID_GRAMMAR), []
    clone(reader).set_params(multistreamhmmrecognizer__grammar=None).fit(paths[:9], y[:9])
    reader[0].set_params(cache_size=0)
    tracking, decoding = (
        seconds(lambda: crops.append(reader[0].fit_transform(paths)), 1),
        seconds(decode, 1),
    )
    print(f"{len(y)} files: decode {decoding:.1f} s, track {tracking:.1f} s")
    cosines = clone(reader[1].transformer_list[0][1])
    gaussians = make_pipeline(cosines, sklip.MultiStreamHMMRecognizer(grammar=GRID_GRAMMAR))
    for name, model in (("Gaussians alone", gaussians), ("the preset", reader[1:])):
        fitting, memory = measured(lambda model=model: model.fit(crops[0], y))
        ratio = (tracking + fitting) / decoding
        print(f"{name}: fit {fitting:.1f} s, {memory:.0f} MB; in all {ratio:.1f}x decoding")
    tenth = seconds(lambda: clone(reader[1:]).fit(crops[0][::10], y[::10]), 1)
    print(f"fit on a tenth of them: {tenth:.1f} s")
    print(f"predict from a file: {3 / seconds(lambda: reader.predict(paths[:1])):.0f}x real time")
    neural = sklip.make_sentence_reader("neural", grammar=GRID_GRAMMAR)
    most = np.arange(len(y)) % 5 > 0
    took = seconds(lambda: clone(neural[1:]).fit(crops[0][most], y[most]), 1)
    print(f"the neural preset fits {most.sum()} of them in {took:.0f} s")
    for network in neural[-1].emissions[1:]:
        network.set_params(n_epochs=1)
    neural.fit(corpus.data[::10], corpus.target[::10])[0].set_params(cache_size=0)
    print(f"the same, neural: {3 / seconds(lambda: neural.predict(paths[1:2])):.0f}x real time")


def search():
    """Twelve settings and ten speakers, from folders of frames, against the same on features."""
    corpus = protocols.miracl()
    rows = corpus.takes == 1
    paths, y = [clip.source for clip in corpus.data[rows]], corpus.target[rows]
    reader = sklip.make_word_reader("graph", cropped=True)
    grid = {
        "graphembeddingclassifier__penalty": [1, 3, 9],
        "graphembeddingclassifier__ridge": [1, 2, 4, 8],
    }

    def timed(model, X):
        model = GridSearchCV(model, grid, cv=LeaveOneGroupOut())
        return seconds(lambda: model.fit(X, y, groups=corpus.groups[rows]), 1)

    whole, ready = timed(reader, paths), timed(reader[-1:], reader[:-1].fit_transform(paths))
    print(f"search: {whole:.1f} s from files, {ready:.1f} s on features, {whole / ready:.2f}x")


def processes():
    """Importing, and reading one clip, in a new process."""
    base = python("-c", "import sklearn.pipeline", repeats=3)
    print(f"import sklearn.pipeline: {base:.1f} s")
    for code in ("import sklip", "from sklip import *"):
        print(f"{code}: {python('-c', code, repeats=3) / base:.2f}x that")
    corpus = protocols.grid()
    reader = sklip.make_word_reader().fit(corpus.data[::40], [s[:3] for s in corpus.target[::40]])
    with tempfile.TemporaryDirectory() as scratch:
        sklip.save(reader, model := Path(scratch) / "model")
        predict = "-m", "sklip", "predict", model, corpus.data[0]
        first, later = python(*predict, NUMBA_CACHE_DIR=scratch), python(*predict, repeats=3)
        print(f"sklip predict: {later:.1f} s; the first ever, which compiles, {first:.1f} s")


def _filmed_list(path):
    """Write ten GRID sentences in a row as a camera would: H.264 at 1280x720 and 30 fps."""
    clips = [sklip.io.read_video(clip) for clip in protocols.grid().data[5::80]]
    frames, rng = np.vstack([clip.frames for clip in clips]), np.random.default_rng(0)
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", 30, {"preset": "veryfast", "b": "4M"})
        video.cctx.width, video.cctx.height = 1280, 720
        audio = container.add_stream("aac", rate=16000, layout="mono")
        samples = np.hstack([clip.soundtrack.frames for clip in clips])
        sound = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        sound.sample_rate, sound.pts = 16000, 0
        container.mux(audio.encode(sound) + audio.encode(None))
        for i in range(len(frames) * 6 // 5):
            image = streaming.framed(frames[i * 5 // 6], (1280, 720))
            image = cv2.add(image, rng.integers(0, 4, image.shape, np.uint8))
            container.mux(video.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(video.encode(None))


def one_list():
    """From a 30 s recording of ten phrases to a saved reader, and the other commands on it."""
    with tempfile.TemporaryDirectory() as scratch:
        video, takes, model = (Path(scratch, n) for n in ("list.mp4", "takes.csv", "model"))
        _filmed_list(video)
        labels = "--labels", ",".join("abcdefghij")
        for command in (
            ("train", video, *labels, "-o", model),
            ("split", video, *labels, "-o", takes),
            ("train", takes, "-o", model),
            ("check", takes),
            ("adapt", model, takes, "-o", Path(scratch, "adapted")),
            ("transcribe", model, video),
            ("preview", video, "-o", Path(scratch, "track.png")),
        ):
            took = python("-m", "sklip", *command, repeats=2)
            print(f"sklip {command[0]} {command[1].name}: {took:.1f} s", flush=True)


def cores():
    """Tracking, and a search, on two cores against one. It unpins the process, so it runs last."""
    os.sched_setaffinity(0, CORES)
    paths, task = protocols.grid().data[::5], protocols.grid_digits()

    def track(n_jobs):
        roi = sklip.MouthROITransformer(n_jobs=n_jobs, cache_size=0)
        return [clip.digest for clip in roi.fit_transform(paths)[:, 0]]

    def searched(n_jobs):
        grid = {"graphembeddingclassifier__penalty": [1, 9]}
        model = sklip.make_word_reader("graph", cropped=True)
        model = GridSearchCV(model, grid, cv=3, n_jobs=n_jobs, refit=False)
        return model.fit(task.clips[::2], task.target[::2]).cv_results_["mean_test_score"]

    for name, run in (("tracking", track), ("a search", searched)):
        same = np.array_equal(run(1), run(2))  # This also starts the workers.
        one, two = (seconds(lambda n=n, run=run: run(n)) for n in (1, 2))
        print(f"two cores, {name}: {one / two:.2f}x, {'the same' if same else 'OTHER'} results")


PARTS = interfaces, files, search, processes, one_list, cores
