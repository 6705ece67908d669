import os
import pickle
import shutil
import tracemalloc

import cv2
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline

from sklip import (
    Clip,
    GraphEmbeddingClassifier,
    LBPFeatures,
    MouthROITransformer,
    Stream,
    make_word_reader,
)
from sklip._media._pictures import PictureDecoder
from sklip._utils import BoundedCache
from sklip.datasets import write_video
from sklip.exceptions import ModelsUnavailableError, NoFaceError
from sklip.features import _encoder
from sklip.roi import _cache, _transformer


def crops(clip, detector, **parameters):
    return MouthROITransformer(detector, **parameters).fit_transform([clip])[0, 0].frames


def moved(clip, angle, scale, shift, size=(640, 480)):
    matrix = cv2.getRotationMatrix2D((104, 88), angle, scale)
    matrix[:, 2] += shift
    frames = [cv2.warpAffine(f, matrix, size, borderMode=cv2.BORDER_REPLICATE) for f in clip.frames]
    return clip.replace(frames=np.stack(frames))


def likeness(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


@pytest.mark.parametrize(("angle", "scale"), [(0, 1), (14, 2.5), (-10, 1.6), (0, 0.66)])
def test_a_moved_turned_or_small_face_gives_the_same_crop(face, detector, angle, scale):
    clip = moved(face, angle, scale, (250, 140))
    assert likeness(crops(clip, detector), crops(face, detector)) > 0.95


def test_a_real_face_of_60_pixels_is_found(data, detector):
    for path in sorted((data / "london-faces/front").iterdir())[:6]:
        still = cv2.resize(cv2.imread(str(path))[..., ::-1], None, fx=0.4, fy=0.4, interpolation=3)
        frame = np.full((480, 640, 3), 200, np.uint8)
        frame[250 : 250 + len(still), 400:580] = still
        assert likeness(crops(frame[None], detector), crops(path, detector)) > 0.6


@pytest.mark.parametrize("size", [(70, 84), (64, 64), (31, 17)])
def test_any_size(face, size):
    assert crops(face, "cascade", size=size).shape == (len(face), *size)


def test_clips_are_resampled_to_the_rate_seen_in_fit(mouths):
    clip = mouths.data[0]
    doubled = clip.replace(frames=np.repeat(clip.frames, 2, axis=0), rate=50)
    out = MouthROITransformer(None).fit([clip]).transform([doubled])[0, 0]
    assert out.rate == 25 and out.soundtrack is clip.soundtrack
    np.testing.assert_array_equal(out.frames, clip.frames)


def test_a_faceless_clip_names_itself_and_the_way_out(face, mouths, detector):
    clips = [face, mouths.data[0].replace(source="lips.mp4")]
    with pytest.raises(NoFaceError, match=r"lips\.mp4 \(row 1\): .* 0 of .*detector=None"):
        MouthROITransformer(detector).fit(clips)


@pytest.fixture
def tracked(monkeypatch):
    """The clips that this process opens, starting from an empty cache."""
    opened, real = [], _cache.open_video
    monkeypatch.setattr(_transformer, "CACHE", BoundedCache())
    monkeypatch.setattr(_cache, "open_video", lambda clip: opened.append(clip) or real(clip))
    return opened


def test_a_search_tracks_each_file_once(videos, tracked, detector):
    reader = make_pipeline(MouthROITransformer(detector), LBPFeatures(), GraphEmbeddingClassifier())
    search = GridSearchCV(reader, {"lbpfeatures__blocks": [(2, 2), (3, 3)]}, cv=LeaveOneGroupOut())
    assert search.fit(videos.data, videos.target, groups=videos.takes).best_score_ > 0.8
    assert sorted(map(str, tracked)) == sorted(videos.data)


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_changed_file_or_setting_is_not_served_stale(on_disk, videos, tracked, tmp_path):
    cache = {"memory": tmp_path / "cache", "cache_size": 0} if on_disk else {}
    path = shutil.copy(videos.data[0], tmp_path)
    first = crops(path, "cascade", **cache)
    np.testing.assert_array_equal(crops(path, "cascade", **cache), first)
    assert len(tracked) == 1
    assert not np.array_equal(crops(path, "cascade", extent=0.5, **cache), first)
    before = os.stat(path)
    shutil.copy(videos.data[3], path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    np.testing.assert_array_equal(crops(path, "cascade", **cache), crops(videos.data[3], "cascade"))


def test_a_cache_smaller_than_the_corpus_is_bounded_and_still_hits():
    cache, hits = BoundedCache(), 0
    for key in list(range(100)) * 5:
        hits += cache.get(key) is not None
        cache.put(key, "value", 9000, 800_000)
    assert cache.nbytes <= 800_000 and hits > 200


def test_a_search_encodes_each_clip_once(videos, monkeypatch):
    encoded, real = [], _encoder.by_weights
    monkeypatch.setattr(_encoder, "CACHE", BoundedCache())
    monkeypatch.setattr(_encoder, "by_weights", lambda *a: encoded.append(a[2].source) or real(*a))
    reader = make_word_reader().set_params(mouthroitransformer__detector="cascade")
    search = GridSearchCV(reader, {"blendclassifier__balance": [False, True]}, cv=2)
    assert search.fit(videos.data, videos.target).best_score_ > 0.8
    assert sorted(encoded) == sorted(videos.data)


@pytest.mark.parametrize("seed", range(3))
def test_takes_of_one_file_are_decoded_once_and_as_if_alone(seed, mouths, tmp_path, monkeypatch):
    sound = Stream(np.hstack([clip.soundtrack for clip in mouths.data]), 16000)
    whole = Stream(np.vstack(mouths.data), 25, soundtrack=sound)
    write_video(whole, path := tmp_path / "list.mp4")
    rng, roi = np.random.default_rng(seed), MouthROITransformer(None, register=False, cache_size=0)
    anywhere = [Clip(path, a, a + rng.uniform(0.5, 3)) for a in rng.uniform(0, 24, 10)]
    in_turn = [Clip(path, a, a + 1.7) for a in rng.permutation(np.arange(0, 24, 1.5))]
    for takes in (anywhere, in_turn):
        for take, found in zip(takes, roi.fit_transform(takes)[:, 0]):
            alone = roi.transform([take])[0, 0]
            np.testing.assert_array_equal(found.frames, alone.frames)
            np.testing.assert_allclose(found.soundtrack.frames, alone.soundtrack.frames, atol=0.01)
    decoded, real = [], PictureDecoder.decode
    monkeypatch.setattr(PictureDecoder, "decode", lambda *a: decoded.append(1) or real(*a))
    roi.transform(in_turn)
    assert len(decoded) <= len(whole) + 1
    assert list(roi.screen([*in_turn, Clip(path, 26, 99)])[1]) == [len(in_turn)]


def test_workers_agree_and_progress_shows(videos, capsys):
    one = MouthROITransformer("cascade", cache_size=0)
    two = clone(one).set_params(n_jobs=2, verbose=1).fit_transform(videos.data[:4])
    assert "4/4" in capsys.readouterr().err
    for a, b in zip(one.fit_transform(videos.data[:4])[:, 0], two[:, 0]):
        np.testing.assert_array_equal(a.frames, b.frames)
    with pytest.raises(FileNotFoundError, match=r"gone\.mp4 \(row 1\)"):
        one.set_params(n_jobs=2).fit([videos.data[0], "gone.mp4"])


def test_whole_frames_are_not_held(face, tmp_path):
    large = moved(face, 0, 3, (500, 270), (1280, 720)).frames
    write_video(Stream(np.concatenate([large, large[::-1]] * 2), 25), tmp_path / "a.mp4")
    crops(face, "cascade")
    tracemalloc.start()
    crops(tmp_path / "a.mp4", "cascade")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * large[..., 0].nbytes / 5


def test_without_models_auto_warns_once_and_holds_for_workers(face, tmp_path, monkeypatch, recwarn):
    real = os.environ["SKLIP_MODELS"]
    monkeypatch.setenv("SKLIP_MODELS", str(tmp_path))
    assert [MouthROITransformer().fit([face]).detector_ for _ in range(2)] == ["cascade"] * 2
    assert sum("SKLIP_MODELS" in str(w.message) for w in recwarn) == 1
    sent = pickle.dumps(MouthROITransformer())
    monkeypatch.setenv("SKLIP_MODELS", real)
    assert clone(pickle.loads(sent)).fit([face]).detector_ == "cascade"


def test_a_fitted_transformer_never_switches(models, face, tmp_path, monkeypatch):
    fitted = MouthROITransformer().fit([face])
    assert fitted.detector_ == "blazeface"
    monkeypatch.setenv("SKLIP_MODELS", str(tmp_path))
    with pytest.raises(ModelsUnavailableError, match="missing"):
        fitted.transform([face])
