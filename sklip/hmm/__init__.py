"""Hidden Markov models over several streams (Lucey and Potamianos 2006)."""

from sklip.hmm._classifier import MultiStreamHMMClassifier
from sklip.hmm._emissions import Emissions, GaussianEmissions
from sklip.hmm._lexicon import DIGIT_LEXICON
from sklip.hmm._recognizer import MultiStreamHMMRecognizer

__all__ = [
    "DIGIT_LEXICON",
    "Emissions",
    "GaussianEmissions",
    "MultiStreamHMMClassifier",
    "MultiStreamHMMRecognizer",
]
