"""Word models to and from hmmlearn's ``GMMHMM``."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.linalg

from sklip.exceptions import SklipError
from sklip.hmm._mixtures import Mixtures
from sklip.hmm.decoding import SILENCE, Topology


def export(topology: Topology, mixtures: Mixtures, word: int) -> Any:
    """Return a word, between optional silences if the topology has them, as a ``GMMHMM``."""
    try:
        from hmmlearn.hmm import GMMHMM
    except ImportError as error:
        raise ImportError(
            "to_hmmlearn needs hmmlearn. Run `pip install hmmlearn`, which needs a C++ compiler."
        ) from error

    chain = [SILENCE, word, SILENCE] if topology.silence else [word]
    arcs = [topology.arcs(model) for model in chain]
    states = np.concatenate([topology.states[model] for model in chain])
    edges = np.cumsum([0] + [len(matrix) - 1 for matrix in arcs])
    transitions = scipy.linalg.block_diag(*(matrix[:-1, :-1] for matrix in arcs))
    for i, (first, second) in enumerate(itertools.pairwise(arcs)):
        block = transitions[edges[i] : edges[i + 1], edges[i + 1] : edges[i + 2]]
        block[:] = np.outer(first[:-1, -1], second[-1, :-1])
    start = np.zeros(len(states))
    for i, matrix in enumerate(arcs[:2]):
        start[edges[i] : edges[i + 1]] = matrix[-1, :-1]

    # hmmlearn wants as many Gaussians in every state, so some are repeated and share a weight.
    sizes = np.diff(mixtures.bounds)[states]
    nth = np.arange(sizes.max()) % sizes[:, None]
    rows = mixtures.bounds[states, None] + nth
    repeats = (nth[:, :, None] == nth[:, None]).sum(axis=2)
    model = GMMHMM(len(states), int(sizes.max()), covariance_type="diag", init_params="")
    model.n_features = mixtures.means.shape[1]
    model.startprob_ = start / start.sum()
    model.transmat_ = transitions / transitions.sum(axis=1, keepdims=True)
    model.weights_ = mixtures.weights[rows] / repeats
    model.means_, model.covars_ = mixtures.means[rows], mixtures.variances[rows]
    return model


def adopt(models: Sequence[Any]) -> tuple[Topology, Mixtures]:
    """Return fitted diagonal ``GMMHMM``s as words that, like them, may end in any state."""
    for model in models:
        if not hasattr(model, "weights_") or model.covariance_type != "diag":
            raise SklipError(f"{model!r} cannot be used.", "Give fitted GMMHMMs of type 'diag'.")
        if model.means_.shape[2] != models[0].means_.shape[2]:
            raise SklipError("the models differ in their number of features.", "Train them alike.")
    arcs = [
        np.block([[m.transmat_, np.ones((m.n_components, 1))], [m.startprob_, 0]]) for m in models
    ]
    sizes = [model.n_components for model in models]
    states = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    owners = np.concatenate([np.repeat(own, m.n_mix) for own, m in zip(states, models)])
    weights = np.concatenate([model.weights_.ravel() for model in models])
    means = np.concatenate([np.concatenate(model.means_) for model in models])
    variances = np.concatenate([np.concatenate(model.covars_) for model in models])
    finite = all(np.isfinite(values).all() for values in (weights, means, variances, *arcs))
    if not finite or variances.min() <= 0:
        raise SklipError("a model holds NaN or a variance of 0.", "Train it again with more data.")
    scale = np.sqrt(variances.mean(axis=0) + means.var(axis=0))
    mixtures = Mixtures(owners, np.maximum(weights, 1e-300), means, variances, means.mean(0), scale)
    return Topology(states, arcs, silence=False), mixtures
