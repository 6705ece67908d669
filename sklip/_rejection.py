"""Telling known phrases from other speech, by how well they score."""

from collections import deque
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit, ndtr, ndtri
from sklearn.utils import check_scalar

from sklip._utils import Array

#: The label of examples of anything else, and the answer to it.
NONE = "<none>"
#: The share of known phrases that pass by default.
KEEP = 0.95
_GUESS_WEIGHT = 2  # scores that a guess of the mean counts for
_DROP = 1.0  # spreads by which phrases usually score worse on another day
_DRIFT = 1.5  # the standard deviation of that
_TINY = 0.02  # the least by which a score counts as above the floor
_RECENT = 30  # scores of a recording that are remembered
_POOR = 0.05  # the rank below which a score may be of speech that is off the list
_POOR_COUNTS = 2, 4  # among the latest scores: so many are chance, and so many show such speech
_USUAL_ODDS, _SURE_ODDS = (
    3.0,
    7.0,
)  # the log-odds of a known phrase's confidence; the most that count
_ODDS_WEIGHT = 0.1  # spreads that one unit of them is worth at most
_LEAN = 0.045  # the most by which the share that is dropped follows such speech


def check_keep(keep: float) -> None:
    """Refuse a ``keep`` that is no share."""
    check_scalar(keep, "keep", Real, min_val=0, max_val=1)


class Familiarity(NamedTuple):
    """How known phrases score: a normal distribution. What scores far worse is something else.

    Attributes
    ----------
    mean, spread : float
        The mean and the standard deviation.
    drift : float
        The standard error of the mean, in units of ``spread``.
    floor : float or None
        A bound that scores lie above. If there is one, it is ``log(score - floor)`` that is normal.
    """

    mean: float
    spread: float
    drift: float = 0.0
    floor: float | None = None

    @classmethod
    def of(cls, scores: Array) -> Self:
        """Return the distribution of the scores of known phrases that were held out."""
        return cls(float(scores.mean()), max(float(scores.std(ddof=1)), 1e-6), len(scores) ** -0.5)

    def learned(self, scores: Array) -> Self:
        """Return this guess, centred on the scores of known phrases that were held out."""
        values = [*self.normalized(scores), *[self.mean] * _GUESS_WEIGHT]
        return self._replace(mean=float(np.median(values)))

    def allowing_for(self, novelty: float) -> Self:
        """Return the distribution for clips of the same day (novelty 0), or of another (1)."""
        drift = float(np.hypot(self.drift, novelty * _DRIFT))
        return self._replace(mean=self.mean - novelty * _DROP * self.spread, drift=drift)

    def given(self, scores: ArrayLike) -> Self:
        """Return the distribution after some further scores, which settle its mean."""
        values = self.normalized(scores)
        share = self.drift**2 / (1 + len(values) * self.drift**2)
        mean = self.mean + share * np.sum(values - self.mean)
        return self._replace(mean=float(mean), drift=float(np.sqrt(share)))

    def rank(self, scores: ArrayLike) -> Array:
        """Return the share of known phrases that score worse. To keep 95% of them, ask for 0.05."""
        return ndtr((self.normalized(scores) - self.mean) / (self.spread * np.hypot(1, self.drift)))

    def least(self, keep: float) -> float:
        """Return the score that this share of known phrases exceed."""
        value = self.mean - ndtri(keep) * self.spread * np.hypot(1, self.drift)
        return float(value if self.floor is None else self.floor + np.exp(value))

    def normalized(self, scores: ArrayLike) -> Array:
        """Return scores on the scale on which they are normal."""
        values = np.asarray(scores, float)
        return values if self.floor is None else np.log(np.maximum(values - self.floor, _TINY))


class RunningRejector:
    """Judges the stretches of one recording in turn, and learns from them how today's score.

    It keeps a little more than ``keep`` while all the speech seems to be on the list, and a little
    less while much of it is not.
    """

    def __init__(self, familiarity: Familiarity, keep: float) -> None:
        self._familiarity, self._dropped = familiarity, 1 - keep
        self._recent: deque[tuple[float, float, float]] = deque(maxlen=_RECENT)

    def accepts(
        self, score: float, confidence: float, novelty: float, *, remember: bool = True
    ) -> bool:
        """Tell whether a stretch is a known phrase. ``novelty`` is that of its look."""
        values, ranks, novelties = np.reshape(self._recent, (-1, 3)).T
        today = float(np.median([*novelties, novelty]))
        expected = self._familiarity._replace(floor=None).allowing_for(today)
        odds = np.nan_to_num(np.clip(logit(confidence), 0, _SURE_ODDS) - _USUAL_ODDS)
        value = float(self._familiarity.normalized(score))
        # Confidence is low from few takes and on another day, and then says little.
        value += float(_ODDS_WEIGHT * max(0, 1 - expected.drift) * odds * expected.spread)
        rank = float(expected.given(values[ranks > _POOR]).rank(value))
        lean = np.interp(np.sum(ranks[-_RECENT // 2 :] < _POOR), _POOR_COUNTS, (-1, 1))
        if remember:
            self._recent.append((value, rank, novelty))
        # A setting near 0 or 1 is left as it is.
        room = min(1, min(self._dropped, 1 - self._dropped) / (1 - KEEP))
        return bool(rank >= self._dropped + lean * _LEAN * room)
