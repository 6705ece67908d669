"""MouthROITransformer."""

import copy
import functools
import warnings
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from sklip._media import neighbours, spoken
from sklip._stream import (
    DEFAULT_RATE,
    Cell,
    Clip,
    Stream,
    Utterances,
    as_column,
    as_table,
    check_present,
    naming,
    raise_all,
    single_column,
    source_of,
    speech_error,
)
from sklip._utils import (
    Array,
    BoundedCache,
    check_choice,
    check_counts,
    frozen,
    in_parallel,
    remembered,
    with_progress,
)
from sklip.base import StreamTransformer, validate_stream
from sklip.dsp import at_rate, resize
from sklip.exceptions import HiddenMouthError, ModelsUnavailableError, SklipError
from sklip.roi._cache import definition, fingerprint, track_cached
from sklip.roi._locator import locate, shipped_weights, steadied, unpacked
from sklip.roi._looks import appended, look_of, some_of
from sklip.roi._online import Cropped, MouthFollower
from sklip.roi._registration import learn_reference, registered
from sklip.roi.detectors import BlazeFaceDetector, CascadeDetector, FaceDetector, model_folder
from sklip.roi.tracking import Track, Tracked, Tracker, check_gaps
from sklip.segmentation import several_takes

CACHE = BoundedCache()
_DETECTORS = {"blazeface": BlazeFaceDetector, "cascade": CascadeDetector}
#: Part of every cache key. Raise it with any change to the crops, or disk caches go stale.
_CROP_VERSION = 4


@functools.cache  # scikit-learn resets the registry that would otherwise show a warning once.
def _warn_once(message: str) -> None:
    warnings.warn(message, stacklevel=4)


def _automatic_detector() -> str:
    try:
        model_folder()
    except ModelsUnavailableError as error:
        _warn_once(f"{error} Using detector='cascade', which is slower and less exact.")
        return "cascade"
    return "blazeface"


def _check_person(person: Any) -> None:
    if isinstance(person, str) or np.shape(person) != (2,):
        check_choice(person, "person", ("talking", "largest", "left", "right"))


def _check_frontal(track: Track | None) -> None:
    if track is not None and track.view == "profile":
        raise HiddenMouthError(
            "the face is turned aside, where the cascades that stand in for the face"
            " models can take an ear for it.",
            "Get the models, or pass detector='cascade' and look at the crops.",
        )


class MouthROITransformer(StreamTransformer):
    """Find the mouth in each clip, and return steady grey crops of it.

    A face is detected every ``interval`` seconds and followed in between by Lucas-Kanade
    registration. Crops are normalised for scale and roll, and cut as the frames are decoded.

    Parameters
    ----------
    detector : {"auto", "blazeface", "cascade"}, FaceDetector or None, default="auto"
        ``"blazeface"`` runs Google's two face models, which are downloaded on first use or read
        from the folder named by ``SKLIP_MODELS``. ``"cascade"`` runs OpenCV's Haar cascades.
        ``"auto"`` is the first where the models can be had, and else warns and is the second.
        None means that the clips show only a mouth already: they are resized, and blank frames
        are bridged.
    size : (height, width), default=(48, 64)
        The crop in pixels.
    extent : float, default=0.62
        The width of the crop as a share of the face's.
    drop : float, default=0
        How far below the mouth the crop is centred, as a share of the face's width.
    register : "auto" or bool, default="auto"
        Find the mouth in each crop, move it to where it usually is in the training clips, and hold
        it there. ``"auto"`` does so for ready-cut mouths, unless ``view`` is ``"profile"``.
    view : {"auto", "frontal", "profile"}, default="auto"
        Crops of a profile are mirrored, where needed, so that the nose points left.
        ``"auto"`` calls a clip a profile if its median yaw passes about 35 degrees.
    person : {"talking", "largest", "left", "right"} or (x, y), default="talking"
        Whom to track. ``"talking"`` is the largest face, unless another moves its lips far more.
        A pair is the point nearest their mouth, as shares of the frame.
    interval : float, default=1.0
        Seconds between detections while the head is followed well. 0 detects in every frame.
    min_found : float, default=0.33
        The share of frames that must show the face. The rest are interpolated from them.
    max_gap : float, default=1.0
        The most seconds in a row that may be interpolated, where the mouth is unseen or the
        camera stalls. In the middle of a movement, a third of that, or a fifth for a stall. Frames
        before the face first shows, and after it last does, are not counted.
    cache_size : float, default=1024
        Megabytes of crops and sound that each process keeps for later folds. 0 keeps none.
    memory : str, path or joblib.Memory, optional
        A folder in which tracked clips are also kept, for all processes and later runs.
    n_jobs : int, optional
        Clips tracked at once, as in joblib.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    detector_ : str, FaceDetector or None
        The detector in use. It does not change after ``fit``.
    rate_ : float
        The median frame rate of the training clips. Every output is resampled to it.
    reference_ : ndarray of shape (5,), or None
        With registration, the usual place, size and tilt of the mouth.
    locator_ : dict of ndarray, or None
        The weights of the network that finds it.
    looks_ : ndarray of shape (n_looks, n_features)
        Texture histograms of some of the training mouths. Among several faces, `transcribe` reads
        the one that looks like these. It also tells from them whether the day is another.
    durations_ : ndarray
        Seconds of speech in some of the training clips. They help to cut long recordings.
    n_features_in_ : int
        Always 1.

    Examples
    --------
    >>> from sklip.datasets import make_talking_faces
    >>> faces = make_talking_faces(n_words=1, n_speakers=1, n_takes=1, random_state=0)
    >>> MouthROITransformer(detector="cascade").fit_transform(faces.data)[0, 0].shape[1:]
    (48, 64)
    """

    def __init__(
        self,
        detector: str | FaceDetector | None = "auto",
        *,
        size: tuple[int, int] = (48, 64),
        extent: float = 0.62,
        drop: float = 0.0,
        register: str | bool = "auto",
        view: str = "auto",
        person: str | tuple[float, float] = "talking",
        interval: float = 1.0,
        min_found: float = 0.33,
        max_gap: float = 1.0,
        cache_size: float = 1024,
        memory: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.detector = detector
        self.size = size
        self.extent = extent
        self.drop = drop
        self.register = register
        self.view = view
        self.person = person
        self.interval = interval
        self.min_found = min_found
        self.max_gap = max_gap
        self.cache_size = cache_size
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Utterances, y: ArrayLike | None = None) -> Self:
        """Settle the detector and the frame rate. The clips are tracked, and cached."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Utterances, y: ArrayLike | None = None) -> Array:
        """Fit, and return the crops of the same clips. An error lists every bad clip."""
        cells = validate_stream(self, X, reset=True)
        crops, errors = self._fit(cells)
        raise_all(errors, cells)
        return crops

    def screen(
        self, X: Utterances, *, words: bool | None = None
    ) -> tuple[Array, dict[int, SklipError]]:
        """Fit on the clips that can be cropped, and raise for none.

        ``words`` says whether each clip should hold one phrase. If that is not known, only a clip
        that repeats one counts as bad.

        Returns
        -------
        crops : table of one column
        errors : dict
            By row, why a reader could not be trained on that clip.
        """
        cells = validate_stream(self, X, reset=True)
        crops, errors = self._fit(cells)
        for row, crop in enumerate(crops[:, 0]):
            if crop is not None and (
                error := speech_error(crop)
                or (None if words is False else several_takes(crop, strict=bool(words)))
            ):
                errors[row] = error
        return crops, {row: errors[row].at(source_of(cells[row]), row) for row in sorted(errors)}

    def _fit(self, cells: list[Cell]) -> tuple[Array, dict[int, SklipError]]:
        detector = self._resolved_detector()
        stand_in = self.detector == self.view == "auto" and detector == "cascade"
        if not isinstance(self.register, bool):
            check_choice(self.register, "register", ("auto",))
        cut = detector is None and self.view != "profile"
        wanted = cut if self.register == "auto" else self.register
        self.locator_ = shipped_weights("locator") if wanted else None
        tracked, errors = self._usable(
            self._tracked(cells, detector, self.locator_), frontal=stand_in
        )
        self.reference_, self.slack_ = None, 0.0
        if located := [
            (t.footage.images, t.poses) for t in tracked.values() if t.poses is not None
        ]:
            self.reference_, self.slack_ = learn_reference(located)
        else:
            self.locator_ = None
        rates = sorted(clip.footage.rate for clip in tracked.values())
        self.rate_ = rates[(len(rates) - 1) // 2] if rates else DEFAULT_RATE
        self.detector_ = detector
        crops = self._crops(cells, tracked)
        self.looks_, self.durations_ = np.empty((0, 0), np.float32), np.empty(0)
        self._take_note(crops)
        return crops, errors

    def adapt(self, X: Utterances, y: ArrayLike | None = None) -> Self:
        """Also learn, in place, the looks and the durations of a few more clips."""
        self._take_note(as_table(self.transform(X)))
        return self

    def _take_note(self, crops: Array) -> None:
        if clips := [clip for clip in crops[:, 0] if clip is not None]:
            some = some_of(clips)
            seconds = [len(clip.frames[spoken(clip)]) / clip.rate for clip in some]
            self.durations_ = appended(self.durations_, seconds)
            self.looks_ = appended(self.looks_, [look_of(clip.frames) for clip in some])

    def transform(self, X: Utterances) -> Array:
        """Return a table of one column: uint8 crops ``(T, height, width)`` at ``rate_``."""
        cells = validate_stream(self, X, reset=False)
        if all(isinstance(cell, Cropped) for cell in cells):
            return self._finished(as_column(cells))
        tracked, errors = self._usable(self._tracked(cells, self.detector_, self.locator_))
        raise_all(errors, cells)
        return self._crops(cells, tracked)

    def track(self, X: Utterances) -> list[Track]:
        """Return a `Track` for each clip: its boxes, found frames, view and side.

        It needs no ``fit``, and reports gaps that are longer than ``max_gap``.
        """
        detector = self.detector_ if hasattr(self, "detector_") else self._resolved_detector()
        if detector is None:
            raise ValueError("detector=None tracks nothing. Choose a detector.")
        cells = single_column(X, self)
        check_present(cells, self)
        results: dict[int, Any] = self._tracked(cells, detector)
        raise_all({row: r for row, r in results.items() if isinstance(r, SklipError)}, cells)
        return [copy.deepcopy(result.track) for result in results.values()]

    def follower(self, person: Any = None) -> MouthFollower:
        """Return what crops frames one at a time, without registration. It needs no ``fit``.

        ``person`` replaces the setting. Without either, it follows the face that is like the
        training clips.
        """
        detector = self.detector_ if hasattr(self, "detector_") else self._resolved_detector()
        tracker = replace(self._tracker(detector), locator=getattr(self, "locator_", None))
        if person is not None:
            _check_person(person)
            return MouthFollower(replace(tracker, person=person))
        return MouthFollower(tracker, getattr(self, "looks_", None))

    def registered(self, crops: Array, rate: float) -> Array:
        """Return crops from the `follower` as `transform` would have registered them."""
        if self.locator_ is None or self.reference_ is None:
            return np.array([resize(crop, self.size) for crop in crops])
        poses = steadied(locate(crops, rate, unpacked(self.locator_)), rate)
        return registered(crops, poses, self.reference_, self.slack_, self.size)

    @remembered
    def _finished(self, table: Array) -> Array:
        """Do to a follower's crops what is left of `transform`."""
        clips = []
        for cell in table[:, 0]:
            times = np.arange(len(cell)) / cell.rate
            frames = self.registered(cell.frames, cell.rate)
            frames = frozen(at_rate(frames, times, cell.duration, self.rate_))
            clips.append(Stream(frames, self.rate_, speech=cell.speech))
        return as_column(clips)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rate_")

    def _usable(
        self, results: dict[int, Tracked | SklipError], *, frontal: bool = False
    ) -> tuple[dict[int, Tracked], dict[int, SklipError]]:
        """Part the clips that can be read from the errors of those that cannot."""
        tracked, errors = {}, {}
        for row, result in results.items():
            try:
                if isinstance(result, SklipError):
                    raise result
                if frontal:
                    _check_frontal(result.track)
                check_gaps(result.gaps, self.max_gap)
                tracked[row] = result
            except SklipError as error:
                errors[row] = error
        return tracked, errors

    def _crops(self, cells: list[Cell], tracked: dict[int, Tracked]) -> Array:
        out: list[Cell] = [None] * len(cells)
        for row, clip in tracked.items():
            if clip.poses is not None and self.reference_ is not None:
                images = registered(
                    clip.footage.images, clip.poses, self.reference_, self.slack_, self.size
                )
                clip = clip._replace(footage=clip.footage._replace(images=images))
            out[row] = clip.stream(cells[row], self.rate_)
        return as_column(out)

    def _tracked(
        self, cells: list[Cell], detector: Any, locator: Any = None
    ) -> dict[int, Tracked | SklipError]:
        """Return each row's tracked clip or its error: from this process's cache, or workers."""
        tracker = replace(self._tracker(detector), locator=locator)
        settings = joblib.hash((_CROP_VERSION, tracker, definition(type(tracker.detector))))
        keys: dict[int, Any] = {}
        done: dict[int, Tracked | SklipError] = {}
        todo = {}
        for row, cell in enumerate(cells):
            if cell is None:
                continue
            # Hashing ready-cut mouths would cost as much as resizing them.
            if self.cache_size and (detector or locator or isinstance(cell, Clip)):
                with naming(cell, row):
                    keys[row] = settings, type(tracker.detector), fingerprint(cell)
            if row in keys and (hit := CACHE.get(keys[row])):
                done[row] = hit
            else:
                todo[row] = cell
        work = functools.partial(track_cached, self.memory, settings, tracker)
        progress = "Tracking mouths" if self.verbose else None
        groups = in_parallel(work, [(group,) for group in neighbours(todo)], n_jobs=self.n_jobs)
        results = (pair for group in groups for pair in group.items())
        for row, result in with_progress(results, len(todo), progress):
            done[row] = result
            if row in keys and isinstance(result, Tracked):
                CACHE.put(keys[row], result, result.footage.nbytes, self.cache_size * 2**20)
        return dict(sorted(done.items()))

    def _tracker(self, detector: Any) -> Tracker:
        check_counts(self.size, "size", 2)
        check_choice(self.view, "view", ("auto", "frontal", "profile"))
        _check_person(self.person)
        check_scalar(self.extent, "extent", Real, min_val=0.1, max_val=2)
        check_scalar(self.drop, "drop", Real, min_val=0, max_val=0.5)
        check_scalar(self.max_gap, "max_gap", Real, min_val=0)
        check_scalar(self.interval, "interval", Real, min_val=0)
        check_scalar(self.min_found, "min_found", Real, min_val=0, max_val=1)
        check_scalar(self.cache_size, "cache_size", Real, min_val=0)
        if detector == "blazeface":
            model_folder()  # Without its files a fitted transformer raises, cached clips or not.
        return Tracker(
            _DETECTORS[detector]() if isinstance(detector, str) else detector,
            (int(self.size[0]), int(self.size[1])),
            self.extent,
            self.drop,
            self.interval,
            self.view,
            self.person,
            self.min_found,
        )

    def _resolved_detector(self) -> Any:
        if isinstance(self.detector, FaceDetector):
            return self.detector
        check_choice(self.detector, "detector", ("auto", *_DETECTORS, None))
        if self.detector == "auto":
            return getattr(self, "automatic_detector", None) or _automatic_detector()
        return self.detector

    # A search sends each worker an unfitted copy. Settling "auto" as that copy leaves, and
    # keeping the answer through clones, gives all workers one detector and one warning.
    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if self.detector == "auto" and "detector_" not in state:
            state["automatic_detector"] = self._resolved_detector()
        return state

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        if hasattr(self, "automatic_detector"):
            twin.automatic_detector = self.automatic_detector
        return twin
