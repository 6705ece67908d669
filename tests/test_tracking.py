"""Side views, cuts, gaps, bystanders, and detectors that users bring."""

import cv2
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.base import clone

from sklip import MouthROITransformer, Stream
from sklip.datasets import make_talking_faces
from sklip.exceptions import NoFaceError
from sklip.roi import BoostedProfileDetector, Face, FaceDetector, LandmarkDetector


def centres(track):
    return track.boxes[:, :2] + track.boxes[:, 2:] / 2


def scene(face, *people):
    """Paste the face at each (left, scale) in a wide frame."""
    frames = np.full((len(face), 280, 640, 3), 128, np.uint8)
    for left, scale in people:
        for frame, image in zip(frames, face.frames):
            image = cv2.resize(image, None, fx=scale, fy=scale)
            frame[: len(image), left : left + image.shape[1]] = image
    return frames


def test_profiles_from_either_side_give_one_crop(detector):
    left = make_talking_faces(
        n_words=1, n_speakers=1, n_takes=1, views=("profile",), random_state=0
    ).data[0]
    clips, roi = [left, left.replace(frames=left.frames[:, :, ::-1])], MouthROITransformer(detector)
    assert [(t.view, t.side) for t in roi.track(clips)] == [
        ("profile", "left"),
        ("profile", "right"),
    ]
    a, b = roi.fit_transform(clips)[:, 0]
    assert np.corrcoef(a.frames.ravel(), b.frames.ravel())[0, 1] > 0.7


@pytest.mark.parametrize(
    ("folder", "view", "side"),
    [
        ("front", "frontal", None),
        ("left_profile", "profile", "left"),
        ("right_profile", "profile", "right"),
    ],
)
def test_real_views_and_sides(data, models, folder, view, side):
    tracks = MouthROITransformer().track(sorted((data / "london-faces" / folder).iterdir()))
    assert all(track.view == view and side in (None, track.side) for track in tracks)


@pytest.mark.parametrize("view", ["front", "left_profile"])
def test_a_real_still_on_a_known_path_gives_a_steady_crop(data, models, view):
    still = cv2.imread(str(data / "london-faces" / view / "001.jpg"))[..., ::-1]
    path = np.outer(np.sin(np.arange(60) / 9), [40, 15])
    frames = [
        cv2.warpAffine(still, np.column_stack([np.eye(2), shift]), (450, 450), borderMode=1)
        for shift in path
    ]
    track = MouthROITransformer().track([np.stack(frames)])[0]
    on_still = centres(track) - path
    assert np.abs(on_still - on_still.mean(axis=0)).max() < 0.01 * track.boxes[0, 2]


def test_the_tracker_recovers_after_a_cut(face, detector):
    track = MouthROITransformer(detector).track(
        [np.vstack([scene(face, (0, 1)), scene(face, (300, 1.5))])]
    )[0]
    assert track.found.all()
    np.testing.assert_allclose(centres(track)[:, 0], np.repeat([104, 456], len(face)), atol=10)


def test_gaps_are_bridged_and_too_few_faces_refused(face, detector):
    frames, roi = face.frames.copy(), MouthROITransformer(detector)
    frames[:3] = frames[10:14] = 0
    np.testing.assert_array_equal(roi.track([frames])[0].found, frames.any(axis=(1, 2, 3)))
    assert roi.fit_transform([frames])[0, 0].frames.mean(axis=(1, 2)).min() > 80
    frames[:-4] = 0
    with pytest.raises(NoFaceError, match=f"in 4 of {len(face)} frames"):
        roi.fit([frames])


def test_a_long_gap_is_refused_but_not_at_the_ends(face, detector):
    black, roi = np.zeros((30, *face.shape[1:]), np.uint8), MouthROITransformer(detector)
    clip = np.vstack([face.frames, black, face.frames])
    with pytest.raises(NoFaceError, match=f"row 0: no face was found from {face.duration:.1f} s"):
        roi.fit_transform([clip])
    assert (~roi.track([clip])[0].found).sum() == 30
    assert len(roi.fit_transform([np.vstack([black, face.frames, face.frames])])[0, 0]) == len(clip)
    assert len(roi.set_params(max_gap=1.2).fit_transform([clip])[0, 0]) == len(clip)


def test_the_stand_in_detector_is_not_trusted_with_a_profile(monkeypatch):
    monkeypatch.setattr("sklip.roi._transformer._automatic_detector", lambda: "cascade")
    clips = make_talking_faces(n_words=1, n_speakers=1, n_takes=1, views=("profile",)).data
    with pytest.raises(NoFaceError, match="turned aside"):
        MouthROITransformer().fit(clips)
    assert MouthROITransformer(view="profile").fit(clips).detector_ == "cascade"


def test_a_dropped_crop_is_a_lower_part_of_a_taller_one(face, detector):
    tall, low = (
        MouthROITransformer(detector, extent=0.8, **settings).fit_transform([face])[0, 0].frames
        for settings in ({"size": (80, 64)}, {"size": (64, 64), "drop": 0.1})
    )
    assert np.abs(tall[:, 16:] - low.astype(int)).mean() < 1


def test_threads_leave_opencv_as_they_found_it(face):
    before = cv2.getNumThreads()
    with parallel_config("threading"):
        MouthROITransformer("cascade", n_jobs=2, cache_size=0).fit([face.cut(0, 0.2), face])
    assert cv2.getNumThreads() == before


@pytest.mark.parametrize(
    ("person", "x"), [("largest", 456), ("left", 104), ("right", 456), ((0.1, 0.5), 104)]
)
def test_one_person_is_kept_while_they_are_hidden(face, detector, person, x):
    frames = scene(face, (0, 1), (300, 1.5))
    frames[10:16, :, x - 100 : x + 100] = 128
    track = MouthROITransformer(detector, person=person).track([frames])[0]
    np.testing.assert_allclose(centres(track)[:, 0], x, atol=10)
    assert not track.found[10:16].any() and track.found[16:].all()


class Jumpy(FaceDetector):
    def detect(self, frame):
        x = 150 if frame.index == 10 else 104
        return [Face((x, 120), (x, 77), 90)]

    def follow(self, frame, near):
        return self.detect(frame)[0]


def test_a_users_detector_is_used_and_its_jumps_rejected(face):
    track = MouthROITransformer(Jumpy(), interval=0).track([face])[0]
    assert track.found.all() and np.abs(centres(track) - [104, 120]).max() < 5


def test_supplied_landmarks_place_the_crop(face):
    points = np.tile([[84.0, 77], [124, 77], [104, 120]], (len(face), 1, 1))
    roi = MouthROITransformer(LandmarkDetector({"a.mp4": points}), interval=0)
    still = Stream(face.frames[[0] * len(face)], 25, source="a.mp4")
    np.testing.assert_allclose(centres(roi.track([still])[0]), points[:, 2] + 0.5, atol=0.1)
    with pytest.raises(ValueError, match=r"b\.mp4 \(row 0\): frame 0 has no landmarks"):
        roi.track([still.replace(source="b.mp4")])


def test_the_papers_detector_learns_real_profiles_and_tracks(data, models):
    table = pd.read_csv(data / "cfp-profiles/landmarks.csv")
    images, points = (
        [data / "cfp-profiles" / name for name in table.file],
        table.iloc[:, 2:].to_numpy(),
    )
    boosted = BoostedProfileDetector(n_estimators=60).fit(images[:200], points[:200])
    assert boosted.score(images[-20:], points[-20:]) > 0.6
    stills = [data / "london-faces" / n for n in ("left_profile/003.jpg", "right_profile/002.jpg")]
    clips = [np.stack([cv2.imread(str(path))[..., ::-1]] * 30) for path in stills]
    roi = clone(MouthROITransformer(boosted, size=(32, 32)))
    for ours, theirs in zip(roi.track(clips), MouthROITransformer().track(clips)):
        assert ours.side == theirs.side and ours.found.all()
        assert np.abs(centres(ours) - centres(theirs)).max() < 25
    with pytest.raises(NoFaceError):
        roi.track([data / "awkward/refuse/no_face.mp4"])


def test_the_papers_detector_learns_synthetic_profiles():
    faces = make_talking_faces(
        n_words=1, n_speakers=12, n_takes=1, views=("profile",), random_state=0
    )
    shape = np.array([[-30, 0], [-54, 23], [-43, 37], [-42, 42], [-42, 47], [-33, 42], [-38, 70]])
    shifts = np.random.default_rng(0).integers(-6, 7, (12, 2))
    images = [
        np.roll(clip.frames[0], shift[::-1], (0, 1)) for clip, shift in zip(faces.data, shifts)
    ]
    points = shape + [104, 77] + shifts[:, None]
    boosted = BoostedProfileDetector(n_estimators=20).fit(images[:9], points[:9])
    assert np.median(np.abs(boosted.predict(images[9:]) - points[9:])) < 4
    with pytest.raises(ValueError, match="points has shape"):
        boosted.fit(images, points[:, :5])
