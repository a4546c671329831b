"""Comparisons over seeds, and ranks."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy import stats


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
