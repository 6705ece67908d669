"""Deciding whether soundtracks hold the words of their clips, and so may guide training."""

import numpy as np

from sklip._media._cells import acoustic_features, is_samples
from sklip._stream import Stream
from sklip._utils import Array

_SPEECH_RANGE = 12.0  # decibels between the loud and the quiet moments of an utterance


def guide(sound: Stream | None) -> Stream | None:
    """Return features of a soundtrack to align by, or None if it is absent or monotonous.

    Whether it holds the right words can only be told by comparing clips.
    """
    if sound is None or sound.duration < 0.05 or not np.isfinite(sound.frames).all():
        return None
    features = acoustic_features(sound, 13)
    if is_samples(sound):
        quiet, loud = np.percentile(features.frames[:, 0], [3, 97])
        return features if loud - quiet >= _SPEECH_RANGE else None
    return features if np.ptp(features.frames, axis=0).any() else None


def verify_soundtracks(fits: Array) -> Array:
    """Tell which soundtracks to believe, from how well each fits its own words and some rivals.

    ``fits`` is ``(n, 1 + n_rivals)``, own words first. Music or other speech fits those best only
    by chance, so if no more pass than chance explains, none is believed.
    """
    n, chance = len(fits), 1 / fits.shape[1]
    passed = (fits[:, :1] > fits[:, 1:]).all(axis=1) & (chance < 1)
    # Three standard errors above chance or, of a handful, nearly all.
    # The models have seen the soundtracks a little, so a slight excess proves nothing either.
    excess = max(3 * np.sqrt(n * chance * (1 - chance)), n * (1 - chance) / 6)
    return passed & (passed.sum() >= min(n * chance + excess, 0.9 * n))
