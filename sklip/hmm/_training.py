"""Embedded EM: all word models learn at once, from whole transcripts."""

from collections.abc import Sequence

import numpy as np

from sklip._stream import Array
from sklip.hmm._fusion import shares_of, weighted
from sklip.hmm._graph import Graph
from sklip.hmm._mixtures import Mixtures, allocate

_SECONDS_A_GAUSSIAN = 1.2  # of training speech, where no budget is given
_MOST_GAUSSIANS = 1700  # by default; without a ceiling, time would grow as the square of the data
_LEAST_SECONDS = 0.2  # that a state must have for each of its Gaussians
# Neighbouring frames repeat each other, so posteriors count only so many of them a second.
_EM_RATE, _MMI_RATE = 20.0, 2.0
_MMI_INERTIA = 0.2  # seconds' worth of frames that hold each mean in place
_PLENTY = 10  # clips a word, from which MMI does as well on each half of them in turn


def gaussian_budget(seconds: float, n_states: int) -> int:
    """Return how many Gaussians so much training speech can carry."""
    return min(int(seconds / _SECONDS_A_GAUSSIAN), max(_MOST_GAUSSIANS, 4 * n_states))


def expectation(
    graphs: Sequence[Graph],
    clips: Sequence[Sequence[Array | None]],
    mixtures: Sequence[Mixtures],
    weights: Array,
    scale: float = 1.0,
    biases: Sequence[Array | None] | None = None,
) -> tuple[float, list[Array], Array]:
    """Return the log-likelihood, each stream's Gaussian sums, and the arc counts.

    ``clips[i][s]`` holds the frames of stream s. All streams of a clip share one set of state
    posteriors, so that a state means the same in each. ``scale`` below 1 softens those, and
    ``biases`` are added to a clip's scores.
    """
    sums = [np.zeros(m.matrix.shape) for m in mixtures]
    total, arcs = 0.0, np.zeros(len(graphs[0].topology.log_arcs))
    for i, (graph, streams) in enumerate(zip(graphs, clips)):
        shares = scale * shares_of(weights, [frames is not None for frames in streams])
        scored = {
            s: mixtures[s].score(f, graph.states) for s, f in enumerate(streams) if f is not None
        }
        emitted = weighted({s: scores.log_likelihoods for s, scores in scored.items()}, shares)
        if biases is not None and (bias := biases[i]) is not None:
            emitted = emitted + bias
        likelihood, occupancy, counts = graph.posteriors(emitted)
        for s, scores in scored.items():
            scores.accumulate(occupancy, sums[s])
        total, arcs = total + likelihood, arcs + counts
    return total, sums, arcs


def train_mixtures(
    graphs: Sequence[Graph],
    clips: Sequence[Sequence[Array | None]],
    paths: Sequence[Array],
    biases: Sequence[Array | None],
    *,
    budget: int,
    n_iter: int,
    smoothing: float,
    rate: float,
) -> list[Mixtures]:
    """Return each stream's mixtures, grown from a first alignment. Transitions are updated too.

    Each state's Gaussians double until it has its share of ``budget``, with ``n_iter`` EM steps
    at each size.
    """
    topology, mixtures = graphs[0].topology, []
    for column in zip(*clips):
        frames, states = zip(*((f, path) for f, path in zip(column, paths) if f is not None))
        mixtures.append(Mixtures.from_paths(frames, states, topology.n_states, smoothing))
    occupancy = np.bincount(np.concatenate(paths), minlength=topology.n_states)
    targets = allocate(occupancy, budget, max(2, _LEAST_SECONDS * rate))
    weights = np.ones(len(mixtures))
    for doublings in range(max(1, int(np.ceil(np.log2(targets.max())))) - 1, -1, -1):
        mixtures = [m.split(-(-targets // 2**doublings)) for m in mixtures]
        for _ in range(n_iter):
            _, sums, arcs = expectation(
                graphs, clips, mixtures, weights, min(1, _EM_RATE / rate), biases
            )
            mixtures = [m.reestimated(s, smoothing) for m, s in zip(mixtures, sums)]
            topology.reestimate(arcs)
    return mixtures


def train_against(
    rivals: Graph,
    graphs: Sequence[Graph],
    clips: Sequence[Sequence[Array | None]],
    mixtures: list[Mixtures],
    *,
    n_iter: int,
    rate: float,
) -> list[Mixtures]:
    """Return the mixtures after some steps towards maximum mutual information, means only."""
    weights, scale = np.ones(len(mixtures)), min(1, _MMI_RATE / rate)
    halves = 1 + (len(clips) >= _PLENTY * rivals.topology.n_words)
    for step in range(n_iter):
        part = slice(step % halves, None, halves)
        some = clips[part]
        own = expectation(graphs[part], some, mixtures, weights, scale)[1]
        every = expectation([rivals] * len(some), some, mixtures, weights, scale)[1]
        inertia = _MMI_INERTIA * rate
        mixtures = [m.pushed_apart(a, b, inertia) for m, a, b in zip(mixtures, own, every)]
    return mixtures
