"""High dynamic range video, as an ordinary screen would show it (ITU-R BT.2100 and BT.2408)."""

import functools

import numpy as np

from sklip._utils import Array

PQ, HLG = 16, 18  # FFmpeg's AVCOL_TRC_SMPTE2084 and AVCOL_TRC_ARIB_STD_B67
_WHITE = 203  # nits: the reference white
_KNEE = 0.9  # of the output, above which highlights are squeezed rather than cut off
_GAMMA = 2.4
_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], "f"
)


@functools.cache
def _nits(transfer: int) -> Array:
    """Return the light that each of 1,024 evenly spaced signal levels stands for."""
    signal = np.linspace(0, 1, 1024)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        share = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        return np.float32(10000) * (share ** (1 / 0.1593017578125)).astype("f")
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return (1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2).astype("f")


@functools.cache
def _levels(transfer: int) -> Array:
    return np.repeat(_encoded(_nits(transfer) / _WHITE), 64)


def shown_grey(luma: Array, transfer: int) -> Array:
    """Return the 8-bit pixels of 16-bit, full-range luma."""
    return _levels(transfer).take(luma)


def shown_rgb(signal: Array, transfer: int) -> Array:
    """Return the 8-bit pixels of 16-bit, full-range BT.2020 colours."""
    return _encoded(_nits(transfer).take(signal >> 6) @ (_TO_BT709.T / _WHITE))


def _encoded(light: Array) -> Array:
    level = np.maximum(light, 0) ** (1 / _GAMMA)
    over = np.maximum(level - _KNEE, 0)
    return (255 * (level - over + (1 - _KNEE) * np.tanh(over / (1 - _KNEE))) + 0.5).astype(np.uint8)
