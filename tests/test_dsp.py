import inspect
import re

import numpy as np
import pytest
from skimage.feature import local_binary_pattern

from sklip import LBPFeatures, LBPTOPFeatures, MFCCFeatures, Stream, dsp


@pytest.mark.parametrize("name", [n for n in dsp.__all__ if callable(getattr(dsp, n))])
def test_every_function_documents_its_parameters_and_result(name):
    function = getattr(dsp, name)
    parts = re.split(r"^(\w+)\n-+\n", inspect.getdoc(function), flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2]))
    documented = re.findall(r"^(\w+) : \S", sections["Parameters"], re.MULTILINE)
    assert documented == list(inspect.signature(function).parameters)
    assert sections["Returns"].strip()


def reference_codes(image, radius):
    return local_binary_pattern(image, 8, radius, "nri_uniform").astype(int)


@pytest.mark.parametrize("seed", range(8))
def test_lbp_codes_equal_scikit_image(seed):
    rng = np.random.default_rng(seed)
    frames = rng.integers(0, 256, (2, *rng.integers(5, 60, 2)), dtype=np.uint8)
    for radius in (1, 2, 3, 5):
        expected = [reference_codes(frame, radius) for frame in frames]
        assert np.mean(dsp.lbp_codes(frames, radius) != expected) < 1e-3


def test_lbp_features_are_block_histograms():
    frames = np.random.default_rng(0).integers(0, 256, (2, 70, 85), dtype=np.uint8)
    expected = [
        np.bincount(block.ravel(), minlength=59) / block.size
        for radius in (2, 3)
        for band in np.split(reference_codes(frames[1], radius), 5)
        for block in np.split(band, 5, axis=1)
    ]
    features = LBPFeatures().fit_transform([frames])[0, 0].frames
    np.testing.assert_allclose(features[1], np.ravel(expected), atol=1e-6)


def test_rgb_and_float_pixels_give_the_same_features(mouths):
    grey = mouths.data[0].frames
    a, b, c = LBPFeatures().transform([grey, grey / 255, np.repeat(grey[..., None], 3, 3)])[:, 0]
    np.testing.assert_array_equal(a.frames, b.frames)
    np.testing.assert_array_equal(a.frames, c.frames)


def test_lbp_top_counts_the_three_planes():
    frames = np.random.default_rng(0).integers(0, 256, (9, 12, 14), dtype=np.uint8)
    held = np.pad(frames, ((2, 2), (0, 0), (0, 0)), mode="edge")
    planes = [
        [reference_codes(frame, 2) for frame in frames],
        [reference_codes(held[:, y], 2)[2:-2] for y in range(12)],
        [reference_codes(held[:, :, x], 2)[2:-2] for x in range(14)],
    ]
    expected = [np.bincount(np.ravel(codes), minlength=59) / frames.size for codes in planes]
    np.testing.assert_allclose(dsp.lbp_top(frames, 2, (1, 1, 1)), np.ravel(expected), atol=2e-3)
    with pytest.raises(ValueError, match=r"row 0: .*too short"):
        LBPTOPFeatures().transform([frames[:2]])


def chord(rate):
    time = np.arange(rate) / rate
    tones = np.sin(2 * np.pi * np.arange(100, 7000, 170) * time[:, None]).sum(axis=1)
    return Stream(tones * (1.2 + np.sin(9 * time)), rate)


def test_mfcc_does_not_depend_on_sample_rate_or_loudness():
    quiet = chord(16000).replace(frames=chord(16000).frames / 100)
    a, b, c = MFCCFeatures().transform([chord(16000), chord(44100), quiet])[:, 0]
    assert a.shape == (100, 24)
    np.testing.assert_allclose(a.frames[3:-3], b.frames[3:-3], atol=0.3)
    np.testing.assert_allclose(a.frames, c.frames, atol=1e-2)


def test_mfcc_places_a_click_and_a_tone():
    import scipy.fft

    click = np.zeros(16000)
    click[8080] = 1
    assert dsp.mfcc(click, 16000, 1).argmax() == 50
    cepstrum = dsp.mfcc(np.sin(2 * np.pi * 1000 * np.arange(16000) / 16000), 16000, 32)[50]
    mels = np.linspace(*2595 * np.log10(1 + np.array([60, 7600]) / 700), 34)[1:-1]
    assert scipy.fft.idct(cepstrum, norm="ortho").argmax() == np.abs(mels - 1000).argmin()


def test_silent_clips_give_missing_audio_and_bare_samples_need_a_rate(mouths):
    assert MFCCFeatures().transform([mouths.data[0].replace(soundtrack=None)])[0, 0] is None
    with pytest.raises(ValueError, match="real rate"):
        MFCCFeatures().transform([np.zeros(16000)])


@pytest.mark.parametrize("seed", range(5))
def test_interpolate_equals_numpy(seed):
    rng = np.random.default_rng(seed)
    frames, positions = rng.normal(size=(9, 2)), rng.uniform(-1, 10, 20)
    expected = np.interp(positions, np.arange(9), frames[:, 1])
    np.testing.assert_allclose(dsp.interpolate(frames, positions)[:, 1], expected, atol=1e-5)


def test_steady_rate_ignores_rounding_and_dropped_frames():
    times = np.delete(np.round(np.arange(300) / 30, 3), np.arange(5, 300, 7))
    assert dsp.steady_rate(times, 25) == pytest.approx(30, abs=0.1)


def test_idle_frames_do_not_move_the_speech_span(mouths):
    rng = np.random.default_rng(0)
    for clip in mouths.data:
        padded = np.pad(clip.frames, ((25, 40), (0, 0), (0, 0)), mode="edge")
        padded = np.clip(padded + rng.normal(0, 2, padded.shape), 0, 255).astype(np.uint8)
        a, b = dsp.speech_span(clip.frames, 25), dsp.speech_span(padded, 25)
        assert abs(b.start - 25 - a.start) <= 1 and abs(b.stop - 25 - a.stop) <= 1


@pytest.mark.parametrize("shape", [(30, 200), (400, 90), (90, 400)])
def test_principal_axes_span_those_of_the_svd(shape):
    rng = np.random.default_rng(0)
    frames = (rng.normal(size=shape) * 0.8 ** np.arange(shape[1])).astype(np.float32)
    overlap = np.linalg.svd(frames, full_matrices=False)[2][:10] @ dsp.principal_axes(frames, 10)
    np.testing.assert_allclose(np.abs(np.diag(overlap)), 1, atol=1e-2)
