"""The simple models that every run stands beside, on the same split."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from msabert.pipeline.metrics.figures import measure
from msabert.pipeline.models.outputs import blended
from msabert.pipeline.models.words import SECTION_CHARACTERS, Vocabulary
from msabert.pipeline.training.corpus import Texts
from msabert.pipeline.training.problem import CPC_COLUMNS, Problem
from msabert.pipeline.training.ridge import PENALTIES, centred_targets, linear_solver, tune
from msabert.pipeline.training.soft_targets import label_targets
from msabert.storage.baselines import Baselines, read_baselines, write_baselines
from msabert.storage.folder import fingerprint
from msabert.storage.runs import Result, Target


def baselines_for(texts: Texts, problem: Problem) -> Baselines:
    dataset = texts.catalogue.dataset
    key = fingerprint(problem.data, problem.task.column, SECTION_CHARACTERS, PENALTIES)
    if stored := read_baselines(dataset, key):
        return stored
    held_out = problem.ids("validation") + problem.ids("test")
    results, predictions = {}, pd.DataFrame({"id": held_out})
    for name, estimates in _estimates(texts, problem, held_out):
        results[name] = result_of(problem, estimates)
        predictions[f"baseline_{name}"] = as_labels(estimates, problem.target)
    write_baselines(dataset, key, baselines := Baselines(results, predictions))
    return baselines


def result_of(problem: Problem, estimates: np.ndarray) -> Result:
    """`estimates` covers the validation split and then the test split."""
    validation, test = (problem.truth(problem.ids(split)) for split in ("validation", "test"))
    return Result(
        validation=measure(validation, estimates[: len(validation)]),
        test=measure(test, estimates[len(validation) :]),
    )


def as_labels(estimates: np.ndarray, target: Target) -> np.ndarray:
    if target.classes:
        return np.array(target.classes)[estimates.argmax(1)]
    return np.expm1(estimates) if target.task.log else estimates


def _estimates(texts: Texts, problem: Problem, held_out: list[str]) -> Iterator[tuple[str, np.ndarray]]:
    if problem.target.classes:
        yield "majority", np.tile(problem.shares(), (len(held_out), 1))
    else:
        yield "mean", np.full(len(held_out), problem.target.centre)

    train = problem.sample()
    frame = problem.frame.loc[train + held_out]
    years = frame["filing_year"].astype(float)
    if (known := years.iloc[: len(train)]).notna().any():
        # A year beyond the training split, as under `--split time`, counts as its nearest one.
        year = years.clip(known.min(), known.max()).fillna(0).astype(str)
        yield "filing-year", _linear(problem, _one_hot(year))
        if problem.task.column not in CPC_COLUMNS and frame["cpc_section"].notna().any():
            field = frame["cpc_section"].astype("string").fillna("")
            yield "year-by-field", _linear(problem, _one_hot(year, field, year + field))

    counts = texts.counts(train + held_out)
    yield "tf-idf", _linear(problem, Vocabulary.of(counts[: len(train)])(counts))


def _one_hot(*columns: pd.Series) -> sparse.csr_matrix:
    codes = [pd.factorize(column)[0] for column in columns]
    blocks = [sparse.identity(code.max() + 1, np.float32, "csr")[code] for code in codes]
    return sparse.hstack(blocks, format="csr")


def _linear(problem: Problem, features: sparse.csr_matrix) -> np.ndarray:
    """`features` covers the training sample, the validation split and the test split, in that order."""
    train, soft_targets, truth = problem.sample(), label_targets(problem), problem.validation_targets()
    solve = linear_solver(features[: len(train)], centred_targets(soft_targets, train))
    held_out = features[len(train) :]
    readout, _ = tune(solve, soft_targets, held_out[: len(truth)], truth)
    return blended({"linear": readout(held_out)}, {"linear": 1.0}, problem.target)
