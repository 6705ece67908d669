"""Synthetic talking faces, for demonstrations and tests. They say nothing about accuracy."""

import itertools
import os
from numbers import Integral
from pathlib import Path

import av
import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from sklearn.utils import Bunch, check_random_state, check_scalar

from sklip._media import SAMPLE_RATE
from sklip._stream import Stream, Word, as_column
from sklip._utils import Array, check_choice, check_counts
from sklip.datasets._drawing import FRAME, MOUTH_CENTRE, Look, draw_head, draw_lips, random_look

_RATE = 25
_WORDS = ("mama", "fifi", "lulu", "mia", "fool", "sofa", "alm", "oasis", "sumo", "lima")
# opening, spread, teeth; voicing, hiss, first and second formant in kHz
_SOUNDS = {
    " ": (0.0, 0.55, 0.0, 0.0, 0.0, 0.5, 1.5),
    "a": (1.0, 0.65, 0.2, 1.0, 0.0, 0.8, 1.25),
    "i": (0.35, 1.0, 0.8, 0.8, 0.0, 0.3, 2.4),
    "o": (0.75, 0.2, 0.0, 0.9, 0.0, 0.5, 0.9),
    "u": (0.3, 0.0, 0.0, 0.7, 0.0, 0.3, 0.7),
    "m": (0.0, 0.35, 0.0, 0.25, 0.0, 0.2, 1.1),
    "f": (0.15, 0.65, 1.0, 0.0, 0.08, 0.4, 1.3),
    "s": (0.25, 0.85, 1.0, 0.0, 0.3, 0.4, 1.9),
    "l": (0.55, 0.6, 0.5, 0.5, 0.0, 0.4, 1.6),
}


def _articulate(words: list[str], rng: np.random.Generator) -> tuple[Array, list[Word]]:
    """Return the rows of `_SOUNDS` at 100 Hz, gliding from sound to sound, and the word times."""
    pace, timed = rng.uniform(0.85, 1.15), []
    sounds = " " * rng.integers(16, 30)
    for word in words:
        start = len(sounds)
        sounds += "".join(letter * round(13 * pace * rng.uniform(0.8, 1.2)) for letter in word)
        timed.append(Word(word, start / 100, len(sounds) / 100))
        sounds += " " * rng.integers(0, 5)
    sounds += " " * rng.integers(16, 30)
    sounds += " " * (-len(sounds) % 4)
    track = np.array([_SOUNDS[letter] for letter in sounds])
    lips, voice = gaussian_filter1d(track[:, :3], 3, 0), gaussian_filter1d(track[:, 3:], 1, 0)
    return np.hstack([lips, voice]), timed


def _voice(track: Array, pitch: float, rng: np.random.Generator) -> Stream:
    harmonics = pitch * np.arange(1, 3000 // pitch)
    formants = sum(np.exp(-(((harmonics - 1000 * f[:, None]) / 170) ** 2)) for f in track.T[5:])
    hop = SAMPLE_RATE // 100
    levels = np.repeat((formants + 0.02) * track[:, 3:4], hop, axis=0).astype(np.float32)
    phases = np.outer(np.arange(len(levels)) / SAMPLE_RATE, 2 * np.pi * harmonics)
    voiced = np.einsum("th,th->t", levels, np.sin(phases.astype(np.float32)))
    hiss = np.diff(rng.normal(size=len(levels) + 1)) * (np.repeat(track[:, 4], hop) + 0.004)
    return Stream((0.12 * (voiced + hiss)).astype(np.float32), SAMPLE_RATE)


def _film(look: Look, view: str, poses: Array, mouths: bool, rng: np.random.Generator) -> Array:
    head, shape = draw_head(look, view), FRAME
    phase = np.arange(len(poses))[:, None] / _RATE * rng.uniform(1, 2, 2) + rng.uniform(0, 6, 2)
    shifts = 3 * np.sin(phase)
    if mouths:
        centre = [FRAME[1] / 2, FRAME[0] * 0.44] + look.width * np.array(MOUTH_CENTRE[view])
        shape, shifts = (48, 64), 0.1 * shifts + [32, 22] - centre
    frames = []
    for pose, (x, y) in zip(poses, shifts):
        image = draw_lips(head, look, view, pose)
        image = cv2.warpAffine(
            image, np.array([[1, 0, x], [0, 1, y]]), shape[::-1], borderMode=cv2.BORDER_REPLICATE
        )
        frames.append(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if mouths else image)
    return np.stack(frames)


def write_video(clip: Stream, path: str | os.PathLike[str]) -> None:
    """Write a Stream of uint8 images, and its samples if it has any, to an MP4 file."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with av.open(os.fspath(path), "w") as container:
        video = container.add_stream("mpeg4", rate=round(clip.rate))
        video.cctx.height, video.cctx.width = clip.shape[1:3]
        video.cctx.bit_rate, video.cctx.qmax = 10**8, 2
        video.cctx.thread_count = 2  # The pixels depend on it, and must not on the machine.
        if clip.soundtrack is not None:
            rate = int(clip.soundtrack.rate)
            audio = container.add_stream("aac", rate=rate, layout="mono")
            sound = av.AudioFrame.from_ndarray(clip.soundtrack.frames[None].copy(), "fltp", "mono")
            sound.sample_rate, sound.pts = rate, 0
            container.mux(audio.encode(sound) + audio.encode(None))
        for image in clip.frames:
            layout = "gray" if image.ndim == 2 else "rgb24"
            container.mux(video.encode(av.VideoFrame.from_ndarray(image.copy(), layout)))
        container.mux(video.encode(None))


def make_talking_faces(
    *,
    n_words: int = 4,
    n_speakers: int = 3,
    n_takes: int = 3,
    sentence_length: int = 1,
    views: tuple[str, ...] = ("frontal",),
    mouths: bool = False,
    folder: str | os.PathLike[str] | None = None,
    random_state: int | np.random.RandomState | None = None,
) -> Bunch:
    """Draw synthetic faces that say made-up words, with sound.

    There are ``n_speakers * n_words * n_takes`` clips, at 25 Hz.

    Parameters
    ----------
    n_words : int, default=4
        The size of the vocabulary, at most 10.
    n_speakers : int, default=3
    n_takes : int, default=3
        Clips of each word by each speaker.
    sentence_length : int, default=1
        Words in a clip. Those after the first are drawn at random.
    views : tuple of {"frontal", "profile"}, default=("frontal",)
        The cameras.
    mouths : bool, default=False
        Give grey 48x64 mouths in place of whole faces in colour.
    folder : str or path, optional
        Write the clips there as ``view/speaker/words/take.mp4``, and return their paths.
    random_state : int or RandomState, optional

    Returns
    -------
    Bunch
        ``data``: Streams or paths, of shape ``(n,)`` for one view and ``(n, n_views)`` for
        more. ``target``: transcripts. ``groups``: speakers. ``takes``: repetitions, from 1.
        ``words``: the true word times.

    Examples
    --------
    >>> faces = make_talking_faces(n_speakers=2, n_takes=1, mouths=True, random_state=0)
    >>> faces.data.shape, faces.target[:4].tolist()
    ((8,), ['mama', 'fifi', 'lulu', 'mia'])
    """
    check_scalar(n_words, "n_words", Integral, min_val=1, max_val=len(_WORDS))
    check_counts((n_speakers, n_takes, sentence_length), "(n_speakers, n_takes, sentence_length)")
    for view in views:
        check_choice(view, "a view", tuple(MOUTH_CENTRE))
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    cells: list[Stream | str] = []
    rows, times = [], []
    for speaker in (f"speaker{i + 1}" for i in range(n_speakers)):
        look, pitch = random_look(rng), rng.uniform(100, 180)
        for word, take in itertools.product(_WORDS[:n_words], range(1, n_takes + 1)):
            words = [word, *rng.choice(_WORDS[:n_words], sentence_length - 1).tolist()]
            track, timed = _articulate(words, rng)
            sound, poses = _voice(track, pitch, rng), track[2::4, :3] * rng.uniform(0.9, 1, 3)
            for view in views:
                clip = Stream(_film(look, view, poses, mouths, rng), _RATE, soundtrack=sound)
                if folder is None:
                    cells.append(clip)
                else:
                    cells.append(
                        os.path.join(folder, view, speaker, "_".join(words), f"{take}.mp4")
                    )
                    write_video(clip, str(cells[-1]))
            rows.append((" ".join(words), speaker, take))
            times.append(tuple(timed))
    data = as_column(cells).reshape((-1, len(views)) if len(views) > 1 else -1)
    target, groups, takes = map(np.array, zip(*rows))
    return Bunch(data=data, target=target, groups=groups, takes=takes, words=times)
