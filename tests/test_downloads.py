"""Downloads, from a loopback server, and the face models on other builds of OpenCV."""

import errno
import hashlib
import http.server
import io
import shutil
import subprocess
import sys
import threading
import zipfile
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from sklip import MouthROITransformer
from sklip.datasets import _fetch, fetch_grid
from sklip.exceptions import ModelsUnavailableError, ReadError
from sklip.roi.detectors import _models


@pytest.fixture
def server(monkeypatch):
    """Serves ``files``, breaks off the first ``breaks`` answers, and notes what was ``asked``."""
    state = SimpleNamespace(files={}, asked=[], breaks=0, before_answer=lambda: None)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            if (body := state.files.get(self.path)) is None:
                return self.send_error(404)
            state.before_answer()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:3] if len(state.asked) <= state.breaks else body)

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{running.server_port}"
        yield state
        running.shutdown()


@pytest.fixture
def model(server, tmp_path, monkeypatch):
    """Where the one model, which has two addresses on the server, is cached."""
    urls = (f"{server.url}/new", f"{server.url}/old")
    monkeypatch.setattr(_models, "MODELS", {"m": (hashlib.sha256(b"weights").hexdigest(), urls)})
    monkeypatch.setattr(_models, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.delenv("SKLIP_MODELS", raising=False)
    return tmp_path / "cache" / "m"


@pytest.fixture
def corpus(server, monkeypatch):
    """Puts GRID's speaker 2, of one empty clip, on the server."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("s2/bbaf2n.mpg", "")
    server.files["/s2.zip"] = packed.getvalue()
    monkeypatch.setattr(_fetch, "GRID_URL", server.url + "/{name}")


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


@pytest.fixture
def nothing_loaded(monkeypatch):
    monkeypatch.setattr(_models, "_loaded", threading.local())


def test_the_current_address_comes_first_and_is_asked_once(server, model):
    server.files = {"/new": b"weights", "/old": b"weights"}
    assert _models.model_folder() == _models.model_folder() == model.parent
    assert model.read_bytes() == b"weights" and server.asked == ["/new"]


@pytest.mark.parametrize("current", [None, b"a login page"])
def test_the_older_address_stands_in(server, model, current):
    server.files = {"/new": current, "/old": b"weights"}
    assert (_models.model_folder() / "m").read_bytes() == b"weights"


def test_a_broken_download_is_tried_again_and_replaces_a_damaged_file(server, model):
    server.files, server.breaks = {"/new": b"weights"}, 2
    model.parent.mkdir()
    model.write_bytes(b"wei")
    assert (_models.model_folder() / "m").read_bytes() == b"weights"
    assert server.asked == ["/new"] * 3


def test_a_wrong_file_is_not_kept_and_is_waited_for_once(server, model):
    server.files = {"/old": b"other weights"}
    for _ in range(2):
        with pytest.raises(ModelsUnavailableError, match=r"m failed \(HTTPError, then wrong check"):
            _models.model_folder()
    assert server.asked == ["/new"] * 3 + ["/old"] * 3 and not list(model.parent.iterdir())


def test_a_tilde_is_the_home_folder(model, corpus, home, monkeypatch):
    (home / "m").write_bytes(b"weights")
    monkeypatch.setenv("SKLIP_MODELS", "~")
    assert _models.model_folder() == home
    clips = fetch_grid(2, data_home="~/data", progress=False).data
    assert clips.tolist() == [str(home / "data/grid/s2/s2/bbaf2n.mpg")]


def test_two_processes_fetch_at_once(server, model, corpus, tmp_path):
    server.files["/new"] = b"weights"
    server.before_answer = threading.Barrier(2, timeout=60).wait
    code = f"""
import pathlib
from sklip.datasets import _fetch
from sklip.roi.detectors import _models

_models.MODELS, _models._TIMEOUT = {_models.MODELS!r}, 60
_models.cache_folder = lambda: pathlib.Path({str(model.parent)!r})
_fetch.GRID_URL = {_fetch.GRID_URL!r}
print((_models.model_folder() / "m").read_text())
print(*_fetch.fetch_grid(2, data_home={str(tmp_path)!r}, progress=False).target)
"""
    runs = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in "ab"]
    printed = [run.communicate()[0].decode().splitlines() for run in runs]
    assert printed == [["weights", "bin blue at f two now"]] * 2
    assert server.asked == ["/new"] * 2 + ["/s2.zip"] * 2
    assert [path.name for path in (tmp_path / "grid").iterdir()] == ["s2"]


def test_a_read_only_cache_is_named_with_the_way_out(server, model, corpus, tmp_path, monkeypatch):
    def refuse(**where):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr("tempfile.TemporaryFile", refuse)  # A mode would not stop root.
    with pytest.raises(ModelsUnavailableError, match=r"cache cannot be written to.*SKLIP_MODELS"):
        _models.model_folder()
    with pytest.raises(ReadError, match=r"grid cannot be written to.*data_home"):
        fetch_grid(2, data_home=tmp_path)
    assert server.asked == []
    model.write_bytes(b"weights")
    assert _models.model_folder() == model.parent


@pytest.mark.parametrize("lack", ["CascadeClassifier", "cascade files"])
def test_only_the_cascade_needs_more_of_opencv(
    lack, models, face, nothing_loaded, tmp_path, monkeypatch
):
    assert _models.cascade_problem() is None
    if lack == "CascadeClassifier":
        monkeypatch.delattr(cv2, lack)
    else:
        monkeypatch.setattr(cv2.data, "haarcascades", str(tmp_path))
    assert MouthROITransformer(cache_size=0).track([face])[0].found.all()
    with pytest.raises(ModelsUnavailableError, match=f"{lack}.*opencv-contrib-python"):
        MouthROITransformer("cascade", cache_size=0).track([face])


def test_opencv_is_given_no_path_which_windows_could_garble(
    models, nothing_loaded, face, tmp_path, monkeypatch
):
    def without_paths(call):
        def checked(*args):
            assert not any(isinstance(arg, str) for arg in args)
            return call(*args)

        return checked

    image, file = face.frames[0], cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml"
    expected = cv2.CascadeClassifier(file).detectMultiScale(image)
    folder = shutil.copytree(_models.model_folder(), tmp_path / "Zoë 李")
    monkeypatch.setenv("SKLIP_MODELS", str(folder))
    monkeypatch.setattr(cv2.dnn, "readNetFromTFLite", without_paths(cv2.dnn.readNetFromTFLite))
    monkeypatch.setattr(cv2, "CascadeClassifier", without_paths(cv2.CascadeClassifier))
    assert MouthROITransformer("blazeface", cache_size=0).track([face])[0].found.all()
    assert len(expected) == 1
    found = _models.cascade("frontalface_alt2").detectMultiScale(image)
    np.testing.assert_array_equal(found, expected)
