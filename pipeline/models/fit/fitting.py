"""Fit a recipe on a split, and predict stored patents with the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from msabert.pipeline.models.data.corpus import Corpus, in_place
from msabert.pipeline.models.data.problem import Problem
from msabert.pipeline.models.members.blend import MEMBERS, Blend, GivenText
from msabert.pipeline.models.members.member import Training
from msabert.pipeline.models.members.outputs import columns, outputs
from msabert.pipeline.models.solvers.calibration import calibrate
from msabert.pipeline.models.solvers.logistic import fit_controls, fit_given_text
from msabert.pipeline.models.solvers.soft_targets import soft_targets_of
from msabert.storage.runs.checkpoints import Checkpoint
from msabert.storage.runs.records import CONTROLS, GIVEN_TEXT, Calibration, Figures, Recipe, Target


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


def predict(
    corpus: Corpus, blend: Blend, frame: pd.DataFrame, target: Target, calibration: Calibration
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The table of predictions for the patents of `frame`, and each member's outputs."""
    places, scores, blocks = corpus.blocks(patents := frame.index.to_numpy()), [], []
    for some in places:
        raw_outputs = blend.read(corpus.inputs(patents[some]))
        scores.append(columns(outputs(blend, raw_outputs, target, calibration), target).set_axis(some))
        blocks.append(raw_outputs.members)
    known = frame.filter(["id", "split", "group", "fold", "label"]).reset_index(drop=True)
    members = {name: in_place(places, [block[name] for block in blocks]) for name in blocks[0]}
    return pd.concat([known, pd.concat(scores).sort_index()], axis=1), members


def with_coverage(figures: Figures, table: pd.DataFrame) -> Figures:
    if "lower" not in table:
        return figures
    # A label at the very end of the range comes back from its logarithm a little off.
    slack = 1e-9 * table["label"].abs()
    inside = table["label"].between(table["lower"] - slack, table["upper"] + slack)
    return figures | {"interval_coverage": float(inside.mean())}
