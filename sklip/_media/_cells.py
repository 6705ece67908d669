"""What a step takes from a cell: grey pictures, the spoken part, or acoustic features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from sklip._media._arrays import is_array_file, read_array
from sklip._media._container import sound_in
from sklip._media._video import read_video
from sklip._stream import NO_SPEECH, Cell, Clip, Stream, check_finite, map_cells, naming, source_of
from sklip._utils import Array, frozen
from sklip.dsp import MFCC_RATE, as_grey, loud_span, mfcc, speech_span
from sklip.exceptions import SklipError

_LOWEST_SAMPLE_RATE = 2000
_LONG, _SENTENCE = 10.0, 2.0  # seconds of speech from which its mean is taken over so many


def loaded(cell: Stream | Clip) -> Stream | Clip:
    """Return what an array file holds, and any other cell as it is."""
    if isinstance(cell, Clip) and is_array_file(cell):
        return read_array(cell).cut(cell.start, cell.end)
    return cell


def feature_streams(cells: Sequence[Cell], width: int | None = None) -> list[Any]:
    """Check that cells are finite ``(T, width)`` Streams, or None. The first sets the width."""
    cells = map_cells(loaded, cells)
    for row, cell in enumerate(cells):
        if cell is None:
            continue
        if isinstance(cell, Clip) or cell.frames.ndim != 2:
            found = "a path" if isinstance(cell, Clip) else f"an array of shape {cell.shape}"
            raise SklipError(
                f"expected features of shape (time, n_features), and got {found}.",
                "Put a feature step first, such as LBPFeatures or MFCCFeatures. Reshape"
                " landmarks to (time, -1).",
                source=source_of(cell),
                row=row,
            )
        with naming(cell, row):
            check_finite(cell)
            width = width or cell.shape[1]
            if cell.shape[1] != width:
                raise SklipError(
                    f"it has {cell.shape[1]} features a frame, where {width} were expected.",
                    "Make the features of all clips with the same steps.",
                )
    return list(cells)


def grey_clip(cell: Stream | Clip) -> Stream:
    """Return the cell as grey uint8 frames, with ``speech`` filled in from its pixels."""
    clip = read_video(cell, grey=True) if isinstance(cell, Clip) else check_finite(cell)
    clip = clip.replace(frames=frozen(as_grey(clip.frames)))
    if clip.speech == NO_SPEECH:
        return clip
    return clip.replace(speech=in_seconds(spoken(clip), clip.rate))


def frames_of(cell: Stream | Clip) -> Stream:
    """Return features or samples as they are, and pictures in grey."""
    cell = loaded(cell)
    return grey_clip(cell) if isinstance(cell, Clip) or cell.frames.ndim > 2 else check_finite(cell)


def in_seconds(span: slice, rate: float) -> tuple[float, float]:
    """Return when a run of frames starts and ends."""
    return span.start / rate, span.stop / rate


def centred(frames: Array, span: slice) -> Array:
    """Subtract the mean of the spoken frames, which pauses around them do not change."""
    return frames - frames[span].mean(axis=0, dtype=np.float32)


def without_drift(frames: Array, span: slice, rate: float) -> Array:
    """Return `centred` frames. Over a long time light and pose drift, so the mean then moves."""
    frames = centred(frames, span)
    if span.stop - span.start > _LONG * rate:
        frames -= uniform_filter1d(frames, round(_SENTENCE * rate), axis=0, mode="mirror")
    return frames


def spoken(stream: Stream) -> slice:
    """Return the frames of a stream that are speech, and not idle."""
    if stream.speech == NO_SPEECH:
        return slice(0, len(stream))
    if stream.speech is None:
        return speech_span(stream.frames, stream.rate)
    first = min(max(0, round(stream.speech[0] * stream.rate)), len(stream) - 1)
    return slice(first, min(max(first + 1, round(stream.speech[1] * stream.rate)), len(stream)))


def sound_of(cell: Stream | Clip) -> Stream | None:
    """Return a cell's samples or acoustic features: itself, its soundtrack, or None."""
    if isinstance(cell, Clip):
        return sound_in(cell)
    if cell.frames.ndim == 1 or (cell.frames.ndim == 2 and cell.rate >= _LOWEST_SAMPLE_RATE):
        return cell
    return cell.soundtrack


def is_samples(sound: Stream) -> bool:
    """Tell audio samples, mono or ``(T, channels)``, from acoustic features."""
    return sound.frames.ndim == 1 or sound.rate >= _LOWEST_SAMPLE_RATE


def mono(sound: Stream) -> Array:
    """Return float32 samples ``(T,)``, on a scale of -1 to 1."""
    if sound.rate < _LOWEST_SAMPLE_RATE:
        raise SklipError(
            f"its audio samples have a rate of {sound.rate:g} Hz, too low for speech.",
            "Say the real rate: Stream(samples, 16000).",
        )
    samples: Array = check_finite(sound).frames.astype(np.float32, copy=False)
    if sound.frames.dtype.kind == "i":
        samples = samples / np.iinfo(sound.frames.dtype).max
    return samples if samples.ndim == 1 else samples.mean(axis=1)


def acoustic_features(sound: Stream, n_coefficients: int) -> Stream:
    """Return the MFCCs of samples. Features are returned as they are."""
    if not is_samples(sound):
        return check_finite(sound)
    cepstra = frozen(mfcc(mono(sound), sound.rate, n_coefficients))
    speech = in_seconds(loud_span(cepstra[:, 0], MFCC_RATE), MFCC_RATE)
    return Stream(cepstra, MFCC_RATE, speech=speech)
