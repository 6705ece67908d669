"""What files say of themselves, and what the decoder leaves to its caller."""

import gc
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from sklip.datasets._synthetic import write_video
from sklip.exceptions import ReadError, SklipError
from sklip.io import read_audio, read_video

PICTURE = cv2.resize(np.uint8([[0, 80, 160], [240, 40, 200]]), (96, 64), interpolation=0)


def encode(path, n_frames=3, first=0, prepare=lambda stream: None, **options):
    with av.open(path, "w", container_options=options) as container:
        stream = container.add_stream("libx264", 25, {"g": "10", "bf": "0"})
        stream.cctx.height, stream.cctx.width = PICTURE.shape
        prepare(stream)
        for index in range(first, first + n_frames):
            frame = av.VideoFrame.from_ndarray(PICTURE, "gray")
            frame.pts, frame.time_base = index, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirror", [False, True])
def test_a_display_matrix_turns_and_mirrors(turns, mirror, tmp_path):
    path = encode(
        tmp_path / "a.mp4", prepare=lambda s: s.set_display_rotation(90 * turns, hflip=mirror)
    )
    expected = np.rot90(PICTURE, turns)[:, :: -1 if mirror else 1]
    for shown in (read_video(path, grey=True).frames[0], read_video(path).frames[0, ..., 1]):
        assert np.abs(shown - expected.astype(int)).mean() < 3


def test_no_frame_outlives_its_clip(tmp_path):
    path = encode(tmp_path / "a.mp4")
    gc.collect()
    gc.disable()
    try:
        read_video(path)
        assert not any(type(item) is av.VideoFrame for item in gc.get_objects())
    finally:
        gc.enable()


@pytest.mark.parametrize("matrix", [1, 8, 10, 14])
def test_any_colour_matrix_is_read(matrix, tmp_path):
    path = encode(tmp_path / "a.mp4", prepare=lambda s: setattr(s.cctx, "colorspace", matrix))
    assert np.abs(read_video(path).frames[0, ..., 1] - PICTURE.astype(int)).mean() < 3


def test_a_late_starting_file_that_is_cut_short_is_refused(tmp_path):
    path = encode(tmp_path / "a.mp4", 50, first=250, movflags="faststart")
    assert len(read_video(path)) == 50
    with av.open(path) as container:
        middle = [packet.pos for packet in container.demux()][30]
    path.write_bytes(path.read_bytes()[:middle])
    with pytest.raises(ReadError, match="cut short"):
        read_video(path)


def test_joined_transport_streams_keep_all_their_sound(face, tmp_path):
    write_video(face, tmp_path / "a.ts")
    (tmp_path / "b.ts").write_bytes(2 * (tmp_path / "a.ts").read_bytes())
    once, twice = read_video(tmp_path / "a.ts"), read_video(tmp_path / "b.ts")
    assert len(twice) == 2 * len(once)
    for sound in (twice.soundtrack, read_audio(tmp_path / "b.ts")):
        power = np.sum(sound.frames**2) / np.sum(once.soundtrack.frames**2)
        assert power == pytest.approx(2, abs=0.1)


def test_eight_channels_are_mixed(tmp_path):
    with av.open(tmp_path / "a.wav", "w") as container:
        stream = container.add_stream("pcm_s16le", 16000, layout="7.1")
        samples = np.tile(np.arange(8, dtype=np.int16) * 1024, (1, 1600))
        frame = av.AudioFrame.from_ndarray(samples, "s16", "7.1")
        frame.rate = 16000
        container.mux(stream.encode(frame))
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav").frames, 3.5 / 32)


def test_deep_images_are_scaled_or_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "1.png"), PICTURE * np.uint16(257))
    np.testing.assert_array_equal(read_video(tmp_path, grey=True).frames[0], PICTURE)
    cv2.imwrite(str(tmp_path / "1.png"), PICTURE * np.uint16(16))
    with pytest.raises(SklipError, match="from 0 to 3840"):
        read_video(tmp_path)


def test_tags_that_are_not_utf8_do_no_harm(tmp_path):
    path = encode(tmp_path / "a.avi", prepare=lambda s: s.container.metadata.update(title="cafe!"))
    path.write_bytes(path.read_bytes().replace(b"cafe!", b"caf\xe9!"))
    assert len(read_video(path)) == 3
