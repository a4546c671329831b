"""A run's stored predictions, on the scale of its metrics."""

import numpy as np
import pandas as pd

from msabert.storage.runs import Run


def outcomes(run: Run, split: str = "test") -> pd.DataFrame:
    """By `id`: `label`, `prediction`, each `baseline_<name>` and, for classes, `confidence`.

    A log task is in logs, and a balanced cohort is not corrected to the population's rate.
    """
    table = run.table("predictions").set_index("id")
    table = table[table["split"] == split]
    target = run.config.target
    frame = table[["label", "prediction", *(c for c in table if c.startswith("baseline_"))]]
    if not target.classes:
        return frame.apply(np.log1p) if target.task.log else frame
    probabilities = table[[f"probability_{name}" for name in target.classes]].to_numpy(copy=True)
    probabilities[:, -1] *= np.exp(-run.metrics.calibration.prior_shift)
    return frame.assign(
        prediction=np.array(target.classes)[probabilities.argmax(1)],
        confidence=probabilities.max(1) / probabilities.sum(1),
    )
