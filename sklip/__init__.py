"""Lipreading with scikit-learn estimators."""

from sklip._pipelines import align, tune_weights
from sklip._presets import make_sentence_reader, make_word_reader
from sklip._stream import Stream, Word
from sklip.embedding import GraphEmbeddingClassifier
from sklip.features import DCTLDAMLLT, LDAMLLT, AddNoise, LBPFeatures, LBPTOPFeatures, MFCCFeatures
from sklip.hmm import MultiStreamHMMClassifier, MultiStreamHMMRecognizer
from sklip.roi import MouthROITransformer

__version__ = "0.1.0"

__all__ = [
    "DCTLDAMLLT",
    "LDAMLLT",
    "AddNoise",
    "GraphEmbeddingClassifier",
    "LBPFeatures",
    "LBPTOPFeatures",
    "MFCCFeatures",
    "MouthROITransformer",
    "MultiStreamHMMClassifier",
    "MultiStreamHMMRecognizer",
    "Stream",
    "Word",
    "align",
    "make_sentence_reader",
    "make_word_reader",
    "tune_weights",
]
