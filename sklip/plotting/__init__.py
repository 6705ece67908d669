"""Pictures, as scikit-learn Displays. They need matplotlib."""

from sklip.plotting._clips import AlignmentDisplay, EmbeddingDisplay, TrackDisplay
from sklip.plotting._scores import NoiseCurveDisplay, SpeakerAccuracyDisplay
from sklip.plotting._timeline import TimelineDisplay

__all__ = [
    "AlignmentDisplay",
    "EmbeddingDisplay",
    "NoiseCurveDisplay",
    "SpeakerAccuracyDisplay",
    "TimelineDisplay",
    "TrackDisplay",
]
