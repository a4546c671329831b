"""The simple models that every run stands beside, on the same split."""

import numpy as np
import pandas as pd
from scipy import sparse

from msabert.pipeline.metrics.figures import measure
from msabert.pipeline.models.outputs import blended, shifted
from msabert.pipeline.models.words import Vocabulary
from msabert.pipeline.training.calibration import calibrate
from msabert.pipeline.training.controls import years
from msabert.pipeline.training.corpus import Texts
from msabert.pipeline.training.problem import CPC_COLUMNS, Problem
from msabert.pipeline.training.ridge import PENALTIES, linear_solver, tune, working_targets
from msabert.pipeline.training.soft_targets import SoftTargets, label_targets, soft_targets_of
from msabert.storage.baselines import Baselines, read_baselines, write_baselines
from msabert.storage.folder import fingerprint
from msabert.storage.runs import CONTROLS, Result, Target

METHOD = 2
"""Raise it when a baseline changes, so that stored ones are fitted again."""
Estimates = dict[str, np.ndarray]


def baselines_for(
    texts: Texts, problem: Problem, subclasses: bool, prior_shift: float = 0.0
) -> Baselines:
    dataset, ids = texts.catalogue.dataset, problem.ids("validation") + problem.ids("test")
    given = [
        sorted(texts.unseen),
        subclasses and not problem.anchored,
        prior_shift,
        *problem.controls_mark,
    ]
    given.append(years(texts.catalogue)[1].loc[problem.frame.index].to_csv())
    key = fingerprint(METHOD, problem.data, problem.task.column, problem.counting, PENALTIES, given)
    if stored := read_baselines(dataset, key):
        return stored
    estimates, unfitted = fit_baselines(texts, problem, subclasses)
    if prior_shift:
        estimates = {name: shifted(values, prior_shift) for name, values in estimates.items()}
    results = {name: result_of(problem, values) for name, values in estimates.items()}
    baselines = Baselines(results, baseline_columns(ids, estimates, problem.target), unfitted)
    write_baselines(dataset, key, baselines)
    return baselines


def fit_baselines(texts: Texts, problem: Problem, subclasses: bool) -> tuple[Estimates, dict[str, str]]:
    """Estimates for the validation and then the test split, and why any baseline has none.

    TF-IDF gets what the model gets: the controls and the subclasses.
    """
    train, held_out = problem.sample(), problem.ids("validation") + problem.ids("test")
    if problem.target.classes:
        estimates = {"majority": np.tile(problem.shares(), (len(held_out), 1))}
    else:
        estimates = {"mean": np.full(len(held_out), problem.target.centre)}

    frame, unfitted = problem.frame.loc[train + held_out], {}
    dates = {
        "filing-year": frame["filing_year"].astype(float),
        "publication-year": years(texts.catalogue)[1].loc[frame.index],
    }
    name = max(dates, key=lambda name: dates[name].loc[train].count())
    if (known := dates[name].loc[train]).notna().any():
        # A year beyond the training split, as under `--split time`, counts as its nearest one.
        year = dates[name].clip(known.min(), known.max()).fillna(0).astype(str)
        estimates[name] = _linear(problem, label_targets(problem), _one_hot(year))
        if frame["cpc_section"].isna().all():
            unfitted["year-by-field"] = "no labelled patent has a CPC or IPC code"
        elif problem.task.column not in CPC_COLUMNS:
            field = frame["cpc_section"].astype("string").fillna("")
            estimates["year-by-field"] = _linear(
                problem, label_targets(problem), _one_hot(year, field, year + field)
            )
    else:
        unfitted["year"] = "no training patent has a filing, grant or publication date"

    taught = soft_targets_of(problem, lambda: texts.subclasses if subclasses else {})
    if problem.controls.controls:
        estimates[CONTROLS] = blended(
            {CONTROLS: taught.offsets(held_out)}, {CONTROLS: 1.0}, problem.target
        )
    counts = texts.counts(train + held_out, *problem.counting)
    estimates["tf-idf"] = _linear(
        problem, taught, Vocabulary.of(counts[: len(train)], problem.counting[1])(counts)
    )
    return estimates, unfitted


def result_of(problem: Problem, estimates: np.ndarray) -> Result:
    """`estimates` covers the validation split and then the test split."""
    validation, test = (problem.truth(problem.ids(split)) for split in ("validation", "test"))
    return Result(
        validation=measure(validation, estimates[: len(validation)]),
        test=measure(test, estimates[len(validation) :]),
    )


def baseline_columns(ids: list[str], estimates: Estimates, target: Target) -> pd.DataFrame:
    table = pd.DataFrame({"id": ids})
    for name, values in estimates.items():
        if not target.classes:
            table[f"baseline_{name}"] = np.expm1(values) if target.task.log else values
            continue
        table[f"baseline_{name}"] = np.array(target.classes)[values.argmax(1)]
        if len(target.classes) == 2:
            table[f"baseline_probability_{name}"] = values[:, 1]
    return table


def _one_hot(*columns: pd.Series) -> sparse.csr_matrix:
    codes = [pd.factorize(column)[0] for column in columns]
    blocks = [sparse.identity(code.max() + 1, np.float32, "csr")[code] for code in codes]
    return sparse.hstack(blocks, format="csr")


def _linear(problem: Problem, taught: SoftTargets, features: sparse.csr_matrix) -> np.ndarray:
    """`features` covers the training sample, the validation split and the test split, in that order."""
    train, validation = problem.sample(), problem.ids("validation")
    solve = linear_solver(features[: len(train)], *working_targets(taught, train))
    held_out = features[len(train) :]
    members = {"linear": tune(solve, taught, held_out[: len(validation)], problem)[0](held_out)}
    if taught.anchor:
        members[CONTROLS] = taught.anchor(validation + problem.ids("test"))
    weights = calibrate(
        problem, {name: outputs[: len(validation)] for name, outputs in members.items()}
    ).weights
    return blended(members, weights, problem.target)
