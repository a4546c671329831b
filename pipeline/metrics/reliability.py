"""How far a model's confidence can be trusted. Both arguments hold a value per patent."""

import numpy as np
import pandas as pd

BINS = 10


def reliability(confidence: np.ndarray, correct: np.ndarray) -> pd.DataFrame:
    """Mean `confidence`, `accuracy` and `patents` of each occupied tenth of the confidence range."""
    frame = pd.DataFrame({"confidence": confidence, "accuracy": np.asarray(correct, float)})
    bins = frame.groupby(np.minimum((np.asarray(confidence) * BINS).astype(int), BINS - 1))
    return bins.mean().assign(patents=bins.size()).reset_index(drop=True)


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    bins = reliability(confidence, correct)
    return float(np.average((bins["confidence"] - bins["accuracy"]).abs(), weights=bins["patents"]))


def coverage_curve(confidence: np.ndarray, correct: np.ndarray) -> pd.DataFrame:
    """For each `threshold`, the share of patents answered (`coverage`) and the `accuracy` on them."""
    order = np.argsort(-np.asarray(confidence), kind="stable")
    answered = np.arange(1, len(order) + 1)
    curve = pd.DataFrame(
        {
            "threshold": np.asarray(confidence)[order],
            "coverage": answered / len(order),
            "accuracy": np.cumsum(np.asarray(correct)[order]) / answered,
        }
    )
    return curve.drop_duplicates("threshold", keep="last").reset_index(drop=True)
