import shutil
import wave

import cv2
import numpy as np
import pytest
from scipy.signal import correlate

from sklip import MFCCFeatures, MouthROITransformer
from sklip._media import _limits
from sklip.datasets._synthetic import write_video
from sklip.exceptions import ReadError
from sklip.io import check, read_audio, read_frames, read_video


def lag(a, b):
    return (correlate(a.frames, b.frames).argmax() - len(b) + 1) / a.rate


def test_a_written_video_reads_back_in_step(face, tmp_path):
    write_video(face, tmp_path / "a.mp4")
    clip = read_video(tmp_path / "a.mp4")
    assert (clip.shape, clip.rate) == (face.shape, 25)
    assert np.abs(clip.frames - face.frames.astype(int)).mean() < 4
    assert lag(clip.soundtrack, face.soundtrack) == 0
    np.testing.assert_array_equal(read_audio(tmp_path / "a.mp4").frames, clip.soundtrack.frames)
    small = read_video(tmp_path / "a.mp4", rate=50, size=(20, 30), grey=True)
    assert small.shape == (2 * len(face), 20, 30)


def test_stereo_audio_is_mixed_and_resampled(tmp_path):
    tone = np.sin(2 * np.pi * 440 * np.arange(44100) / 44100)
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, 2, 44100, 0, "NONE", ""))
        file.writeframes((np.outer(tone, [0.8, 0.2]) * 32767).astype("<i2").tobytes())
    expected = 0.5 * np.sin(2 * np.pi * 440 * np.arange(16000) / 16000)
    np.testing.assert_allclose(
        read_audio(tmp_path / "a.wav").frames[50:-50], expected[50:-50], atol=0.01
    )
    assert MFCCFeatures().transform([tmp_path / "a.wav"])[0, 0].shape == (100, 24)
    with pytest.raises(ReadError, match="no video"):
        read_video(tmp_path / "a.wav")


@pytest.fixture
def frames(tmp_path):
    for i in range(1, 13):
        cv2.imwrite(str(tmp_path / f"color_{i}.png"), np.full((8, 8), i, np.uint8))
    (tmp_path / "._color_1.png").write_text("litter")
    (tmp_path / "Thumbs.db").write_text("litter")
    return tmp_path


def test_frames_are_read_in_natural_order(frames):
    clip = read_video(frames, rate=15, grey=True)
    assert (clip.frames[:, 0, 0].tolist(), clip.rate) == (list(range(1, 13)), 15)
    assert read_video(frames).rate == 25
    assert read_frames([frames / "color_3.png"]).shape == (1, 8, 8, 3)


def test_two_series_are_named(frames):
    shutil.copy(frames / "color_1.png", frames / "depth_1.png")
    assert len(read_video(frames)) == 12
    shutil.copy(frames / "color_1.png", frames / "left_1.png")
    with pytest.raises(ReadError, match=r"color_#\.png \(12 files\) and .* left_#\.png"):
        read_video(frames)


def test_a_damaged_or_odd_frame_is_named(frames):
    cv2.imwrite(str(frames / "color_5.png"), np.zeros((9, 9), np.uint8))
    with pytest.raises(ReadError, match="frame 4 has shape"):
        read_video(frames)
    (frames / "color_2.png").write_bytes(b"")
    with pytest.raises(ReadError, match=r"color_2\.png is damaged"):
        read_video(frames)


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), (b"", "empty"), (b"<html>", "damaged")]
)
def test_unreadable_files_are_named(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(ReadError, match=rf"a\.mp4: .*{cause}"):
        read_video(tmp_path / "a.mp4")


@pytest.mark.parametrize("suffix", ["mkv", "avi", "mp4"])
def test_a_file_cut_short_is_refused(suffix, face, tmp_path):
    path = tmp_path / f"a.{suffix}"
    write_video(face.replace(soundtrack=None), path)
    assert len(read_video(path)) == len(face)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ReadError, match=r"cut short|damaged"):
        read_video(path)


@pytest.mark.parametrize(
    "name",
    [
        "same/phone_rotated.mp4",
        "same/non_square_pixels.mp4",
        "same/59.94fps.mp4",
        "same/audio_starts_late.mkv",
        "lossy/variable_rate.mkv",
    ],
)
def test_real_files_are_upright_square_steady_and_in_step(name, data):
    reference = read_video(data / "awkward/reference.mp4", grey=True)
    clip = read_video(data / "awkward" / name, grey=True, rate=25)
    assert np.abs(clip.frames - reference.frames.astype(int)).mean() < 3
    assert abs(lag(clip.soundtrack, reference.soundtrack)) < 0.005


def test_urls_and_playlists_are_never_followed(face, tmp_path):
    write_video(face, tmp_path / "a.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    (tmp_path / "list.m3u8").write_text(
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1,\na.mp4\n#EXT-X-ENDLIST\n"
    )
    for path in (tmp_path / "list.mp4", tmp_path / "list.m3u8", f"file://{tmp_path}/a.mp4"):
        with pytest.raises(ReadError):
            read_video(path)
    odd = shutil.copy(tmp_path / "a.mp4", tmp_path / "concat:b%d.mp4")
    assert len(read_video(odd)) == len(face)


@pytest.mark.parametrize(
    ("limit", "value"),
    [("MAX_PIXELS", 50), ("MAX_SECONDS", 0.1), ("MAX_FRAMES", 5), ("MAX_HELD_BYTES", 500)],
)
def test_input_past_a_limit_is_refused(limit, value, face, frames, monkeypatch):
    write_video(face, frames / "a.mp4")
    monkeypatch.setattr(_limits, limit, value)
    for path in [frames / "a.mp4"] + [frames] * (limit != "MAX_SECONDS"):
        with pytest.raises(ReadError, match=r"limit|GiB|too large"):
            read_video(path)


def test_check_lists_every_failure(videos, mouths, tmp_path):
    write_video(mouths.data[0], tmp_path / "lips.mp4")
    (tmp_path / "empty.mp4").touch()
    paths = [tmp_path / "lips.mp4", videos.data[0], tmp_path / "empty.mp4", tmp_path / "gone.mp4"]
    problems = check(paths, MouthROITransformer("cascade"))
    assert [problem.path for problem in problems] == [str(paths[i]) for i in (0, 2, 3)]
    for problem, cause in zip(
        problems, ("a face was found in 0", "the file is empty", "there is no such")
    ):
        assert problem.reason.startswith(cause)
    assert check(paths[:1], MouthROITransformer(None)) == []
