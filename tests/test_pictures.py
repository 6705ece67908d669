"""Pictures that give the clean result, or an error that names the cause."""

import shutil
import tracemalloc
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import sklip
from sklip import Clip, MouthROITransformer, Stream
from sklip._media import _limits
from sklip.datasets._synthetic import write_video
from sklip.exceptions import NoFaceError, NoSpeechError, ReadError, SklipError
from sklip.io import check, read_video
from sklip.roi import Face, FaceDetector, LandmarkDetector


def crops(clip, detector=None, **settings):
    return MouthROITransformer(detector, **settings).fit_transform([clip])[0, 0].frames


def encode(path, frames, codec="libx264", stamps=None, options=None):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, options or {})
        stream.cctx.height, stream.cctx.width = frames.shape[1:3]
        for stamp, image in zip(range(len(frames)) if stamps is None else stamps, frames):
            frame = av.VideoFrame.from_ndarray(image.copy(), "gray" if image.ndim == 2 else "rgb24")
            frame.pts, frame.time_base = int(stamp), Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


@pytest.fixture(scope="module")
def words(mouths):
    return sklip.make_word_reader(cropped=True).fit(mouths.data, mouths.target)


@pytest.fixture(scope="module")
def talk():
    options = {"n_words": 4, "n_speakers": 1, "n_takes": 1, "sentence_length": 4}
    return sklip.datasets.make_talking_faces(**options, random_state=0).data[0]


@pytest.mark.parametrize("level", [0, 16, 128, 255])
def test_blank_frames_around_a_crop_change_nothing(level, words, mouths):
    rng = np.random.default_rng(level)
    blank = np.uint8(np.clip(level + rng.normal(0, 1, (40, 48, 64)), 0, 255))
    clips = [clip.frames for clip in mouths.data[:6]]
    padded = [np.vstack([blank[:1], clip, blank]) for clip in clips]
    np.testing.assert_allclose(words.predict_proba(padded), words.predict_proba(clips), atol=0.03)
    with pytest.raises(NoFaceError, match="row 1: the picture is blank in 40 of 40"):
        words.predict([clips[0], blank])


def test_a_frozen_mouth_gives_no_words(words, mouths):
    noise = np.random.default_rng(0).normal(0, 2, (30, 48, 64))
    frozen = np.uint8(np.clip(mouths.data[0].frames[12] + noise, 0, 255))
    assert crops(frozen).shape == frozen.shape
    with pytest.raises(NoSpeechError, match="row 0: the lips do not move"):
        words.predict([frozen])
    sentences = sklip.make_sentence_reader(cropped=True).fit(mouths.data, mouths.target)
    assert sentences.predict([frozen, mouths.data[0]]).tolist() == ["", "mama"]
    for reader in (sentences, *(sklip.make_word_reader(m, cropped=True) for m in ("graph", "hmm"))):
        with pytest.raises(NoSpeechError, match=r"(?s)row 0: the lips.*row 28: the lips"):
            reader.fit([frozen, *mouths.data, frozen], ["mama", *mouths.target, "mama"])


def test_a_whole_face_is_no_crop(words, face):
    with pytest.raises(SklipError, match="row 0: it shows a whole face"):
        words.predict([face])


def test_a_covered_or_absent_mouth_is_named(talk, detector):
    covered = talk.frames.copy()
    covered[20:40, 100:150, 60:150] = 120
    with pytest.raises(NoFaceError, match=r"from 0\.8 s to 1\.6 s"):
        crops(covered, detector)
    with pytest.raises(NoFaceError, match=r"out of the picture|a face was found in 0"):
        crops(talk.frames[:, :116], detector)


def test_the_face_that_talks_is_followed(face, detector):
    frames = np.full((len(face), 280, 640, 3), 128, np.uint8)
    frames[:, :176, :208] = face.frames
    frames[:, :264, 300:612] = cv2.resize(face.frames[0], (312, 264))
    left = [
        MouthROITransformer(detector, **person).track([frames])[0].boxes[0, 0]
        for person in ({}, {"person": "largest"})
    ]
    assert left[0] < 104 < 300 < left[1]


@pytest.mark.parametrize("repeated", [False, True])
def test_a_stall_is_a_gap_in_speech_but_not_in_a_pause(repeated, talk, detector, tmp_path):
    stamps = np.r_[:22, 35 : len(talk)]
    frames = talk.frames[stamps]
    if repeated:
        frames, stamps = np.insert(frames, 22, frames[[21] * 13], axis=0), None
    path = encode(tmp_path / "a.mkv", frames, stamps=stamps)
    for clip in (path, read_video(path)):
        with pytest.raises(NoFaceError, match=r"stands still from 0\.\d s to 1\.4 s"):
            crops(clip, detector)
    assert len(crops(path, detector, max_gap=3)) == len(talk)
    brief = encode(tmp_path / "c.mkv", talk.frames, stamps=np.r_[:22, 28 : 6 + len(talk)])
    with pytest.raises(NoFaceError, match="stands still"):  # A quarter of a second hides a word.
        crops(brief, detector)
    paused = encode(tmp_path / "b.mkv", talk.frames, stamps=np.r_[0, 51 : 50 + len(talk)])
    assert len(crops(paused, detector)) == len(talk) + 50


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_lasting_damage_is_refused(codec, talk, tmp_path):
    noise = np.random.default_rng(0).normal(0, 6, talk.shape[1:])
    frames = np.uint8(np.clip(talk.frames + noise, 0, 255))
    options = {"x265-params": "log-level=none:pools=2:ctu=32"} if codec == "libx265" else {}
    path = encode(tmp_path / "a.mp4", frames, codec, options=options | {"crf": "14"})
    assert len(crops(path, "cascade")) == len(talk)
    with av.open(path) as container:
        first = next(container.demux())
    data, at = bytearray(path.read_bytes()), first.pos + first.size * 6 // 10
    data[at : at + 300] = np.random.default_rng(0).bytes(300)
    path.write_bytes(data)
    for read in (read_video, lambda path: crops(path, "cascade")):
        with pytest.raises(ReadError, match="damaged"):
            read(path)


def test_hdr_is_read_as_a_screen_shows_it(data):
    hdr, plain = (data / name for name in ("hard/read/hdr10.mov", "awkward/reference.mp4"))
    for grey, limit in ((True, 6), (False, 12)):
        a, b = (read_video(path, grey=grey).frames[:, 130:240, 120:210] for path in (hdr, plain))
        assert np.abs(a - b.astype(int)).mean() < limit


def test_saved_arrays_are_clips(words, mouths, lbp, tmp_path):
    frames = mouths.data[3].frames
    np.save(tmp_path / "a.npy", frames)
    np.savez_compressed(tmp_path / "b.npz", data=frames / 255, label=3)
    assert words.predict([tmp_path / "a.npy", tmp_path / "b.npz"]).tolist() == ["fifi"] * 2
    excerpt = Clip(tmp_path / "a.npy", 0.2, 0.4, 50)
    np.testing.assert_array_equal(crops(excerpt, register=False), frames[10:20])
    np.save(tmp_path / "c.npy", lbp[3, 0].frames)
    graph = sklip.GraphEmbeddingClassifier().fit(lbp, mouths.target)
    assert graph.predict([tmp_path / "c.npy"]).tolist() == ["fifi"]
    np.save(tmp_path / "d.npy", np.array([{}], object))
    np.savez(tmp_path / "e.npz", a=frames, b=frames)
    np.save(tmp_path / "f.npy", np.ones((20, 68, 2)))
    (tmp_path / "g.npy").write_text("version https://git-lfs.github.com/spec/v1\n")
    problems = check([tmp_path / n for n in ("d.npy", "e.npz", "f.npy", "g.npy")], words[0])
    causes = "Python objects", "Call the clip 'frames'", "Landmarks", "Git LFS"
    assert [cause in problem.reason for problem, cause in zip(problems, causes)] == [True] * 4


def test_frame_features_into_a_stock_classifier_say_what_is_missing(mouths):
    with pytest.raises(ValueError, match="StreamVectorizer"):
        make_pipeline(sklip.LBPFeatures(), SVC()).fit(mouths.data, mouths.target)


@pytest.mark.parametrize("suffix", ["mts", "mp4", "avi"])
def test_a_late_excerpt_decodes_little_and_keeps_its_place(suffix, face, monkeypatch, tmp_path):
    frames = np.stack([np.roll(face.frames[0], t // 10, axis=1) for t in range(250)])
    path = encode(tmp_path / f"a.{suffix}", frames, "mpeg2video", options={"g": "10", "b": "4M"})
    whole, decoded = read_video(path), []
    decoder = sklip._media._container.PictureDecoder
    real = decoder.decode
    monkeypatch.setattr(decoder, "decode", lambda s, p: decoded.append(1) or real(s, p))
    np.testing.assert_array_equal(read_video(Clip(path, 8, 8.4)).frames, whole.frames[200:210])
    assert len(decoded) < 90
    points = (
        np.array([[84.0, 77], [124, 77], [104, 120]])
        + np.outer(np.arange(250) // 10, [1, 0])[:, None]
    )
    track = MouthROITransformer(LandmarkDetector({path: points})).track([Clip(path, 8, 8.4)])[0]
    assert track.boxes[0, 0] + track.boxes[0, 2] / 2 == pytest.approx(124.5, abs=0.2)


def test_read_video_holds_one_copy_and_refuses_early(face, monkeypatch, tmp_path):
    write_video(Stream(np.vstack([face.frames] * 8), 25), tmp_path / "a.mp4")

    def peak(function):
        tracemalloc.start()
        function()
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used / (8 * face.frames.nbytes)

    assert peak(lambda: read_video(tmp_path / "a.mp4")) < 1.3
    monkeypatch.setattr(_limits, "MAX_HELD_BYTES", 7 * face.frames.nbytes)
    monkeypatch.setattr("sklip._media._video._WORTH_COUNTING", face.frames.nbytes // 2)

    def refused():
        with pytest.raises(ReadError, match="GiB"):
            read_video(tmp_path / "a.mp4")

    assert peak(refused) < 0.2


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_redefined_detector_gets_its_own_crops(on_disk, face, tmp_path):
    found = []
    for x in (104, 90):
        code = f"class Mine(FaceDetector): detect = lambda *_: [Face(({x}, 120), ({x}, 77), 90)]"
        globals().update(Face=Face, FaceDetector=FaceDetector)
        exec(code, globals())
        cache = {"memory": tmp_path, "cache_size": 0} if on_disk else {}
        box = MouthROITransformer(globals()["Mine"](), **cache).track([face])[0].boxes[0]
        found.append(box[0] + box[2] / 2)
    assert found == pytest.approx([104.5, 90.5], abs=1.5)


def test_a_cache_that_cannot_be_written_says_so(videos, tmp_path):
    shutil.copy(videos.data[0], tmp_path / "file")
    with pytest.raises(OSError, match="Give memory= a folder"):
        crops(videos.data[0], "cascade", memory=tmp_path / "file", cache_size=0)


@pytest.mark.parametrize("seed", range(6))
def test_damage_does_not_move_the_later_takes_of_a_file(seed, tmp_path):
    rng = np.random.default_rng(seed)
    frames = rng.integers(0, 255, (300, 6, 8), np.uint8).repeat(8, 1).repeat(8, 2)
    frames = np.uint8(gaussian_filter1d(frames.astype("f"), 2, axis=0))[..., None].repeat(3, 3)
    path = encode(tmp_path / "a.mp4", frames, "libx264", options={"g": "25", "bf": "3"})
    takes = [Clip(path, start, start + 1) for start in (0, 5, 8, 10.5)]
    roi = MouthROITransformer(None, register=False, cache_size=0)
    clean, data = roi.fit_transform(takes)[:, 0], bytearray(path.read_bytes())
    with av.open(path) as container:
        hit = [packet.pos for packet in container.demux() if packet.size][62 + 3 * seed]
    data[hit : hit + 1500] = bytes(1500)
    path.write_bytes(data)
    for found, expected in zip(roi.transform(takes)[:, 0], clean):
        np.testing.assert_array_equal(found.frames, expected.frames)
