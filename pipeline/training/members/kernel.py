"""A non-linear model of how close a patent's section means are to those of landmarks."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from msabert.pipeline.embedding.vectors import unit
from msabert.pipeline.models.sections import LEAST_GROUP
from msabert.pipeline.training.data.controls import CPC_COLUMNS
from msabert.pipeline.training.data.corpus import Inputs
from msabert.pipeline.training.members.member import Member, Training
from msabert.pipeline.training.solvers.ridge import (
    LARGEST_SYSTEM,
    NYSTROM_LANDMARKS,
    kernel_solver,
    working_targets,
)
from msabert.settings.training import TRAITS

GAMMA = 1.0
OUTCOME_GAMMA = 2.0
"""Narrower, as an outcome is shared by close neighbours, and a topic by a whole region."""
SECTION_WEIGHTS = np.array([1, 1, 1, 2.5], np.float32)


@dataclass(frozen=True)
class Landmarks:
    centre: np.ndarray
    """(parts, width)"""
    points: np.ndarray
    """(landmarks, width)"""
    # These defaults describe the runs that do not store them.
    gamma: np.ndarray = field(default_factory=lambda: np.ones(1, np.float32))
    section_weights: np.ndarray = field(default_factory=lambda: np.array([1, 1, 1, 1.6], np.float32))
    fade: np.ndarray = field(default_factory=lambda: np.zeros(1, np.float32))
    """With which the means were taken."""
    drawn: np.ndarray = field(default_factory=lambda: np.array([False]))
    """The points are no patents, but were drawn at random."""

    @classmethod
    def at(cls, means: np.ndarray, gamma: float = GAMMA, fade: float = 0.0) -> "Landmarks":
        """Centred on these patents, which are its points. A rare section takes the centre of all."""
        sums, counts = means.sum(0), means.any(2).sum(0, dtype=np.float32)[:, None]
        rare = (counts > 0) & (counts < LEAST_GROUP)
        centre = np.where(rare, sums.sum(0) / max(counts.sum(), 1), sums / np.maximum(counts, 1))
        return cls(
            centre,
            _directions(means, centre, SECTION_WEIGHTS),
            np.array([gamma], np.float32),
            SECTION_WEIGHTS,
            np.array([fade], np.float32),
        )

    def directions(self, means: np.ndarray) -> np.ndarray:
        """Unit vectors (patents, width) of section means (patents, parts, width)."""
        return _directions(means, self.centre, self.section_weights)

    def kernel(self, directions: np.ndarray) -> np.ndarray:
        """The RBF kernel (patents, landmarks)."""
        cosines = directions @ self.points.T
        cosines -= 1
        cosines *= 2 * self.gamma
        return np.exp(cosines, out=cosines)


@dataclass(frozen=True)
class Kernel(Member):
    name, needs, PARTS = "kernel", frozenset({"rows"}), {"landmarks": Landmarks}

    landmarks: Landmarks

    @classmethod
    def wanted(cls, training: Training) -> bool:
        recipe, topic = training.recipe, training.problem.task.column in CPC_COLUMNS
        return TRAITS[training.corpus.model].embeds and recipe.kernel and (recipe.blend or not topic)

    @classmethod
    def fit(cls, training: Training) -> Self:
        means, problem, train = training.corpus.means, training.problem, training.problem.sample()
        points = train if len(train) <= LARGEST_SYSTEM else problem.sample(NYSTROM_LANDMARKS)
        gamma = OUTCOME_GAMMA if problem.starts_from_controls else GAMMA
        marks = Landmarks.at(means(points), gamma, training.corpus.fade)
        directions = marks.points if points is train else means(train, marks.directions)
        targets = working_targets(training.targets, train)
        solve = kernel_solver(marks.kernel, marks.points, directions, *targets)
        del directions  # Solving needs the memory.
        fitted = training.ridge(cls.name, solve, lambda p: marks.kernel(means(p, marks.directions)))
        return cls(*fitted, marks)

    def features(self, inputs: Inputs) -> np.ndarray:
        marks = self.landmarks
        return marks.kernel(marks.directions(inputs.batch.means(float(marks.fade[0]))))


def _directions(means: np.ndarray, centre: np.ndarray, by_section: np.ndarray) -> np.ndarray:
    """One unit vector a patent, so that a title can match another patent's claims."""
    weights = means.any(2) * (by_section if means.shape[1] > 1 else np.float32(1))
    return unit((unit(means - centre) * np.expand_dims(weights, -1)).sum(1))
