"""How well mouths are found and followed. Name some parts to run only those."""

import cv2
import numpy as np
import protocols

from sklip import MouthROITransformer, Stream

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


if __name__ == "__main__":
    protocols.run_named(steadiness)
