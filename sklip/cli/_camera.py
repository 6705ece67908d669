"""The commands that use a camera."""

import contextlib
import itertools
import re
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import sklip
from sklip._media import Frame
from sklip._stream import Detection, Stream
from sklip._utils import Array
from sklip.cli._capture import Shot, frames
from sklip.cli._inputs import listed, open_reader
from sklip.cli._reporting import printable
from sklip.cli._transcripts import as_json, lines_of, reading_options, without_unclear
from sklip.datasets import write_video
from sklip.dsp import at_rate, steady_rate
from sklip.exceptions import SklipError
from sklip.features import RATE, LipEncoder
from sklip.readers import Listener, Stretch
from sklip.roi import MouthROITransformer
from sklip.segmentation import DurationMatcher, Segmenter

_REST, _MARGIN = 0.6, 0.3  # seconds of rest that end a take, and that are kept on each side
_KEPT = 12.0  # seconds of frames


def live(options: Namespace) -> int:
    """Print each phrase as it becomes final."""
    reader = sklip.LiveReader(model := open_reader(options), **reading_options(options))
    status, times = sys.stderr.isatty() and not options.quiet, deque(maxlen=30)  # type: ignore[var-annotated]

    def say(words: list[Detection]) -> None:
        if words and status:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        words = without_unclear(words)
        for phrase in lines_of(words, model) if not options.json else ():
            print(printable(" ".join(str(word.word) for word in phrase)), flush=True)
        for word in words if options.json else ():
            print(as_json(word), flush=True)

    with frames(options) as shots:
        try:
            for count, (frame, seconds) in enumerate(shots):
                say(reader.push(frame, seconds))
                times.append(seconds)
                if status and count % 5 == 4:
                    seen = (
                        "speaking" if reader.speaking else "face" if reader.sees_face else "no face"
                    )
                    rate = (len(times) - 1) / max(times[-1] - times[0], 1e-3)
                    print(f"\r\x1b[K{seen}, {rate:.0f} fps", end="", file=sys.stderr, flush=True)
        except KeyboardInterrupt:
            pass  # It is how a session with a camera ends.
        finally:
            say(reader.close())
            if status:
                print("\r\x1b[K", end="", file=sys.stderr)
    return 0


def record(options: Namespace) -> int:
    """Prompt for each phrase, and save its takes in a folder that `train` reads."""
    labels = listed(options.labels)
    if odd := [label for label in labels if re.search(r'^\.|\.$|[/\\:*?"<>|\x00-\x1f]', label)]:
        raise SklipError(f"{odd[0]!r} cannot name a folder.", "Leave out its punctuation.")
    mouths = MouthROITransformer(None if options.cropped else "auto")
    with frames(options) as shots:
        next(shots, None)  # A camera that fails should say so before any prompt.
        for label in labels * options.takes:
            while True:
                print(f"Say: {printable(label)}", flush=True)
                take = _next_take(shots, mouths)
                if options.yes or not _wants_redo(take):
                    break
            print(f"Saved {printable(_saved(take, Path(options.folder, label)))}.", flush=True)
    return 0


def _wants_redo(take: Stream) -> bool:
    try:
        return input(f"{take.duration:.1f} s. Enter keeps it, r redoes it: ").strip().lower() == "r"
    except EOFError:
        return False


def _next_take(shots: Iterator[Shot], mouths: MouthROITransformer) -> Stream:
    """Return the frames of the next movement of the lips that is followed by a rest."""
    segmenter = Segmenter(RATE, DurationMatcher(), rest=_REST)
    listener = Listener(mouths.follower(), LipEncoder(), segmenter, block=2)
    kept: deque[tuple[float, Array]] = deque()
    for image, seconds in shots:
        if kept and seconds <= kept[-1][0]:
            continue
        kept.append((seconds, image))
        while kept[0][0] < seconds - _KEPT:
            kept.popleft()
        events = listener.push(Frame(image, seconds))
        if found := next((e for e in events if isinstance(e, Stretch) and e.whole), None):
            first, last = found.start - _MARGIN, found.end + _MARGIN
            times, images = map(np.array, zip(*(s for s in kept if first <= s[0] <= last)))
            rate = round(steady_rate(times, RATE))
            return Stream(at_rate(images, times - times[0], np.ptp(times) + 1 / rate, rate), rate)
    raise SklipError("the video ended before the list did.", "The takes so far are saved.")


def _saved(take: Stream, folder: Path) -> Path:
    """Write a take under the first number that is free."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        with contextlib.suppress(FileExistsError):
            (path := folder / f"{number}.mp4").touch(exist_ok=False)
            break
    try:
        write_video(take, path)
    except BaseException:
        path.unlink()
        raise
    return path
