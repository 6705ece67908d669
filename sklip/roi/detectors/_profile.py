"""The profile system of Lucey 2006, section II, as a detector that users train."""

import cmath
import copy
import math
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from sklip._media import Frame, open_video
from sklip._stream import Clip, Stream, iter_cells
from sklip._utils import Array, frozen, in_parallel
from sklip.exceptions import SklipError
from sklip.roi._patch import square
from sklip.roi.detectors._cascade import profile_boxes
from sklip.roi.detectors._face import Face, FaceDetector, xy
from sklip.roi.detectors._haar import WINDOW, learn_point, response
from sklip.roi.detectors._shape import (
    CENTRE,
    CHIN,
    CORNER,
    EYE,
    NOSE,
    REGION,
    REGION_ZOOM,
    Pose,
    complex_points,
    fit_pose,
    flip,
    likeliest_shape,
    mirrored,
    shape_model,
)

_REACH = 7  # pixels each way in which a point is sought, once the face is placed
_ROI, _K, _DEFAULT_EXTENT = 48, 45, 0.62  # the paper's region is 48 * metric2, metric2 = d / 45
# Mean log-odds of the points: not worth a second look; still a face; a new face; surely one.
_HOPELESS, _KEPT, _EVIDENCE, _CERTAIN = -3.5, 0.0, 1.2, 2.0


def _still(image: Stream | Clip) -> Frame:
    return Frame(next(iter(open_video(image))).grey)


def _stills(images: Sequence[Any]) -> dict[int, Stream | Clip]:
    return {
        row: Stream(frozen(image[None]), 1) if isinstance(image, np.ndarray) else Clip(image)
        for row, image in enumerate(images)
    }


class BoostedProfileDetector(FaceDetector, BaseEstimator):
    """Find seven points of a face in profile by boosted Haar-like features (Lucey 2006).

    Fit it on labelled stills, then pass it to ``MouthROITransformer(detector, size=(32, 32))``
    for the paper's crop: a square of ``48 * metric2`` pixels about the corner of the mouth.
    Cloning keeps it fitted, so that it survives a search.

    Parameters
    ----------
    n_estimators : int, default=150
        Trees in each of the eight classifiers: the seven points and the mouth region.
    shape_prior : bool, default=True
        Let the points correct each other. The paper finds each by itself.
    n_jobs : int, optional
        Classifiers trained, or stills searched, at once.
    random_state : int or RandomState, default=0

    Attributes
    ----------
    shape_ : ndarray of shape (7,)
        The mean points, as x + iy.
    classifiers_ : list of dict
        Boosted trees, as arrays.
    """

    def __init__(
        self,
        *,
        n_estimators: int = 150,
        shape_prior: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.shape_prior = shape_prior
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)  # fit replaces its attributes, and never changes them in place

    def fit(self, images: Sequence[Any], points: ArrayLike) -> Self:
        """Learn from stills, which may face either way.

        Parameters
        ----------
        images : sequence of paths or of grey or RGB arrays
        points : array-like of shape (n_images, 7, 2)
            x and y in pixels, in the order of `PROFILE_POINTS`.
        """
        check_scalar(self.n_estimators, "n_estimators", Integral, min_val=1)
        shapes = complex_points(points, len(images))
        if len(shapes) < 5:
            raise SklipError(
                f"{len(shapes)} stills are too few.", "Give at least 5; hundreds are best."
            )
        frames = list(iter_cells(_still, _stills(images)))
        nose, chin = (shapes[:, point] - shapes[:, EYE] for point in (NOSE, CHIN))
        for i in np.flatnonzero((nose / chin).imag < 0):  # Those that look right.
            frames[i], shapes[i] = mirrored(frames[i]), flip(shapes[i], frames[i])
        self.shape_, self.covariance_, poses = shape_model(shapes)
        self._fit_regions(frames, shapes, poses)
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=8).tolist()
        calls = [(frames, shapes, poses, i, self.n_estimators, s) for i, s in enumerate(seeds)]
        self.classifiers_ = list(
            in_parallel(learn_point, calls, n_jobs=self.n_jobs, prefer="threads")
        )
        return self

    def predict(self, images: Sequence[Any]) -> Array:
        """Return ``(n_images, 7, 2)`` points, for stills that each show one face."""
        check_is_fitted(self)
        found = np.array(list(iter_cells(self._in_still, _stills(images), n_jobs=self.n_jobs)))
        return np.stack([found.real, found.imag], axis=-1)

    def hit_rates(self, images: Sequence[Any], points: ArrayLike) -> Array:
        """Return, for each point, the share found to within a tenth of nose to chin (Table I)."""
        truth = complex_points(points, len(images))
        errors = np.abs(self.predict(images) @ [1, 1j] - truth)
        return np.mean(errors < 0.1 * np.abs(truth[:, [NOSE]] - truth[:, [CHIN]]), axis=0)

    def score(self, images: Sequence[Any], points: ArrayLike) -> float:
        """Return the mean of `hit_rates`."""
        return float(self.hit_rates(images, points).mean())

    def detect(self, frame: Frame) -> list[Face]:
        """Return the faces among the stock cascade's boxes whose points can be found."""
        check_is_fitted(self)
        faces: list[Face] = []
        for evidence, points, yaw in sorted(self._candidates(frame, False), key=lambda c: -c[0]):
            face = self._face(points, yaw)
            new = all(math.dist(face.eyes, other.eyes) > 1.5 * other.size for other in faces)
            if evidence > _EVIDENCE and new:
                faces.append(face)
        return sorted(faces, key=lambda face: -face.size)

    def follow(self, frame: Frame, near: Face) -> Face | None:
        """Find the points again, starting from where they were."""
        yaw = 1 if near.yaw > 0 else -1
        ends = np.array([complex(*near.eyes), complex(*near.mouth)])
        view, ends = (mirrored(frame), flip(ends, frame)) if yaw > 0 else (frame, ends)
        evidence, points = self._refine(view, fit_pose(self.shape_[[EYE, CORNER]], ends))
        points = flip(points, frame) if yaw > 0 else points
        return self._face(points, yaw) if evidence > _KEPT else None

    def _face(self, points: Array, yaw: int) -> Face:
        roll = cmath.phase(fit_pose(-self.shape_.conj() if yaw > 0 else self.shape_, points)[1])
        metric2 = abs(((points[CORNER] - points[EYE]) / cmath.rect(1, roll)).imag) / _K
        size = max(_ROI * metric2, 1) / _DEFAULT_EXTENT
        return Face(xy(points[CORNER]), xy(points[EYE]), size, roll, yaw)

    def _fit_regions(self, frames: list[Frame], shapes: Array, poses: list[Pose]) -> None:
        """Learn where a face lies in the cascade's box and in a whole still, and how surely."""
        in_box, errors = [], []
        some = list(zip(frames, shapes, poses))[:: 1 + len(frames) // 150]
        for frame, shape, (origin, pixel) in some:
            for box in profile_boxes(frame)[:1]:
                if abs(complex(*box.mouth) - shape[CENTRE]) < 0.4 * box.size:
                    in_box.append([(origin - complex(*box.eyes)) / box.axis, pixel / box.axis])
                    errors.append((shape[:2] - complex(*box.eyes)) / box.axis)
        usual = 0.46 / abs(self.shape_[CENTRE] - self.shape_[EYE])  # as the cascade's own guess
        self.in_box_ = np.mean(in_box or [[-usual * self.shape_[EYE], usual]], axis=0)
        spread = np.std(errors, axis=0).mean() / abs(self.in_box_[1]) if len(errors) > 4 else 6
        self.reach_ = int(np.clip(2.5 * spread, 8, 20))
        self.in_still_ = np.mean(
            [
                [o.real / f.width, o.imag / f.height, abs(p) / f.height]
                for f, (o, p) in zip(frames, poses)
            ],
            axis=0,
        )
        placed = np.array([((s - o) / p).imag for s, (o, p) in zip(shapes, poses)]).T
        metric1 = (placed[NOSE] - placed[EYE]) / np.maximum(placed[CHIN] - placed[NOSE], 1)
        self.metric1_ = np.maximum(np.percentile(metric1, [25, 75]), 0.1)

    def _in_still(self, image: Stream | Clip) -> Array:
        return max(self._candidates(_still(image), True), key=lambda found: found[0])[1]

    def _candidates(self, frame: Frame, whole: bool) -> Iterator[tuple[float, Array, int]]:
        """Yield the evidence, points and yaw from each box and, if asked, from the whole frame."""
        for yaw, view in ((-1, frame), (1, mirrored(frame))):
            origin, pixel = self.in_box_
            poses = [
                (complex(*b.eyes) + b.axis * origin, b.axis * pixel)
                for b in profile_boxes(view)[:3]
            ]
            if whole:
                x, y, scale = self.in_still_
                poses.append(
                    (complex(x * view.width, y * view.height), complex(scale * view.height))
                )
            for origin, pixel in poses:
                for zoom in (1, 1.3, 0.77):  # The cascade's box is often that far out in size.
                    evidence, points = self._refine(view, self._place(view, (origin, zoom * pixel)))
                    yield evidence, flip(points, frame) if yaw > 0 else points, yaw
                    if evidence > _CERTAIN and whole:
                        return
                    if evidence > _CERTAIN:
                        break

    def _search(
        self, frame: Frame, pose: Pose, point: int, centre: complex, reach: int, step: int = 1
    ) -> tuple[Array, Array]:
        """Return places about ``centre`` in the pose's frame, and the point's log-odds at each."""
        zoom, side = REGION_ZOOM if point == REGION else 1, WINDOW + 2 * reach
        image = square(frame, pose[0] + pose[1] * centre, pose[1] * zoom * side, side)
        offsets = zoom * np.arange(-reach, reach + 1, step)
        places = centre + offsets + 1j * offsets[:, None]
        return places.ravel(), response(self.classifiers_[point], image, step).ravel()

    def _place(self, frame: Frame, pose: Pose) -> Pose:
        """Find the eye and nose, correct the box by metric1, and find the mouth region in it."""

        def best(point: int, centre: complex, reach: int, step: int) -> complex:
            places, odds = self._search(frame, pose, point, centre, reach, step)
            return places[np.argmax(odds - 2 * np.abs((places - centre) / reach) ** 2)]

        shape = self.shape_
        eye = best(EYE, shape[EYE], self.reach_, 2)
        nose = best(NOSE, shape[NOSE] + 0.7 * (eye - shape[EYE]), self.reach_, 2)
        # metric1 is eye to nose over nose to the box's lower edge, which moves until it is usual.
        below = np.clip(shape[CHIN].imag - nose.imag, *((nose - eye).imag / self.metric1_[::-1]))
        stretch = np.clip(below / (shape[CHIN] - shape[NOSE]).imag, 0.7, 1.4)
        mouth = best(REGION, nose + stretch * (shape[CENTRE] - shape[NOSE]), 6, 1)
        found = pose[0] + pose[1] * np.array([eye, nose, mouth])
        return fit_pose(shape[[EYE, NOSE, CENTRE]], found)

    def _refine(self, frame: Frame, pose: Pose) -> tuple[float, Array]:
        """Find all seven points, twice over. Return their mean log-odds, and the points."""
        for _ in range(2):
            maps = [self._search(frame, pose, i, at, _REACH) for i, at in enumerate(self.shape_)]
            places, odds = map(np.array, zip(*maps))
            found = places[range(7), odds.argmax(axis=1)]
            if self.shape_prior:
                found = likeliest_shape(places, odds, self.shape_, self.covariance_)
            evidence = float(odds[range(7), np.abs(places - found[:, None]).argmin(axis=1)].mean())
            points = pose[0] + pose[1] * found
            pose = fit_pose(self.shape_, points)
            if evidence < _HOPELESS:
                break
        return evidence, points
