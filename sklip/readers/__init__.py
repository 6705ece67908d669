"""Readers that are built from the other estimators, and what is done with a fitted one."""

from sklip.readers._adaptation import adapt
from sklip.readers._blend import BlendClassifier
from sklip.readers._listener import Listener, Stretch
from sklip.readers._live import LiveReader
from sklip.readers._pipelines import align, croppers_of, last_step, steps_of, tune_weights
from sklip.readers._presets import make_sentence_reader, make_word_reader
from sklip.readers._rejection import RejectingClassifier
from sklip.readers._transcription import transcribe

__all__ = [
    "BlendClassifier",
    "LiveReader",
    "RejectingClassifier",
    "adapt",
    "align",
    "make_sentence_reader",
    "make_word_reader",
    "transcribe",
    "tune_weights",
]
