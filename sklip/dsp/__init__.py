"""Signal processing on plain arrays, time first."""

from sklip.dsp._activity import speech_span
from sklip.dsp._image import as_grey, as_pixels, halve, resize
from sklip.dsp._lbp import block_histograms, lbp_codes, lbp_histograms, lbp_top
from sklip.dsp._mfcc import MFCC_RATE, mfcc
from sklip.dsp._pca import principal_axes
from sklip.dsp._time import at_rate, interpolate, steady_rate, stretch

__all__ = [
    "MFCC_RATE",
    "as_grey",
    "as_pixels",
    "at_rate",
    "block_histograms",
    "halve",
    "interpolate",
    "lbp_codes",
    "lbp_histograms",
    "lbp_top",
    "mfcc",
    "principal_axes",
    "resize",
    "speech_span",
    "steady_rate",
    "stretch",
]
