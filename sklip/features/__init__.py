"""Transformers from crops and sound to features."""

from sklip.features._lbp import LBPFeatures, LBPTOPFeatures
from sklip.features._mfcc import MFCCFeatures

__all__ = ["LBPFeatures", "LBPTOPFeatures", "MFCCFeatures"]
