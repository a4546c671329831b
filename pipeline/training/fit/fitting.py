"""Fit a recipe on a split: the network, a blend's other members, and the calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from msabert.notices import advance
from msabert.pipeline.training.data.corpus import Corpus, Texts
from msabert.pipeline.training.data.problem import CPC_COLUMNS, Problem
from msabert.pipeline.training.members.blend import Estimator
from msabert.pipeline.training.members.kernel import GAMMA, OUTCOME_GAMMA, Landmarks
from msabert.pipeline.training.members.words import Vocabulary
from msabert.pipeline.training.solvers.calibration import calibrate
from msabert.pipeline.training.solvers.epochs import run_epochs
from msabert.pipeline.training.solvers.network import Trainer
from msabert.pipeline.training.solvers.ridge import (
    LARGEST_SYSTEM,
    NYSTROM_LANDMARKS,
    Solver,
    Tuning,
    kernel_solver,
    linear_solver,
    tune,
    working_targets,
)
from msabert.pipeline.training.solvers.soft_targets import Codes, SoftTargets, soft_targets_of
from msabert.storage.runs.checkpoints import Checkpoint, Progress
from msabert.storage.runs.recipe import Recipe
from msabert.storage.runs.runs import CONTROLS, Calibration


@dataclass(frozen=True)
class Fit:
    problem: Problem
    estimator: Estimator
    calibration: Calibration
    progress: Progress = field(default_factory=Progress)
    tunings: dict[str, Tuning] = field(default_factory=dict)


@dataclass(frozen=True)
class Fitter:
    corpus: Corpus
    texts: Texts
    recipe: Recipe
    seed: int

    def fit(self, problems: Sequence[Problem], checkpoint: Checkpoint) -> list[Fit]:
        targets_by_task = [soft_targets_of(problem, self._codes) for problem in problems]
        trainer = Trainer(self.corpus, self.recipe, targets_by_task, self.seed)
        networks, progress = run_epochs(trainer, problems, checkpoint)
        fits = []
        for problem, soft_targets, network in zip(problems, targets_by_task, networks, strict=True):
            estimator, tunings = self._with_members(network, problem, soft_targets, {})
            members = self.corpus.members(estimator, problem.patents("validation"))
            fits.append(Fit(problem, estimator, calibrate(problem, members), progress, tunings))
        return fits

    def refit(self, fits: Sequence[Fit], checkpoint: Checkpoint) -> list[Estimator]:
        """Train on every labelled patent, with all that the first fit chose on validation."""
        problems = [replace(fit.problem, frame=fit.problem.frame.assign(split="train")) for fit in fits]
        targets_by_task = [
            soft_targets_of(problem, self._codes, fit.tunings.get(CONTROLS, Tuning(0)).penalty)
            for problem, fit in zip(problems, fits, strict=True)
        ]
        recipe = self.recipe.model_copy(update={"epochs": fits[0].progress.best_epoch, "patience": 0})
        networks, _ = run_epochs(
            Trainer(self.corpus, recipe, targets_by_task, self.seed), problems, checkpoint
        )
        advance(self.recipe.epochs - recipe.epochs)
        return [
            self._with_members(network, problem, soft_targets, fit.tunings)[0]
            for network, problem, soft_targets, fit in zip(
                networks, problems, targets_by_task, fits, strict=True
            )
        ]

    @property
    def _codes(self) -> Codes | None:
        return self.texts.subclasses if self.recipe.subclasses else None

    def _with_members(
        self, network: Estimator, problem: Problem, soft_targets: SoftTargets, chosen: dict[str, Tuning]
    ) -> tuple[Estimator, dict[str, Tuning]]:
        """The other members are tuned on the validation split, unless `chosen` has their tunings."""
        readouts, tunings, train = dict(network.readouts), dict(chosen), problem.sample()
        if soft_targets.controls:
            readouts[CONTROLS], tunings[CONTROLS] = (
                soft_targets.controls.readout,
                Tuning(soft_targets.controls.penalty),
            )
        if not self.recipe.blend and (not self.recipe.kernel or problem.task.column in CPC_COLUMNS):
            return Estimator(network.body, readouts), tunings

        def add(name: str, solve: Solver, features: Callable[[np.ndarray], Any]) -> None:
            if name in chosen:
                readouts[name] = chosen[name].readout(solve(chosen[name].penalty), soft_targets)
            else:
                tuned = problem.for_tuning
                readouts[name], tunings[name] = tune(
                    solve, soft_targets, features(tuned.patents("validation")), tuned
                )

        targets = working_targets(soft_targets, train)
        points = train if len(train) <= LARGEST_SYSTEM else problem.sample(NYSTROM_LANDMARKS)
        landmarks = Landmarks.at(
            self.corpus.means(points), OUTCOME_GAMMA if soft_targets.controls else GAMMA
        )
        directions = (
            landmarks.points if points is train else self.corpus.means(train, landmarks.directions)
        )
        add(
            "kernel",
            kernel_solver(landmarks, directions, *targets),
            lambda patents: landmarks.kernel(self.corpus.means(patents, landmarks.directions)),
        )
        if not self.recipe.blend:
            return Estimator(network.body, readouts, landmarks), tunings
        counts = self.texts.counts(train, *problem.counting)
        words = Vocabulary.of(counts, problem.counting[1])
        add(
            "words",
            linear_solver(words(counts), *targets),
            lambda patents: words(self.texts.counts(patents, *problem.counting)),
        )
        return Estimator(network.body, readouts, landmarks, words), tunings
