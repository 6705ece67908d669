"""Lipreading with scikit-learn estimators."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "_blend": ["BlendClassifier"],
    "_pipelines": ["adapt", "align", "tune_weights"],
    "_presets": ["make_sentence_reader", "make_word_reader"],
    "_rejection": ["RejectingClassifier"],
    "_saving": ["load", "save"],
    "_stream": ["Clip", "Stream", "Word"],
    "embedding": ["GraphEmbeddingClassifier"],
    "features": [
        *("AddNoise", "DCTLDAMLLT", "FrameTransformer", "LBPFeatures", "LBPTOPFeatures"),
        *("LDAMLLT", "LipGeometry", "MFCCFeatures", "StreamVectorizer"),
    ],
    "hmm": ["MultiStreamHMMClassifier", "MultiStreamHMMRecognizer"],
    "neural": ["NeuralClassifier", "NeuralEmissions"],
    "roi": ["MouthROITransformer"],
}
_MODULES = ["datasets", "dsp", "exceptions", "io", "metrics", "plotting", *_HOMES]
__all__ = sorted(name for names in _HOMES.values() for name in names)

if TYPE_CHECKING:
    from sklip._blend import BlendClassifier as BlendClassifier
    from sklip._pipelines import adapt as adapt
    from sklip._pipelines import align as align
    from sklip._pipelines import tune_weights as tune_weights
    from sklip._presets import make_sentence_reader as make_sentence_reader
    from sklip._presets import make_word_reader as make_word_reader
    from sklip._rejection import RejectingClassifier as RejectingClassifier
    from sklip._saving import load as load
    from sklip._saving import save as save
    from sklip._stream import Clip as Clip
    from sklip._stream import Stream as Stream
    from sklip._stream import Word as Word
    from sklip.embedding import *  # noqa: F403
    from sklip.features import *  # noqa: F403
    from sklip.hmm import MultiStreamHMMClassifier as MultiStreamHMMClassifier
    from sklip.hmm import MultiStreamHMMRecognizer as MultiStreamHMMRecognizer
    from sklip.neural import *  # noqa: F403
    from sklip.roi import MouthROITransformer as MouthROITransformer


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"sklip.{name}")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"sklip.{module}"), name)
    raise AttributeError(f"module 'sklip' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *(name for name in _MODULES if not name.startswith("_"))]
