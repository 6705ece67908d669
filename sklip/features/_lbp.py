"""Local binary pattern features."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from sklip._media import grey_clip, spoken
from sklip._stream import Clip, Stream, Utterances, check_present, check_speech, map_cells
from sklip._utils import Array, check_counts, frozen
from sklip.base import StatelessTransformer, validate_stream
from sklip.dsp import N_CODES, lbp_histograms, lbp_top, stretch
from sklip.exceptions import SklipError


def _check_fits(clip: Stream, blocks: tuple[int, ...]) -> None:
    if clip.shape[1] < blocks[-2] or clip.shape[2] < blocks[-1]:
        raise SklipError(
            f"its frames of {clip.shape[1:]} pixels cannot be cut into {blocks} blocks.",
            "Use fewer blocks or larger crops.",
        )


class LBPFeatures(StatelessTransformer):
    """Describe each frame by histograms of uniform local binary patterns (Zhou 2010).

    The 59 codes are those of scikit-image's ``nri_uniform`` with eight neighbours. A frame's
    vector runs over radii, then blocks row by row, then codes. Each histogram sums to 1.

    Parameters
    ----------
    radii : tuple of int, default=(2, 3)
        The distances of the neighbours in pixels.
    blocks : (rows, columns), default=(5, 5)
    mirror : bool, default=False
        Average with the mirror image's histograms.

    Attributes
    ----------
    n_features_in_ : int
        Always 1.

    References
    ----------
    Z. Zhou, G. Zhao and M. Pietikäinen, "Lipreading: a graph embedding approach", 2010, section 3.

    T. Ojala et al., "Multiresolution gray scale and rotation invariant texture analysis with local
    binary patterns", TPAMI 24(7), 2002 (second-hand).

    Examples
    --------
    >>> LBPFeatures().fit_transform([np.zeros((10, 48, 64), np.uint8)])[0, 0]
    Stream(10x2950, 25 Hz)
    """

    def __init__(
        self,
        *,
        radii: tuple[int, ...] = (2, 3),
        blocks: tuple[int, int] = (5, 5),
        mirror: bool = False,
    ) -> None:
        self.radii = radii
        self.blocks = blocks
        self.mirror = mirror

    def _check_parameters(self) -> None:
        check_counts(self.radii, "radii")
        check_counts(self.blocks, "blocks", 2)

    def _transform_one(self, cell: Stream | Clip) -> Stream:
        clip = grey_clip(cell)
        _check_fits(clip, self.blocks)
        histograms = lbp_histograms(clip.frames, self.radii, self.blocks)
        if self.mirror:
            histograms += lbp_histograms(clip.frames[:, :, ::-1], self.radii, self.blocks)
            histograms /= 2
        return clip.replace(frames=frozen(histograms))


class LBPTOPFeatures(StatelessTransformer):
    """Describe a whole clip by local binary patterns on three orthogonal planes.

    This is the baseline of Zhou 2010. The output is a plain matrix with one row a clip, for
    any scikit-learn classifier. Idle frames at the ends are left out, and each histogram is
    square-rooted, which suits linear models.

    Parameters
    ----------
    radius : int, default=3
        The distance of the neighbours, in pixels and in frames.
    blocks : (time, rows, columns), default=(3, 2, 5)
    n_frames : int, default=24
        The length to which each clip is stretched first.
    mirror : bool, default=False
        Average with the mirror image's features. That evens out light from one side, and helps
        much on new speakers seen from the front.

    Attributes
    ----------
    n_features_in_ : int
        Always 1.

    References
    ----------
    G. Zhao et al., "Lipreading with local spatiotemporal descriptors", TMM 11(7), 2009
    (second-hand).

    Z. Zhou, G. Zhao and M. Pietikäinen, "Lipreading: a graph embedding approach", 2010, section 3.

    Examples
    --------
    >>> LBPTOPFeatures().fit_transform([np.zeros((10, 48, 64), np.uint8)]).shape
    (1, 5310)
    """

    def __init__(
        self,
        *,
        radius: int = 3,
        blocks: tuple[int, int, int] = (3, 2, 5),
        n_frames: int = 24,
        mirror: bool = False,
    ) -> None:
        self.radius = radius
        self.blocks = blocks
        self.n_frames = n_frames
        self.mirror = mirror

    def transform(self, X: Utterances) -> Array:
        """Return float32 ``(n_clips, n_features)``."""
        self._check_parameters()
        cells = validate_stream(self, X, reset=False)
        check_present(cells, self)
        clips = map_cells(grey_clip, cells)
        check_speech(clips)
        return np.array(map_cells(self._transform_one, clips))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return a name for each output column."""
        width = 3 * N_CODES * int(np.prod(self.blocks))
        return np.array([f"lbptopfeatures{i}" for i in range(width)], dtype=object)

    def _check_parameters(self) -> None:
        check_scalar(self.radius, "radius", Integral, min_val=1)
        check_counts(self.blocks, "blocks", 3)
        check_scalar(self.n_frames, "n_frames", Integral, min_val=self.blocks[0])

    def _transform_one(self, cell: Stream | Clip) -> Array:
        clip = grey_clip(cell)
        _check_fits(clip, self.blocks)
        frames = stretch(clip.frames[spoken(clip)], self.n_frames)
        views = (frames, frames[:, :, ::-1])[: 1 + bool(self.mirror)]
        return np.mean([np.sqrt(lbp_top(v, self.radius, self.blocks)) for v in views], axis=0)
