"""Hidden Markov models over several streams (Lucey and Potamianos 2006)."""

from sklip._rejection import Familiarity
from sklip.hmm._classifier import MultiStreamHMMClassifier
from sklip.hmm._emissions import Emissions, TrainingPass
from sklip.hmm._gaussians import GaussianEmissions
from sklip.hmm._lexicon import DIGIT_LEXICON
from sklip.hmm._mixtures import Mixtures
from sklip.hmm._recognizer import MultiStreamHMMRecognizer
from sklip.hmm._transcripts import split_transcripts
from sklip.hmm._utterance import common_duration, common_speech
from sklip.hmm.alignment import LONG, Alignment, frame_classes
from sklip.hmm.decoding import (
    Decoder,
    Grammar,
    Topology,
    WordErrors,
    word_error_rate,
    word_errors,
)

__all__ = [
    "DIGIT_LEXICON",
    "Decoder",
    "Emissions",
    "Familiarity",
    "GaussianEmissions",
    "Grammar",
    "Mixtures",
    "MultiStreamHMMClassifier",
    "MultiStreamHMMRecognizer",
    "Topology",
    "TrainingPass",
]
