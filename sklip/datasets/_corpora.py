"""Public corpora, read from a folder in their own formats."""

import os
import re
from pathlib import Path

import numpy as np
import scipy.io
from PIL import Image
from sklearn.utils import Bunch

from sklip._media import VIDEO_SUFFIXES, is_litter, read_frames
from sklip._stream import Clip, Stream, Word
from sklip._utils import fold, unify
from sklip.exceptions import MissingFileError, ReadError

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
_MIRACL_RATE = 15
_MOUTH_PIXELS = 160 * 120  # Larger frames would take gigabytes over the whole of MIRACL.

_LOMBARD_COLUMNS = {"front": VIDEO_SUFFIXES, "side": VIDEO_SUFFIXES, "audio": (".wav",)}
_LOMBARD_CORRUPT = {"s32_l_pwip9p", "s32_p_bwwj2n", "s33_l_pwajza", "s33_p_sgwq2s"}


def grid_sentence(code: str) -> str | None:
    """Return the sentence that a name such as ``bbaf2n`` spells, or None."""
    words = [slot.get(letter) for slot, letter in zip(_GRID_SPELLING, code)]
    return " ".join(map(str, words)) if len(code) == 6 and all(words) else None


def corpus_files(folder: str | os.PathLike[str], pattern: str) -> list[Path]:
    """Return the files below a folder that match, less hidden ones and archive litter."""
    root = Path(folder)
    if not root.is_dir():
        raise MissingFileError("there is no such folder.", "Check the path.", source=root)
    return sorted(
        path
        for path in root.rglob(pattern)
        if not any(is_litter(part) for part in path.relative_to(root).parts)
    )


def _require(found: list, folder: str | os.PathLike[str], example: str) -> None:
    if not found:
        raise ReadError(
            f"no clip like {example} is in it.", "Give the corpus's folder.", source=folder
        )


def _grid_speaker(path: Path, root: Path) -> str:
    parts = (root.resolve().name, *path.relative_to(root).parts[:-1])
    names = [m[1] for p in parts if (m := re.search(r"(?:^|[-_])(s\d+)(?:$|[-_.])", fold(p)))]
    return names[-1] if names else parts[-1]


def _grid_words(file: Path | None, sentence: str) -> tuple[Word, ...] | None:
    if file is None:
        return None
    try:
        rows = [line.split() for line in file.read_text("utf-8-sig").splitlines() if line.strip()]
        words = [Word(w, float(a) / _GRID_UNITS, float(b) / _GRID_UNITS) for a, b, w in rows]
    except ValueError:
        raise ReadError(
            "its lines are not 'start end word'.", "Copy it again.", source=file
        ) from None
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
    aligns = {(fold(_grid_speaker(p, root)), p.stem): p for p in files if p.suffix == ".align"}
    speakers = unify(_grid_speaker(path, root) for path in clips)
    sentences = [str(grid_sentence(path.stem)) for path in clips]
    if len(set(speakers)) == 1:  # video/ and align/ beside each other, under any name
        aligns = {(fold(speakers[0]), p.stem): p for p in aligns.values()} | aligns
    return Bunch(
        data=np.array([str(path) for path in clips], dtype=object),
        target=np.array(sentences),
        groups=np.array(speakers),
        words=[
            _grid_words(aligns.get((fold(speaker), path.stem)), sentence)
            for path, speaker, sentence in zip(clips, speakers, sentences)
        ],
    )


def load_lombard_grid(folder: str | os.PathLike[str]) -> Bunch:
    """List a copy of Lombard GRID: sentences from the front and the side, with audio.

    Parameters
    ----------
    folder : str or path
        Holds folders ``front``, ``side`` and ``audio``, at any depth, whose files share names
        like ``s2_l_bbim3a``.

    Returns
    -------
    Bunch
        ``data``: paths, in the ``columns`` front, side and audio. ``target``: transcripts.
        ``groups``: speakers. ``lombard``: whether each was spoken in noise. ``skipped``: the
        recordings that are left out, each with the reason.
    """
    files: dict[str, dict[str, str]] = {column: {} for column in _LOMBARD_COLUMNS}
    for path in corpus_files(folder, "*.*"):
        above = re.findall("[a-z]+", fold(str(path.parent.relative_to(folder))))
        column = next((word for word in reversed(above) if word in files), None)
        if column and path.suffix.lower() in _LOMBARD_COLUMNS[column]:
            files[column][path.stem] = str(path)
    kept, skipped = {}, {}
    for stem in sorted(set().union(*files.values())):
        name = re.fullmatch(r"(s\d+)_([lp])_(\w{6})", stem)
        if name is None or not grid_sentence(name[3]):
            skipped[stem] = "its name does not spell what was said"
        elif stem in _LOMBARD_CORRUPT or not all(stem in column for column in files.values()):
            skipped[stem] = "one of its three files is corrupt or missing"
        else:
            kept[stem] = name
    _require(list(kept), folder, "front/s2_l_bbim3a.mov, with its side/ and audio/ files,")
    return Bunch(
        data=np.array([[column[stem] for column in files.values()] for stem in kept], object),
        target=np.array([grid_sentence(name[3]) for name in kept.values()]),
        groups=np.array([name[1] for name in kept.values()]),
        lombard=np.array([name[2] == "l" for name in kept.values()]),
        columns=list(files),
        skipped=skipped,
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
            f"it or its MFCCs are damaged ({error}).", "Copy both again.", source=file
        ) from None
    return Stream(np.ascontiguousarray(frames), 25, soundtrack=sound, source=file)


def _bunch(clips: list[Stream] | list[Clip], rows: list[tuple[str, str, int]]) -> Bunch:
    target, groups, takes = map(np.array, zip(*rows))
    data = np.fromiter(clips, object, len(clips))
    return Bunch(data=data, target=target, groups=np.array(unify(groups)), takes=takes)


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
    audio = {fold(path.stem): path for path in by_cleanness}
    clips = [_avletters_clip(path, audio.get(fold(m[1]))) for path, m in names.items()]
    return _bunch(clips, [(m[2].upper(), m[4], int(m[3])) for m in names.values()])


def _is_mouth(file: Path) -> bool:
    try:
        with Image.open(file) as image:
            return image.width * image.height <= _MOUTH_PIXELS
    except OSError, Image.DecompressionBombError:
        return True  # Reading its clip names the damage.


def load_miracl(folder: str | os.PathLike[str]) -> Bunch:
    """Read the words of MIRACL-VC1 (Rekik, Ben-Hamadou and Mahdi 2014).

    Parameters
    ----------
    folder : str or path
        Holds ``speaker/words/class/repetition/color_NNN.jpg``, or is one speaker's folder.
        Depth images and phrases are passed over.

    Returns
    -------
    Bunch
        ``data``: silent clips at 15 Hz. A copy of mouths, of up to 160x120 pixels, gives grey
        Streams. Larger frames, such as whole faces, give `Clip` objects, read when needed.
        ``target``: words. ``groups``: speakers. ``takes``: repetitions, from 1.
    """
    takes: dict[Path, list[Path]] = {}
    for file in corpus_files(folder, "words/[01][0-9]/[0-9][0-9]/color_*.jpg"):
        takes.setdefault(file.parent, []).append(file)
    _require(list(takes), folder, "F01/words/01/01/color_001.jpg")
    clips: list[Stream] | list[Clip] = [Clip(take, rate=_MIRACL_RATE) for take in takes]
    if all(_is_mouth(files[0]) for files in takes.values()):
        clips = [read_frames(files, rate=_MIRACL_RATE, grey=True) for files in takes.values()]
    parts = [Path(os.path.abspath(take)).parts for take in takes]
    return _bunch(clips, [(_MIRACL_WORDS[int(p[-2]) - 1], p[-4], int(p[-1])) for p in parts])
