"""Test figures beside the baselines', as text for a terminal."""

from collections.abc import Sequence

from msabert.pipeline.metrics.cells import beside_baselines, metrics_of
from msabert.pipeline.metrics.comparison import compare
from msabert.pipeline.metrics.figures import NAMES, headline
from msabert.pipeline.metrics.verdicts import Standing, lead_text
from msabert.pipeline.tables import figure
from msabert.storage.runs.records import CONTROLS, RunConfig, Tested
from msabert.storage.runs.runs import Run
from msabert.terminal import aligned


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
            f"{task.name}: test {NAMES[name]}{' (synthetic data)' * task.synthetic}",
            *_indented(rows),
        ]
    return "\n".join(lines)


def _indented(rows: list[list[str]]) -> list[str]:
    return [f"  {line}" for line in aligned(rows)]
