"""Metrics as table cells, under the names that every page gives them."""

from collections.abc import Iterable, Sequence

from msabert.pipeline.metrics.figures import NAMES
from msabert.pipeline.metrics.statistics import summarise
from msabert.pipeline.metrics.verdicts import full_name
from msabert.pipeline.tables import Cell, Row, Table, cell, row
from msabert.storage.runs.records import Figures, Result, Target, Tested


def metrics_of(results: Iterable[Result]) -> list[str]:
    found = {metric for result in results for metric in result.test}
    return [metric for metric in NAMES if metric in found]


def mean_cell(seeds: Sequence[Figures], metric: str) -> Cell:
    values = [figures[metric] for figures in seeds if metric in figures]
    if not values:
        return Cell()
    summary = summarise(values)
    return cell(summary.mean, deviation=summary.deviation if len(values) > 1 else None)


def result_row(
    names: Sequence[str], result: Result, metrics: Sequence[str], baseline: bool = False
) -> Row:
    return row(*names, *(result.test.get(metric) for metric in metrics), baseline=baseline)


def beside_baselines(name: str, tested: Tested, metrics: Sequence[str], mark: str) -> Table:
    rows = [result_row([name], tested, metrics)]
    rows += [
        result_row([full_name(n, tested) + mark], result, metrics, True)
        for n, result in tested.baselines.items()
    ]
    return Table("How well the model does", ["model", *map(NAMES.__getitem__, metrics)], rows)


def scale_note(target: Target) -> str:
    if target.task.log:
        return "Errors are measured on log(1 + value)."
    if target.task.population_rate is not None:
        return "Measured on the balanced sample, before the correction to the population's rate."
    return ""
