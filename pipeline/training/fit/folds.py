"""Out-of-fold predictions: each patent is scored by a model that saw neither it nor its family."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from msabert.errors import MsabertError
from msabert.pipeline.metrics.figures import measure
from msabert.pipeline.metrics.verdicts import leads_over
from msabert.pipeline.models.readout import FLOOR
from msabert.pipeline.training.data.problem import Problem
from msabert.pipeline.training.fit.baselines import Estimates, baseline_columns, fit_baselines
from msabert.pipeline.training.fit.fitting import Fit, Fitter
from msabert.pipeline.training.fit.predictions import predict
from msabert.pipeline.training.members.outputs import blended
from msabert.storage.base.folder import Folder
from msabert.storage.runs.checkpoints import Checkpoint
from msabert.storage.runs.runs import CONTROLS, Result, Tested

VALIDATION_EVERY = 7


@dataclass(frozen=True)
class OutOfFold:
    table: pd.DataFrame
    """A row for every patent, labelled or not."""
    pooled: Tested


def group_order(
    groups: pd.Series, problems: Sequence[Problem], seed: int, seen: np.ndarray
) -> pd.Series:
    """By position, the place of a patent's group in a seeded order with the labelled groups first.

    They come class by class, so that dealing them out gives every fold the same mix. The groups
    of the patents that the encoder has `seen` get no place: no fold could be new to it.
    """
    groups = pd.Series(pd.factorize(groups, sort=True)[0], groups.index)
    truth = problems[0].frame["truth"] * bool(problems[0].target.classes)
    classes = truth.groupby(groups[truth.index]).first()
    groups = groups[~groups.isin(groups[groups.index.isin(seen)])]
    shuffled = np.random.default_rng(seed).permutation(np.unique(groups))
    shuffled = shuffled[np.argsort(classes.reindex(shuffled).fillna(np.inf).to_numpy(), kind="stable")]
    return pd.Series(pd.Index(shuffled).get_indexer(groups), groups.index)


def fold_problems(problems: Sequence[Problem], order: pd.Series, folds: int) -> list[list[Problem]]:
    """For each fold, the problems with that fold as their test split and validation from the rest.

    A patent that is not in `order` is always trained on.
    """
    inner = np.where(order // folds % VALIDATION_EVERY == 1, "validation", "train")
    everyone, result = reduce(np.union1d, [p.frame.index for p in problems], order.index), []
    for fold in range(folds):
        splits = pd.Series(np.where(order % folds == fold, "test", inner), order.index)
        splits = splits.reindex(everyone, fill_value="train")
        for problem in problems:
            if splits[problem.frame.index].nunique() < 3:
                raise MsabertError(
                    f"{problem.task.name} has too few labelled patents for {folds} folds. Take fewer."
                )
        result.append([problem.split_as(splits) for problem in problems])
    return result


def out_of_fold(
    fitter: Fitter, folds: list[list[Problem]], order: pd.Series, checkpoints: Folder
) -> list[OutOfFold]:
    """One for each task."""
    fits = [
        fitter.fit(problems, Checkpoint(checkpoints, f"fold{n}")) for n, problems in enumerate(folds)
    ]
    patents = [order.index[order % len(folds) == fold].to_numpy() for fold in range(len(folds))]
    return [_pool(fitter, by_fold, patents) for by_fold in zip(*fits, strict=True)]


def _pool(fitter: Fitter, fits: Sequence[Fit], patents: Sequence[np.ndarray]) -> OutOfFold:
    first = fits[0].problem
    label = first.frame["label"].convert_dtypes() if first.target.classes else first.frame["label"]
    readings = [
        fitter.corpus.members(fit.estimator, own) for fit, own in zip(fits, patents, strict=True)
    ]
    texts = [
        sum(
            weight * raw_outputs[name]
            for name, weight in fit.calibration.weights.items()
            if name != CONTROLS
        )
        for fit, raw_outputs in zip(fits, readings, strict=True)
    ]
    tables, estimates = [], []
    for fold, (fit, raw_outputs, factor) in enumerate(
        zip(fits, readings, _common_scale(first, texts), strict=True)
    ):
        target, own = fit.problem.target, patents[fold]
        weights = {n: w if n == CONTROLS else w * factor for n, w in fit.calibration.weights.items()}
        calibration = fit.calibration.model_copy(update={"weights": weights})
        known = (
            fitter.texts.catalogue.ids_at(own).to_frame().assign(fold=fold, label=label.reindex(own))
        )
        tables.append(predict(fitter.corpus, fit.estimator, known, target, calibration)[0])
        estimates.append(
            blended(raw_outputs, weights, target)[np.searchsorted(own, fit.problem.patents("test"))]
        )
    table = pd.concat(tables).sort_values("id", ignore_index=True)

    tested = np.concatenate([fit.problem.patents("test") for fit in fits])
    truth, (baselines, unfitted) = (
        first.truth(tested),
        _baselines(fitter, [fit.problem for fit in fits]),
    )
    ours = np.concatenate(estimates)
    paired = baseline_columns(
        first.frame["id"][tested], baselines | {"model": ours}, first.target
    ).assign(label=first.frame["label"][tested].array)
    paired = paired.rename(
        columns={"baseline_model": "prediction", "baseline_probability_model": "probability"}
    )
    if first.task.log:
        paired = np.log1p(paired.set_index("id"))
    pooled = Tested(
        test=measure(truth, ours),
        baselines={name: Result(test=measure(truth, values)) for name, values in baselines.items()},
        unfitted=unfitted,
        leads=leads_over(list(baselines), [paired], first.target),
    )
    return OutOfFold(table, pooled)


def _baselines(fitter: Fitter, problems: Sequence[Problem]) -> tuple[Estimates, dict[str, str]]:
    """On the folds' test patents end to end, with TF-IDF brought to one scale as the model is."""
    folds: list[Estimates] = []
    unfitted: dict[str, str] = {}
    for problem in problems:
        estimates, missing = fit_baselines(fitter.texts, problem, fitter.recipe.subclasses)
        folds.append(
            {name: values[len(problem.patents("validation")) :] for name, values in estimates.items()}
        )
        unfitted |= missing
    classes = problems[0].target.classes
    scale = (lambda values: np.log(values + FLOOR)) if classes else (lambda values: values[:, None])
    anchors = [scale(fold.get(CONTROLS, next(iter(fold.values())))) for fold in folds]
    texts = [scale(fold["tf-idf"]) - anchor for fold, anchor in zip(folds, anchors, strict=True)]
    for fold, anchor, text, factor in zip(
        folds, anchors, texts, _common_scale(problems[0], texts), strict=True
    ):
        total = anchor + factor * text
        fold["tf-idf"] = special.softmax(total, axis=1) if classes else total[:, 0]
    shared = [name for name in folds[0] if all(name in fold for fold in folds)]
    return {name: np.concatenate([fold[name] for fold in folds]) for name in shared}, unfitted


def _common_scale(problem: Problem, texts: Sequence[Any]) -> np.ndarray:
    """The factors that give the text's part of the score the same spread in every fold.

    Each fold sets that spread on a small validation split, so a rank would else depend on the fold.
    """
    if not problem.starts_from_controls:
        return np.ones(len(texts))
    centred = [text - text.mean(1, keepdims=True) if text.shape[1] > 1 else text for text in texts]
    spreads = np.array([text.std(0).mean() for text in centred])
    return np.divide(spreads.mean(), spreads, out=np.ones(len(texts)), where=spreads > FLOOR)
