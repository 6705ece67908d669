"""Lipreading with scikit-learn estimators."""

from sklip._stream import Stream, Word
from sklip.embedding import GraphEmbeddingClassifier
from sklip.features import LBPFeatures, LBPTOPFeatures, MFCCFeatures
from sklip.roi import MouthROITransformer

__version__ = "0.1.0"

__all__ = [
    "GraphEmbeddingClassifier",
    "LBPFeatures",
    "LBPTOPFeatures",
    "MFCCFeatures",
    "MouthROITransformer",
    "Stream",
    "Word",
]
