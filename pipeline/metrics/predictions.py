"""Stored predictions, on the scale of the metrics."""

import numpy as np
import pandas as pd

from msabert.storage.runs.runs import Run, Target


def measured_predictions(run: Run, split: str = "test") -> pd.DataFrame:
    table = run.table("predictions")
    return as_measured(
        table[table["split"] == split], run.config.target, run.metrics.calibration.prior_shift
    )


def as_measured(table: pd.DataFrame, target: Target, prior_shift: float = 0.0) -> pd.DataFrame:
    """By `id`: `label`, `prediction`, the baselines' columns, and for classes `confidence`.

    `probability` is that of the last class. A log task is in logs, and `prior_shift` is undone.
    """
    table = table.set_index("id").sort_index()
    frame = table[["label", "prediction", *(c for c in table if c.startswith("baseline_"))]]
    if not target.classes:
        return frame.astype(float).apply(np.log1p) if target.task.log else frame
    probabilities = table[[f"probability_{name}" for name in target.classes]].to_numpy(copy=True)
    probabilities[:, -1] *= np.exp(-prior_shift)
    probabilities /= probabilities.sum(1, keepdims=True)
    return frame.assign(
        prediction=np.array(target.classes)[probabilities.argmax(1)],
        confidence=probabilities.max(1),
        probability=probabilities[:, -1],
    )
