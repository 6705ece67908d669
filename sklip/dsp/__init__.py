"""Signal processing on plain arrays, time first."""

from sklip.dsp._activity import excursion, loud_span, speech_span, thumbnails
from sklip.dsp._bursts import bursts
from sklip.dsp._convnet import convolve, local_contrast
from sklip.dsp._dct import dct_coefficients
from sklip.dsp._dtw import dtw_distances, dtw_path, ending_distances, pack_templates
from sklip.dsp._image import as_grey, as_pixels, halve, resize
from sklip.dsp._lbp import N_CODES, lbp_codes, lbp_histograms, lbp_top
from sklip.dsp._lda import class_sums, lda, lda_mllt, mllt
from sklip.dsp._mfcc import MFCC_RATE, N_BANDS, mfcc
from sklip.dsp._pca import principal_axes
from sklip.dsp._time import (
    at_rate,
    bridged,
    interpolate,
    nearest,
    sample,
    splice,
    steady_rate,
    stretch,
    ticks,
)

__all__ = [
    "MFCC_RATE",
    "as_grey",
    "as_pixels",
    "at_rate",
    "bridged",
    "bursts",
    "class_sums",
    "convolve",
    "dct_coefficients",
    "dtw_distances",
    "dtw_path",
    "excursion",
    "halve",
    "interpolate",
    "lbp_codes",
    "lbp_histograms",
    "lbp_top",
    "lda",
    "lda_mllt",
    "local_contrast",
    "loud_span",
    "mfcc",
    "mllt",
    "nearest",
    "principal_axes",
    "resize",
    "sample",
    "speech_span",
    "splice",
    "steady_rate",
    "stretch",
    "thumbnails",
    "ticks",
]
