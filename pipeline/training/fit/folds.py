"""Out-of-fold predictions: each patent is scored by a model that saw neither it nor its family."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from msabert.errors import MsabertError
from msabert.pipeline.metrics.figures import measure
from msabert.pipeline.metrics.verdicts import leads_over
from msabert.pipeline.models.readout import FLOOR
from msabert.pipeline.training.data.corpus import Corpus
from msabert.pipeline.training.data.problem import Problem
from msabert.pipeline.training.fit.baselines import (
    Estimates,
    baseline_columns,
    blend_baselines,
    fit_words,
    simple_baselines,
)
from msabert.pipeline.training.fit.fitting import Fit, Fitter
from msabert.pipeline.training.fit.predictions import predict
from msabert.pipeline.training.solvers.calibration import blended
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
    corpus, tables, estimates = fitter.corpus, [], []
    for fold, (fit, outputs, weights) in enumerate(_on_one_scale(corpus, fits, patents)):
        target, own = fit.problem.target, patents[fold]
        calibration = fit.calibration.model_copy(update={"weights": weights})
        known = (
            corpus.texts.catalogue.ids_at(own).to_frame().assign(fold=fold, label=label.reindex(own))
        )
        tables.append(predict(corpus, fit.blend, known, target, calibration)[0])
        estimates.append(
            blended(outputs, weights, target)[own.searchsorted(fit.problem.patents("test"))]
        )
    table = pd.concat(tables).sort_values("id", ignore_index=True)
    tested = np.concatenate([fit.problem.patents("test") for fit in fits])
    truth, ours = first.truth(tested), np.concatenate(estimates)
    baselines, unfitted = _baselines(fitter, [fit.problem for fit in fits])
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
    """On the folds' test patents end to end."""
    texts, tests = fitter.corpus.texts, [problem.patents("test") for problem in problems]
    corpora, fits = zip(*(fit_words(texts, p, fitter.recipe.subclasses) for p in problems), strict=True)
    folds, unfitted = [], dict[str, str]()
    for fit, outputs, weights in _on_one_scale(corpora[0], fits, tests):
        simple, missing = simple_baselines(texts, fit.problem)
        tested = {n: values[len(fit.problem.patents("validation")) :] for n, values in simple.items()}
        folds.append(tested | blend_baselines(fit.problem, outputs, weights))
        unfitted |= missing
    shared = [n for n in folds[0] if n != fitter.corpus.model and all(n in fold for fold in folds)]
    return {name: np.concatenate([fold[name] for fold in folds]) for name in shared}, unfitted


def _on_one_scale(
    corpus: Corpus, fits: Sequence[Fit], patents: Sequence[np.ndarray]
) -> Iterator[tuple[Fit, Estimates, dict[str, float]]]:
    """Each fold's outputs, and weights that give the text's part the same spread in every fold.

    Each fold sets that spread on a small validation split, so a rank would else depend on the fold.
    """
    outputs = [fit.blend.outputs(corpus, own) for fit, own in zip(fits, patents, strict=True)]
    spreads = []
    for fit, found in zip(fits, outputs, strict=True):
        text = np.sum([w * (n != CONTROLS) * found[n] for n, w in fit.calibration.weights.items()], 0)
        spreads.append((text - text.mean(1, keepdims=True) * (text.shape[1] > 1)).std(0).mean())
    for fit, found, spread in zip(fits, outputs, spreads, strict=True):
        factor = np.mean(spreads) / spread if fit.problem.starts_from_controls and spread > FLOOR else 1
        yield (
            fit,
            found,
            {n: w if n == CONTROLS else w * factor for n, w in fit.calibration.weights.items()},
        )
