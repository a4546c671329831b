"""The linear output layer that ends every model."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse, special

FLOOR = 1e-9
SMOOTHING = 0.01
"""The probability spread evenly over all classes, as a least-squares share may be 0 or less."""


@dataclass(frozen=True)
class Readout:
    weight: np.ndarray
    """(features, units)"""
    bias: np.ndarray
    parents: np.ndarray
    """The class that each unit belongs to, as a subclass does to its section. Empty for regression."""
    power: np.ndarray = field(default_factory=lambda: np.zeros(1))
    """0 if the scores are logits. Else they are least-squares shares, to be raised to this power."""
    smoothing: np.ndarray = field(default_factory=lambda: np.array([SMOOTHING]))

    def __call__(self, features: np.ndarray | sparse.csr_matrix) -> np.ndarray:
        """Log probabilities (patents, classes), or standardised values (patents, 1)."""
        return to_classes(
            features @ self.weight + self.bias,
            self.parents,
            float(self.power[0]),
            float(self.smoothing[0]),
        )


def to_classes(
    scores: np.ndarray, parents: np.ndarray, power: float, smoothing: float = SMOOTHING
) -> np.ndarray:
    scores = scores.astype(np.float64)
    if not len(parents):
        return scores
    membership = sparse.csr_matrix((np.ones(len(parents)), (np.arange(len(parents)), parents)))
    if not power:
        return np.log(special.softmax(scores, axis=1) @ membership + FLOOR)
    shares = np.maximum(scores, FLOOR) ** power @ membership
    return np.log((1 - smoothing) * shares / shares.sum(1, keepdims=True) + smoothing / shares.shape[1])
