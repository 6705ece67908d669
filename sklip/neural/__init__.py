"""Small convolutional networks that train in minutes on a CPU. Using them needs PyTorch."""

from sklip.neural._classifier import NeuralClassifier
from sklip.neural._emissions import NeuralEmissions

__all__ = ["NeuralClassifier", "NeuralEmissions"]
