"""From one recording of a list to the subtitles of another.

    python examples/subtitles.py LIST_VIDEO "water,help,thank you" OTHER_VIDEO [--cropped]

Without arguments it draws a synthetic mouth.
"""

import sys

import numpy as np

import sklip
from sklip.datasets import make_talking_faces, split_takes


def joined(clips):
    sound = sklip.Stream(np.hstack([clip.soundtrack for clip in clips]), 16000)
    return sklip.Stream(np.vstack(clips), 25, soundtrack=sound)


if len(sys.argv) > 1:
    first, labels, other, cropped = (
        sys.argv[1],
        sys.argv[2].split(","),
        sys.argv[3],
        "--cropped" in sys.argv,
    )
else:
    print("These recordings are synthetic.")
    said = make_talking_faces(n_words=6, n_speakers=1, n_takes=2, mouths=True, random_state=0)
    first, labels, other, cropped = (
        joined(said.data[::2]),
        said.target[::2],
        joined(said.data[::-2]),
        True,
    )

takes = split_takes(first, labels, cropped=cropped)
reader = sklip.make_word_reader(cropped=cropped).fit(takes.data, takes.target)
for found in sklip.transcribe(reader, [other])[0]:
    print(f"{found.start:6.2f} {found.end:6.2f}  {found.word} ({found.confidence:.0%})")
