"""Small networks that train on a CPU. The convolutional ones need PyTorch."""

from sklip.neural._classifier import NeuralClassifier
from sklip.neural._cosines import PerceptronEmissions
from sklip.neural._emissions import NeuralEmissions

__all__ = ["NeuralClassifier", "NeuralEmissions", "PerceptronEmissions"]
