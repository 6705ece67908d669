"""Ready-made Pipelines that read the lips alone."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union

from sklip._rejection import KEEP
from sklip._utils import check_choice
from sklip.embedding import GraphEmbeddingClassifier, TemplateClassifier
from sklip.features import DCTLDAMLLT, LDAMLLT, GreyFrames, LBPFeatures, LBPTOPFeatures, LipEncoder
from sklip.hmm import Emissions, Grammar, MultiStreamHMMClassifier, MultiStreamHMMRecognizer
from sklip.neural import NeuralClassifier, NeuralEmissions, PerceptronEmissions
from sklip.readers._blend import BlendClassifier
from sklip.readers._rejection import RejectingClassifier
from sklip.roi import MouthROITransformer


def _hmm() -> list[Any]:
    # The lips shape a lone word well before it is heard, and sound would call that silence.
    features = DCTLDAMLLT(30, n_coefficients=50, shrinkage=0.15, normalize=True, use_audio=False)
    return [features, MultiStreamHMMClassifier(smoothing=3, use_audio=False)]


def _members() -> list[tuple[str, Any]]:
    texture = LBPFeatures(radii=(2,), blocks=(4, 4), mirror=True)
    states = MultiStreamHMMClassifier(smoothing=3, rate=50, use_audio=False)
    cosines = DCTLDAMLLT(
        30,
        n_coefficients=50,
        context=4,
        rate=50,
        shrinkage=0.15,
        normalize=True,
        mirror=True,
        use_audio=False,
    )
    return [
        ("templates", make_pipeline(LipEncoder(), TemplateClassifier())),
        ("texture", make_pipeline(texture, TemplateClassifier())),
        (
            "linear",
            make_pipeline(
                LBPTOPFeatures(mirror=True), RidgeClassifier(1.3, class_weight="balanced")
            ),
        ),
        ("hmm", make_pipeline(cosines, clone(states))),
        (
            "phonetic",
            make_pipeline(
                LipEncoder(), LDAMLLT(40, context=1, shrinkage=0.3, use_audio=False), states
            ),
        ),
    ]


def _blend() -> list[Any]:
    return [
        BlendClassifier(
            _members(), weights=[0.35, 0.53, 1.5, 0.23, 0.55], first_weights=[0.8, 0.65, 0, 0, 0]
        )
    ]


def _ensemble() -> list[Any]:
    blend = _blend()[0]
    members = [*blend.estimators, ("neural", NeuralClassifier())]
    weights = [*(0.7 * weight for weight in blend.weights), 0.8]
    return [BlendClassifier(members, weights=weights, first_weights=[*blend.first_weights, 0.1])]


def _graph() -> list[Any]:
    return [LBPFeatures(), GraphEmbeddingClassifier()]


_WORD_READERS = {
    "blend": _blend,
    "ensemble": _ensemble,
    "graph": _graph,
    "hmm": _hmm,
    "neural": lambda: [NeuralClassifier()],
}


def make_word_reader(
    method: str = "blend", *, cropped: bool = False, reject: bool = False
) -> Pipeline:
    """Return an unfitted Pipeline that classifies clips of one word or phrase each.

    Parameters
    ----------
    method : {"blend", "graph", "hmm", "neural", "ensemble"}, default="blend"
        ``"blend"`` matches templates of `LipEncoder` and of LBP features, and needs one take a
        word. With more, a linear model and two HMMs join in.
        ``"graph"`` suits speakers who are in the training set. ``"neural"`` needs PyTorch,
        and so does ``"ensemble"``, which adds that network to the blend.
    cropped : bool, default=False
        The clips show only a mouth already.
    reject : bool, default=False
        Answer ``"<none>"`` to unknown words and still mouths, by `RejectingClassifier`.

    Returns
    -------
    Pipeline

    Examples
    --------
    >>> list(make_word_reader("graph").named_steps)
    ['mouthroitransformer', 'lbpfeatures', 'graphembeddingclassifier']
    """
    check_choice(method, "method", tuple(_WORD_READERS))
    steps = _WORD_READERS[method]()
    if reject:
        steps = [RejectingClassifier(make_pipeline(*steps))]
    return make_pipeline(MouthROITransformer(None if cropped else "auto"), *steps)


def make_sentence_reader(
    method: str = "hmm",
    *,
    grammar: Grammar | Sequence[Sequence[str | None]] | None = None,
    cropped: bool = False,
    reject: bool = False,
) -> Pipeline:
    """Return an unfitted Pipeline that turns clips into strings of words.

    From whole faces it crops the lower face, from the nostrils to the throat.

    Parameters
    ----------
    method : {"hmm", "neural"}, default="hmm"
        ``"hmm"`` scores its states by Gaussians and a perceptron together. ``"neural"`` adds a
        convolutional network, which helps on new speakers, trains for longer, and needs PyTorch.
    grammar : Grammar or list of lists of str, optional
        What may be said, or its slots. By default any words in any order.
    cropped : bool, default=False
        The clips show only a mouth already.
    reject : bool, default=False
        Leave out what fits the models badly: other words, and other movement.

    Returns
    -------
    Pipeline

    Examples
    --------
    >>> list(make_sentence_reader().named_steps)
    ['mouthroitransformer', 'featureunion', 'multistreamhmmrecognizer']
    """
    check_choice(method, "method", ("hmm", "neural"))
    keep = KEEP if reject else None
    # The jaw and the throat tell apart sounds that look alike on the lips.
    lower_face = MouthROITransformer(size=(64, 64), extent=0.8, drop=0.15)
    mouths = MouthROITransformer(None) if cropped else lower_face
    streams = [DCTLDAMLLT(n_coefficients=150, context=4, rate=50, encoder="auto"), GreyFrames()]
    emissions: list[Emissions | None] = [None, PerceptronEmissions()]
    weights: tuple[float, ...] = (0.12, 0.88)
    if method == "neural":
        streams, emissions = [*streams, GreyFrames()], [*emissions, NeuralEmissions()]
        weights = (0.06, 0.44, 0.5)
    recognizer = MultiStreamHMMRecognizer(
        grammar=grammar,
        keep=keep,
        stream_weights=weights,
        smoothing=4,
        rate=50,
        emissions=emissions,
    )
    return make_pipeline(mouths, make_union(*streams), recognizer)
