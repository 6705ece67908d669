import copy
import itertools
import pickle
import sys

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM
from scipy.special import logsumexp
from scipy.stats import norm

from sklip import Grammar, MultiStreamHMMClassifier, Stream
from sklip.hmm import DIGIT_LEXICON, GaussianEmissions
from sklip.hmm._emissions import TrainingPass
from sklip.hmm._hmmlearn import adopt
from sklip.hmm._mixtures import Mixtures, allocate
from sklip.hmm._training import expectation
from sklip.hmm.decoding._decoder import Decoder, decode
from sklip.hmm.decoding._graph import transcript_graph
from sklip.hmm.decoding._topology import Topology, phone_states


def all_paths(topology, words, emitted):
    """Score every state sequence of a transcript without silence."""
    states = np.concatenate([topology.states[word] for word in words])
    stay = np.concatenate([np.diag(topology.arcs(word))[:-1] for word in words])
    for cuts in itertools.combinations(range(1, emitted.shape[1]), len(states) - 1):
        lengths = np.diff([0, *cuts, emitted.shape[1]])
        path = np.repeat(states, lengths)
        moves = np.log(stay) @ (lengths - 1) + np.log(1 - stay).sum()
        yield moves + emitted[path, range(len(path))].sum(dtype=float), path


@pytest.mark.parametrize("seed", range(8))
def test_the_trellis_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    topology = Topology.of_words(np.array([2, 1]), silence=False)
    topology.reestimate(rng.uniform(0, 9, len(topology.log_arcs)))
    emitted = rng.normal(0, [1, 300][seed % 2], (3, 8)).astype(np.float32)
    scores, paths = map(np.array, zip(*all_paths(topology, [0, 1, 0], emitted)))
    graph = transcript_graph(topology, [0, 1, 0])
    total, occupancy, _ = graph.posteriors(emitted)
    assert total == pytest.approx(logsumexp(scores), abs=1e-4)
    expected = [np.exp(scores - total) @ (paths == state) for state in range(3)]
    np.testing.assert_allclose(occupancy, expected, atol=1e-4)
    np.testing.assert_array_equal(graph.viterbi(emitted).states, paths[scores.argmax()])

    sentences = [s for n in range(1, 9) for s in itertools.product([0, 1], repeat=n)]
    best = {
        s: max((p[0] for p in all_paths(topology, s, emitted)), default=-np.inf) - 0.7 * len(s)
        for s in sentences
    }
    loop = Grammar.loop().compile(topology, ["a", "b"], 0.7)
    path = loop.viterbi(emitted)
    assert decode(loop, emitted) == path.words
    assert path.score == pytest.approx(max(best.values()))
    assert best[tuple(word for word, _, _ in path.words)] == pytest.approx(path.score)


def random_model(seed):
    rng = np.random.default_rng(seed)
    model = GMMHMM(4, 3, covariance_type="diag", init_params="", n_iter=1, random_state=seed)
    model.startprob_, model.transmat_ = rng.dirichlet(np.ones(4)), rng.dirichlet(np.ones(4), 4)
    model.weights_, model.n_features = rng.dirichlet(np.full(3, 5), 4), 5
    model.means_, model.covars_ = rng.normal(100, 1, (4, 3, 5)), rng.uniform(0.5, 2, (4, 3, 5))
    return model


@pytest.mark.parametrize("seed", range(3))
def test_likelihoods_and_paths_equal_hmmlearn(seed):
    models = {"b": random_model(seed), "a": random_model(seed + 10)}
    clips = [models["a"].sample(n)[0] for n in (1, 30, 200)]
    classifier = MultiStreamHMMClassifier.from_hmmlearn(models)
    expected = [[models[word].score(clip) for word in "ab"] for clip in clips]
    np.testing.assert_allclose(classifier.log_likelihoods(clips), expected, rtol=1e-5)
    assert classifier.to_hmmlearn("b").score(clips[1]) == pytest.approx(expected[1][1])
    topology, mixtures = adopt([models["a"]])
    emitted = mixtures.score(clips[2], np.arange(4))[0]
    path = transcript_graph(topology, [0]).viterbi(emitted)
    np.testing.assert_array_equal(path.states, models["a"].decode(clips[2])[1])


def test_an_em_step_equals_hmmlearn():
    model = random_model(0)
    clips = [model.sample(80, random_state=i)[0] for i in range(6)]
    topology, mixtures = adopt([model])
    graphs = [transcript_graph(topology, [0])] * 6
    score, sums = mixtures.accumulator(clips)
    learner = TrainingPass(score), {i: i for i in range(6)}
    _, arcs = expectation(dict(enumerate(graphs)), [learner])
    ours, theirs = (
        mixtures.reestimated(sums[0], 0),
        copy.deepcopy(model).fit(np.vstack(clips), [80] * 6),
    )
    np.testing.assert_allclose(ours.means, np.vstack(theirs.means_), atol=1e-3)
    np.testing.assert_allclose(ours.weights, theirs.weights_.ravel(), atol=1e-3)
    # hmmlearn takes its squares about the means from before the step.
    about_old = ours.variances + (ours.means - mixtures.means) ** 2
    np.testing.assert_allclose(about_old, np.vstack(theirs.covars_), atol=1e-3)
    topology.reestimate(1e12 * arcs)  # so that its prior counts for nothing
    moves = topology.arcs(0)[:-1, :-1]
    np.testing.assert_allclose(moves / moves.sum(1, keepdims=True), theirs.transmat_, atol=1e-4)


def test_an_exported_word_is_a_working_gmmhmm(lbp, mouths):
    clips = [clip.frames[:, ::20] for clip in lbp[:, 0]]
    fitted = MultiStreamHMMClassifier(n_gaussians=60).fit(clips, mouths.target)
    models = {word: fitted.to_hmmlearn(word) for word in fitted.classes_}
    best = [max(models, key=lambda word: models[word].score(clip)) for clip in clips]
    assert np.mean(best == fitted.predict(clips)) > 0.9


def test_ragged_mixtures_equal_scipy():
    rng = np.random.default_rng(0)
    owners, weights = np.array([0, 1, 1, 1, 2, 2]), np.array([1, 0.2, 0.3, 0.5, 0.9, 0.1])
    means, variances, frames = (
        rng.normal(size=(6, 4)),
        rng.uniform(0.1, 2, (6, 4)),
        rng.normal(size=(9, 4)),
    )
    each = norm.logpdf(frames[:, None], means, variances**0.5).sum(axis=2) + np.log(weights)
    mixtures = Mixtures(owners, weights, means, variances, np.zeros(4), np.ones(4))
    expected = [logsumexp(each[:, owners == state], axis=1) for state in (0, 2)]
    np.testing.assert_allclose(mixtures.score(frames, np.array([0, 2]))[0], expected, rtol=1e-4)
    forwards, backwards = (mixtures.score(frames, np.arange(3)[::way])[0] for way in (1, -1))
    np.testing.assert_allclose(backwards, forwards[::-1], rtol=1e-5)


def test_the_papers_topology_can_be_set_up():
    states = phone_states(list(DIGIT_LEXICON), DIGIT_LEXICON, "triphone")
    topology = Topology.of_states([np.array(own) for own in states], silence=True)
    assert topology.n_states == 99
    one, seven = (states[list(DIGIT_LEXICON).index(word)] for word in ("one", "seven"))
    assert one[-3:] == seven[-3:] and one[:3] != seven[:3]
    counts = allocate(np.random.default_rng(0).integers(2000, 9000, 99), 1700, 20)
    assert counts.sum() == 1700 and counts.min() > 8


GRAMMARS = Grammar.loop(), Grammar([["a", "b"], ["c", None], ["a", "b", "c"], ["a", None]])


@pytest.mark.parametrize("seed", range(30))
def test_any_way_of_cutting_the_frames_gives_the_same_words(seed):
    rng = np.random.default_rng(seed)
    topology = Topology.of_words(rng.integers(1, 5, 3), silence=seed % 3 > 0)
    graph = GRAMMARS[seed % 2].compile(topology, ["a", "b", "c"], 1.0)
    emitted = rng.normal(0, 3, (len(graph.states), 120)).astype(np.float32)
    decoder, cuts = Decoder(graph), np.sort(rng.integers(0, 121, rng.choice([1, 9, 300])))
    early = [word for piece in np.split(emitted, cuts, axis=1) for word in decoder.push(piece)]
    assert early + decoder.close() == decode(graph, emitted) == graph.viterbi(emitted).words
    assert seed % 2 or len(early) > len(decoder.close())


def test_a_decoder_keeps_little_of_an_endless_stream():
    graph = Grammar.loop().compile(Topology.of_words(np.array([3, 4]), True), ["a", "b"])
    decoder, rng, sizes = Decoder(graph), np.random.default_rng(0), []
    for _ in range(200):
        assert decoder.push(rng.normal(0, 3, (len(graph.states), 500)))
        sizes.append(len(pickle.dumps(decoder)))
    assert max(sizes) < 1.2 * sizes[0]


def test_scores_of_the_wrong_shape_are_refused():
    graph = transcript_graph(Topology.of_words(np.array([3]), False), [0])
    for use in (graph.viterbi, graph.posteriors, graph.junction_scores, Decoder(graph).push):
        with pytest.raises(ValueError, match="a row for each of the 3 states"):
            use(np.zeros((9, 3), np.float32))


@pytest.mark.parametrize("words", [[], [""], "yes"])
def test_a_loop_needs_a_list_of_words(words):
    with pytest.raises(ValueError, match=r"has no words|Give a list of words"):
        Grammar.loop(words)


def test_a_loop_says_only_its_own_words():
    topology = Topology.of_words(np.array([1, 1, 1]), silence=False)
    graph = Grammar.loop(["c", "a"]).compile(topology, ["a", "b", "c"], 1.0)
    emitted = 9 * np.eye(3, dtype="f")[:, [0, 0, 1, 1, 2, 2, 0]]
    assert [token.word for token in decode(graph, emitted[graph.states])] == [0, 2, 0]


def test_mmi_raises_the_posterior_of_the_true_words():
    rng, y = np.random.default_rng(0), np.arange(24) % 3
    clips = [Stream(rng.normal(0.25 * rng.normal() + 0.2 * c, 1, (20, 4)), 25) for c in y]

    def objective(mmi_iter):
        model = MultiStreamHMMClassifier(
            n_states=2, n_gaussians=6, silence=False, mmi_iter=mmi_iter
        )
        # MMI counts 2 of the 25 frames of a second.
        scores = model.fit(clips, y).log_likelihoods(clips) * 2 / 25
        return np.mean(scores[range(24), y] - logsumexp(scores, axis=1))

    values = [objective(n) for n in range(5)]
    assert (np.diff(values) > 1e-3).all()


class Unrefined(GaussianEmissions):
    def refine(self, streams, times, paths):
        yield from ()


def test_training_learns_how_long_each_state_lasts():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    clips = [rng.normal(np.repeat([9 * c, 5], [40, 5])[:, None]) for c in y]

    def durations(emissions):
        model = MultiStreamHMMClassifier(n_states=2, silence=False, emissions=emissions)
        return 1 / (1 - np.diag(model.fit(clips, y).topology_.arcs(0))[:2])

    # The prior adds 2 to the 20 exits, and to the 20 * 39 and 20 * 4 self-loops.
    np.testing.assert_allclose(durations(None), [804 / 22, 104 / 22], rtol=0.02)
    # Without passes, those of the first alignment remain. Its posteriors are softened, and blur.
    long, short = durations(Unrefined())
    assert long > 4 * short


@pytest.mark.parametrize("emissions", [Unrefined(), GaussianEmissions(n_gaussians=1)])
def test_known_word_bounds_outweigh_the_frames(emissions):
    rng, y = np.random.default_rng(0), ["a", "b"] * 10
    # Half of the frames between a word's bounds look like silence.
    levels = {"a": np.repeat([0, 8, 0], 10)[:, None], "b": np.repeat([0, -8, 0], 10)[:, None]}
    clips = [Stream(rng.normal(levels[w], 0.3), 25, words=[(w, 0.2, 1.0)]) for w in y]
    model = MultiStreamHMMClassifier(n_states=1, emissions=emissions).fit(clips, y)
    np.testing.assert_allclose(model.emissions_[0].mixtures_.means[:2, 0], [4, -4], atol=0.1)


def test_split_gaussians_find_the_modes_of_a_state():
    rng, y = np.random.default_rng(0), np.arange(20) % 2
    clips = [rng.normal(rng.choice([-4, 4], (50, 1)) + 20 * c) for c in y]
    model = MultiStreamHMMClassifier(n_states=1, n_gaussians=4, n_iter=100, silence=False)
    means = model.fit(clips, y).emissions_[0].mixtures_.means
    np.testing.assert_allclose(np.sort(means.ravel()), [-4, 4, 16, 24], atol=0.3)


def test_adapted_means_are_the_map_estimates():
    rng, times, path = np.random.default_rng(0), (np.arange(30) + 0.5) / 50, np.arange(30) // 20
    old, new = (Stream(rng.normal(shift, 1, (30, 2)), 50) for shift in (0, 3))
    model = GaussianEmissions().fit([old], [times], [path], 3)
    before = model.mixtures_.means
    # The old mean weighs as 0.1 s do, which is 5 frames. State 2 is not seen, and stays.
    expected = [
        (5 * before[state] + new.frames[path == state].sum(axis=0)) / (5 + np.sum(path == state))
        for state in range(3)
    ]
    adapted = model.adapt([new], [times], [path]).mixtures_.means
    np.testing.assert_allclose(adapted, expected, atol=1e-4)


def test_an_adapted_hmm_reads_a_shifted_speaker():
    rng, y = np.random.default_rng(0), np.arange(20) % 2
    old, new = ([rng.normal(2 * c + shift, 1, (30, 1)) for c in y] for shift in (0, 2))
    model = MultiStreamHMMClassifier(n_states=1, n_gaussians=1, silence=False).fit(old, y)
    assert model.score(new[4:], y[4:]) == 0.5
    assert model.adapt(new[:4], y[:4]).score(new[4:], y[4:]) == 1


def test_without_hmmlearn_the_error_says_what_to_install(monkeypatch):
    rise = np.linspace(0, 1, 20)[:, None]
    model = MultiStreamHMMClassifier().fit([rise, rise[::-1]], ["up", "down"])
    monkeypatch.setitem(sys.modules, "hmmlearn.hmm", None)
    with pytest.raises(ImportError, match="pip install hmmlearn"):
        model.to_hmmlearn("up")
