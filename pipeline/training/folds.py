"""Out-of-fold predictions: each patent is scored by a model that saw neither it nor its family."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from msabert.errors import MsabertError
from msabert.pipeline.models.outputs import columns, outputs
from msabert.pipeline.training.fitting import Fitter
from msabert.pipeline.training.problem import Problem
from msabert.storage.checkpoints import Checkpoint
from msabert.storage.folder import Folder
from msabert.storage.labels import Labels

VALIDATION_EVERY = 7


def group_order(
    labels: Labels, problems: Sequence[Problem], held: Sequence[str], seed: int
) -> pd.Series:
    """By id, the place of a patent's group in a seeded order that has the labelled groups first."""
    groups = labels.frame.set_index("id")["group"]
    groups = groups[groups.index.isin(held)]
    labelled = set(groups[problems[0].frame.index])
    names = np.sort(groups.unique())
    shuffled = sorted(np.random.default_rng(seed).permutation(names), key=lambda g: g not in labelled)
    return groups.map({group: place for place, group in enumerate(shuffled)})


def fold_problems(problems: Sequence[Problem], order: pd.Series, folds: int) -> list[list[Problem]]:
    """For each fold, the problems with that fold as their test split and validation from the rest."""
    inner = np.where(order // folds % VALIDATION_EVERY == 1, "validation", "train")
    result = []
    for fold in range(folds):
        splits = pd.Series(np.where(order % folds == fold, "test", inner), order.index)
        for problem in problems:
            if splits[problem.frame.index].nunique() < 3:
                raise MsabertError(
                    f"{problem.task.name} has too few labelled patents for {folds} folds. Take fewer."
                )
        result.append([problem.split_as(splits) for problem in problems])
    return result


def out_of_fold(
    fitter: Fitter, folds: list[list[Problem]], order: pd.Series, checkpoints: Folder
) -> list[pd.DataFrame]:
    """A table for each task, with a row for every patent, labelled or not."""
    tables: list[list[pd.DataFrame]] = [[] for _ in folds[0]]
    for fold, problems in enumerate(folds):
        ids = order.index[order % len(folds) == fold].tolist()
        fits = fitter.fit(problems, Checkpoint(checkpoints, f"fold{fold}"))
        for fit, table in zip(fits, tables, strict=True):
            target, reading = fit.problem.target, fitter.corpus.read(fit.estimator, ids)
            label = fit.problem.frame["label"]
            label = label.convert_dtypes() if target.classes else label
            known = pd.DataFrame({"id": ids, "fold": fold, "label": label.reindex(ids).array})
            scores = columns(outputs(fit.estimator, reading, target, fit.calibration), target)
            table.append(pd.concat([known, scores], axis=1))
    return [pd.concat(table).sort_values("id", ignore_index=True) for table in tables]
