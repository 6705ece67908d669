"""Pictures of scores."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sklip._stream import Utterances
from sklip._utils import fitted_parts
from sklip.features import AddNoise
from sklip.hmm import word_error_rate
from sklip.plotting._display import Display, legend, literal
from sklip.readers import tune_weights


class SpeakerAccuracyDisplay(Display):
    """A bar for each speaker's share of right words (Zhou's Fig. 5).

    Parameters
    ----------
    speakers : array-like
    accuracies : array-like
    """

    def __init__(self, speakers: ArrayLike, accuracies: ArrayLike) -> None:
        self.speakers, self.accuracies = np.asarray(speakers), np.asarray(accuracies)

    @classmethod
    def from_predictions(
        cls, y_true: ArrayLike, y_pred: ArrayLike, groups: ArrayLike, *, ax: Any = None
    ) -> Self:
        """Plot predictions, such as those of ``cross_val_predict``."""
        speakers, index = np.unique(groups, return_inverse=True)
        right = np.bincount(index, np.asarray(y_true) == np.asarray(y_pred))
        return cls(speakers, right / np.bincount(index)).plot(ax)

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Utterances, y: ArrayLike, groups: ArrayLike, *, ax: Any = None
    ) -> Self:
        """Plot a fitted reader's accuracy on test clips."""
        return cls.from_predictions(y, estimator.predict(X), groups, ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``."""
        ax, mean = self._axes(ax, (max(5, 0.55 * len(self.speakers)), 3.4)), self.accuracies.mean()
        ax.bar([literal(speaker) for speaker in self.speakers], 100 * self.accuracies)
        ax.axhline(100 * mean, color="k", linestyle="--")
        ax.set(xlabel="speaker", ylabel="words right, %", ylim=(0, 100), title=f"mean {mean:.1%}")
        return self


class NoiseCurveDisplay(Display):
    """Word error rate against signal-to-noise ratio (Lucey's Fig. 6).

    Parameters
    ----------
    snrs : sequence of float or None
        Decibels. None is clean sound.
    errors : dict
        For each reader's name, its error rate at each of them.
    """

    def __init__(self, snrs: Sequence[float | None], errors: Mapping[str, Sequence[float]]) -> None:
        self.snrs, self.errors = snrs, errors

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Utterances,
        y: ArrayLike,
        *,
        snrs: Sequence[float | None] = (None, 10, 5, 0, -5, -10),
        tuning: tuple[Utterances, ArrayLike] | None = None,
        ax: Any = None,
    ) -> Self:
        """Score a fitted reader, or a dict of them, with each `AddNoise` in it at each ratio.

        With ``tuning=(X, y)``, stream weights are chosen on those clips at each ratio. The
        readers are left as they are.
        """
        errors: dict[str, list[float]] = {}
        for name, reader in (
            estimator if isinstance(estimator, dict) else {"reader": estimator}
        ).items():
            reader, errors[name] = copy.deepcopy(reader), []
            for snr in snrs:
                for part in fitted_parts(reader):
                    if isinstance(part, AddNoise):
                        part.set_params(snr=snr)
                if tuning is not None:
                    tune_weights(reader, *tuning)
                errors[name].append(word_error_rate(y, reader.predict(X)))
        return cls(snrs, errors).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``."""
        ax = self._axes(ax, (5.5, 3.8))
        levels = ["clean" if snr is None else f"{snr:g}" for snr in self.snrs]
        lines = [
            ax.plot(levels, 100 * np.asarray(rates), marker="o", label=literal(name))[0]
            for name, rates in self.errors.items()
        ]
        ax.set(xlabel="signal-to-noise ratio, dB", ylabel="word error rate, %", ylim=(0, None))
        # Axes that the user passes may hold named lines already.
        earlier = [line for line in ax.get_legend_handles_labels()[0] if line not in lines]
        legend(ax, earlier + lines)
        return self
