import cv2
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_union

import sklip
from sklip import GreyFrames, MFCCFeatures
from sklip.datasets import make_talking_faces
from sklip.exceptions import NoFaceError


def test_a_frame_transformer_equals_its_transformer_on_stacked_frames(lbp, mouths):
    frames = np.vstack([clip.frames for clip in lbp[:, 0]])
    ours = sklip.FrameTransformer(PCA(3, svd_solver="full")).fit_transform(lbp)[0, 0]
    np.testing.assert_allclose(
        ours.frames, PCA(3, svd_solver="full").fit_transform(frames)[: len(ours)], atol=1e-3
    )
    supervised = sklip.FrameTransformer(LinearDiscriminantAnalysis()).fit(lbp, mouths.target)
    assert supervised.transformer_.classes_.tolist() == sorted(set(mouths.target))


def test_a_vector_does_not_depend_on_pace():
    slow, fast = (np.linspace([0, 1], [1, 3], n) for n in (90, 30))
    a, b = sklip.StreamVectorizer().fit_transform([slow, fast])
    assert a @ b == pytest.approx(1, abs=1e-3)


def test_mirrored_lbp_top_is_the_same_for_a_mirror_image(mouths):
    frames = mouths.data[0].frames
    a, b = sklip.LBPTOPFeatures(mirror=True).transform([frames, frames[:, :, ::-1]])
    np.testing.assert_allclose(a, b, atol=1e-6)


def test_lip_geometry_sees_the_mouth_open(models, mouths, tmp_path):
    faces = make_talking_faces(n_words=1, n_speakers=1, n_takes=1, folder=tmp_path, random_state=0)
    sklip.save(sklip.LipGeometry().fit(faces.data), tmp_path / "m")
    geometry = clone(sklip.load(tmp_path / "m"))
    clip, missing = geometry.fit_transform([faces.data[0], None])[:, 0]
    darkness = (sklip.MouthROITransformer().fit_transform(faces.data)[0, 0].frames < 60).sum(
        axis=(1, 2)
    )
    assert clip.shape == (len(darkness), 10) and clip.soundtrack is not None and missing is None
    assert np.corrcoef(clip.frames[:, 3], darkness)[0, 1] > 0.8
    with pytest.raises(NoFaceError, match=r"row 0: .*whole face"):
        geometry.transform(mouths.data[:1])


def test_grey_frames_make_a_column_of_a_list_for_a_union(face):
    table = make_union(GreyFrames(), MFCCFeatures()).fit_transform([face, None])
    expected = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in face.frames]
    np.testing.assert_array_equal(table[0, 0].frames, expected)
    assert table.shape == (2, 2) and table[1, 0] is None
    assert 0 < table[0, 0].speech[0] < table[0, 0].speech[1] < face.duration
