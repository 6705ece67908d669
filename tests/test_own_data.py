import hashlib
import http.server
import shutil
import threading
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from sklip import Clip, MFCCFeatures, MouthROITransformer, Stream
from sklip.datasets import _fetch, fetch_grid, fetch_lombard_grid, load_folder
from sklip.datasets._synthetic import write_video
from sklip.exceptions import ReadError
from sklip.io import read_video


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


@pytest.mark.parametrize(
    ("names", "speakers"),
    [
        (["007/a.mp4", "NA/b.MOV", "NA/._b.MOV", ".git/x/y.mp4", "NA/Thumbs.db", "NA/1.jpg"], None),
        (["ann/007/a.mp4", "bob/NA/a.mp4", "__MACOSX/ann/007/a.mp4"], ["ann", "bob"]),
        (["ann/words/007/01/c_1.jpg", "bob/words/NA/01/c_1.jpg"], ["ann", "bob"]),
        (["words/007/01/c_1.jpg", "words/NA/01/c_1.jpg"], None),
        (["007/video/a.mp4", "NA/video/a.mp4"], None),
        (["007/a/frames/1.png", "NA/b/frames/1.png"], None),
    ],
)
def test_trees(names, speakers, tmp_path):
    corpus = load_folder(tree(tmp_path, *names))
    assert corpus.target.tolist() == ["007", "NA"]
    assert speakers == (None if corpus.groups is None else corpus.groups.tolist())


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a.txt"], "no videos"),
        (["a.mp4", "b.mp4"], "0 levels"),
        (["a/a.mp4", "b/c/d.mp4"], "depths"),
    ],
)
def test_unclear_trees_are_explained(names, cause, tmp_path):
    with pytest.raises(ReadError, match=cause):
        load_folder(tree(tmp_path, *names))


@pytest.mark.parametrize(
    "text",
    [
        "path,label,speaker,start,end\nv/a.mp4,007,NA,0.5,1.5\nv/b.mp4,null,1,,\n",
        "\ufeffsep=;\r\nPath;Label;Speaker;Start;End;\r\nv\\a.mp4;007;NA;0,5;1,5;\r\n;;;;;\r\nv\\b.mp4;null;1\r\n",
        'My clips\n\n"path"\t"label"\tspeaker\tstart\tend\tnote\n'
        'v/a.mp4 \t"007"\tNA\t.5\t1.50\thi\nv/b.mp4\tnull\t1',
    ],
)
def test_manifests_as_spreadsheets_save_them(text, tmp_path):
    (tree(tmp_path, "v/a.mp4", "v/b.mp4") / "m.csv").write_bytes(text.encode())
    corpus = load_folder(tmp_path / "m.csv")
    assert corpus.data.tolist() == [Clip(tmp_path / "v/a.mp4", 0.5, 1.5), str(tmp_path / "v/b.mp4")]
    assert (corpus.target.tolist(), corpus.groups.tolist()) == (["007", "null"], ["NA", "1"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"what,which\na.mp4,x", "no row names the columns"),
        (b"path,label\na.mp4,caf\xe9", "CSV UTF-8"),
        (b"path,label\na.mp4,", "line 2: its label is empty"),
        (b"path,label\na.mp4,x\nb.mp4,y", "line 3: there is no"),
        (b"path,label\na.mp4,yes, please", "line 2: it has more cells"),
        (b"path;label;end\na.mp4;x;1,500", "line 2: '1,500'"),
        (b"path,label,start,end\na.mp4,x,2,1", "line 2: start is 2"),
    ],
)
def test_unclear_manifests_are_explained(content, cause, tmp_path):
    (tree(tmp_path, "a.mp4") / "m.csv").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        load_folder(tmp_path / "m.csv")


def test_further_views_and_audio(tmp_path):
    tree(tmp_path, "a.mp4", "b.mp4", "a.wav")
    (tmp_path / "m.csv").write_text(
        "path,side,audio,transcript\na.mp4,b.mp4,a.wav,four two\nb.mp4,,,one"
    )
    corpus = load_folder(tmp_path / "m.csv")
    assert corpus.transcripts and corpus.views == ["path", "side"] and corpus.data[1, 1] is None
    assert corpus.data[0, 0].audio == tmp_path / "a.wav"


@pytest.mark.parametrize("start", [0.4, 4.0])
def test_an_excerpt_equals_a_cut_of_the_whole(start, mouths, tmp_path):
    sound = Stream(np.concatenate([clip.soundtrack.frames for clip in mouths.data[:8]]), 16000)
    write_video(
        Stream(np.vstack([c.frames for c in mouths.data[:8]]), 25, soundtrack=sound),
        tmp_path / "a.mp4",
    )
    write_video(
        mouths.data[0].replace(frames=np.vstack([c.frames for c in mouths.data[8:16]])),
        tmp_path / "b.mp4",
    )
    whole = read_video(tmp_path / "a.mp4", grey=True).cut(start, start + 1)
    clips = [
        Clip(tmp_path / "a.mp4", start, start + 1),
        Clip(tmp_path / "b.mp4", start, start + 1, audio=tmp_path / "a.mp4"),
    ]
    part, dubbed = MouthROITransformer(None).fit_transform(clips)[:, 0]
    np.testing.assert_array_equal(part.frames, whole.frames)
    for heard in (part, dubbed, MFCCFeatures().transform(clips)[1, 0]):
        np.testing.assert_allclose(heard.soundtrack.frames, whole.soundtrack.frames, atol=0.05)
    with pytest.raises(ReadError, match="no frames for"):
        read_video(Clip(tmp_path / "a.mp4", start, 900))


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Puts zip files of empty members on a loopback server that stands in for Zenodo."""
    folder = tmp_path / "server"
    folder.mkdir()

    def serve(name, *members):
        with zipfile.ZipFile(folder / name, "w") as archive:
            for member in members:
                archive.writestr(member, "")
        digest = hashlib.md5((folder / name).read_bytes()).hexdigest()
        monkeypatch.setitem(_fetch.CHECKSUMS, name, f"md5:{digest}")
        return folder / name

    handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("GRID_URL", "LOMBARD_URL"):
            monkeypatch.setattr(_fetch, name, f"http://127.0.0.1:{server.server_port}/{{name}}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield serve
        server.shutdown()


def test_grid_is_fetched_checked_and_kept(served, tmp_path):
    archive = served("s1.zip", "s1/bbaf2n.mpg", "__MACOSX/s1/._bbaf2n.mpg")
    other = served("s2.zip", "s2/swwzzs.mpg")
    assert fetch_grid(data_home=tmp_path).target.tolist() == ["bin blue at f two now"]
    shutil.move(archive, other)
    assert Path(fetch_grid(1, data_home=tmp_path).data[0]).exists()
    with pytest.raises(ReadError, match=r"s2\.zip could not be fetched"):
        fetch_grid([1, 2], data_home=tmp_path)
    served("s2.zip", "s2/swwzzs.mpg")
    assert fetch_grid([1, 2], data_home=tmp_path).groups.tolist() == ["s1", "s2"]


def test_lombard_grid_has_three_columns_and_names_what_it_skips(served, tmp_path):
    stems = ["s2_l_bbim3a", "s3_p_lgwszs", "s32_l_pwip9p", "s4_l_bbim3a_WRONG_bbim4a"]
    for column, suffix in (("front", "mov"), ("side", "mov"), ("audio", "wav")):
        served(f"lombardgrid_{column}.zip", *(f"lombardgrid/{column}/{s}.{suffix}" for s in stems))
    corpus = fetch_lombard_grid(data_home=tmp_path, as_frame=True)
    assert corpus.data.shape == (2, 3) and corpus.data["side"][0].endswith("side/s2_l_bbim3a.mov")
    assert corpus.target[0] == "bin blue in m three again" and corpus.lombard.tolist() == [
        True,
        False,
    ]
    assert set(corpus.skipped) == set(stems[2:])
