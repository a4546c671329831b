"""A non-linear model of how close a patent's section means are to those of landmarks.

Its landmarks are training patents, and its weights give their labels away. Here they become points
that are drawn around the centres of groups, with the weights that come closest to the same function.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import linalg

from msabert.pipeline.encoders.vectors import unit
from msabert.pipeline.models.data.controls import CPC_COLUMNS
from msabert.pipeline.models.data.corpus import Inputs
from msabert.pipeline.models.members.member import Member, Tensors, Training
from msabert.pipeline.models.migrations import weights_of
from msabert.pipeline.models.parts.sections import LEAST_GROUP
from msabert.pipeline.models.solvers.ridge import (
    LARGEST_SYSTEM,
    NYSTROM_LANDMARKS,
    kernel_solver,
    working_targets,
)
from msabert.settings.training import TRAITS
from msabert.storage.runs.runs import Run

GAMMA = 1.0
OUTCOME_GAMMA = 2.0
"""Narrower, as an outcome is shared by close neighbours, and a topic by a whole region."""
SECTION_WEIGHTS = np.array([1, 1, 1, 2.5], np.float32)

FEWEST_POINTS, MOST_POINTS, POINTS_A_PATENT = 256, 4096, 4
POWER_STEPS = 10
JITTER, PENALTY = 1e-3, 0.1


@dataclass(frozen=True)
class Landmarks:
    centre: np.ndarray
    """(parts, width)"""
    points: np.ndarray
    """(landmarks, width)"""
    gamma: np.ndarray
    section_weights: np.ndarray
    fade: np.ndarray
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
        landmarks = Landmarks.at(means(points), gamma, training.corpus.fade)
        directions = landmarks.points if points is train else means(train, landmarks.directions)
        targets = working_targets(training.targets, train)
        solve = kernel_solver(landmarks.kernel, landmarks.points, directions, *targets)
        del directions  # Solving needs the memory.
        fitted = training.ridge(
            cls.name, solve, lambda p: landmarks.kernel(means(p, landmarks.directions))
        )
        return cls(*fitted, landmarks)

    def features(self, inputs: Inputs) -> np.ndarray:
        landmarks = self.landmarks
        return landmarks.kernel(landmarks.directions(inputs.batch.means(float(landmarks.fade[0]))))


def _directions(means: np.ndarray, centre: np.ndarray, by_section: np.ndarray) -> np.ndarray:
    """One unit vector a patent, so that a title can match another patent's claims."""
    weights = means.any(2) * (by_section if means.shape[1] > 1 else np.float32(1))
    return unit((unit(means - centre) * np.expand_dims(weights, -1)).sum(1))


def without_patents(run: Run) -> Tensors:
    """The run's weights, of which none is a patent's own."""
    tensors = weights_of(run)
    if f"{Kernel.name}.weight" not in tensors:
        return tensors
    kernel = Kernel.load(run.config, tensors)
    if (old := kernel.landmarks).drawn[0]:
        return tensors
    new = replace(old, points=_drawn(old.points), drawn=np.array([True]))
    weight = _closest(old, new, kernel.readout.weight, run.config.target.task.column in CPC_COLUMNS)
    readout = replace(kernel.readout, weight=np.ascontiguousarray(weight, np.float32))
    return tensors | Kernel(readout, None, new).tensors()


def _closest(old: Landmarks, new: Landmarks, weight: np.ndarray, public: bool) -> np.ndarray:
    """The projection onto the new points, which keeps little of any one patent's label.

    For `public` labels, a regression on the old points does better, as it keeps more of them.
    """
    among, between = new.kernel(new.points), old.kernel(new.points)
    among.flat[:: len(among) + 1] += JITTER
    factor = linalg.cho_factor(among.astype(np.float64), overwrite_a=True)
    if not public:
        return linalg.cho_solve(factor, between @ weight)
    projected = linalg.cho_solve(factor, between).astype(np.float32)
    system = between.T @ projected + PENALTY * np.eye(len(weight), dtype=np.float32)
    return projected @ linalg.solve(system, old.kernel(old.points) @ weight + PENALTY * weight)


def _drawn(patents: np.ndarray) -> np.ndarray:
    """They scatter around each centre as all patents do around theirs."""
    groups, count = (
        list(_groups(patents)),
        np.clip(POINTS_A_PATENT * len(patents), FEWEST_POINTS, MOST_POINTS),
    )
    centres = np.array([group.mean(0) for group in groups])
    apart = np.vstack([group - centre for group, centre in zip(groups, centres, strict=True)])
    variances, axes = np.linalg.eigh(apart.T.astype(np.float64) @ apart / len(apart))
    noise = (
        np.random.default_rng(0).normal(size=(count, len(axes))) * np.sqrt(variances.clip(0)) @ axes.T
    )
    return unit(centres[np.arange(count) % len(centres)] + noise).astype(np.float32)


def _groups(patents: np.ndarray) -> Iterator[np.ndarray]:
    """Halve them along their widest axis, for as long as both halves are large enough."""
    if len(patents) < 2 * LEAST_GROUP:
        yield patents
        return
    apart = patents - patents.mean(0)
    scores = apart @ apart[0]
    for _ in range(POWER_STEPS):
        scores = apart @ unit(scores @ apart)
    for half in np.array_split(np.argsort(scores, kind="stable"), 2):
        yield from _groups(patents[half])
