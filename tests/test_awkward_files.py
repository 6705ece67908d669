"""One real sentence, as real recordings arrive."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import correlate

from sklip import MouthROITransformer, make_sentence_reader
from sklip.datasets import GRID_GRAMMAR, load_grid
from sklip.exceptions import SklipError
from sklip.io import check

AWKWARD = Path(os.environ.get("SKLIP_TEST_DATA", "none")) / "awkward"


def each(kind):
    return pytest.mark.parametrize("path", sorted(AWKWARD.glob(f"{kind}/*")), ids=lambda p: p.name)


@pytest.fixture(scope="module")
def reader(data, models):
    corpus = load_grid(data / "grid-s1")
    others = [i for i, path in enumerate(corpus.data) if "bbaf2n" not in path]
    reader = make_sentence_reader(grammar=GRID_GRAMMAR).set_params(mouthroitransformer__n_jobs=2)
    return reader.fit(corpus.data[others], corpus.target[others])


@each("same")
def test_the_same_crops_sound_and_words(path, reader):
    reference, clip = reader[0].transform([AWKWARD / "reference.mp4", path])[:, 0]
    assert np.abs(clip.frames - reference.frames.astype(int)).mean() < 2.5
    assert reader.predict([path]).tolist() == ["bin blue at f two now"]
    if path.name not in ("silent.mp4", "frames_unpadded"):
        best = correlate(clip.soundtrack.frames, reference.soundtrack.frames).argmax()
        assert abs(best - len(reference.soundtrack) + 1) < 0.005 * 16000


@each("lossy")
def test_lossy_files_track_and_last_as_long(path, data, detector):
    clip = MouthROITransformer(detector).fit_transform([path])[0, 0]
    reference = MouthROITransformer(detector).fit_transform([AWKWARD / "reference.mp4"])[0, 0]
    assert clip.duration == pytest.approx(3, abs=0.05)
    assert np.corrcoef(clip.frames.mean(0).ravel(), reference.frames.mean(0).ravel())[0, 1] > 0.85


@each("refuse")
def test_bad_files_are_refused_by_name(path, data, detector):
    with pytest.raises(SklipError, match=re.escape(f"{path.name} (row 0): ")):
        MouthROITransformer(detector).fit([path])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("beside_a_larger_portrait.mp4", "bin blue at f two now"),
        ("hdr10.mov", "bin blue at f two now"),
        ("sgib8n.mpg", "set green in b eight now"),
    ],
)
def test_hard_files_are_read(name, words, reader, data):
    assert reader.predict([data / "hard/read" / name]).tolist() == [words]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("black_mouth_crop.mp4", "a face was found in 0"),
        ("camera_stalls.mkv", "stands still from 0.8 s to 2.2 s"),
        ("frozen_face.mp4", "the lips do not move"),
        ("lfs_pointer.mp4", "Git LFS pointer"),
        ("mouth_covered.mp4", "the mouth is covered"),
        ("mouth_out_of_frame.mp4", "out of the picture"),
    ],
)
def test_hard_files_give_no_words(name, cause, reader, data):
    path = data / "hard/refuse" / name
    assert cause in check([path])[0].reason
    if name == "frozen_face.mp4":
        assert reader.predict([path]).tolist() == [""]
    else:
        with pytest.raises(SklipError, match=cause):
            reader.predict([path])
