"""Public corpora, read from a folder in their own formats."""

import os
import re
from pathlib import Path

import numpy as np
import scipy.io
from sklearn.utils import Bunch

from sklip._stream import Array, Stream, Word, as_column
from sklip.exceptions import MissingFileError, ReadError
from sklip.io import read_frames
from sklip.io._folder import VIDEO_SUFFIXES, is_litter

#: The six slots of a GRID sentence: command, colour, preposition, letter, digit, adverb.
GRID_GRAMMAR = [
    ["bin", "lay", "place", "set"],
    ["blue", "green", "red", "white"],
    ["at", "by", "in", "with"],
    list("abcdefghijklmnopqrstuvxyz"),
    ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"],
    ["again", "now", "please", "soon"],
]
_GRID_SPELLING = [{word[0]: word for word in slot} for slot in GRID_GRAMMAR]
_GRID_SPELLING[4] = dict(zip("z123456789", GRID_GRAMMAR[4]))
_GRID_UNITS = 25000  # a second, in alignment files

_MIRACL_WORDS = (
    *("begin", "choose", "connection", "navigation", "next"),
    *("previous", "start", "stop", "hello", "web"),
)


def grid_sentence(code: str) -> str | None:
    """Return the sentence that a name such as ``bbaf2n`` spells, or None."""
    words = [slot.get(letter) for slot, letter in zip(_GRID_SPELLING, code)]
    return " ".join(map(str, words)) if len(code) == 6 and all(words) else None


def corpus_files(folder: str | os.PathLike[str], pattern: str) -> list[Path]:
    """Return the files below a folder that match, less hidden ones and archive litter."""
    root = Path(folder)
    if not root.is_dir():
        raise MissingFileError(f"{root}: there is no such folder. Check the path.")
    return sorted(
        path
        for path in root.rglob(pattern)
        if not any(is_litter(part) for part in path.relative_to(root).parts)
    )


def _require(found: list, folder: str | os.PathLike[str], example: str) -> None:
    if not found:
        raise ReadError(f"{folder}: no clip like {example} is in it. Give the corpus's folder.")


def _grid_speaker(path: Path, root: Path) -> str:
    parts = (root.resolve().name, *path.relative_to(root).parts[:-1])
    names = [m[1] for part in parts if (m := re.search(r"(?:^|[-_])(s\d+)(?:$|[-_.])", part))]
    return names[-1] if names else parts[-1]


def _grid_words(file: Path | None, sentence: str) -> tuple[Word, ...] | None:
    if file is None:
        return None
    try:
        rows = [line.split() for line in file.read_text("utf-8-sig").splitlines() if line.strip()]
        words = [Word(w, float(a) / _GRID_UNITS, float(b) / _GRID_UNITS) for a, b, w in rows]
    except ValueError:
        raise ReadError(f"{file}: its lines are not 'start end word'. Copy it again.") from None
    words = [w for w in words if w.word not in ("sil", "sp")]
    # Some speakers' files are reported to carry the wrong names.
    return tuple(words) if [w.word for w in words] == sentence.split() else None


def load_grid(folder: str | os.PathLike[str]) -> Bunch:
    """List the GRID sentences below a folder (Cooke, Barker, Cunningham and Shao 2006).

    Parameters
    ----------
    folder : str or path
        Holds clips named like ``bbaf2n.mpg``, at any depth, for one speaker or for several
        in folders named ``s1``, ``s2`` and so on.

    Returns
    -------
    Bunch
        ``data``: paths. ``target``: transcripts, spelt from the names. ``groups``: speakers.
        ``words``: for each clip, the word times from its ``.align`` file, or None if that is
        absent or holds another sentence.
    """
    root, files = Path(folder), corpus_files(folder, "??????.*")
    clips = [
        path for path in files if path.suffix.lower() in VIDEO_SUFFIXES and grid_sentence(path.stem)
    ]
    _require(clips, folder, "bbaf2n.mpg")
    aligns = {(_grid_speaker(p, root), p.stem): p for p in files if p.suffix == ".align"}
    speakers = [_grid_speaker(path, root) for path in clips]
    sentences = [str(grid_sentence(path.stem)) for path in clips]
    if len(set(speakers)) == 1:  # video/ and align/ beside each other, under any name
        aligns = {(speakers[0], p.stem): p for p in aligns.values()} | aligns
    return Bunch(
        data=np.array([str(path) for path in clips], dtype=object),
        target=np.array(sentences),
        groups=np.array(speakers),
        words=[
            _grid_words(aligns.get((speaker, path.stem)), sentence)
            for path, speaker, sentence in zip(clips, speakers, sentences)
        ],
    )


def _read_htk(file: Path) -> Stream:
    head = np.fromfile(file, ">i4", 3)
    values = np.fromfile(file, ">f4", offset=12).astype(np.float32)
    return Stream(values.reshape(head[0], head[2] >> 18), 1e7 / head[1])  # periods of 100 ns


def _avletters_clip(file: Path, audio: Path | None) -> Stream:
    try:
        frames = scipy.io.loadmat(file)["vid"].T.reshape(-1, 80, 60).transpose(0, 2, 1)
        sound = None if audio is None else _read_htk(audio)
    except (ValueError, KeyError, IndexError, OSError, scipy.io.matlab.MatReadError) as error:
        raise ReadError(
            f"{file}: it or its MFCCs are damaged ({error}). Copy both again."
        ) from None
    return Stream(np.ascontiguousarray(frames), 25, soundtrack=sound, source=file)


def _bunch(clips: list[Stream], rows: list[tuple[str, str, int]]) -> Bunch:
    target, groups, takes = map(np.array, zip(*rows))
    data: Array = as_column(clips)[:, 0]
    return Bunch(data=data, target=target, groups=groups, takes=takes)


def load_avletters(folder: str | os.PathLike[str]) -> Bunch:
    """Read AVLetters (Matthews, Cootes, Bangham, Cox and Harvey 2002).

    Parameters
    ----------
    folder : str or path
        Holds ``Lips/A1_Anya-lips.mat`` and so on and, optionally, the ``.mfcc`` files.

    Returns
    -------
    Bunch
        ``data``: Streams of mouths at 25 Hz, with the corpus's MFCCs as their soundtracks.
        ``target``: capital letters. ``groups``: speakers. ``takes``: repetitions, from 1.
    """
    names = {
        p: m
        for p in corpus_files(folder, "*.mat")
        if (m := re.fullmatch(r"((\w)(\d)_(.+))-lips", p.stem))
    }
    _require(list(names), folder, "Lips/A1_Anya-lips.mat")
    by_cleanness = sorted(
        corpus_files(folder, "*.mfcc"), key=lambda path: path.parent.name == "Clean"
    )
    audio = {path.stem: path for path in by_cleanness}
    clips = [_avletters_clip(path, audio.get(m[1])) for path, m in names.items()]
    return _bunch(clips, [(m[2], m[4], int(m[3])) for m in names.values()])


def load_miracl(folder: str | os.PathLike[str]) -> Bunch:
    """Read the words of MIRACL-VC1 (Rekik, Ben-Hamadou and Mahdi 2014), in grey.

    Parameters
    ----------
    folder : str or path
        Holds ``speaker/words/class/repetition/color_NNN.jpg``, or is one speaker's folder.
        Depth images and phrases are passed over.

    Returns
    -------
    Bunch
        ``data``: silent Streams at 15 Hz, of mouths or whole faces as the copy has them.
        ``target``: words. ``groups``: speakers. ``takes``: repetitions, from 1.
    """
    takes: dict[Path, list[Path]] = {}
    for file in corpus_files(folder, "words/[01][0-9]/[0-9][0-9]/color_*.jpg"):
        takes.setdefault(file.parent, []).append(file)
    _require(list(takes), folder, "F01/words/01/01/color_001.jpg")
    clips = [read_frames(files, rate=15, grey=True) for files in takes.values()]
    parts = [take.absolute().parts for take in takes]
    return _bunch(clips, [(_MIRACL_WORDS[int(p[-2]) - 1], p[-4], int(p[-1])) for p in parts])
