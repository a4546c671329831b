"""The simple models that every run stands beside, on the same split."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse

from msabert.pipeline.metrics.figures import measure
from msabert.pipeline.training.data.corpus import Texts, in_place
from msabert.pipeline.training.data.problem import CPC_COLUMNS, Problem
from msabert.pipeline.training.members.outputs import blended, shifted
from msabert.pipeline.training.members.words import Vocabulary
from msabert.pipeline.training.solvers.calibration import calibrate
from msabert.pipeline.training.solvers.ridge import PENALTIES, linear_solver, tune, working_targets
from msabert.pipeline.training.solvers.soft_targets import SoftTargets, label_targets, soft_targets_of
from msabert.storage.base.folder import fingerprint
from msabert.storage.runs.baselines import Baselines, read_baselines, write_baselines
from msabert.storage.runs.runs import CONTROLS, Result, Target

METHOD = 2
"""Raise it when a baseline changes, so that stored ones are fitted again."""
Estimates = dict[str, np.ndarray]
Features = Callable[[np.ndarray], sparse.csr_matrix]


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
        *problem.controls_mark,
    ]
    given.append(problem.csv(texts.years[1]))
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
        estimates[name] = _linear(texts, problem, label_targets(problem), _one_hot(year))
        if frame["cpc_section"].isna().all():
            unfitted["year-by-field"] = "no labelled patent has a CPC or IPC code"
        elif problem.task.column not in CPC_COLUMNS:
            field = pd.Series(pd.factorize(frame["cpc_section"])[0], frame.index)
            estimates["year-by-field"] = _linear(
                texts,
                problem,
                label_targets(problem),
                _one_hot(year, field, year * (field.max() + 2) + field),
            )
    else:
        unfitted["year"] = "no training patent has a filing, grant or publication date"

    soft_targets = soft_targets_of(problem, texts.subclasses if subclasses else None)
    if problem.controls.controls:
        estimates[CONTROLS] = blended(
            {CONTROLS: soft_targets.offsets(held_out)}, {CONTROLS: 1.0}, problem.target
        )
    counts = texts.counts(train, *problem.counting)
    words = Vocabulary.of(counts, problem.counting[1])
    counts = words(counts)
    estimates["tf-idf"] = _linear(
        texts, problem, soft_targets, lambda some: words(texts.counts(some, *problem.counting)), counts
    )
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


def _one_hot(*columns: pd.Series) -> Features:
    codes = [pd.factorize(column)[0] for column in columns]
    blocks = [sparse.identity(code.max() + 1, np.float32, "csr")[code] for code in codes]
    matrix, index = sparse.hstack(blocks, format="csr"), columns[0].index
    return lambda patents: matrix[index.get_indexer(patents)]


def _linear(
    texts: Texts,
    problem: Problem,
    soft_targets: SoftTargets,
    features: Features,
    known: sparse.csr_matrix | None = None,
) -> np.ndarray:
    """Estimates for the validation and the test split. `known` are the training sample's features."""
    train, held_out, tuned = problem.sample(), problem.patents("validation", "test"), problem.for_tuning
    solve = linear_solver(
        features(train) if known is None else known, *working_targets(soft_targets, train)
    )
    readout = tune(solve, soft_targets, features(tuned.patents("validation")), tuned)[0]
    blocks = texts.blocks(held_out)
    members = {"linear": in_place(blocks, [readout(features(held_out[places])) for places in blocks])}
    if soft_targets.controls:
        members[CONTROLS] = soft_targets.controls(held_out)
    count = len(problem.patents("validation"))
    weights = calibrate(problem, {name: outputs[:count] for name, outputs in members.items()}).weights
    return blended(members, weights, problem.target)
