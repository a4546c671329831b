"""Out-of-fold predictions: each patent is scored by a model that saw neither it nor its family."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from msabert.notices import MsabertError
from msabert.pipeline.models.data.corpus import Corpus
from msabert.pipeline.models.data.problem import Problem
from msabert.pipeline.models.fit.fitting import (
    Estimates,
    Fit,
    Fitter,
    baseline_columns,
    blend_baselines,
    fit_words,
    predict,
    simple_baselines,
    word_problems,
)
from msabert.pipeline.models.members.predictor import served
from msabert.pipeline.models.metrics.figures import measure
from msabert.pipeline.models.metrics.verdicts import leads_over, patent_scores
from msabert.pipeline.models.parts.readout import FLOOR
from msabert.pipeline.models.solvers.calibration import blended, spread_of
from msabert.storage.base.folder import Folder
from msabert.storage.labels.labels import SPLITS, Labels
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.runs.checkpoints import Checkpoint
from msabert.storage.runs.records import CONTROLS, Figures, Result, Tested
from msabert.storage.runs.runs import baseline_column

VALIDATION_EVERY = 7


@dataclass(frozen=True)
class OutOfFold:
    table: pd.DataFrame
    """A row for every patent that has a score, labelled or not."""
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


def random_folds(order: pd.Series, count: int) -> list[pd.Series]:
    """For each fold, the split of each patent of `order`: the fold is tested, and the rest learned."""
    inner = np.where(order // count % VALIDATION_EVERY == 1, "validation", "train")
    return [pd.Series(np.where(order % count == n, "test", inner), order.index) for n in range(count)]


def time_folds(
    days: pd.Series, groups: pd.Series, labelled: pd.Index, scored: pd.Index, count: int
) -> list[pd.Series]:
    """Each fold is a period, learned from all before it, of which the latest patents validate.

    `days` are those of each patent's group. No day is cut. The first period is never tested, and nor
    is a patent without a date.
    """
    known = np.sort(days[labelled].dropna().to_numpy())
    days = days.fillna(days.min() - np.timedelta64(1, "D"))
    starts = np.unique(known[len(known) * np.arange(1, count + 1) // (count + 1)] if len(known) else [])
    if len(starts) < count or starts[0] == known[0]:
        raise MsabertError(
            f"The patents have too few different dates for {count} folds in time. Take fewer."
        )
    folds, draws = [], np.random.default_rng(0).random(len(days))
    for start, end in zip(starts, [*starts[1:], days.max() + np.timedelta64(1, "D")], strict=True):
        earlier = known[known < start]
        latest = days >= earlier[len(earlier) - 1 - len(earlier) // VALIDATION_EVERY]
        if (latest & (days < start))[labelled].sum() > len(
            earlier
        ) / 2:  # Too few dates to part them by.
            latest = draws[pd.factorize(groups)[0]] < 1 / VALIDATION_EVERY
        tested = (days < end) & days.index.isin(scored)
        names = np.select(
            [(days < start) & latest, days < start, tested], ["validation", "train", "test"], "later"
        )
        folds.append(pd.Series(names, days.index))
    return folds


def plan_folds(
    catalogue: Catalogue,
    labels: Labels,
    problems: Sequence[Problem],
    count: int,
    seed: int,
    seen: np.ndarray,
) -> list[pd.Series]:
    groups = labels.held(catalogue, ["group"])["group"]
    order = group_order(groups, problems, seed, seen)
    if not (labels.info.split and labels.info.split.method == "time"):
        return [fold.reindex(groups.index, fill_value="train") for fold in random_folds(order, count)]
    dates = catalogue.table(["filing_date", "publication_date"], groups.index.to_numpy())
    days = pd.Series(np.asarray(pc.coalesce(*dates.columns), "datetime64[s]"), groups.index)
    return time_folds(
        days.groupby(groups).transform("max"), groups, problems[0].frame.index, order.index, count
    )


def out_of_fold(
    fitter: Fitter, problems: Sequence[Problem], folds: list[pd.Series], checkpoints: Folder
) -> list[OutOfFold]:
    """One for each task."""
    for problem, splits in product(problems, folds):
        parted = problem.frame["truth"].groupby(splits[problem.frame.index]).nunique()
        if not set(SPLITS) <= set(parted.index) or parted["train"] < 2:
            raise MsabertError(
                f"{problem.task.name} has too few labelled patents for {len(folds)} folds. Take fewer."
            )
    fits = [
        fitter.fit([p.split_as(splits) for p in problems], Checkpoint(checkpoints, f"fold{n}"))
        for n, splits in enumerate(folds)
    ]
    patents = [splits.index[splits == "test"].to_numpy() for splits in folds]
    in_time = (folds[0] == "later").any()
    return [_pool(fitter, by_fold, patents, in_time) for by_fold in zip(*fits, strict=True)]


def _pool(
    fitter: Fitter, fits: Sequence[Fit], patents: Sequence[np.ndarray], in_time: bool
) -> OutOfFold:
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
    table = table.merge(_baseline_scores(fits, baselines), "left", "id")
    if not in_time:  # Each fold's own average would rank the patents against their labels.
        constant = next(iter(baselines))
        baselines[constant] = np.full_like(ours, baselines[constant].mean(0))
    paired = baseline_columns(first.frame["id"][tested], baselines | {"model": ours}, first.target)
    paired = paired.rename(
        columns={"baseline_model": "prediction", "baseline_probability_model": "probability"}
    )
    paired = paired.assign(label=first.frame["label"][tested].array).drop(columns="id")
    paired = (np.log1p(paired) if first.task.log else paired).assign(
        group=first.frame["group"][tested].array
    )
    if in_time:  # Two periods differ in their rates, so only the patents of one are compared.
        paired["period"] = np.repeat(
            range(len(fits)), [len(fit.problem.patents("test")) for fit in fits]
        )

    def figures(name: str | None, values: np.ndarray) -> Figures:
        found = measure(truth, values)
        if in_time and found.pop("auc", None) is not None and first.target.metric == "auc":
            scores = patent_scores([paired], first.target, name)
            found |= {"auc": float(scores.values.mean())} if scores else {}
        return found

    pooled = Tested(
        test=figures(None, ours),
        baselines={name: Result(test=figures(name, values)) for name, values in baselines.items()},
        unfitted=unfitted,
        leads=leads_over(list(baselines), [paired], first.target),
    )
    return OutOfFold(table, pooled)


def _baseline_scores(fits: Sequence[Fit], baselines: Estimates) -> pd.DataFrame:
    """For the labelled patents, on the scale of the model's own scores. The constant is left out."""
    frames, start = [], 0
    for fit in fits:
        target, ids = fit.problem.target, fit.problem.frame["id"][fit.problem.patents("test")]
        frames.append(frame := ids.to_frame())
        for name, estimates in list(baselines.items())[1:]:
            scores = served(estimates[start : start + len(ids)], target, fit.calibration)
            if len(target.classes) > 2:
                scores = pd.array(np.array(target.classes)[scores.argmax(1)])
            frame[baseline_column(name)] = scores[:, 1] if len(target.classes) == 2 else scores
        start += len(ids)
    return pd.concat(frames)


def _baselines(fitter: Fitter, problems: Sequence[Problem]) -> tuple[Estimates, dict[str, str]]:
    """On the folds' test patents end to end."""
    texts, tests = fitter.corpus.texts, [problem.patents("test") for problem in problems]
    folds, unfitted = [], dict[str, str]()
    for problem in problems:
        simple, missing = simple_baselines(texts, problem)
        folds.append({n: values[len(problem.patents("validation")) :] for n, values in simple.items()})
        unfitted |= missing
    for name in word_problems(problems[0]):
        variants = (word_problems(problem)[name] for problem in problems)
        corpora, fits = zip(
            *(fit_words(texts, p, fitter.recipe.subclasses) for p in variants), strict=True
        )
        for fold, (fit, outputs, weights) in zip(
            folds, _on_one_scale(corpora[0], fits, tests), strict=True
        ):
            fold |= blend_baselines(name, fit.problem, outputs, weights)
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
        spreads.append(spread_of(text))
    for fit, found, spread in zip(fits, outputs, spreads, strict=True):
        factor = np.mean(spreads) / spread if fit.problem.starts_from_controls and spread > FLOOR else 1
        yield (
            fit,
            found,
            {n: w if n == CONTROLS else w * factor for n, w in fit.calibration.weights.items()},
        )
