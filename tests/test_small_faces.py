"""The cascades on a frontal face that is too small for their coarse search."""

import cv2
import numpy as np
import pytest

from sklip import MouthROITransformer, Stream


@pytest.mark.parametrize("side", [172, 177, 181, 185])
def test_a_small_dark_front_is_no_profile(data, side):
    top, left = 118, 344
    still = cv2.imread(str(sorted((data / "london-faces/front").iterdir())[35]))[..., ::-1]
    frame = np.zeros((480, 640, 3), np.uint8)
    small = cv2.resize(still, (side, side), interpolation=cv2.INTER_AREA)
    frame[top : top + side, left : left + side] = 0.7 * small
    tracks = MouthROITransformer("cascade").track([Stream(x[None], 25) for x in (still, frame)])
    assert [track.view for track in tracks] == ["frontal", "frontal"]
    large, found = (track.boxes[0, :2] + track.boxes[0, 2:] / 2 for track in tracks)
    np.testing.assert_allclose(found, large * side / len(still) + [left, top], atol=4)
