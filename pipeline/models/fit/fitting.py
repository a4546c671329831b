"""Fit a recipe on a split and predict with it, and fit the simple models that it stands beside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from msabert.pipeline.models.data.controls import CPC_COLUMNS
from msabert.pipeline.models.data.corpus import Corpus, Texts, in_place
from msabert.pipeline.models.data.problem import Problem
from msabert.pipeline.models.members.blend import MEMBERS, Blend, GivenText
from msabert.pipeline.models.members.member import Training
from msabert.pipeline.models.members.predictor import columns, outputs, shifted
from msabert.pipeline.models.metrics.figures import measure
from msabert.pipeline.models.parts.controls import ControlValues
from msabert.pipeline.models.parts.sections import stored_rows
from msabert.pipeline.models.solvers.calibration import blended, calibrate
from msabert.pipeline.models.solvers.logistic import fit_controls, fit_given_text
from msabert.pipeline.models.solvers.ridge import PENALTIES, linear_solver, tune, working_targets
from msabert.pipeline.models.solvers.soft_targets import label_targets, soft_targets_of
from msabert.settings.training import RecipeSettings
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.runs.checkpoints import Checkpoint
from msabert.storage.runs.evaluations import Baselines, read_baselines, write_baselines
from msabert.storage.runs.records import (
    CONTROLS,
    GIVEN_TEXT,
    PLAIN_WORDS,
    Calibration,
    Figures,
    Recipe,
    Result,
    Target,
)

METHOD = 5
"""Raise it when a baseline changes, so that stored ones are fitted again."""
Estimates = dict[str, np.ndarray]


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


def baselines_for(
    texts: Texts, problem: Problem, subclasses: bool, prior_shift: float = 0.0
) -> Baselines:
    dataset, ids = (
        texts.catalogue.dataset,
        problem.frame["id"].loc[problem.patents("validation", "test")],
    )
    given = [
        sorted(texts.unseen),
        subclasses and not problem.starts_from_controls,
        prior_shift,
        *problem.controls_fingerprint,
    ]
    given.append(fingerprint(problem.csv(texts.years[1])))
    key = fingerprint(METHOD, problem.data, problem.task.column, problem.counting, PENALTIES, given)
    if stored := read_baselines(dataset, key):
        return stored
    estimates, unfitted = simple_baselines(texts, problem)
    for name, variant in word_problems(problem).items():
        corpus, fit = fit_words(texts, variant, subclasses)
        outputs = fit.blend.outputs(corpus, problem.patents("validation", "test"))
        estimates |= blend_baselines(name, variant, outputs, fit.calibration.weights)
    if prior_shift:
        estimates = {name: shifted(values, prior_shift) for name, values in estimates.items()}
    results = {name: result_of(problem, values) for name, values in estimates.items()}
    baselines = Baselines(results, baseline_columns(ids, estimates, problem.target), unfitted)
    write_baselines(dataset, key, baselines)
    return baselines


def word_problems(problem: Problem) -> dict[str, Problem]:
    """By the name of each TF-IDF baseline, what it is fitted on."""
    plain = (
        {PLAIN_WORDS: replace(problem, controls=ControlValues())} if problem.controls.controls else {}
    )
    return {"tf-idf": problem} | plain


def fit_words(texts: Texts, problem: Problem, subclasses: bool) -> tuple[Corpus, Fit]:
    """`--model tf-idf`, which is taught the subclasses if the model is."""
    corpus = Corpus("tf-idf", 0, stored_rows(texts.catalogue, None), texts, None, problem.controls)
    return corpus, Fitter(corpus, Recipe.of(RecipeSettings(subclasses=subclasses))).fit([problem])[0]


def blend_baselines(
    name: str, problem: Problem, outputs: Estimates, weights: dict[str, float]
) -> Estimates:
    """From the outputs of the members of `fit_words`."""
    blends = {CONTROLS: {CONTROLS: 1.0}} if problem.controls.controls else {}
    return {n: blended(outputs, w, problem.target) for n, w in (blends | {name: weights}).items()}


def simple_baselines(texts: Texts, problem: Problem) -> tuple[Estimates, dict[str, str]]:
    """Estimates for the validation and then the test split, and why any baseline has none."""
    train, held_out = problem.sample(), problem.patents("validation", "test")
    if problem.target.classes:
        estimates = {"majority": np.tile(problem.shares(), (len(held_out), 1))}
    else:
        estimates = {"mean": np.full(len(held_out), problem.target.centre)}

    frame, unfitted = problem.frame.loc[np.append(train, held_out)], {}
    dates = {
        "filing-year": frame["filing_year"].astype(float),
        "publication-year": texts.years[1].loc[frame.index],
    }
    name = max(dates, key=lambda name: dates[name].loc[train].count())
    if (known := dates[name].loc[train]).notna().any():
        # A year beyond the training split, as under `--split time`, counts as its nearest one.
        year = dates[name].clip(known.min(), known.max()).fillna(0)
        estimates[name] = _by_levels(problem, year)
        if frame["cpc_section"].isna().all():
            unfitted["year-by-field"] = "no labelled patent has a CPC or IPC code"
        elif problem.task.column not in CPC_COLUMNS:
            field = pd.Series(pd.factorize(frame["cpc_section"])[0], frame.index)
            cells = year * (field.max() + 2) + field
            estimates["year-by-field"] = _by_levels(problem, year, field, cells)
    else:
        unfitted["year"] = "no training patent has a filing, grant or publication date"

    return estimates, unfitted


def result_of(problem: Problem, estimates: np.ndarray) -> Result:
    """`estimates` covers the validation split and then the test split."""
    validation, test = (problem.truth(problem.patents(split)) for split in ("validation", "test"))
    return Result(
        validation=measure(validation, estimates[: len(validation)]),
        test=measure(test, estimates[len(validation) :]),
    )


def baseline_columns(ids: pd.Series, estimates: Estimates, target: Target) -> pd.DataFrame:
    table = pd.DataFrame({"id": ids.array})
    for name, values in estimates.items():
        if not target.classes:
            table[f"baseline_{name}"] = np.expm1(values) if target.task.log else values
            continue
        table[f"baseline_{name}"] = np.array(target.classes)[values.argmax(1)]
        if len(target.classes) == 2:
            table[f"baseline_probability_{name}"] = values[:, 1]
    return table


def _by_levels(problem: Problem, *columns: pd.Series) -> np.ndarray:
    """A ridge regression on the columns' values. Estimates for the validation and the test split."""
    codes = [pd.factorize(column)[0] for column in columns]
    blocks = [sparse.identity(code.max() + 1, np.float32, "csr")[code] for code in codes]
    matrix, rows = sparse.hstack(blocks, format="csr"), columns[0].index.get_indexer
    train, tuned, targets = problem.sample(), problem.for_tuning, label_targets(problem)
    solve = linear_solver(matrix[rows(train)], *working_targets(targets, train))
    readout = tune(solve, targets, matrix[rows(tuned.patents("validation"))], tuned)[0]
    outputs = readout(matrix[rows(problem.patents("validation", "test"))])
    weights = calibrate(problem, {"levels": outputs[: len(problem.patents("validation"))]}).weights
    return blended({"levels": outputs}, weights, problem.target)
