"""Synthetic recordings of a list."""

import numpy as np

from sklip import Stream


def joined(clips, sound=True, rest=8):
    """Clips in a row, with a rest after each."""
    frames = [np.vstack([c.frames, c.frames[[-1] * rest]]) for c in clips]
    samples = np.hstack([np.pad(c.soundtrack.frames, (0, 640 * rest)) for c in clips])
    samples += np.random.default_rng(0).normal(0, 5e-4, len(samples)).astype("f")
    return Stream(np.vstack(frames), 25, soundtrack=Stream(samples, 16000) if sound else None)
