"""What the columns of a manifest hold, judged by their names."""

import re
import warnings
from pathlib import Path

from sklip._utils import fold
from sklip.datasets._splits import split_of
from sklip.exceptions import ReadError

_PERSON = "speaker|spkr?|talker|subject|subj|participant|person|actor|user|client|signer"
_START, _END = "start|begin|onset", "end|stop|finish"
_OF = "(?:clip|segment|seg|word|utterance|video|time|t)?"
_UNITS = {
    "s|secs?|seconds?|h*mm?ss": 1.0,
    "ms|msecs?|millis|milliseconds?": 1000.0,
    "mins?|minutes?": 1 / 60,
}
_IN = f"(?:time|timestamp|at)?(?:in)?(?P<unit>{'|'.join(_UNITS)})?"
#: The names of each role, without case or punctuation. An earlier pattern is preferred.
_NAMES = {
    "path": (
        "(?:file|video|clip|media|rel|relative|full)?paths?",
        "(?:video|clip)?file(?:name)?s?|fname",
        "(?:video|clip)(?:name)?",
    ),
    "label": ("(?:word|class)(?:name|label)?|label(?:s|name)?", "target|category|phrase|command"),
    "transcript": ("transcript(?:s|ion)?|text|sentence|words",),
    "speaker": (f"(?:id)?(?:{_PERSON})(?:s|id|no|nr|num|number|code|name)?",),
    "sitting": ("(?:sitting|session|day|date)(?:id|no|nr|num|number|name)?",),
    "split": ("(?:data|dataset)?(?:split|subset|partition)|set",),
    "start": (f"{_OF}(?:{_START}|beg|from|[tx]min){_IN}",),
    "end": (f"{_OF}(?:{_END}|to|[tx]max){_IN}",),
    "duration": (f"{_OF}(?:duration|dur|(?:length|len)(?=.)){_IN}",),
    "offset": (f"offset{_IN}",),
    "audio": ("audio",),
}
_TIMES = ("start", "end", "duration", "offset")
_LOOKALIKE = re.compile(
    rf"\b(?:{_PERSON}|{_START}|{_END}|offset|dur|length|time|timestamp|timecode|split|audio)s?\b"
    "|speaker|duration|^start|^t ?[01]$"
)
_TRAIT = re.compile(r"\b(?:age|gender|sex|accent|language|dialect)\b")
_COUNTS = "(?:frame|sample)s?(?:no|num|number|idx|index)?"


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", fold(name))


def _named(role: str, header: list[str]) -> list[str]:
    """Return the columns that are named for a role. Its own name shuts out all the others."""
    if exact := [name for name in header if fold(name) == role]:
        return exact
    return [name for p in _NAMES[role] for name in header if re.fullmatch(p, _key(name))]


def header_rank(row: list[str]) -> int:
    """Return 2 for a header in the roles' own names, 1 for one in other names, and else 0."""
    if not (_named("path", row) and (_named("label", row) or _named("transcript", row))):
        return 0
    names = set(map(fold, row))
    return 1 + ("path" in names and not names.isdisjoint(("label", "transcript")))


def per_second(column: str) -> float:
    """Return how many of a time column's units make a second."""
    matches = (re.fullmatch(_NAMES[role][0], _key(column)) for role in _TIMES)
    unit = next(filter(None, matches))["unit"] or "s"
    return next(count for pattern, count in _UNITS.items() if re.fullmatch(pattern, unit))


def _choose(file: Path, role: str, table: dict[str, list[str]]) -> str | None:
    """Return the column that fills a role, if any does."""

    def fits(name: str) -> bool:
        if role == "split":
            return any(map(split_of, table[name]))
        if fold(name) == role:
            return True
        return any(re.search(r"\d" if role in _TIMES else ".", cell) for cell in table[name])

    names = list(filter(fits, _named(role, list(table))))
    for other in names[1:] if role not in ("path", "sitting") else ():
        # A speaker's number and name say the same, if they pair off.
        ours, theirs = (list(map(fold, table[name])) for name in (names[0], other))
        if not len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs))):
            raise ReadError(
                f"the columns {names[0]!r} and {other!r} differ, and either may be the {role}.",
                f"Call the right one {role!r}, and rename or remove the other.",
                source=file,
            )
    return names[0] if names else None


def assign_roles(file: Path, table: dict[str, list[str]]) -> dict[str, str]:
    """Return the column of each role that is filled. Of label and transcript, one is."""
    targets = [role for role in ("label", "transcript") if role in map(fold, table)]
    wanted = [r for r in _NAMES if r in targets or not targets or r not in ("label", "transcript")]
    roles = {role: name for role in wanted if (name := _choose(file, role, table))}
    if "label" in roles and "transcript" in roles:
        raise ReadError(
            f"either {roles['label']!r} or {roles['transcript']!r} may be what was said.",
            "Keep one, as 'label' for classes or 'transcript' for strings of words.",
            source=file,
        )
    if "path" not in roles or not ("label" in roles or "transcript" in roles):
        raise ReadError("its column of paths or of labels is empty.", "Fill it in.", source=file)
    # An offset closes what an onset opens, and opens what a duration or an end closes.
    if offset := roles.pop("offset", None):
        if "onset" in _key(roles.get("start", "")):
            roles.setdefault("end", offset)
        elif "duration" in roles or "end" in roles:
            roles.setdefault("start", offset)
    if "start" not in roles:  # Then a duration only describes the file.
        roles.pop("duration", None)
    return roles


def name_unread(file: Path, columns: list[str], roles: dict[str, str]) -> None:
    """Raise for the unread columns that would change the clips, and warn of those that might."""
    bounds = {
        "start": f"{_OF}(?:(?:{_START}|first|from){_COUNTS}|{_COUNTS}(?:{_START})|offset{_IN})",
        "end": f"{_OF}(?:(?:{_END}|last|to){_COUNTS}|{_COUNTS}(?:{_END}))",
    }
    if "start" in roles:
        bounds["end"] += f"|offset{_IN}|len|length|(?:duration|length|num|n){_COUNTS}"
    filled = {"end" if role == "duration" else role for role in roles}
    for column in columns:
        for role, pattern in bounds.items():
            if role not in filled and re.fullmatch(pattern.replace("?P<unit>", ""), _key(column)):
                raise ReadError(
                    f"the column {column!r} seems to bound the clips, but gives no clear time.",
                    "Give 'start' and 'end' in seconds, or remove it to use whole files.",
                    source=file,
                )
        words = re.sub(r"[\W_]+", " ", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", column)))
        known = any(_named(role, [column]) for role in ("speaker", "split", *_TIMES))
        if (known or _LOOKALIKE.search(words)) and not _TRAIT.search(words):
            warnings.warn(
                f"{file}: the column {column!r} is not read. If it should be, call it 'speaker',"
                " 'start' or 'end' (seconds), 'split' (train, val, test) or 'audio'.",
                stacklevel=4,
            )
