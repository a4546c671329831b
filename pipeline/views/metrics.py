"""Metrics beside the baselines', as cells of a table and as text for a terminal."""

from collections.abc import Iterable, Sequence

import pandas as pd

from msabert.pipeline.models.metrics.figures import NAMES, figure, headline, summarise
from msabert.pipeline.models.metrics.verdicts import full_name, lead_text
from msabert.pipeline.models.standing import Standing, compare
from msabert.pipeline.views.tables import Cell, Row, Table, cell, row
from msabert.storage.runs.records import CONTROLS, Figures, Result, RunConfig, Target, Tested
from msabert.storage.runs.runs import Run
from msabert.terminal import aligned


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


def metrics_frame(run: Run) -> pd.DataFrame:
    """`pooled` rows are those of the folds. A baseline's `lead` is the run's over it."""
    rows = []
    for tested in filter(None, (Standing.on_test(run).tested, run.metrics.pooled)):
        held_out = "pooled" if tested is run.metrics.pooled else "test"
        for name, result in [(run.name, tested), *tested.baselines.items()]:
            model = {"model": full_name(name, tested), "baseline": result is not tested}
            lead = tested.leads[name].model_dump(exclude={"too_few"}) if name in tested.leads else {}
            rows.append(model | {"split": held_out} | result.test | lead)
            if result.validation:
                rows.append(model | {"split": "validation"} | result.validation)
    return pd.DataFrame(rows).rename(columns={"low": "lead_low", "high": "lead_high"})


def scale_note(target: Target) -> str:
    if target.task.log:
        return "Errors are measured on log(1 + value)."
    if target.task.population_rate is not None:
        return "Measured on the balanced sample, before the correction to the population's rate."
    return ""


def comparison(config: RunConfig, tested: Tested, patents: str = "test patents") -> str:
    task = config.target.task
    scale = ", in logs" if task.log else ""
    origin = " (synthetic data)" if config.synthetic else ""
    names = [name for name in metrics_of([tested]) if name != "interval_coverage"]
    names.sort(key=lambda n: config.target.metric == "auc" and n not in ("auc", "average_precision"))
    lines = [f"{task.name}{scale}: {tested.test['patents']:,.0f} {patents}{origin}"]
    lines += [f"  {line}" for line in beside_baselines(config.label, tested, names, "").lines()]
    if config.controls:
        controls = ", ".join(control.name for control in config.controls)
        lines.append(f"The controls are {controls}.")
    return "\n".join([*lines, *Standing(tested, config.target).sentences(config.label)])


def run_summary(run: Run) -> str:
    config, metrics, standing = run.config, run.metrics, Standing.of(run)
    lines = [comparison(config, standing.tested, standing.patents)]
    if metrics.pooled:
        name = headline(config.target, metrics.test)
        lines += [
            folds_note(run),
            f"On the {metrics.test['patents']:,.0f} patents of the test split alone: "
            f"{NAMES[name]} {figure(metrics.test[name])}.",
        ]
    lines += [f"Label: {config.target.task.meaning}", metrics.note or ""]
    if metrics.calibration.prior_shift:
        lines.append("These are the balanced cohort's figures; scores are at the population's rate.")
    if config.folds:
        lines.append(f"Out-of-fold predictions: {run.folder.at('out_of_fold.parquet')}")
    return "\n".join(filter(None, [*lines, f"Run: {run.folder}"]))


def folds_note(run: Run) -> str:
    if run.metrics.split == "time":
        return (
            "The folds go forward in time: each learned only from earlier patents, so the earliest "
            "patents have no score. An AUC compares patents of the same fold."
        )
    return "The folds are random, so a patent's model has seen patents of its own time and later ones."


def seeds_summary(runs: Sequence[Run]) -> str:
    """For each task, every model's mean and deviation over its seeds, and its verdict."""
    lines = []
    for task in compare(runs):
        name, rows = headline(task.target, task.groups[0].results[0].test), []
        for group in {group.name: group for group in task.groups + task.transfers}.values():
            summary, standing = group.summary(name), group.standing
            spread = f"± {summary.deviation:.3f}" if summary.count > 1 else ""
            verdict = standing.verdict + (
                f" ({lead_text(standing.lead, task.target)})" if standing.lead else ""
            )
            if gain := standing.tested.leads.get(CONTROLS):
                verdict += f"; text adds {lead_text(gain, task.target)}"
            rows.append([group.name, figure(summary.mean), spread, verdict])
        rows += [[b, figure(result.test[name]), "", "baseline"] for b, result in task.baselines.items()]
        rows += [
            [b, "", "", f"not fitted: {why}"]
            for b, why in task.groups[0].standing.tested.unfitted.items()
        ]
        lines += [
            f"{task.name}: test {NAMES[name]}{' (synthetic data)' if task.synthetic else ''}",
            *(f"  {line}" for line in aligned(rows)),
        ]
    return "\n".join(lines)
