"""Stored predictions, on the scale of the metrics."""

import numpy as np
import pandas as pd

from msabert.patent.record import SECTIONS
from msabert.storage.runs.records import Target
from msabert.storage.runs.runs import Run


def measured_predictions(run: Run, split: str = "test") -> pd.DataFrame:
    table = with_groups(run, run.table("predictions"))
    return as_measured(
        table[table["split"] == split], run.config.target, run.metrics.calibration.prior_shift
    )


def with_groups(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    """Runs before format version 3 store none."""
    return table.merge(run.table("patents", ["id", "group"]), "left", "id")


def as_measured(table: pd.DataFrame, target: Target, prior_shift: float = 0.0) -> pd.DataFrame:
    """By `id`: `label`, `prediction`, the baselines' columns, and for classes `confidence`.

    `probability` is that of the last class. A log task is in logs, and `prior_shift` is undone.
    """
    table = table.set_index("id").sort_index()
    frame = table[["label", "prediction", *(c for c in table if c.startswith("baseline_"))]]
    frame = frame.astype(float).apply(np.log1p) if target.task.log else frame
    frame = frame.join(table.filter(["group"]))
    if not target.classes:
        return frame
    probabilities = table[[f"probability_{name}" for name in target.classes]].to_numpy(copy=True)
    probabilities[:, -1] *= np.exp(-prior_shift)
    probabilities /= probabilities.sum(1, keepdims=True)
    return frame.assign(
        prediction=np.array(target.classes)[probabilities.argmax(1)],
        confidence=probabilities.max(1),
        probability=probabilities[:, -1],
    )


def section_weights(table: pd.DataFrame) -> dict[str, tuple[float, int]]:
    """Each section's mean weight among the patents that have it, and their count."""
    columns = {name: table[f"weight_{name}"].dropna() for name in SECTIONS}
    present = {name: weights[weights > 0] for name, weights in columns.items() if len(weights)}
    return {name: (float(own.sum()) / max(len(own), 1), len(own)) for name, own in present.items()}
