"""Test figures beside the baselines', as text for a terminal."""

from collections.abc import Sequence

import numpy as np

from msabert.pipeline.metrics.figures import NAMES, headline, selection_score, unbeaten
from msabert.storage.runs import Result, Run, RunConfig
from msabert.terminal import aligned


def comparison(config: RunConfig, result: Result, baselines: dict[str, Result]) -> str:
    task = config.target.task
    scale = ", in logs" if task.log else ""
    origin = " (synthetic data)" if config.synthetic else ""
    names = [name for name in NAMES if name in result.test and name != "interval_coverage"]
    rows = [["", *(NAMES[name] for name in names)]] + [
        [model, *(_number(figures.test.get(name, np.nan)) for name in names)]
        for model, figures in [(config.label, result), *baselines.items()]
    ]
    lines = [
        f"{task.name}{scale}: {result.test['patents']:,.0f} test patents{origin}",
        *(f"  {line}" for line in aligned(rows)),
    ]
    if level := unbeaten(result, baselines):
        lines.append(f"{config.label} does not beat these baselines: {', '.join(level)}.")
    return "\n".join([*lines, f"Label: {task.meaning}"])


def run_summary(run: Run) -> str:
    lines = [comparison(run.config, run.metrics, run.metrics.baselines), run.metrics.note]
    if run.metrics.calibration.prior_shift:
        lines.append("These are the balanced cohort's figures; scores are at the population's rate.")
    if run.config.folds:
        lines.append(f"Out-of-fold predictions: {run.folder.at('out_of_fold.parquet')}")
    return "\n".join(filter(None, [*lines, f"Run: {run.folder}"]))


def seeds_summary(runs: Sequence[Run]) -> str:
    """For each task, every model's mean and deviation over its seeds."""
    lines = []
    for task in dict.fromkeys(run.config.task for run in runs):
        ours = [run for run in runs if run.config.task == task]
        baselines, name = ours[0].metrics.baselines, headline(ours[0].metrics.test)
        rows = []
        for label in dict.fromkeys(run.config.label for run in ours):
            figures = [run.metrics.test for run in ours if run.config.label == label]
            values, mean_score = (
                [f[name] for f in figures],
                np.mean([selection_score(f) for f in figures]),
            )
            spread = f"± {np.std(values, ddof=1):.3f}" if len(values) > 1 else ""
            level = [
                b
                for b, result in baselines.items()
                if selection_score(result.test) >= mean_score - 1e-12
            ]
            verdict = f"does not beat {', '.join(level)}" if level else ""
            rows.append([label, _number(float(np.mean(values))), spread, verdict])
        rows += [[b, _number(result.test[name]), "", "baseline"] for b, result in baselines.items()]
        origin = " (synthetic data)" if ours[0].config.synthetic else ""
        lines += [f"{task}: test {NAMES[name]}{origin}", *(f"  {line}" for line in aligned(rows))]
    return "\n".join(lines)


def _number(value: float) -> str:
    return f"{value:.3f}" if value == 0 or 0.01 <= abs(value) < 1e6 else f"{value:.3g}"
