"""The figures of a model on some patents, and how they compare with the baselines'."""

import numpy as np

from msabert.pipeline.metrics.reliability import calibration_error
from msabert.storage.runs import Figures, Result

NAMES = {
    "accuracy": "accuracy",
    "top5": "top-5",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "ece": "calibration error",
    "mse": "MSE",
    "r2": "R²",
    "mae": "MAE",
    "interval_coverage": "share in the 90% interval",
}


def measure(truth: np.ndarray, estimates: np.ndarray) -> Figures:
    """`truth` holds values, or class numbers with -1 for a class that the model does not know."""
    figures = _regression(truth, estimates) if estimates.ndim == 1 else _classes(truth, estimates)
    return {"patents": len(truth)} | {name: float(value) for name, value in figures.items()}


def _regression(truth: np.ndarray, values: np.ndarray) -> Figures:
    mse = np.mean((truth - values) ** 2)
    explained = {"r2": 1 - mse / truth.var()} if np.ptp(truth) else {}
    return {"mse": mse, **explained, "mae": np.abs(truth - values).mean()}


def _classes(truth: np.ndarray, probabilities: np.ndarray) -> Figures:
    from sklearn.metrics import roc_auc_score

    correct = probabilities.argmax(1) == truth
    occurring = np.unique(truth)
    figures = {
        "accuracy": correct.mean(),
        "balanced_accuracy": np.mean([correct[truth == label].mean() for label in occurring]),
    }
    if len(occurring) > 1:
        known = occurring[occurring >= 0]
        figures["auc"] = np.mean([roc_auc_score(truth == c, probabilities[:, c]) for c in known])
    if probabilities.shape[1] > 5:
        best = np.argsort(-probabilities, axis=1, kind="stable")[:, :5]
        figures["top5"] = (best == truth[:, None]).any(1).mean()
    of_truth = np.where(truth >= 0, probabilities[np.arange(len(truth)), truth], 0)
    figures["log_loss"] = -np.log(np.maximum(of_truth, 1e-12)).mean()
    figures["ece"] = calibration_error(probabilities.max(1), correct)
    return figures


def headline(figures: Figures) -> str:
    """The figure to show first."""
    return next(name for name in ("accuracy", "r2", "mse") if name in figures)


def selection_score(figures: Figures) -> float:
    """Higher is better, for any kind of task."""
    return figures["accuracy"] if "accuracy" in figures else -figures["mse"]


def unbeaten(result: Result, baselines: dict[str, Result]) -> list[str]:
    """The baselines that do at least as well on the test split."""
    return [
        name
        for name, other in baselines.items()
        if selection_score(other.test) >= selection_score(result.test)
    ]
