"""Time sequentia's HMM classifier on the features in an .npz file.

Run by peers.py. Prints the seconds to fit and to predict, and the share that is right.
"""

import sys
import time

import numpy as np
from sequentia.models import GaussianMixtureHMM, HMMClassifier

if __name__ == "__main__":
    data = np.load(sys.argv[1])
    # Its left-to-right topologies can end in NaN on these clips.
    settings = {"n_states": 3, "n_components": 1, "covariance": "diag", "topology": None}
    settings["random_state"] = 0
    model = HMMClassifier(variant=GaussianMixtureHMM, model_kwargs=settings)
    start = time.perf_counter()
    model.fit(data["frames"], data["y"], lengths=data["lengths"])
    fitted = time.perf_counter()
    right = model.predict(data["frames"], lengths=data["lengths"]) == data["y"]
    print(fitted - start, time.perf_counter() - fitted, right.mean())
