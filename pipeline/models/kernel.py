"""Features for a non-linear model: how close a patent's section means are to those of landmarks."""

from dataclasses import dataclass

import numpy as np

GAMMA = 1.0


@dataclass(frozen=True)
class Landmarks:
    centre: np.ndarray
    """(parts, width)"""
    points: np.ndarray
    """(landmarks, parts * width)"""

    @classmethod
    def at(cls, means: np.ndarray) -> "Landmarks":
        centre = means.sum(0) / np.maximum(means.any(2).sum(0), 1, dtype=np.float32)[:, None]
        return cls(centre, _directions(means, centre))

    def __call__(self, means: np.ndarray) -> np.ndarray:
        """The RBF kernel (patents, landmarks) of section means (patents, parts, width)."""
        return np.exp(2 * GAMMA * (_directions(means, self.centre) @ self.points.T - 1))


def _directions(means: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Unit vectors in which every section counts alike. The others stand in for a missing one."""
    present = means.any(2, keepdims=True)
    sections = _unit(means - centre) * present
    sections = np.where(present, sections, _unit(sections.sum(1, keepdims=True)))
    return _unit(sections.reshape(len(means), -1))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
