"""Fit a recipe on a split: a blend's members, and their calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from msabert.pipeline.training.data.corpus import Corpus
from msabert.pipeline.training.data.problem import Problem
from msabert.pipeline.training.members.blend import MEMBERS, Blend
from msabert.pipeline.training.members.controls import GivenText
from msabert.pipeline.training.members.member import Training
from msabert.pipeline.training.solvers.calibration import calibrate
from msabert.pipeline.training.solvers.joint import fit_given_text
from msabert.pipeline.training.solvers.logistic import fit_controls
from msabert.pipeline.training.solvers.soft_targets import soft_targets_of
from msabert.storage.runs.checkpoints import Checkpoint
from msabert.storage.runs.recipe import Recipe
from msabert.storage.runs.records import CONTROLS, GIVEN_TEXT, Calibration


@dataclass(frozen=True)
class Fit:
    problem: Problem
    blend: Blend
    calibration: Calibration

    @classmethod
    def of(cls, corpus: Corpus, problem: Problem, blend: Blend) -> "Fit":
        outputs = blend.outputs(corpus, problem.patents("validation"))
        return cls(problem, blend, calibrate(problem, outputs))


@dataclass(frozen=True)
class Fitter:
    corpus: Corpus
    recipe: Recipe
    seed: int = 0

    def fit(self, problems: Sequence[Problem], checkpoint: Checkpoint | None = None) -> list[Fit]:
        blends = Blend.fit([self._training(problem, {}) for problem in problems], checkpoint)
        return [Fit.of(self.corpus, *pair) for pair in zip(problems, blends, strict=True)]

    def refit(self, fits: Sequence[Fit], checkpoint: Checkpoint) -> list[Blend]:
        """Train on every labelled patent, with all that the first fit chose on validation."""
        trainings = []
        for fit in fits:
            problem = replace(fit.problem, frame=fit.problem.frame.assign(split="train"))
            tunings = {name: member.tuning for name, member in fit.blend.members.items()}
            trainings.append(self._training(problem, tunings))
        return Blend.fit(trainings, checkpoint)

    def _training(self, problem: Problem, tunings: dict[str, Any]) -> Training:
        codes = self.corpus.texts.subclasses if self.recipe.subclasses else None
        training = Training(
            self.corpus, self.recipe, self.seed, problem, soft_targets_of(problem, codes)
        )
        if not (problem.starts_from_controls or problem.controls.controls):
            return replace(training, tunings=tunings)
        penalties = {name: tunings[name].penalty for name in tunings.keys() & {CONTROLS, GIVEN_TEXT}}
        start = alone = fit_controls(problem, penalties.get(CONTROLS))
        training = replace(training, controls=alone, tunings=tunings)
        if not problem.starts_from_controls:
            return training
        if GivenText.wanted(training):
            texts = (kind.linear_features(training) for kind in MEMBERS if kind.wanted(training))
            start = fit_given_text(problem, list(filter(None, texts)), penalties.get(GIVEN_TEXT))
        return replace(training, targets=replace(training.targets, controls=start))
