"""The charts of one task: learning curves, calibration, and accuracy against coverage."""

import numpy as np
import pandas as pd

from msabert.pipeline.html.charts import Chart, Line
from msabert.pipeline.metrics.comparison import Comparison, Group
from msabert.pipeline.metrics.reliability import BINS, coverage_curve, reliability

MOST_GROUPS = 6
COVERAGES = np.linspace(0.05, 1, 39)


def learning_curves(comparison: Comparison, file: str) -> Chart:
    lines = [
        Line(
            group.name,
            [e.epoch for e in history],
            [e.validation_loss for e in history],
            run.config.seed,
        )
        for group in comparison.groups[:MOST_GROUPS]
        for run in group.runs
        if (history := run.metrics.history)
    ]
    note = f"A line for each seed.{_limit(comparison)}"
    return Chart("Learning curves", note, "epoch", "validation loss", lines, file)


def calibration(comparison: Comparison, file: str) -> Chart:
    lines = []
    for group in comparison.groups[:MOST_GROUPS]:
        frame = pd.concat(group.predictions, ignore_index=True)
        if comparison.target.classes:
            bins = reliability(*_answers(group))[["confidence", "accuracy"]]
        else:
            tenths = frame["prediction"].rank(method="first").sub(1) * BINS // len(frame)
            bins = frame.groupby(tenths)[["prediction", "label"]].mean()
        lines.append(Line(group.name, bins.iloc[:, 0].tolist(), bins.iloc[:, 1].tolist()))
    axes = (
        ("confidence", "accuracy") if comparison.target.classes else ("mean prediction", "mean label")
    )
    note = (
        f"Test patents in ten bins, seeds pooled. On the dashed line the two agree.{_limit(comparison)}"
    )
    return Chart("Calibration", note, *axes, lines, file, diagonal=True)


def coverage(comparison: Comparison, file: str) -> Chart:
    lines = []
    for group in comparison.groups[:MOST_GROUPS] if comparison.target.classes else ():
        curve = coverage_curve(*_answers(group))
        points = curve.iloc[np.unique(curve["coverage"].searchsorted(COVERAGES))]
        lines.append(Line(group.name, points["coverage"].tolist(), points["accuracy"].tolist()))
    note = f"Answering only the most confident test patents; seeds pooled.{_limit(comparison)}"
    return Chart("Accuracy against coverage", note, "share answered", "accuracy", lines, file)


def _answers(group: Group) -> tuple[np.ndarray, np.ndarray]:
    frame = pd.concat(group.predictions)
    return frame["confidence"].to_numpy(), (frame["prediction"] == frame["label"]).to_numpy(bool)


def _limit(comparison: Comparison) -> str:
    return f" The {MOST_GROUPS} best models on validation." * (len(comparison.groups) > MOST_GROUPS)
