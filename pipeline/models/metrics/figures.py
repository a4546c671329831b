"""The figures of a model's stored predictions, and comparisons over seeds."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd
from scipy import stats

from msabert.patent.record import SECTIONS
from msabert.storage.runs.records import Figures, Target
from msabert.storage.runs.runs import Run

BINS = 10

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


@dataclass(frozen=True)
class Summary:
    mean: float
    deviation: float
    """The sample standard deviation; NaN for one value."""
    count: int


def summarise(values: Sequence[float]) -> Summary:
    deviation = float(np.std(values, ddof=1)) if len(values) > 1 else float("nan")
    return Summary(float(np.mean(values)), deviation, len(values))


def t_test(first: Summary, second: Summary) -> tuple[float, int, float] | None:
    """Student's t, degrees of freedom and two-sided p. None with one seed, or with no variance."""
    if min(first.count, second.count) < 2 or first.deviation + second.deviation < 1e-12:
        return None
    t, p = stats.ttest_ind_from_stats(*astuple(first), *astuple(second))
    return float(t), first.count + second.count - 2, float(p)


def percentiles(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The percentage of the sorted `reference` below each value, with ties counting half."""
    return (
        50 * (reference.searchsorted(values) + reference.searchsorted(values, "right")) / len(reference)
    )


def figure(value: float) -> str:
    """Counts in full, and other numbers to three decimals unless that would hide them."""
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:,.0f}"
    small = 1e-9 < abs(value) < 0.001
    return np.format_float_positional(value, 2, fractional=False) if small else f"{value:z.3f}"


def measured_predictions(run: Run) -> pd.DataFrame:
    table = with_groups(run, run.table("predictions"))
    return as_measured(
        table[table["split"] == "test"], run.config.target, run.metrics.calibration.prior_shift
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
