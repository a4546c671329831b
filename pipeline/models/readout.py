"""The linear output layer that ends every model."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

FLOOR = 1e-9


@dataclass(frozen=True)
class Readout:
    weight: np.ndarray
    """(features, units)"""
    bias: np.ndarray
    parents: np.ndarray
    """The class that each unit belongs to, as a subclass does to its section. Empty for regression."""

    def __call__(self, features: np.ndarray | sparse.csr_matrix) -> np.ndarray:
        """Log probabilities (patents, classes), or standardised values (patents, 1)."""
        return to_classes(features @ self.weight + self.bias, self.parents)


def to_classes(scores: np.ndarray, parents: np.ndarray) -> np.ndarray:
    scores = scores.astype(np.float64)
    if not len(parents):
        return scores
    membership = sparse.csr_matrix((np.ones(len(parents)), (np.arange(len(parents)), parents)))
    return np.log(special.softmax(scores, axis=1) @ membership + FLOOR)
