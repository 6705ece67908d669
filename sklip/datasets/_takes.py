"""Folders whose names end in a number, which counts either takes or classes."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from sklip._utils import fold, tidy, unify
from sklip.exceptions import ReadError

_TAKE = "take|rep|repeat|repetition|trial|try|attempt|clip|sample|rec|recording|video|vid"
_CLASS = "word|phrase|sentence|class|label|digit|number|letter|command|viseme|phoneme|item|id"
_NUMBERED = re.compile(rf"(.+?)(?:[ _-]+(?:{_TAKE}))?(?:[ _#(-]+|(?<=\D))\d+\)?", re.IGNORECASE)
_MANY = 3  # clips in a folder. Two may be one take from two cameras.


def stem_of(name: str) -> str:
    """Return ``hello`` for ``hello_1``, ``hello (2)``, ``hello3`` and ``hello`` itself."""
    match = _NUMBERED.fullmatch(tidy(name))
    return match[1] if match else tidy(name)


def is_take(name: str, parent: str = "") -> bool:
    """Tell a folder such as ``take2``, or ``hello_2`` in ``hello``, which names no class."""
    stem = fold(stem_of(name))
    return stem != fold(name) and (stem == fold(parent) or bool(re.fullmatch(_TAKE, stem)))


def without_takes(labels: Sequence[str], folders: Sequence[Path]) -> list[str]:
    """Return each clip's label, less a number that counts takes. ``folders`` gave the labels."""
    labels = unify(labels)
    stems = unify(map(stem_of, labels))
    families = defaultdict(set)
    for stem, label in zip(stems, labels):
        families[stem].add(label)
    series = {s for s in families if len(families[s]) > 1 and not re.fullmatch(_CLASS, fold(s))}
    rows = [row for row, stem in enumerate(stems) if stem in series]
    if not rows:
        return labels
    per_folder = median(Counter(folders[row] for row in rows).values())
    per_class = median(Counter(labels[row] for row in rows).values())
    throughout = len(families) > 1 and all(names != {s} for s, names in families.items())
    if all(re.fullmatch(r"[A-Za-z]\d+", labels[row]) for row in rows):
        # w01 and w02 are codes, but A1, A2, B1 and B2 may be takes of letters.
        if per_class > 1 or len(series) == 1:
            return labels
    elif throughout and per_folder == 1:
        return stems
    stem = stems[rows[0]]
    one, other = sorted(families[stem])[:2]
    doubt = (
        f"{folders[rows[0]]}: {one!r} and {other!r} may be two classes, or takes of {stem!r}. Put"
        f" takes together in a folder {stem!r}, or give the labels in a CSV manifest."
    )
    if per_class == 1 or ((throughout or len(series) > 1) and per_folder < _MANY):
        raise ReadError(doubt)
    if throughout:
        warnings.warn(f"{doubt} They are read as classes.", stacklevel=2)
    return labels
