"""Transformers from crops and sound to features."""

from sklip.features._dct import DCTLDAMLLT
from sklip.features._encoder import LipEncoder
from sklip.features._generic import FrameTransformer, GreyFrames, StreamVectorizer
from sklip.features._geometry import LipGeometry
from sklip.features._lbp import LBPFeatures, LBPTOPFeatures
from sklip.features._lda import LDAMLLT
from sklip.features._lipnet import RATE, phone_logits
from sklip.features._mfcc import MFCCFeatures
from sklip.features._noise import AddNoise

__all__ = [
    "DCTLDAMLLT",
    "LDAMLLT",
    "AddNoise",
    "FrameTransformer",
    "GreyFrames",
    "LBPFeatures",
    "LBPTOPFeatures",
    "LipEncoder",
    "LipGeometry",
    "MFCCFeatures",
    "StreamVectorizer",
]
