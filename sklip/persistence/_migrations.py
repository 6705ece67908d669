"""Upgrading the models of older formats. Nothing else knows that there are any."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtri

from sklip._rejection import Familiarity
from sklip._utils import fitted_parts
from sklip.embedding import USUAL_FAMILIARITY
from sklip.features import LipEncoder
from sklip.persistence._names import Node, name_publicly, nodes
from sklip.roi import packed_trees

FORMAT = 4


def upgrade_node(node: Node) -> None:
    """Make a node of format 1 or 2 one that can be built today. They named private modules."""
    if node["__module__"].startswith("sklip.") and node["__class__"] == "BoostedProfileDetector":
        for part in nodes(node["content"]):
            # scikit-learn changes its trees, so only their state is built, as dictionaries.
            if part["__module__"].startswith("sklearn.") and "content" in part:
                state = part["content"]
                if state["content"].pop("_loss", None):
                    state["key_types"]["content"].pop()
                identity = part["__id__"]
                part.clear()
                part.update(state, __id__=identity)
    name_publicly(node)


def _from_format_1(name: str, state: dict[str, Any]) -> None:
    added: dict[str, dict[str, Any]] = {
        "MouthROITransformer": {"drop": 0.0, "max_gap": math.inf},
        "BlendClassifier": {"balance": False},
    }
    if "weights_" in state:
        added["NeuralEmissions"] = {"size_": (24, 32), "_dilations": (1, 2, 4, 1)}
    if "named_estimators_" in state:
        added["BlendClassifier"]["spreads_"] = 1.0
    state.update(added.get(name, {}) | state)


def _from_format_2(name: str, state: dict[str, Any]) -> None:
    _from_format_1(name, state)  # Adapted blends, and older models saved again, lacked those too.
    if name in ("NeuralClassifier", "NeuralEmissions"):
        state["encoder"] = False
        if "weights_" in state:
            state.update(encoder_=None, width_=0, n_inputs_=0)
        if "_dilations" in state:
            state["dilations_"] = state.pop("_dilations")
    elif name == "MouthROITransformer":
        state["register"] = False
        if "rate_" in state:
            state.update(locator_=None, reference_=None, slack_=0.0)
        if "_automatic" in state:
            state["automatic_detector"] = state.pop("_automatic")
    elif name == "RejectingClassifier" and "classes_" in state:
        state["familiarity_"] = state["best_scores_"] = None
        del state["classes_"]
    elif name == "MultiStreamHMMRecognizer":
        state["keep"] = None
        if "vocabulary_" in state:
            state["longest_"] = 0.0
    elif name == "LDAMLLT":
        state["use_audio"] = True
    elif name == "LBPFeatures":
        state["mirror"] = False
    elif name == "DCTLDAMLLT":
        state.update(mirror=False, encoder=False)
        if "components_" in state:
            state["encoder_"] = None
    elif name == "MultiStreamHMMClassifier" and "classes_" in state:
        state["sharpness_"] = 0.8
    elif name == "BlendClassifier":
        state.update(first_weights=None, class_weight=None)
        if "spreads_" in state:
            members = list(state["named_estimators_"])
            scales = np.broadcast_to(1 / state.pop("spreads_"), len(members)).tolist()
            state.update(scales_=dict(zip(members, scales)), rarest_=1)
    elif name == "GaussianEmissions":
        state.update(n_gaussians=None, n_iter=2, mmi_iter=0, smoothing=0.5)
    elif name == "BoostedProfileDetector" and "classifiers_" in state:
        state["classifiers_"] = [*map(_plain_trees, state["classifiers_"])]


def _from_format_3(name: str, state: dict[str, Any]) -> None:
    if name == "MouthROITransformer" and "rate_" in state:
        state.update(looks_=np.empty((0, 0), np.float32), durations_=np.empty(0))
    elif name == "TemplateClassifier" and "classes_" in state:
        # Only the encoder's templates judged whether a word was known.
        state["familiarity_"] = None if state["histograms_"] else USUAL_FAMILIARITY
    elif name == "BlendClassifier":
        for part in fitted_parts(state.get("named_estimators_")):
            if isinstance(part, LipEncoder) and not hasattr(part, "networks_"):
                part.fit([None])  # `adapt` left it to use the shipped weights.
    elif name == "RejectingClassifier" and "estimator_" in state:
        best, confidences = state.pop("best_scores_"), state.pop("confidences_")
        state.update(judge_=state["estimator_"], looks_=None)
        if best is not None:
            state.update(response_method_="decision_function", familiarity_=best)
        elif state["familiarity_"] is not None:
            state["response_method_"] = "score_samples"
        else:
            # The same threshold for today's ``keep``, and about the same for any other.
            keep = np.clip(state["keep"], 1e-6, 1 - 1e-6)
            least = float(np.quantile(confidences, 1 - keep, method="lower"))
            spread = max(float(confidences.std()), 1e-6)
            familiarity = Familiarity(least + float(ndtri(keep)) * spread, spread)
            state.update(response_method_="predict_proba", familiarity_=familiarity)


def _plain_trees(boosted: dict[str, Any]) -> dict[str, Any]:
    trees = [member["tree_"] for member in np.ravel(boosted["estimators_"])]
    return packed_trees(trees, boosted["learning_rate"], boosted["init_"]["class_prior_"][1])


_STEPS: list[Callable[[str, dict[str, Any]], None]] = [
    _from_format_1,
    _from_format_2,
    _from_format_3,
]


def upgrade_state(item: Any, number: int) -> None:
    """Bring one of our objects from the given format to today's."""
    kinds = [kind for kind in type(item).__mro__ if kind.__module__.startswith("sklip.")]
    for step in _STEPS[number - 1 :] if kinds and hasattr(item, "__dict__") else ():
        step(kinds[0].__name__, vars(item))
