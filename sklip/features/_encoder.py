"""LipEncoder."""

import functools
import hashlib
import os
from collections.abc import Callable
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from sklip._media import centred, check_file, grey_clip, spoken
from sklip._stream import Clip, Stream, Utterances, as_column, map_cells
from sklip._utils import Array, BoundedCache, frozen, remembered
from sklip.base import StatelessTransformer, validate_stream
from sklip.exceptions import SklipError
from sklip.features._lipnet import RATE, CropEncoder, by_weights, to_rate
from sklip.roi import shipped_weights, unpacked

# The members of a blend, and the folds of a search, encode the same crops.
CACHE, _CACHE_BYTES = BoundedCache(), 64 * 2**20


class LipEncoder(StatelessTransformer):
    """Describe each frame of mouth crops by a network that has learned what lips do.

    It finds the mouth in the crop, so any size, framing and frame rate will do. The features
    hardly change with the light, and not at all in a mirror. It needs no PyTorch.

    Parameters
    ----------
    model : str or path, optional
        An ONNX file to use in place of the shipped weights, run by OpenCV. It takes float32
        ``(T, 1, height, width)`` crops from 0 to 1 at 25 Hz, and returns ``(T, ...)``.
    remove_mean : bool, default=True
        Subtract the mean of each clip's speech, which takes the face away and leaves its movement.

    Attributes
    ----------
    networks_ : dict
        The weights as they were at ``fit``, or the content of ``model``. A saved model keeps them.
    n_features_in_ : int
        Always 1.

    Examples
    --------
    >>> from sklip.datasets import make_talking_faces
    >>> clip = make_talking_faces(n_speakers=1, mouths=True, random_state=0).data[0]
    >>> features = LipEncoder().fit_transform([clip])[0, 0]
    >>> features.shape[1], features.rate
    (160, 25.0)
    """

    def __init__(
        self, model: str | os.PathLike[str] | None = None, *, remove_mean: bool = True
    ) -> None:
        self.model = model
        self.remove_mean = remove_mean

    def fit(self, X: Utterances, y: ArrayLike | None = None) -> Self:
        """Take in the weights. Nothing is learned."""
        validate_stream(self, X, reset=True)
        self.networks_ = self._load()
        return self

    def transform(self, X: Utterances) -> Array:
        """Return a table of one column: ``(T, d)`` features at 25 Hz."""
        return self._transformed(as_column(validate_stream(self, X, reset=False)))

    @remembered
    def _transformed(self, table: Array) -> Array:
        networks = self.networks_ if hasattr(self, "networks_") else self._load()
        weights, encode = _digest(networks), functools.cache(lambda: self._encoder(networks))

        def features(cell: Stream | Clip) -> Stream:
            clip = grey_clip(cell)
            if (frames := CACHE.get(key := (weights, clip.digest))) is None:
                frames = frozen(encode()(clip))
                CACHE.put(key, frames, frames.nbytes, _CACHE_BYTES)
            found = clip.replace(frames=frames, rate=RATE)
            if not self.remove_mean:
                return found
            return found.replace(frames=frozen(centred(frames, spoken(found))))

        return as_column(map_cells(features, table[:, 0].tolist()))

    def _encoder(self, networks: dict[str, Any]) -> Callable[[Stream], Array]:
        if "onnx" in networks:
            return functools.partial(_by_onnx, networks["onnx"], self.model)
        encoder, locator = unpacked(networks["encoder"]), unpacked(networks["locator"])
        return functools.partial(by_weights, encoder, locator)

    @available_if(lambda self: self.model is None)
    def online(self) -> CropEncoder:
        """Return what encodes crops as they arrive. Only the shipped network has this."""
        return CropEncoder(self.networks_ if hasattr(self, "networks_") else self._load())

    def _load(self) -> dict[str, Any]:
        if self.model is None:
            return {name: shipped_weights(name) for name in ("encoder", "locator")}
        check_file(os.fspath(self.model))
        return {"onnx": np.fromfile(self.model, np.uint8)}


def _digest(networks: dict[str, Any]) -> bytes:
    state = hashlib.sha1()
    for network in networks.values():
        for values in network.values() if isinstance(network, dict) else [network]:
            state.update(values.ravel("K").data)
    return state.digest()


def _by_onnx(content: Array, path: Any, clip: Stream) -> Array:
    frames = to_rate(clip.frames, clip.rate)[:, None] / np.float32(255)
    try:
        network = cv2.dnn.readNetFromONNX(content)
        network.setInput(frames)
        out = np.asarray(network.forward(), np.float32)
    except cv2.error:
        out = np.empty(0, np.float32)
    if out.shape[:1] != frames.shape[:1] or not np.isfinite(out).all():
        raise SklipError(
            f"OpenCV cannot get a finite row a frame from {path}, given {frames.shape}.",
            "Export it with a free first axis, and set MouthROITransformer's size to its own.",
        )
    return out.reshape(len(out), -1)
