"""The model of anything else: what is not on the list, and what is not speech."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from sklip._utils import Array

#: The label of examples of anything else, and the answer to it.
NONE = "<none>"
_PRIOR_CLIPS = 40  # that the usual values count for


class Familiarity(NamedTuple):
    """How well known words fit their models. What fits far worse is something else."""

    mean: float
    spread: float

    def learned(self, fits: Array) -> Familiarity:
        """Return this model, moved towards the fits of known words that were held out."""
        share = len(fits) / (len(fits) + _PRIOR_CLIPS)
        if not share:
            return self
        mean = (1 - share) * self.mean + share * fits.mean()
        variance = (1 - share) * self.spread**2 + share * fits.var()
        return Familiarity(float(mean), float(np.sqrt(variance)))

    def least(self, keep: float) -> float:
        """Return the fit that this share of known words exceed."""
        return float(self.mean - ndtri(keep) * self.spread)

    def rank(self, fits: Array | float) -> Array:
        """Return the share of known words that fit worse. To keep 95% of them, ask for 0.05."""
        return ndtr((np.asarray(fits) - self.mean) / self.spread)
