"""Noise added to sound, for experiments in audio-visual fusion."""

import math
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, check_scalar

from sklip._media import SAMPLE_RATE, is_samples, mono, sound_of
from sklip._stream import Cell, Clip, Stream, Utterances, as_column, map_cells, single_column
from sklip._utils import Array, check_choice, frozen
from sklip.base import StreamTransformer, validate_stream
from sklip.dsp import loud_span
from sklip.exceptions import SklipError

_TALKERS, _SECONDS = 8, 8  # of the babble
_BLOCKS_A_SECOND = 100


def _samples(cell: Stream | Clip) -> Stream | None:
    sound = sound_of(cell)
    if sound is None:
        return None
    if not is_samples(sound):
        raise SklipError("its sound is features already.", "Noise can be added to samples only.")
    return sound.replace(frames=mono(sound))


def _speech(sound: Stream) -> Array:
    """Return the samples from the first loud sound to the last, so that pauses do not count."""
    block = round(sound.rate / _BLOCKS_A_SECOND)
    power = np.add.reduceat(sound.frames**2, np.arange(0, len(sound), block))
    span = loud_span(np.log(power + 1e-6 * power.max() + 1e-30), _BLOCKS_A_SECOND)
    return sound.frames[span.start * block : span.stop * block]


def _resampled(samples: Array, rate: float, new_rate: float) -> Array:
    import scipy.signal  # slow to import, and needed only here

    unit = math.gcd(round(rate), round(new_rate))
    return scipy.signal.resample_poly(samples, round(new_rate) // unit, round(rate) // unit)


def _phase_scrambled(samples: Array, rng: np.random.Generator) -> Array:
    """Keep how the spectrum moves, and lose the waveform: every 32 ms gets new phases."""
    out = np.zeros(len(samples))
    window = np.sin(np.pi * (np.arange(512) + 0.5) / 512)
    for first in range(-256, len(samples) - 256, 256):
        rows = (first + np.arange(512)) % len(samples)
        spectrum = np.abs(np.fft.rfft(window * samples[rows]))
        out[rows] += window * np.fft.irfft(spectrum * np.exp(2j * np.pi * rng.random(257)))
    return out


class AddNoise(StreamTransformer):
    """Add babble or white noise to each clip's sound, at a given signal-to-noise ratio.

    Put it before `MFCCFeatures`. Each output is a Stream of noisy samples whose soundtrack is
    the clean sound, so alignment in ``fit`` is unharmed. A clip gets the same noise whatever
    the batch or the order.

    Parameters
    ----------
    snr : float or None, default=0
        Decibels of speech over noise, with the speech's power taken between its first and last
        sounds. None adds nothing. It can be changed after ``fit``.
    noise : {"babble", "white"}, default="babble"
        Babble is eight voices at once.
    voices : list of paths or Streams, optional
        What babble is mixed from. By default the training clips, with the phases of the
        mixture scrambled so that the model holds none of their sound.
    random_state : int or RandomState, optional

    Attributes
    ----------
    babble_ : ndarray or None
        Eight seconds of the mixture, at 16 kHz.
    n_features_in_ : int
        Always 1.

    Examples
    --------
    >>> tone = Stream(np.sin(np.arange(16000) / 5), 16000)
    >>> noisy = AddNoise(20, noise="white", random_state=0).fit_transform([tone])[0, 0]
    >>> round(float(np.std(noisy.frames - tone.frames) / np.std(tone.frames)), 2)
    0.1
    """

    def __init__(
        self,
        snr: float | None = 0.0,
        *,
        noise: str = "babble",
        voices: Utterances = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.snr = snr
        self.noise = noise
        self.voices = voices
        self.random_state = random_state

    def fit(self, X: Utterances, y: ArrayLike | None = None) -> Self:
        """Draw the seed, and mix the babble."""
        check_choice(self.noise, "noise", ("babble", "white"))
        cells = validate_stream(self, X, reset=True)
        self.seed_ = int(check_random_state(self.random_state).randint(2**31 - 1))
        voices = cells if self.voices is None else single_column(self.voices, self)
        self.babble_ = self._babble(voices) if self.noise == "babble" else None
        return self

    def transform(self, X: Utterances) -> Array:
        """Return a table of one column. A clip without sound gives None."""
        cells = validate_stream(self, X, reset=False)
        if self.snr is not None:
            check_scalar(self.snr, "snr", Real, min_val=-100)
        return as_column(map_cells(self._noisy, cells))

    def _babble(self, cells: list[Cell]) -> Array:
        sounds = [s for s in map_cells(_samples, cells) if s is not None and s.frames.any()]
        if not sounds:
            raise SklipError(
                "no clip has sound to mix babble from.", "Pass voices=, or noise='white'."
            )
        sounds.sort(key=lambda sound: sound.digest)
        rng, babble = np.random.default_rng(self.seed_), np.zeros(_SECONDS * SAMPLE_RATE)
        for _ in range(_TALKERS):
            said: list[Array] = []
            while sum(map(len, said)) < len(babble):
                sound = sounds[rng.integers(len(sounds))]
                speech = _resampled(_speech(sound), sound.rate, SAMPLE_RATE)
                said.append(speech / (speech.std() + 1e-12))
            babble += np.roll(np.concatenate(said), rng.integers(len(babble)))[: len(babble)]
        return (_phase_scrambled(babble, rng) if self.voices is None else babble).astype(np.float32)

    def _noisy(self, cell: Stream | Clip) -> Stream | None:
        sound = _samples(cell)
        if sound is None:
            return None
        samples = sound.frames
        if self.snr is not None:
            rng = np.random.default_rng([self.seed_, *sound.digest])
            if self.babble_ is None:
                noise = rng.standard_normal(len(samples))
            else:
                babble = _resampled(self.babble_, SAMPLE_RATE, sound.rate)
                noise = babble.take(
                    rng.integers(len(babble)) + np.arange(len(samples)), mode="wrap"
                )
            gain = np.sqrt(np.mean(_speech(sound) ** 2) / (np.mean(noise**2) + 1e-30))
            samples = frozen((samples + gain * 10 ** (-self.snr / 20) * noise).astype(np.float32))
        parent = sound if isinstance(cell, Clip) else cell
        clean = parent.soundtrack or sound
        return parent.replace(frames=samples, rate=sound.rate, soundtrack=clean, speech=None)
