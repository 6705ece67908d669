"""The labels, speakers, splits and times that trees and manifests give."""

import itertools
import unicodedata
from pathlib import Path

import numpy as np
import pytest

from sklip import Clip
from sklip.datasets import load_folder
from sklip.exceptions import ReadError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
NFD = unicodedata.normalize("NFD", "café")
PIXELS, LANDMARKS, FEATURES = (np.zeros(s, np.uint8) for s in [(3, 8, 8), (3, 68, 2), (3, 40)])


def tree(root, *patterns, array=PIXELS):
    """Make every file that patterns such as ``yes,no/a.mp4`` stand for."""
    for pattern in patterns:
        for parts in itertools.product(*(part.split(",") for part in pattern.split("/"))):
            path = root.joinpath(*parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            {".npy": np.save, ".npz": np.savez}.get(path.suffix, lambda p, _: p.touch())(
                path, array
            )
    return root


def manifest(root, text, **options):
    (tree(root, "a.mp4,b.mp4,c.mp4") / "m.csv").write_text(text, "utf-8")
    return load_folder(root / "m.csv", **options)


def names(values):
    return None if values is None else set(values)


@pytest.mark.parametrize("clip", ["a.mp4", "01/1.jpg", "a.npy"])
@pytest.mark.parametrize("splits", ["train,Validation,TEST", "Train_set"])
@pytest.mark.parametrize(
    "layout", ["{}/yes,no", "yes,no/{}", "{}/a,b/yes,no", "a,b/{}/yes,no", "a,b/yes,no/{}"]
)
def test_splits_at_any_depth(layout, splits, clip, tmp_path):
    corpus = load_folder(tree(tmp_path, f"{layout.format(splits)}/{clip}"))
    assert set(corpus.target) == {"yes", "no"}
    assert names(corpus.groups) == ({"a", "b"} if "a,b" in layout else None)
    kinds = {"train": "train", "Validation": "val", "TEST": "test", "Train_set": "train"}
    for path, label, split in zip(corpus.data, corpus.target, corpus.splits, strict=True):
        parts = Path(path).relative_to(tmp_path).parts
        assert label in parts and [kinds[p] for p in parts if p in kinds] == [split]


MANY = "a.mp4,b.mp4,c.mp4"


@pytest.mark.parametrize(
    ("pattern", "labels", "speakers"),
    [
        ("bus,train,test/a.mp4", "bus,train,test", None),
        ("ann,bob/bus,train,test/a.mp4", "bus,train,test", "ann,bob"),
        ("Val,Dev/yes,no/a.mp4", "yes,no", "Val,Dev"),
        ("hello_1,hello_2,bye_1/a.mp4", "hello,bye", None),
        ("hello-1,Hello2,hello_take3,bye,bye (2)/a.mp4", "hello,bye", None),
        ("hello_1,hello_2,bye_1,bye_2/1.jpg", "hello,bye", None),
        ("hello_1,hello_2,bye_1,bye_2/frames/1.jpg", "hello,bye", None),
        ("train,test/hello_1,hello_2,bye_1/1.jpg", "hello,bye", None),
        ("ann,bob/hello_1,hello_2,bye_1,bye_2/a.mp4", "hello,bye", "ann,bob"),
        ("ann,bob/yes,no/take1,take2/a.mp4", "yes,no", "ann,bob"),
        ("yes,no/take_1,take_2/1.jpg", "yes,no", None),
        ("01,02,10/a.mp4", "01,02,10", None),
        ("w00,w01,w19/a.mp4", "w00,w01,w19", None),
        ("ann,bob/w1,w2,p1,p2/a.mp4", "w1,w2,p1,p2", "ann,bob"),
        ("word/word_1,word_2/a.mp4", "word_1,word_2", None),
        (f"room_1,room_2,stop/{MANY}", "room_1,room_2,stop", None),
        ("ann,bob/room_1,room_2/a.mp4", "room_1,room_2", "ann,bob"),
    ],
)
def test_labels_and_speakers_of_trees(pattern, labels, speakers, tmp_path):
    corpus = load_folder(tree(tmp_path, pattern))
    assert set(corpus.target) == set(labels.split(","))
    assert names(corpus.groups) == (speakers and set(speakers.split(",")))
    assert (corpus.splits is None) != pattern.startswith("train")


def test_takes_below_their_word_are_no_classes(tmp_path):
    corpus = load_folder(tree(tmp_path, "hi/hi_1,hi_2/a.mp4", "no/no_1/a.mp4"))
    assert corpus.target.tolist() == ["hi", "hi", "no"] and corpus.groups is None


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("train,test/a.mp4", "apart from its split"),
        ("train,test,unseen/yes,no/a.mp4", "'unseen' beside it"),
        ("hello_1,hello_2/a.mp4", "or takes of 'hello'"),
        ("hello_1,hello_2,bye_1,bye_2/a.mp4,b.mp4", "or takes of 'bye'"),
        ("A1,A2,B1,B2/a.mp4", "or takes of 'A'"),
    ],
)
def test_ambiguous_trees_are_refused(pattern, cause, tmp_path):
    with pytest.raises(ReadError, match=cause):
        load_folder(tree(tmp_path, pattern))


@pytest.mark.parametrize(
    ("pattern", "labels"),
    [
        (f"gate_1,gate_2,room_1/{MANY}", {"gate_1", "gate_2", "room_1"}),
        ("yes,no/ann_1,ann_2,bob_1/1.jpg", {"yes", "no"}),
    ],
)
def test_the_documented_reading_holds_with_a_warning(pattern, labels, tmp_path):
    with pytest.warns(UserWarning, match="takes? of"):
        assert set(load_folder(tree(tmp_path, pattern)).target) == labels


def test_spellings_in_a_tree_are_one_name(tmp_path):
    tree(
        tmp_path, "train/f01/yes,café/a.mp4", f"test/F01,f02/Yes ,{NFD}/a.mp4", "val/f01/yes/a.mp4"
    )
    corpus = load_folder(tree(tmp_path, "val/f02/yes/a.mp4"))
    assert (set(corpus.target), set(corpus.groups)) == ({"yes", "café"}, {"f01", "f02"})


def test_a_link_under_another_split_is_refused(tmp_path):
    tree(tmp_path, "train,test/yes,no/a.mp4")
    (tmp_path / "test/no/b.mp4").symlink_to(tmp_path / "train/no/a.mp4")
    with pytest.raises(ReadError, match=r"same clip as .*b\.mp4, but its split"):
        load_folder(tmp_path)


@pytest.mark.parametrize(
    ("pixels", "others", "clips"),
    [
        (["yes,no/a.npy,b.npz"], ["yes,no/a_landmarks.npy,a.wav"], "a.npy,b.npz"),
        (["yes,no/1.npy,1.png"], [], "1.npy"),
        ([], ["yes,no/a.npy"], "a.npy"),
        (["yes,no/a.mp4,a.npy,a_lips.npz,b.npy", "mean.npy"], ["yes,no/c.npy"], "a.mp4,b.npy"),
        (["video/yes,no/a.mp4"], ["points/yes,no/a.npy"], "a.mp4"),
        (["yes,no/01/1.jpg,all.npy", "yes,no/01.npy"], ["yes,no/01/1.npy"], "01"),
        (["yes,no/a.wav"], ["yes,no/a.npy"], "a.wav"),
    ],
)
@pytest.mark.parametrize("other", [LANDMARKS, FEATURES], ids=["landmarks", "features"])
def test_arrays_in_trees(pixels, others, clips, other, tmp_path):
    corpus = load_folder(tree(tree(tmp_path, *pixels), *others, array=other))
    found = [(label, Path(path).name) for label, path in zip(corpus.target, corpus.data)]
    assert found == list(itertools.product(["no", "yes"], clips.split(",")))


def test_a_second_tree_of_crops_gives_no_speakers(tmp_path):
    with pytest.warns(UserWarning, match="copies"):
        corpus = load_folder(tree(tmp_path, "video/yes,no/a.mp4", "crops/yes,no/a.npy"))
    assert len(corpus.data) == 2 and corpus.groups is None


def test_arrays_take_the_rate_and_landmarks_are_no_view(tmp_path):
    tree(tree(tmp_path, "yes/a.npy,side.npz"), "points.npy", array=LANDMARKS)
    clips = [Clip(tmp_path / f"yes/{name}", rate=30) for name in ("a.npy", "side.npz")]
    text = "path,label,side,points\nyes/a.npy,x,yes/side.npz,points.npy"
    assert manifest(tmp_path, text, rate=30).data.tolist() == [clips]
    assert load_folder(tree(tmp_path / "t", "yes/a.npy"), rate=30).data[0].rate == 30


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("file,word,speaker_id,start_time,end_time,set", "1.5,62"),
        ("File Name,Class,Speaker ID,Start (s),End (s),Subset", "1.5s,62000 ms"),
        ("videoPath,label,subject,start_ms,End [ms],partition", "1500,62000"),
        ("path,label,Participant,start,duration,Split", "1.5,60.5"),
        ("path,label,spk,offset,duration (ms),split", "1.5,60500"),
        ("path,label,talker,onset,offset,split", '"00:00:01,500",1:02'),
    ],
)
def test_columns_by_their_usual_names(header, times, tmp_path):
    corpus = manifest(tmp_path, f"{header}\na.mp4,yes,f01,{times},Training\nb.mp4,YES,F01,,,dev")
    assert corpus.data.tolist() == [Clip(tmp_path / "a.mp4", 1.5, 62), str(tmp_path / "b.mp4")]
    assert (corpus.target.tolist(), corpus.groups.tolist()) == (["yes", "yes"], ["f01", "f01"])
    assert (corpus.splits.tolist(), corpus.views) == (["train", "val"], ["path"])


def test_a_role_s_own_name_wins(tmp_path):
    text = "path,label,text,filename,start,end,duration,speaker_age\na.mp4,x,Why?,a.mp4,1,3,2,40"
    corpus = manifest(tmp_path, text)
    assert corpus.data.tolist() == [Clip(tmp_path / "a.mp4", 1, 3)] and corpus.target == ["x"]
    assert not corpus.transcripts and corpus.groups is None and corpus.splits is None


def test_transcripts_stay_as_typed_and_notes_may_run_over_lines(tmp_path):
    text = 'file,text,note\na.mp4,Bin  blue.,"one, two\nthree"\na.mp4,bin blue,5" off'
    corpus = manifest(tmp_path, text)
    assert corpus.transcripts and corpus.target.tolist() == ["Bin blue.", "bin blue"]


@pytest.mark.parametrize("column", ["duration", "timestamp", "speaker_folder", "set", "start_date"])
def test_unread_columns_are_named(column, tmp_path):
    with pytest.warns(UserWarning, match=f"'{column}' is not read"):
        corpus = manifest(tmp_path, f"path,label,{column}\na.mp4,x,3")
    assert corpus.data.tolist() == [str(tmp_path / "a.mp4")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,label,start_frame\na.mp4,x,3", "'start_frame' seems to bound"),
        ("path,label,start,length\na.mp4,x,3,40", "'length' seems to bound"),
        ("path,label,end_ms\na.mp4,x,1.500", "line 2: '1.500' in the column 'end_ms'"),
        ("path,label,subject,actor\na.mp4,x,1,a\nb.mp4,x,1,b", "'subject' and 'actor' differ"),
        ("file,word,text\na.mp4,x,y z", "either 'word' or 'text'"),
        ("path,label,split\na.mp4,x,train\nb.mp4,x,tset", "line 3: 'tset' is no split"),
        ("path,label\na.mp4,x\n./A.mp4,y", "line 3: it is the same clip as .*line 2.*label"),
        ("path,label,speaker\na.mp4,x,1\na.mp4,x,2", "its speaker is '2' here"),
        ('path,label\na.mp4,"x\nb.mp4,y\nc.mp4,z', "line 2: a quote"),
        ('path;label\na.mp4;"x\nb.mp4;y"\nc.mp4;z', "line 2: a quote"),
        ('path,label\na.mp4,x\nb.mp4,"y', "line 3: a quote"),
        ('path,label\na.mp4,"x\n' + "b.mp4,y\n" * 20000, "line 2: a quote"),
        ('path,label,note\na.mp4,x,"1\n2"\nb.mp4,,', "line 4: its label is empty"),
    ],
    ids=lambda value: value[:40],
)
def test_ambiguous_manifests_are_refused(text, cause, tmp_path):
    with pytest.raises(ReadError, match=cause):
        manifest(tmp_path, text)


def test_a_path_finds_the_one_file_that_it_can_mean(tmp_path):
    tree(tmp_path, f"Clips/{NFD}.MP4")
    corpus = manifest(tmp_path, "path,label\nclips\\Café.mp4,x")
    assert Path(corpus.data[0]).samefile(tmp_path / f"Clips/{NFD}.MP4")
    if len(list(tree(tmp_path, "Clips/CAFÉ.mp4").glob("Clips/*"))) == 2:  # if the disk tells case
        with pytest.raises(ReadError, match=r"line 2: .* may be"):
            manifest(tmp_path, "path,label\nclips/café.mp4,x")
