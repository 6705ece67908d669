import os
from pathlib import Path

import pytest

from sklip import LBPFeatures, make_sentence_reader, make_word_reader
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


@pytest.fixture(scope="module")
def words():
    return make_talking_faces(n_words=6, n_speakers=1, n_takes=6, mouths=True, random_state=0)


@pytest.fixture(scope="module")
def reader(words):
    return make_word_reader(cropped=True).fit(
        words.data[words.takes < 3], words.target[words.takes < 3]
    )


@pytest.fixture(scope="module")
def sentences():
    said = make_talking_faces(
        n_speakers=1, n_takes=8, sentence_length=3, mouths=True, random_state=0
    )
    reader = make_sentence_reader(grammar=[["mama", "fifi", "lulu", "mia"]] * 3, cropped=True)
    return reader.fit(said.data[::2], said.target[::2]), said.data[1::2], said.target[1::2]
