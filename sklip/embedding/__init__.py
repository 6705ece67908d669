"""Words as curves in a space of features: Zhou's graph embedding, and warped templates."""

from sklip.embedding._classifier import GraphEmbeddingClassifier
from sklip.embedding._templates import USUAL_FAMILIARITY, TemplateClassifier

__all__ = ["GraphEmbeddingClassifier", "TemplateClassifier"]
