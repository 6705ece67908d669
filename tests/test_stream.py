import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sklip import Clip, LBPFeatures, Stream
from sklip._stream._table import as_table


def test_a_stream_is_immutable_and_leaves_its_input_writeable():
    frames = np.zeros((4, 3))
    stream = Stream(frames, 25)
    frames[0] = 1
    assert not np.asarray(stream).any()
    for twin in (stream, pickle.loads(pickle.dumps(stream))):
        with pytest.raises(ValueError, match="read-only"):
            twin.frames[0] = 1
        with pytest.raises(AttributeError):
            twin.rate = 30


def test_cut_keeps_sound_and_words_in_step():
    sound = Stream(np.arange(32000) / 16000, 16000)
    words = [("a", 0.1, 0.4), ("b", 0.6, 1.0)]
    clip = Stream(np.arange(50)[:, None] / 25, 25, soundtrack=sound, words=words, source="f")
    part = clip.cut(0.51, 1.2)
    assert part.frames[0, 0] == pytest.approx(part.soundtrack.frames[0])
    assert part.duration == pytest.approx(part.soundtrack.duration)
    assert [(w.word, round(w.start, 2)) for w in part.words] == [("b", 0.08)]
    with pytest.raises(ValueError, match="f: no frame"):
        clip.cut(3, 4)


CLIPS = np.random.default_rng(0).integers(0, 255, (3, 5, 8, 8), dtype=np.uint8)


@pytest.mark.parametrize(
    "X",
    [
        CLIPS,
        list(CLIPS),
        CLIPS.tolist(),
        [list(clip) for clip in CLIPS],
        np.array(list(CLIPS), dtype=object),
        pd.Series(list(CLIPS), index=[7, 3, 5]),
        pd.DataFrame({"lips": list(CLIPS)}),
    ],
)
def test_every_form_of_arrays_gives_one_table(X):
    table = as_table(X)
    assert table.shape == (3, 1)
    np.testing.assert_array_equal([s.frames for s in table[:, 0]], CLIPS)
    assert table[0, 0].rate == 25


def test_paths_and_missing_cells():
    assert as_table(np.array(["a", "b"])).tolist() == [[Clip("a")], [Clip("b")]]
    frame = pd.DataFrame({"front": [Path("a"), Path("b")], "side": ["c", None]})
    assert as_table(frame).tolist() == [[Clip("a"), Clip("c")], [Clip("b"), None]]
    assert LBPFeatures().fit_transform([CLIPS[0], None])[1, 0] is None


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("clip.mp4", "Give a list"),
        ([], "empty"),
        (np.zeros((4, 5)), "no room"),
        ([CLIPS[0], 3], "row 1: this int"),
        ([["a", "b"], ["c"]], "row 1: it has 1 streams"),
        ([["a", "b"]], "ColumnTransformer"),
        ([CLIPS[0, 0]], "row 0: .*not video"),
        ([CLIPS[0] - 300.0], "row 0: its pixels run"),
    ],
)
def test_wrong_input_is_explained(X, message):
    with pytest.raises(ValueError, match=message):
        LBPFeatures().fit_transform(X)
