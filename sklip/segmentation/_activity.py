"""Where in a long recording the takes, and the pauses, are."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import logsumexp, softmax

from sklip._media import is_samples, mono
from sklip._stream import Stream
from sklip._utils import Array
from sklip.dsp import bursts
from sklip.segmentation._speed import lip_speed

_BLOCKS = 100  # a second, of loudness
_REACH = 0.04  # seconds each way over which speed is taken, before it is smoothed
_MIDDLE = 0.6  # of the way from quiet to active, from which a moment counts as speech
_PAUSE, _LONGEST = 0.3, 8.0  # seconds: the shortest pause between utterances; the longest utterance


class Activity(NamedTuple):
    """How much is being said at each moment, from -0.6 to 0.4, and how far that can be trusted."""

    levels: Array
    rate: float
    rhythm: float  # the weight of a steady beat, which must make up for unclear pauses
    fewer: float  # by how much a count of takes must beat one fewer
    more: float  # and one more. Lips also move when nothing is said.

    def takes(self, n: int) -> tuple[Array, float]:
        """Return ``(n, 2)`` seconds of the likeliest n takes, and a sureness: below 0 in doubt."""
        gap = max(2, round(0.1 * self.rate))
        found, fewer, more = (
            bursts(self.levels, max(1, k), gap, self.rhythm) for k in (n, n - 1, n + 1)
        )
        if not len(found.spans):
            return found.spans, -np.inf
        # Scores are in mean bursts, which shrink as their number grows.
        above = found.score - (fewer.score * n / (n - 1) if n > 1 else 0) - self.fewer
        below = found.score - more.score * n / (n + 1) - self.more
        return found.spans / self.rate, min(above, below)

    def smoothed(self, seconds: float) -> Activity:
        """Return the activity without its shorter dips and blips."""
        levels = scaled(gaussian_filter1d(self.levels, seconds * self.rate)) - 0.5
        return self._replace(levels=levels, rhythm=0.5)

    def rough_count(self) -> int:
        """Return about how many takes there are."""
        runs = np.diff(np.flatnonzero(np.diff(self.levels > 0, prepend=False, append=False)))
        return 1 + int(np.sum(runs[1::2] > 0.15 * self.rate))

    def amounts(self, spans: Array) -> Array:
        """Return the seconds of clear speech in each of some spans."""
        total = np.append(0, np.cumsum(np.clip(5 * self.levels + 0.5, 0.01, 1))) / self.rate
        return np.diff(total[np.rint(spans * self.rate).astype(int)]).ravel()

    def utterances(self) -> Array:
        """Return ``(n, 2)`` seconds of the speech between pauses, each at most eight seconds."""
        changes = np.flatnonzero(np.diff(self.levels > -0.2, prepend=False, append=False))
        edges = changes.reshape(-1, 2) if len(changes) else np.array([[0, len(self.levels)]])
        apart = edges[1:, 0] - edges[:-1, 1] > _PAUSE * self.rate
        spans, longest = [], round(_LONGEST * self.rate)
        for first, last in zip(edges[np.append(True, apart), 0], edges[np.append(apart, True), 1]):
            while last - first > longest:
                half = first + longest // 2
                cut = half + self.levels[half : first + longest].argmin()
                spans.append((first, cut))
                first = cut
            spans.append((first, last))
        return np.array(spans) / self.rate


def scaled(values: Array, top: float = 90) -> Array:
    """Bring a series to between 0 and 1, by its usual low and high values."""
    low, high = np.percentile(values, [10, top])
    return np.clip((values - low) / (high - low + 1e-12), 0, 1)


def sound_activity(sound: Stream | None) -> Activity | None:
    """Return the loudness of a soundtrack, or None if there is none or it has no pauses."""
    if sound is None or not is_samples(sound) or sound.duration < 0.2:
        return None
    samples, block = mono(sound), round(sound.rate / _BLOCKS)
    blocks = samples[: len(samples) // block * block].reshape(-1, block)
    power = np.einsum("ij,ij->i", blocks, blocks) / block
    levels = gaussian_filter1d(np.log(power + 1e-6 * power.max() + 1e-12), 4)
    if np.ptp(np.percentile(levels, [10, 95])) < 2.5:  # 11 dB
        return None
    return Activity(scaled(levels, 95) - _MIDDLE, sound.rate / block, 1.5, 0.2, 0.0)


def _speed(frames: Array, rate: float) -> Array:
    return scaled(lip_speed(frames, max(1, round(_REACH * rate))))


def lip_activity(stream: Stream) -> Activity:
    """Return the speed of a stream's frames."""
    levels = scaled(gaussian_filter1d(_speed(stream.frames, stream.rate), 0.06 * stream.rate))
    return Activity(levels - _MIDDLE, stream.rate, 4.0, 0.25, -0.3)


def phone_activity(features: Stream, logits: Array) -> Activity:
    """Return the activity of the lips, given also their logits of a pause and of each phone.

    A count that it is sure of will label takes, so it asks for wider margins.
    """
    rate, odds = features.rate, logsumexp(logits[:, 1:], axis=1) - logits[:, 0]
    heard = scaled(odds) + _speed(softmax(logits, axis=1)[:, 1:], rate)
    levels = scaled(gaussian_filter1d(_speed(features.frames, rate) + heard / 2, 0.1 * rate))
    return Activity(levels - _MIDDLE, rate, 4.0, 0.6, 0.05)
