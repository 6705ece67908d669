"""Acoustic features."""

from numbers import Integral

import numpy as np
from sklearn.utils import check_scalar

from sklip._media import acoustic_features, centred, sound_of, spoken
from sklip._stream import Clip, Stream
from sklip._utils import frozen
from sklip.base import StatelessTransformer
from sklip.dsp import N_BANDS


class MFCCFeatures(StatelessTransformer):
    """Turn sound into mel-frequency cepstral coefficients at 100 Hz.

    A cell may be an audio or video file, a Stream of samples, or any Stream with a
    soundtrack. A soundtrack that holds features already is passed through. A clip with no
    sound gives a missing stream, None.

    Parameters
    ----------
    n_coefficients : int, default=24
        At most 32. The first is the mean level of the mel bands in decibels.
    remove_mean : bool, default=True
        Subtract the mean of each clip's speech, which takes the microphone and the loudness
        away.

    Attributes
    ----------
    n_features_in_ : int
        Always 1.

    References
    ----------
    P. Lucey and G. Potamianos, "Lipreading using profile versus frontal views", 2006, section
    III.A.

    Examples
    --------
    >>> tone = Stream(np.sin(np.arange(16000) / 5), 16000)
    >>> MFCCFeatures().fit_transform([tone])[0, 0].shape
    (100, 24)
    """

    def __init__(self, *, n_coefficients: int = 24, remove_mean: bool = True) -> None:
        self.n_coefficients = n_coefficients
        self.remove_mean = remove_mean

    def _check_parameters(self) -> None:
        check_scalar(self.n_coefficients, "n_coefficients", Integral, min_val=1, max_val=N_BANDS)

    def _transform_one(self, cell: Stream | Clip) -> Stream | None:
        sound = sound_of(cell)
        if sound is None:
            return None
        features = acoustic_features(sound, self.n_coefficients)
        frames = features.frames.astype(np.float32)
        if self.remove_mean:
            frames = centred(frames, spoken(features) if features.speech else slice(None))
        parent = sound if isinstance(cell, Clip) else cell
        return parent.replace(
            frames=frozen(frames),
            rate=features.rate,
            soundtrack=parent.soundtrack or sound,  # After AddNoise, that is the clean sound.
            speech=features.speech,
        )
