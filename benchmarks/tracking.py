"""How well mouths are found and followed. Name some parts to run only those."""

import sys
from collections import Counter

import av
import cv2
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from sklip import DCTLDAMLLT, MouthROITransformer, MultiStreamHMMRecognizer, Stream
from sklip.datasets import GRID_GRAMMAR
from sklip.exceptions import NoFaceError
from sklip.io import read_video
from sklip.roi import PROFILE_POINTS, BoostedProfileDetector

import protocols
from timing import measured, one_core, seconds

DETECTORS = ("blazeface", "cascade")
LONDON = protocols.DATA / "london-faces"


def moving_still(path, n_frames=150):
    """Return a still that sways, turns and zooms along a known path, and that path's matrices."""
    still, rng = cv2.imread(str(path))[..., ::-1], np.random.default_rng(0)
    frames, matrices = [], []
    for t in np.arange(n_frames) / 25:
        matrix = cv2.getRotationMatrix2D(
            (225, 225), 6 * np.sin(1.3 * t), 1 + 0.08 * np.sin(0.9 * t)
        )
        matrix[:, 2] += 95 + 50 * np.sin(2 * t), 15 + 20 * np.sin(3.1 * t)
        frame = cv2.warpAffine(still, matrix, (640, 480), borderMode=cv2.BORDER_REPLICATE)
        frames.append(cv2.add(frame, rng.integers(0, 6, frame.shape, np.uint8)))
        matrices.append(np.vstack([matrix, [0, 0, 1]]))
    return Stream(np.stack(frames), 25), np.array(matrices)


def wander(track, matrices):
    """Return the root mean square drift of the crop's centre on the still, in crop widths."""
    centres = np.column_stack([track.boxes[:, :2] + track.boxes[:, 2:] / 2 - 0.5, track.found])
    centres[:, 2] = 1
    on_still = np.linalg.solve(matrices, centres[..., None])[:, :2, 0]
    return np.sqrt(on_still.var(axis=0).sum()) / track.boxes[:, 2].mean()


def steadiness():
    for view in ("front", "left_profile", "right_profile"):
        drift = {detector: [] for detector in DETECTORS}
        for path in sorted((LONDON / view).iterdir())[::8]:
            clip, matrices = moving_still(path)
            for detector, values in drift.items():
                track = MouthROITransformer(detector, cache_size=0, min_found=0).track([clip])[0]
                values.append(100 * wander(track, matrices))
        for detector, values in drift.items():
            print(
                f"wander, {view}, {detector}: mean {np.mean(values):.2f}%, worst {max(values):.2f}%"
            )
    for detector in DETECTORS:
        tracks = MouthROITransformer(detector).track(protocols.grid().data[3::40])
        widths = [track.boxes[:, 2] / track.boxes[:, 2].mean() for track in tracks]
        spread, span = (100 * np.mean([f(w) for w in widths]) for f in (np.std, np.ptp))
        print(f"GRID scale in a clip, {detector}: deviation {spread:.2f}%, range {span:.2f}%")


def views():
    """Write a contact sheet of all five views, and count the right views and sides."""
    for detector in DETECTORS:
        sheet = []
        for view in ("front", "left_3quarter", "right_3quarter", "left_profile", "right_profile"):
            told, crops = Counter(), []
            for path in sorted((LONDON / view).iterdir()):
                roi = MouthROITransformer(detector)
                try:
                    track, crop = roi.track([path])[0], roi.fit_transform([path])[0, 0].frames[0]
                    told[track.view if view == "front" else f"{track.view} {track.side}"] += 1
                except NoFaceError:
                    crop, told["no face"] = np.zeros(roi.size, np.uint8), told["no face"] + 1
                crops.append(crop)
            sheet += [np.hstack(crops[:20]), np.hstack(crops[20:])]
            print(f"{detector}, {view}: {dict(told)}")
        protocols.CACHE.mkdir(exist_ok=True)
        cv2.imwrite(str(protocols.CACHE / f"{detector}.png"), np.vstack(sheet))
    print(f"Contact sheets are in {protocols.CACHE}")


def table_one():
    """Train on people 1 to 150. Those to 175 are for tuning, and the other 75 are reported."""
    table = pd.read_csv(protocols.DATA / "cfp-profiles/landmarks.csv")
    images = np.array([protocols.DATA / "cfp-profiles" / name for name in table.file])
    points, train = table.iloc[:, 2:].to_numpy(), table.person <= 150
    test = table.person.between(151, 175) if "--tuning" in sys.argv else table.person > 175
    detector = BoostedProfileDetector(n_jobs=protocols.JOBS).fit(images[train], points[train])
    for prior in (True, False):
        rates = detector.set_params(shape_prior=prior).hit_rates(images[test], points[test])
        print(f"shape_prior={prior}:", dict(zip(PROFILE_POINTS, (100 * rates).round(1).tolist())))


def cascade_errors():
    recognizer = make_pipeline(DCTLDAMLLT(), MultiStreamHMMRecognizer(grammar=GRID_GRAMMAR))
    task = protocols.grid_sentences(detector="cascade")
    protocols.evaluate("GRID WER, cascade, the paper's steps", recognizer, task, errors=True)


def long_video():
    """Ten minutes of 1080p: one GRID clip, enlarged, played forth and back."""
    protocols.CACHE.mkdir(exist_ok=True)
    path, frames = protocols.CACHE / "long.mp4", read_video(protocols.grid().data[0]).frames
    rng = np.random.default_rng(0)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "veryfast", "bf": "0", "b": "8M"})
        stream.cctx.width, stream.cctx.height, packets = 1920, 1080, []
        for image in [*frames, *frames[::-1]]:
            large = np.pad(cv2.resize(image, (1350, 1080)), ((0, 0), (285, 285), (0, 0)), "edge")
            large = cv2.add(large, rng.integers(0, 6, large.shape, np.uint8))
            packets += stream.encode(av.VideoFrame.from_ndarray(large, "rgb24"))
        packets += stream.encode(None)
        for index in range(15000):
            source = packets[index % len(packets)]
            packet = av.Packet(bytes(source))
            packet.stream, packet.time_base, packet.is_keyframe = (
                stream,
                source.time_base,
                source.is_keyframe,
            )
            packet.pts = packet.dts = index
            container.mux(packet)

    def decode():
        with av.open(path) as container:
            container.streams.video[0].cctx.thread_count = 1
            for _ in container.decode(video=0):
                pass

    def track(clip):
        return MouthROITransformer(cache_size=0).fit_transform([clip])[0, 0]

    one_core()
    track(protocols.grid().data[0])
    crops = []
    ours, decoding = measured(lambda: crops.append(track(path))), seconds(decode, 1)
    print(f"1080p, 10 minutes: {ours[0]:.1f} s, {ours[0] / decoding:.2f}x decoding;")
    print(f"memory grew by {ours[1]:.0f} MB, for {crops[0].frames.nbytes / 1e6:.0f} MB of crops")
    path.unlink()


if __name__ == "__main__":
    protocols.run_named(views, steadiness, table_one, cascade_errors, long_video)
