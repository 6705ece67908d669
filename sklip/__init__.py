"""Lipreading with scikit-learn estimators."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.4.0.dev0"

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "_stream": ["Clip", "Detection", "Stream", "Word"],
    "persistence": ["load", "save"],
    "readers": [
        *("BlendClassifier", "RejectingClassifier", "adapt", "align", "make_sentence_reader"),
        *("make_word_reader", "tune_weights", "LiveReader", "transcribe"),
    ],
    "embedding": ["GraphEmbeddingClassifier", "TemplateClassifier"],
    "features": [
        *("AddNoise", "DCTLDAMLLT", "FrameTransformer", "GreyFrames", "LBPFeatures"),
        *("LBPTOPFeatures", "LDAMLLT", "LipEncoder", "LipGeometry", "MFCCFeatures"),
        "StreamVectorizer",
    ],
    "hmm": ["Grammar", "MultiStreamHMMClassifier", "MultiStreamHMMRecognizer"],
    "neural": ["NeuralClassifier", "NeuralEmissions", "PerceptronEmissions"],
    "roi": ["MouthROITransformer"],
}
_MODULES = ["base", "datasets", "dsp", "exceptions", "io", "metrics", "plotting", *_HOMES]
__all__ = sorted(name for names in _HOMES.values() for name in names)

if TYPE_CHECKING:
    from sklip._stream import Clip as Clip
    from sklip._stream import Detection as Detection
    from sklip._stream import Stream as Stream
    from sklip._stream import Word as Word
    from sklip.embedding import *  # noqa: F403
    from sklip.features import *  # noqa: F403
    from sklip.hmm import *  # noqa: F403
    from sklip.neural import *  # noqa: F403
    from sklip.persistence import *  # noqa: F403
    from sklip.readers import *  # noqa: F403
    from sklip.roi import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"sklip.{name}")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"sklip.{module}"), name)
    raise AttributeError(f"module 'sklip' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *(name for name in _MODULES if not name.startswith("_"))]
