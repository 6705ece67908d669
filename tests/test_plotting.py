import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import sklip
from sklip import plotting


@pytest.fixture(autouse=True)
def _drawn_and_closed():
    yield
    plt.gcf().canvas.draw()
    plt.close("all")


def test_track(face):
    display = plotting.TrackDisplay.from_estimator(sklip.MouthROITransformer("cascade"), face)
    assert len(display.ax_.lines) == 6 and "frontal" in display.ax_.get_title()


def test_embedding(mouths):
    reader = sklip.make_word_reader("graph", cropped=True).fit(mouths.data, mouths.target)
    display = plotting.EmbeddingDisplay.from_estimator(reader, mouths.data[0])
    assert display.words[0] == "mama" and display.ax_.shape == (2, 5)
    np.testing.assert_array_equal(display.ax_[1, 0].lines[0].get_ydata(), display.spectra[0, 0])


def test_speakers_whose_names_look_like_mathematics():
    groups = [r"$\x$", r"$\x$", "b"]
    display = plotting.SpeakerAccuracyDisplay.from_predictions([1, 2, 3], [1, 0, 3], groups)
    assert [bar.get_height() for bar in display.ax_.patches] == [50, 100]


def test_legends_show_names_that_start_with_an_underscore():
    names = ["_silence_", "yes", "_child1"]
    ax = plt.subplots()[1]
    ax.plot(["clean"], [9], label="mine")
    plotting.NoiseCurveDisplay([None, 0], dict.fromkeys(names, (0.1, 0.2))).plot(ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["mine", *names]
    values = np.ones((3, 2, 4))
    display = plotting.EmbeddingDisplay(values, values, np.arange(4), values[..., :2], names).plot()
    (legend,) = display.figure_.legends
    assert [text.get_text() for text in legend.get_texts()] == names
    assert [line.get_color() for line in legend.get_lines()] == [
        line.get_color() for line in display.ax_[0, 0].lines
    ]


def test_alignment_and_noise(mouths):
    steps = (
        sklip.AddNoise(None, random_state=0),
        sklip.MFCCFeatures(),
        sklip.MultiStreamHMMRecognizer(),
    )
    reader = make_pipeline(*steps).fit(mouths.data, mouths.target)
    display = plotting.AlignmentDisplay.from_estimator(reader, mouths.data[0])
    assert [text.get_text() for text in display.ax_.texts] == ["mama"]
    curve = plotting.NoiseCurveDisplay.from_estimator(
        reader, mouths.data, mouths.target, snrs=[None, -20]
    )
    assert curve.errors["reader"][0] < curve.errors["reader"][1] and reader[0].snr is None
