"""The parts into which a corpus is split for training and testing."""

import os
import re
from collections.abc import Iterable, Sequence

from sklearn.utils import Bunch

from sklip._stream import Clip
from sklip._utils import fold, split_words
from sklip.exceptions import ReadError

_SPLITS = {
    **dict.fromkeys(("train", "training", "pretrain", "trainval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "devel", "development"), "val"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}


def split_of(name: str) -> str | None:
    """Return "train", "val" or "test" for a name such as ``Training`` or ``dev_set``, or None."""
    return _SPLITS.get(re.sub(r"[ _-]?(set|data|split)$", "", fold(name)))


def refuse_conflicts(corpus: Bunch, clips: Iterable[Clip], places: Sequence[str]) -> None:
    """Raise if one clip has two labels, speakers or splits. ``places`` names each row."""
    said = [fold(" ".join(split_words(t))) for t in corpus.target] if corpus.transcripts else None
    facts = {"label": said or corpus.target, "speaker": corpus.groups, "split": corpus.splits}
    seen: dict[tuple, int] = {}
    for row, clip in enumerate(clips):
        audio = clip.audio and os.path.realpath(clip.audio)
        first = seen.setdefault((os.path.realpath(clip.path), clip.start, clip.end, audio), row)
        for fact, values in facts.items():
            if values is not None and values[row] != values[first]:
                raise ReadError(
                    f"it is the same clip as {places[first]}, but its {fact} is"
                    f" {str(values[row])!r} here and {str(values[first])!r} there.",
                    "Remove one, or give each its start and end in a manifest.",
                    source=places[row],
                )
