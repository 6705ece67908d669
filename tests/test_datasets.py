import numpy as np
import pytest
from PIL import Image

from sklip import Clip
from sklip.datasets import GRID_GRAMMAR, load_avletters, load_grid, load_miracl, make_talking_faces
from sklip.datasets._corpora import load_lombard_grid
from sklip.io import read_video


def test_synthetic_faces_are_seeded_and_have_two_views_with_sound():
    def draw(seed):
        views = ("frontal", "profile")
        return make_talking_faces(n_words=1, n_takes=1, views=views, random_state=seed).data

    a, b, c = draw(0), draw(0), draw(1)
    assert a.shape == (3, 2)
    assert [s.digest for s in a.flat] == [s.digest for s in b.flat] != [s.digest for s in c.flat]
    assert a[0, 0].duration == a[0, 1].duration == a[0, 1].soundtrack.duration


def test_grid_is_spelt_from_names_and_wrong_alignments_are_not_used(tmp_path):
    for name in ("s1/bbaf2n.mpg", "s2/swwzzs.mpg", "__MACOSX/s1/bbaf2n.mpg", "s1/Thumbs.db"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    lines = [
        f"{i}000 {i + 1}000 {w}"
        for i, w in enumerate(["sil", "bin", "blue", "at", "f", "two", "now"])
    ]
    for name in ("s1/bbaf2n.align", "s2/swwzzs.align"):
        (tmp_path / name).write_text("\r\n".join(lines))
    corpus = load_grid(tmp_path)
    assert corpus.target.tolist() == ["bin blue at f two now", "set white with z zero soon"]
    assert corpus.groups.tolist() == ["s1", "s2"]
    assert corpus.words[0][0] == ("bin", 0.04, 0.08) and corpus.words[1] is None


@pytest.mark.parametrize("load", [load_grid, load_lombard_grid, load_avletters, load_miracl])
def test_a_wrong_folder_is_named(load, tmp_path):
    with pytest.raises(ValueError, match="no clip like"):
        load(tmp_path)
    with pytest.raises(FileNotFoundError, match="gone"):
        load(tmp_path / "gone")


def test_a_grid_speaker_is_one_in_any_case(tmp_path):
    for name in ("S1/video/bbaf2n.mpg", "s1_more/swwzzs.mpg", "S2/video/bbaf2n.mpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    assert sorted(load_grid(tmp_path).groups) == ["s1", "s1", "s2"]


@pytest.mark.parametrize("size", [(140, 70), (640, 480)])
def test_miracl_holds_mouths_and_only_lists_whole_faces(size, tmp_path):
    takes = [tmp_path / "F01/words/09/01", tmp_path / "more/f01/words/10/02"]
    for take in takes:
        take.mkdir(parents=True)
        for frame in (1, 2, 3):
            Image.new("RGB", size, (90, 90, 90)).save(take / f"color_00{frame}.jpg")
            Image.new("L", size).save(take / f"depth_00{frame}.png")
    corpus = load_miracl(tmp_path)
    assert (corpus.target.tolist(), corpus.groups.tolist()) == (["hello", "web"], ["f01", "f01"])
    clip = corpus.data[0]
    if size == (640, 480):
        assert corpus.data.tolist() == [Clip(take, rate=15) for take in takes]
        clip = read_video(clip, grey=True)
    assert (clip.shape, clip.rate, clip.frames.mean()) == ((3, *size[::-1]), 15, 90)


def test_real_grid(data):
    corpus = load_grid(data / "grid-s1")
    assert set(corpus.groups) == {"s1"} and all(corpus.words)
    assert [sorted(set(slot)) for slot in zip(*np.char.split(corpus.target))] == list(
        map(sorted, GRID_GRAMMAR)
    )


def test_real_avletters(data):
    corpus = load_avletters(data / "avletters")
    assert (len(corpus.data), len(set(corpus.target)), len(set(corpus.groups))) == (780, 26, 10)
    clip = corpus.data[0]
    assert (clip.shape[1:], clip.soundtrack.shape[1], clip.soundtrack.rate) == ((60, 80), 26, 50)
    assert clip.soundtrack.duration == pytest.approx(clip.duration, abs=0.05)


def test_real_miracl(data):
    corpus = load_miracl(data / "miracl-words" / "F01")
    assert (len(corpus.data), set(corpus.groups), corpus.data[0].rate) == (100, {"F01"}, 15)
    assert corpus.target[[0, -1]].tolist() == ["begin", "web"]
