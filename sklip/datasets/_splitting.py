"""Cutting a recording of a list into its takes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils import Bunch

from sklip._media import acoustic_features, sound_of
from sklip._stream import Clip, Stream, as_column, as_table, source_of, speech_error
from sklip._utils import Array, unify
from sklip.dsp import dtw_distances, sample, ticks
from sklip.exceptions import SklipError
from sklip.features import LipEncoder, phone_logits
from sklip.roi import MouthROITransformer
from sklip.segmentation import Activity, phone_activity, sound_activity

_LIP_LAG = 0.1  # seconds by which the sound of a word follows its movement
_MARGIN = 0.25  # seconds that are kept on each side of a word
_NEAR = 0.12  # the share by which a rough count of takes may be out
_COVERED = 0.75  # the share of all the activity that the takes must hold
_CEPSTRA, _COMPARED = 13, 100  # coefficients, and takes, by which readings are compared
_OVER_CHANCE = 0.2  # by which the share of takes that match their own label must beat chance


def split_takes(
    recording: str | os.PathLike[str] | Stream | Array,
    labels: str | Sequence[Any] | None = None,
    *,
    cropped: bool = False,
) -> Bunch:
    """Find the takes in a recording of words or phrases, said with a pause after each.

    It goes by the sound where that holds the speech, and else by the lips, which needs a steady
    pace. If the count does not fit or is in doubt, it raises, and gives the times that it found.
    It also raises if several readings of the list are not alike.

    Parameters
    ----------
    recording : str, path, Clip, Stream or ndarray
    labels : str or list, optional
        What was said, in order. The list may have been read several times. One string labels
        every take.
    cropped : bool, default=False
        The recording shows only a mouth.

    Returns
    -------
    Bunch
        ``data``: a `Clip` of each take, or a Stream if it was in memory. ``target``: the
        labels, or None. ``times``: ``(n, 2)`` seconds of the takes in the recording, each with a
        little of the pauses around it. ``by``: ``"sound"`` or ``"lips"``.

    Examples
    --------
    >>> from sklip.datasets import make_talking_faces
    >>> said = make_talking_faces(n_words=2, n_speakers=1, n_takes=2, mouths=True, random_state=0)
    >>> sound = Stream(np.hstack([clip.soundtrack for clip in said.data]), 16000)
    >>> recording = Stream(np.vstack(said.data), 25, soundtrack=sound)
    >>> split_takes(recording, said.target, cropped=True).data.shape
    (4,)
    """
    cell = as_table([recording])[0, 0]
    names = (
        None if labels is None else np.array([labels] if isinstance(labels, str) else list(labels))
    )
    if names is not None and not len(names):
        raise ValueError("labels is empty. List what was said, or pass None.")
    if isinstance(labels, str) and (labels.lower().endswith(".txt") or labels.count(",") > 1):
        raise ValueError(f"labels is {labels!r}, which would label every take. Give a list.")
    try:
        spans, features, by = _find(cell, 1 if names is None else len(names), cropped)
        if names is not None:
            _check_readings(features, spans, names)
    except SklipError as error:
        raise error.at(source_of(cell)) from None
    # A take may reach into the pause that its neighbour also uses, but not into that word.
    first = np.maximum(
        spans[:, 0] - _MARGIN, np.append(0, np.minimum(spans[:-1, 1] + 0.05, spans[1:, 0]))
    )
    last = np.minimum(
        spans[:, 1] + _MARGIN,
        np.append(np.maximum(spans[1:, 0] - 0.1, spans[:-1, 1]), features.duration),
    )
    times = np.column_stack([first, last]).round(3)
    if isinstance(cell, Stream):
        data: list[Any] = [cell.cut(start, end) for start, end in times]
    else:
        data = [replace(cell, start=a, end=b) for a, b in (times + cell.start).round(3).tolist()]
    if names is not None and names.dtype.kind == "U":
        names = np.array(unify(names.tolist()))
    target = None if names is None else np.resize(names, len(times))
    return Bunch(data=as_column(data)[:, 0], target=target, times=times, by=by)


def _find(cell: Stream | Clip, unit: int, cropped: bool) -> tuple[Array, Stream, str]:
    """Return the seconds of some multiple of ``unit`` words, features, and what showed them."""
    sound = sound_of(cell)
    heard = sound_activity(sound)
    if heard is not None and sound is not None:
        spans, sure = _best_count(heard, unit)
        # A list that the sound fits is proof enough. Any count fits a label for every take.
        if sure >= 0 and unit >= 5:
            return spans, acoustic_features(sound, _CEPSTRA), "sound"
    mouths = MouthROITransformer(None if cropped else "auto", max_gap=np.inf)
    crops = mouths.fit_transform([cell])[0, 0]
    if error := speech_error(crops):
        raise error
    features = LipEncoder(remove_mean=False).transform([crops])[0, 0]
    seen, by = phone_activity(features, phone_logits(features.frames)), "sound"
    if heard is None or not _in_step(heard, seen):
        (spans, sure), by = _best_count(seen, unit), "lips"
        spans = np.minimum(
            spans + np.array([0, 2 * _LIP_LAG]),
            np.append(spans[1:, :1], np.inf)[: len(spans), None],
        )
    if sure < 0:
        activity = seen if by == "lips" or heard is None else heard
        found = _best_count(activity, 1)[0]
        times = ", ".join(f"{start:.1f}-{end:.1f}" for start, end in found.tolist())
        wanted = f", and the list has {unit}" if unit > 1 else ""
        raise SklipError(
            f"the takes are in doubt. By the {by} there seem to be {len(found)}{wanted}. They are"
            f" at {times} s.",
            "Make the list say what was said, split it without a list and label the takes, or"
            " record it again, with sound and a second's pause after each.",
        )
    return spans, acoustic_features(sound, _CEPSTRA) if sound and by == "sound" else features, by


def _best_count(activity: Activity, unit: int) -> tuple[Array, float]:
    """Return the takes of the multiple of ``unit`` that is surest, near the rough count."""
    rough = activity.rough_count()
    low, high = (max(1, round((rough + way * (2 + _NEAR * rough)) / unit)) for way in (-1, 1))
    tried = [activity.takes(unit * readings) for readings in range(low, high + 1)]
    # Every other take keeps to a beat too, but leaves half of the speech out.
    most = _COVERED * activity.amounts(np.array([[0, len(activity.levels) / activity.rate]])).sum()
    judged = [(s, sure if activity.amounts(s).sum() > most else -np.inf) for s, sure in tried]
    return max(judged, key=lambda found: found[1])


def _check_readings(features: Stream, spans: Array, names: Array) -> None:
    """Refuse a list that fits the count several times over, if its readings are not alike."""
    spans, n_labels = spans[: max(_COMPARED, 2 * len(names))], len(set(names.tolist()))
    if len(spans) == len(names) or n_labels < 2:
        return
    takes = [features.cut(start, end + 0.05).frames for start, end in spans]
    mean = np.vstack(takes).mean(axis=0)
    takes = [normalize(take - mean) for take in takes]
    apart, labels = dtw_distances(takes, takes, 0.1), np.resize(names, len(spans))
    alike = labels[(apart + 9 * np.eye(len(spans))).argmin(axis=1)] == labels
    if alike.mean() < 1 / n_labels + _OVER_CHANCE:
        raise SklipError(
            f"it holds several times the list's {len(names)} takes, but only {alike.sum()} of"
            f" {len(alike)} are most like another of their label.",
            "List every phrase, and keep to that order in each reading.",
        )


def _in_step(heard: Activity, seen: Activity) -> bool:
    """Tell whether the sound is loud when the lips move, as music or another voice is not."""
    times = ticks(len(seen.levels) / seen.rate, seen.rate) + _LIP_LAG
    loud, moving = (x - x.mean() for x in (sample(heard.levels, heard.rate, times), seen.levels))
    return bool(loud @ moving > 0.3 * np.linalg.norm(loud) * np.linalg.norm(moving))
