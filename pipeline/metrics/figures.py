"""The figures of a model on some patents."""

import numpy as np

from msabert.pipeline.metrics.reliability import calibration_error
from msabert.storage.runs.records import Figures, Target

NAMES = {
    "accuracy": "accuracy",
    "top5": "top-5",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "average_precision": "average precision",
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
    from sklearn.metrics import average_precision_score, roc_auc_score

    correct = probabilities.argmax(1) == truth
    occurring = np.unique(truth)
    figures = {
        "accuracy": correct.mean(),
        "balanced_accuracy": np.mean([correct[truth == label].mean() for label in occurring]),
    }
    if len(occurring) > 1:
        known = occurring[occurring >= 0]
        figures["auc"] = np.mean([roc_auc_score(truth == c, probabilities[:, c]) for c in known])
        if probabilities.shape[1] == 2 and 1 in known:
            figures["average_precision"] = average_precision_score(truth == 1, probabilities[:, 1])
    if probabilities.shape[1] > 5:
        best = np.argsort(-probabilities, axis=1, kind="stable")[:, :5]
        figures["top5"] = (best == truth[:, None]).any(1).mean()
    of_truth = np.where(truth >= 0, probabilities[np.arange(len(truth)), truth], 0)
    figures["log_loss"] = -np.log(np.maximum(of_truth, 1e-12)).mean()
    figures["ece"] = calibration_error(probabilities.max(1), correct)
    return figures


def headline(target: Target, figures: Figures) -> str:
    """The figure to show first."""
    return next(name for name in ("r2", target.metric, "accuracy") if name in figures)


def selection_score(target: Target, figures: Figures) -> float:
    """Higher is better, for any kind of task. Patents of one class have no AUC."""
    return figures.get(target.metric, figures["accuracy"]) if target.classes else -figures["mse"]
