"""Draw the README's picture, from synthetic faces: `python docs/picture.py`."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import sklip
from sklip.datasets import make_talking_faces, split_takes
from sklip.plotting import TimelineDisplay

said = make_talking_faces(n_words=6, n_speakers=1, n_takes=2, random_state=0)


def recording(clips):
    frames = np.vstack([np.pad(c.frames, [(0, 15), *[(0, 0)] * 3], "edge") for c in clips])
    samples = np.hstack([np.pad(clip.soundtrack.frames, (0, 9600)) for clip in clips])
    return sklip.Stream(frames, 25, soundtrack=sklip.Stream(samples, 16000))


takes = split_takes(recording(said.data[::2]), said.target[::2])
reader = sklip.make_word_reader().fit(takes.data, takes.target)
later = recording(said.data[[7, 1, 11, 5, 9, 3]]).replace(soundtrack=None)

figure = plt.figure(figsize=(9, 3), layout="constrained")
above, below = figure.subfigures(2, height_ratios=[3, 2])
above.suptitle("Say your list once (a synthetic face)")
for ax, take, word in zip(above.subplots(1, 6), takes.data, takes.target):
    ax.imshow(take.frames[len(take) * 2 // 5])
    ax.set(xticks=[], yticks=[], xlabel=word)
below.suptitle("sklip reads a later, silent recording")
TimelineDisplay.from_estimator(reader, later, ax=(ax := below.subplots()))
ax.set(yticks=[], ylim=(1, -0.15))
figure.savefig(path := Path(__file__).with_name("list.png"), dpi=90)
Image.open(path).convert("RGB").quantize(96).save(path, optimize=True)
