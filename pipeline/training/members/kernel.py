"""Features for a non-linear model: how close a patent's section means are to those of landmarks."""

from dataclasses import dataclass, field

import numpy as np

GAMMA = 1.0
OUTCOME_GAMMA = 2.0
"""Narrower, as an outcome is shared by close neighbours, and a topic by a whole region."""
SECTION_WEIGHTS = np.array([1, 1, 1, 1.6], np.float32)


@dataclass(frozen=True)
class Landmarks:
    centre: np.ndarray
    """(parts, width)"""
    points: np.ndarray
    """(landmarks, width)"""
    # These defaults describe the runs that store neither.
    gamma: np.ndarray = field(default_factory=lambda: np.ones(1, np.float32))
    section_weights: np.ndarray = field(default_factory=lambda: np.array([1, 1, 1, 1.6], np.float32))

    @classmethod
    def at(cls, means: np.ndarray, gamma: float = GAMMA) -> "Landmarks":
        """Centred on these patents, which are its points."""
        centre = means.sum(0) / np.maximum(means.any(2).sum(0), 1, dtype=np.float32)[:, None]
        return cls(
            centre,
            _directions(means, centre, SECTION_WEIGHTS),
            np.array([gamma], np.float32),
            SECTION_WEIGHTS,
        )

    def __call__(self, means: np.ndarray) -> np.ndarray:
        return self.kernel(self.directions(means))

    def directions(self, means: np.ndarray) -> np.ndarray:
        """Unit vectors (patents, width) of section means (patents, parts, width)."""
        return _directions(means, self.centre, self.section_weights)

    def kernel(self, directions: np.ndarray) -> np.ndarray:
        """The RBF kernel (patents, landmarks)."""
        cosines = directions @ self.points.T
        cosines -= 1
        cosines *= 2 * self.gamma
        return np.exp(cosines, out=cosines)


def _directions(means: np.ndarray, centre: np.ndarray, by_section: np.ndarray) -> np.ndarray:
    """One unit vector a patent, so that a title can match another patent's claims."""
    weights = means.any(2) * (by_section if means.shape[1] > 1 else np.float32(1))
    return _unit((_unit(means - centre) * np.expand_dims(weights, -1)).sum(1))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
