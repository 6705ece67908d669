"""Embedded training: all word models learn at once, from whole transcripts."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sklip._utils import Array
from sklip.hmm._emissions import TrainingPass
from sklip.hmm._fusion import weighted
from sklip.hmm.decoding import Graph

# Neighbouring frames repeat each other, so posteriors count only so many of them a second.
_EM_RATE, _MMI_RATE = 20.0, 2.0
_MMI_BATCH_CLIPS = 10  # clips a word, from which MMI does as well on each half of them in turn

#: A stream's pass, and the number that each row has among the clips of that stream.
Learner = tuple[TrainingPass, dict[int, int]]


def expectation(
    graphs: dict[int, Graph],
    learners: Sequence[Learner],
    scale: float = 1.0,
    biases: Sequence[Array] | None = None,
    *,
    rivals: bool = False,
) -> tuple[float, Array]:
    """Give the learners each row's posteriors. Return the log-likelihood and the arc counts.

    All streams of a row share one set of state posteriors, so that a state means the same in
    each. ``scale`` below 1 softens those, and ``biases`` are added to a row's scores.
    """
    total, arcs = 0.0, np.zeros(1)
    for row, graph in graphs.items():
        scored = [step.score(own[row], graph.states) for step, own in learners if row in own]
        if not scored:
            continue
        emitted = weighted(
            dict(enumerate(s for s, _ in scored)), np.full(len(scored), scale / len(scored))
        )
        likelihood, occupancy, counts = graph.posteriors(
            emitted + biases[row] if biases else emitted
        )
        for _, add in scored:
            add(occupancy, rivals)
        total, arcs = total + likelihood, arcs + counts
    return total, arcs


def train_embedded(
    schedules: Sequence[tuple[Iterator[TrainingPass], dict[int, int]]],
    graphs: Sequence[Graph],
    biases: Sequence[Array],
    rivals: Callable[[], Graph],
    rate: float,
) -> None:
    """Run the passes that the streams' models ask for: EM with the transitions, and then MMI.

    Maximum mutual information (Bahl et al. 1986, second-hand) sets the statistics under each
    transcript against those under the graph of all its ``rivals``.
    """
    rows, n_mmi = dict(enumerate(graphs)), 0
    waiting = {s: step for s, (passes, _) in enumerate(schedules) if (step := next(passes, None))}
    while waiting:
        ready = [s for s, step in waiting.items() if not step.discriminative] or list(waiting)
        learners = [(waiting.pop(s), schedules[s][1]) for s in ready]
        if learners[0][0].discriminative:
            halves = 1 + (len(graphs) >= _MMI_BATCH_CLIPS * graphs[0].topology.n_words)
            some, scale = dict([*rows.items()][n_mmi % halves :: halves]), min(1, _MMI_RATE / rate)
            expectation(some, learners, scale)
            expectation(dict.fromkeys(some, rivals()), learners, scale, rivals=True)
            n_mmi += 1
        else:
            arcs = expectation(rows, learners, min(1, _EM_RATE / rate), biases)[1]
            graphs[0].topology.reestimate(arcs)
        waiting |= {s: step for s in ready if (step := next(schedules[s][0], None))}
