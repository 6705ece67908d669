"""Training clips as other cameras, rooms and people would have made them."""

import cv2
import numpy as np

from sklip.dsp._convnet import local_contrast

from faces import CENTRE, MOUTH, SHAPE

SIZE = (32, 48)
_GRID = (np.arange(96) - 47.5) / 96 + 1j * (np.arange(64)[:, None] - 31.5) / 96  # in view widths
_PLACES = (np.arange(SHAPE[1]) + 1j * np.arange(SHAPE[0])[:, None] - CENTRE) / MOUTH
_MOUSTACHE = np.exp(
    -((_PLACES.real / 0.62) ** 4) - ((_PLACES.imag + 0.3 - 0.6 * _PLACES.real**2) / 0.14) ** 4
).astype("f")


def _field(rng, cells, shape=(64, 96)):
    return cv2.resize(rng.standard_normal(cells, np.float32), shape[::-1], interpolation=2)


def filmed(frames, rng, width, aspect, turn, centres):
    """Cut frames ``width`` mouths wide about ``centres``, bend the face, and relight it."""
    grid = _GRID + 0.012 * rng.random() * (_field(rng, (3, 4)) + 1j * _field(rng, (3, 4)))
    grid = (grid.real + 1j * aspect * grid.imag) * width * MOUTH * np.exp(1j * turn) + CENTRE
    xs, ys = grid.real.astype("f"), grid.imag.astype("f")
    # Marks on the skin, such as stubble, move with the head. Light does not.
    skin = 0.05 * rng.random() * _field(rng, (40, 56), SHAPE)
    skin += 0.15 * rng.random() * _field(rng, (10, 12), SHAPE)
    if rng.random() < 0.2:
        skin -= rng.uniform(0.2, 1.1) * _MOUSTACHE * (1 + 0.3 * _field(rng, (14, 50), SHAPE))
    skin = np.exp(skin)
    light = 0.35 * rng.random() * _field(rng, (2, 3), SIZE)
    if rng.random() < 0.4:
        light -= 1.6 * rng.random() / (1 + np.exp(-6 * np.clip(_field(rng, (2, 2), SIZE), -9, 9)))
    if rng.random() < 0.35:  # A tight crop ends close to the lips, and its edge is drawn out.
        xs = np.clip(
            xs, *(CENTRE.real + MOUTH * rng.uniform(0.55, 1.1, 2) * [-1, 1] - centres.real.mean())
        )
        ys = np.clip(
            ys, *(CENTRE.imag + MOUTH * rng.uniform(0.33, 0.8, 2) * [-1, 1] - centres.imag.mean())
        )
        xs, ys = xs.astype("f"), ys.astype("f")
    blur, views = rng.uniform(-2, 2.2), []
    for frame, at in zip(frames, centres.tolist()):
        view = cv2.remap(frame * skin, xs + at.real, ys + at.imag, 1, None, cv2.BORDER_REPLICATE)
        view = cv2.GaussianBlur(view, (0, 0), blur) if blur > 0.5 else view
        views.append(cv2.resize(view, SIZE[::-1], interpolation=cv2.INTER_AREA))
    views = np.array(views) + 1
    views = (views / views.mean()) ** np.float32(np.exp(rng.normal(0.1, 0.3))) * np.exp(light)
    views *= rng.uniform(35, 170) / views.mean()
    views += 2.5 * rng.random() ** 2 * rng.standard_normal(views.shape, np.float32)
    return local_contrast(np.clip(views, 0, 255).astype(np.uint8))


def piece(take, rng, length):
    """Return some frames of speech at a random pace, their phones, and what the lips do."""
    pace, spoken = np.exp(rng.normal(-0.15, 0.25)), np.flatnonzero(take.phones)
    first = rng.uniform(spoken[0] - 6, max(spoken[0], spoken[-1] + 6 - pace * length))
    places = np.clip(first + pace * np.arange(length), 0, len(take.frames) - 1.001)
    rows = np.rint(places).astype(int)
    if rng.random() < 0.25:  # A slow camera, whose frames are blended to the usual rate.
        shown = np.arange(-3, len(take.frames) + 3, pace * 25 / rng.uniform(12, 16)).round()
        shown = np.unique(np.clip(shown, 0, len(take.frames) - 1)).astype(int)
    else:
        shown = np.arange(len(take.frames))
    at = np.interp(places, shown, np.arange(len(shown)))
    frames = [
        cv2.addWeighted(
            take.frames[shown[int(i)]], 1 - i % 1, take.frames[shown[-int(-i // 1)]], i % 1, 0
        )
        for i in at
    ]
    steps = rng.normal(size=(2, length, 2)) @ [1, 1j]
    centres = 4j + rng.normal(0, 2.2, 2) @ [1, 1j] + 0.5 * rng.random() * np.cumsum(steps[0])
    centres += 0.7 * rng.random() ** 2 * steps[1]
    width, aspect = 1.6 * np.exp(rng.normal(0, 0.12)), np.exp(rng.normal(-0.05, 0.16))
    views = filmed(frames, rng, width, aspect, rng.normal(0, 0.07), centres)
    # Shapes and looks are made symmetric, so that they hold for the mirror image too.
    lips = take.points[rows] - take.points[rows][:, [5]]
    across = lips[:, [10, 8, 30, 28, 12]] - lips[:, [0, 2, 20, 22, 18]]
    down = lips[:, [15, 25, 35, 33, 53, 10, 40]] + lips[:, [15, 25, 35, 37, 53, 0, 40]]
    look = take.look[rows][:, :, :8] + take.look[rows][:, :, :7:-1]
    shape = np.hstack([across.real, down.imag / 2])
    return views[..., :: rng.choice([-1, 1])], take.phones[rows], shape, look.reshape(length, -1)


def misplaced(take, rng, n):
    """Return frames that are cut anywhere about the mouth, and where in them it is."""
    close = rng.random() < 0.4  # as in a second look, once the mouth is roughly placed
    width = 1.6 * np.exp(rng.normal(0, 0.12)) if close else np.exp(rng.uniform(0.05, 1.25))
    aspect = np.exp(rng.normal(-0.05, 0.16) if close else rng.uniform(-0.45, 0.45))
    turn, reach = rng.normal(0, 0.07 if close else 0.12), 0.04 if close else 0.085
    shifts = rng.normal(0, reach, (n, 2)) + np.array([0, 0.05])
    centres = shifts @ [1, 1j * aspect] * width * MOUTH * np.exp(1j * turn)
    views = filmed(
        take.frames[rng.integers(len(take.frames), size=n)], rng, width, aspect, turn, centres
    )
    poses = np.column_stack(
        [-shifts, np.tile([-np.log(width), -turn / aspect, np.log(aspect)], (n, 1))]
    )
    if rng.random() < 0.5:
        return views[..., ::-1], poses * [-1, 1, 1, -1, 1]
    return views, poses
