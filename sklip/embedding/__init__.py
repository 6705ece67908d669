"""Lipreading by graph embedding (Zhou, Zhao and Pietikäinen 2010)."""

from sklip.embedding._classifier import GraphEmbeddingClassifier

__all__ = ["GraphEmbeddingClassifier"]
