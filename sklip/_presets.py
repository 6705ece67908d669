"""Ready-made Pipelines that read the lips alone."""

from collections.abc import Sequence

from sklearn.pipeline import Pipeline, make_pipeline

from sklip._base import check_choice
from sklip.embedding import GraphEmbeddingClassifier
from sklip.features import DCTLDAMLLT, LBPFeatures
from sklip.hmm import MultiStreamHMMClassifier, MultiStreamHMMRecognizer
from sklip.roi import MouthROITransformer


def _mouths(cropped: bool) -> MouthROITransformer:
    return MouthROITransformer(None if cropped else "auto")


def make_word_reader(method: str = "hmm", *, cropped: bool = False) -> Pipeline:
    """Return an unfitted Pipeline that classifies clips of one word or phrase each.

    Parameters
    ----------
    method : {"hmm", "graph"}, default="hmm"
        ``"graph"`` suits speakers who are in the training set, and ``"hmm"`` new ones.
    cropped : bool, default=False
        The clips show only a mouth already.

    Returns
    -------
    Pipeline

    Examples
    --------
    >>> list(make_word_reader("graph").named_steps)
    ['mouthroitransformer', 'lbpfeatures', 'graphembeddingclassifier']
    """
    check_choice(method, "method", ("hmm", "graph"))
    if method == "graph":
        return make_pipeline(_mouths(cropped), LBPFeatures(), GraphEmbeddingClassifier())
    # The lips shape a lone word well before it is heard, and sound would call that silence.
    features = DCTLDAMLLT(30, shrinkage=0.15, normalize=True, use_audio=False)
    return make_pipeline(_mouths(cropped), features, MultiStreamHMMClassifier(use_audio=False))


def make_sentence_reader(
    method: str = "hmm", *, grammar: Sequence[Sequence[str]] | None = None, cropped: bool = False
) -> Pipeline:
    """Return an unfitted Pipeline that turns clips into strings of words.

    Parameters
    ----------
    method : {"hmm"}, default="hmm"
    grammar : list of lists of str, optional
        The words allowed at each place in a sentence. By default any words in any order.
    cropped : bool, default=False
        The clips show only a mouth already.

    Returns
    -------
    Pipeline

    Examples
    --------
    >>> list(make_sentence_reader().named_steps)
    ['mouthroitransformer', 'dctldamllt', 'multistreamhmmrecognizer']
    """
    check_choice(method, "method", ("hmm",))
    recognizer = MultiStreamHMMRecognizer(grammar=grammar, mmi_iter=4)
    return make_pipeline(_mouths(cropped), DCTLDAMLLT(), recognizer)
