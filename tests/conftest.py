import os
from pathlib import Path

import pytest

from sklip import LBPFeatures
from sklip.datasets import make_talking_faces


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SKLIP_TEST_DATA"):
        pytest.skip("SKLIP_TEST_DATA is not set")
    return Path(os.environ["SKLIP_TEST_DATA"])


@pytest.fixture(scope="session")
def models():
    if not any(Path(os.environ["SKLIP_MODELS"]).glob("*.tflite")):
        pytest.skip("SKLIP_MODELS does not name the face models")


@pytest.fixture(params=["blazeface", "cascade"])
def detector(request):
    if request.param == "blazeface":
        request.getfixturevalue("models")
    return request.param


@pytest.fixture(scope="session")
def mouths():
    """27 synthetic mouth clips: 3 speakers, 3 words, 3 takes."""
    return make_talking_faces(n_words=3, mouths=True, random_state=0)


@pytest.fixture(scope="session")
def lbp(mouths):
    return LBPFeatures(blocks=(2, 2)).fit_transform(mouths.data)


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    """12 synthetic video files of whole faces: 2 speakers, 3 words, 2 takes."""
    folder = tmp_path_factory.mktemp("videos")
    return make_talking_faces(n_words=3, n_speakers=2, n_takes=2, folder=folder, random_state=1)


@pytest.fixture(scope="session")
def face():
    """One synthetic Stream of a whole face."""
    return make_talking_faces(n_words=1, n_speakers=1, n_takes=1, random_state=0).data[0]
