"""The mouths that the shipped networks learn from: GRID's, and London stills that GRID's drive.

GRID: Cooke, Barker, Cunningham and Shao 2006. The Face Research Lab London Set: DeBruine and Jones
2017. Both are CC BY 4.0. The lip points are model-labelled, by Google's face mesh.
"""

import os
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from joblib import Parallel, delayed
from scipy.interpolate import RBFInterpolator
from scipy.ndimage import gaussian_filter1d
from sklearn.model_selection import KFold

from sklip import MouthROITransformer
from sklip.datasets import load_grid
from sklip.io import Frame, read_video
from sklip.roi import Face
from sklip.roi.detectors._blazeface import face_mesh

DATA = Path(os.environ["SKLIP_TEST_DATA"])
SHAPE, MOUTH = (112, 160), 44.0  # pixels of a stored frame, and of its speaker's usual mouth width
CENTRE = complex(79.5, 49.5)
UNSEEN_FOLD = 4  # of the GRID protocol, which is left out so that readers can be tested on it
OUTER = [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146]
INNER = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95]
AROUND = [2, 98, 327, 205, 425, 214, 434, 172, 397, 150, 379, 176, 400, 152, 200]
SPELLINGS = (
    "bin b ih n,lay l ey,place p l ey s,set s eh t,blue b l uw,green g r iy n,red r eh d,"
    "white w aa ih t,at ae t,by b aa ih,in ih n,with w ih th,again ah g eh n,now n aa uw,"
    "please p l iy s,soon s uw n,zero s ih r ow,one w ah n,two t uw,three th r iy,four f ao ao,"
    "five f aa ih f,six s ih g s,seven s eh f ah n,eight ey ey t,nine n aa ih n,a ey,b b iy,"
    "c s iy,d d iy,e iy,f eh f,g ch iy,h ey ch,i aa ih,j ch ey,k g ey,l eh l,m eh m,n eh n,o ow,"
    "p p iy,q g y uw,r aa,s eh s,t t iy,u y uw,v f iy,x eh g s,y w aa ih,z s eh d"
)
LEXICON = {entry.split()[0]: entry.split()[1:] for entry in SPELLINGS.split(",")}
PHONES = ["pause", *sorted({phone for phones in LEXICON.values() for phone in phones})]


class Take(NamedTuple):
    """A clip at 25 Hz, with its mouth at `CENTRE` and `MOUTH` pixels wide."""

    frames: np.ndarray
    points: np.ndarray  # (T, 55) as x + iy: OUTER, INNER and AROUND
    phones: np.ndarray  # (T,) indices into PHONES, or -1
    group: str
    look: np.ndarray  # (T, 12, 16): the real lips in small, which a driven take shares


def _followed(path):
    """Return a clip's grey frames, and each one's mesh points, mouth and unit along the eyes."""
    track, clip = MouthROITransformer().track([path])[0], read_video(path)
    centres = (track.boxes[:, :2] + track.boxes[:, 2:] / 2 - 0.5) @ [1, 1j]
    axes = track.boxes[:, 2] / 0.62 * np.exp(1j * np.radians(track.angles))
    points = []
    for image, mouth, axis in zip(clip.frames, centres, axes):
        eyes = mouth - 0.47j * axis
        near = Face((mouth.real, mouth.imag), (eyes.real, eyes.imag), abs(axis), np.angle(axis))
        mesh = face_mesh(Frame(image), near)
        if mesh is None or not track.found.all():
            return None
        points.append((mesh[OUTER + INNER + AROUND, :2] @ [1, 1j] - mouth) / axis)
    return read_video(path, grey=True).frames, np.array(points), centres, axes


def _phones(words, n_frames):
    """Spread each word's phones evenly over it. The lips run about a frame ahead of the sound."""
    if words is None:
        return np.full(n_frames, -1)
    phones, times = np.zeros(n_frames, int), (np.arange(n_frames) + 1.0) / 25
    for word, start, end in words:
        inside = (start <= times) & (times < end)
        spelt = np.array([PHONES.index(phone) for phone in LEXICON[word]])
        phones[inside] = spelt[((times[inside] - start) / (end - start) * len(spelt)).astype(int)]
    return phones


def _take(path, words, group):
    if (followed := _followed(path)) is None:
        return None
    images, points, centres, axes = followed
    rest = np.median(points[:, [0, 10]], axis=0)
    middle, unit = rest.mean(), (rest[1] - rest[0]) / MOUTH
    frames = []
    for image, mouth, axis in zip(images, centres, axes):
        a = axis * unit
        b = mouth + axis * middle - a * CENTRE
        image = cv2.GaussianBlur(image, (0, 0), 0.4 * abs(a)) if abs(a) > 1.3 else image
        matrix = np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        frames.append(cv2.warpAffine(image, matrix, SHAPE[::-1], None, flags, cv2.BORDER_REPLICATE))
    frames = np.array(frames)
    look = np.array([cv2.resize(f[32:74, 52:108], (16, 12), interpolation=3) for f in frames], "f")
    look = np.log(look + 8) - np.log(look + 8).mean(axis=(1, 2), keepdims=True)
    points = gaussian_filter1d((points - middle) / unit + CENTRE, 0.5, axis=0)
    return Take(frames, points, _phones(words, len(frames)), group, look / look.std())


def driven(still, take):
    """Return a still, warped to move as a take does, with that take's teeth and tongue."""
    closed = np.argsort(np.abs(take.points[:, 25] - take.points[:, 35]))[:15]
    offsets = still.points[0] - take.points[closed].mean(axis=0)
    inner = offsets[20:40]
    offsets[20:40] = (inner + inner[-np.arange(20)]) / 2  # The lips must still meet.
    edge = np.array([x + 1j * y for x in (0, 50, 110, 159) for y in (0, 111)] + [50j, 159 + 50j])
    xs, ys = np.meshgrid(np.arange(1.5, SHAPE[1], 4), np.arange(1.5, SHAPE[0], 4))
    gain = still.frames[0, 25:80, 50:110].mean() / take.frames[:, 25:80, 50:110].mean()
    frames = []
    for image, points in zip(take.frames, take.points):
        ends = (np.append(p, edge) for p in (points + offsets, still.points[0], points))
        target, *sources = (np.column_stack([p.real, p.imag]) for p in ends)
        warp = RBFInterpolator(target, np.hstack(sources), smoothing=2)
        maps = warp(np.column_stack([xs.ravel(), ys.ravel()])).reshape(*xs.shape, 4).astype("f")
        maps = cv2.resize(maps, SHAPE[::-1])
        skin, inside = (
            cv2.remap(source, maps[..., i], maps[..., i + 1], 1, borderMode=cv2.BORDER_REPLICATE)
            for i, source in ((0, still.frames[0]), (2, image))
        )
        mask = cv2.fillPoly(np.zeros(SHAPE, "f"), [np.int32(16 * target[20:40])], 1, shift=4)
        mask = np.minimum(1.6 * cv2.GaussianBlur(mask, (0, 0), 1.2), 1)
        frames.append(np.clip(skin + mask * (gain * inside - skin), 0, 255).astype(np.uint8))
    return take._replace(frames=np.array(frames), group="driven")


def takes(without=(), jobs=-1):
    """Return the training clips but for some speakers, and the stills as clips of one frame."""
    one, others = load_grid(DATA / "grid-s1"), load_grid(DATA / "grid-speakers")
    seen = list(KFold(5, shuffle=True, random_state=0).split(one.data))[UNSEEN_FOLD][0]
    work = [(one.data[i], one.words[i], "s1") for i in seen[::2]]
    kept = np.flatnonzero(~np.isin(others.groups, without))
    work += [(others.data[i], others.words[i], "others") for i in kept]
    if not without:  # Who speaks in these is not known.
        work += [(path, None, "others") for path in sorted((DATA / "grid-faces").iterdir())]
    work += [(path, None, "still") for path in sorted((DATA / "london-faces/front").iterdir())]
    found = [take for take in Parallel(jobs)(delayed(_take)(*item) for item in work) if take]
    rng, real = np.random.default_rng(0), [take for take in found if take.phones.max() > 0]
    stills = [take for take in found if take.group == "still"]
    chances = np.array([1 if take.group == "s1" else 3 for take in real], float)
    pairs = [
        (s, real[i]) for s in stills for i in rng.choice(len(real), 14, p=chances / chances.sum())
    ]
    return found + Parallel(jobs)(delayed(driven)(*pair) for pair in pairs)
