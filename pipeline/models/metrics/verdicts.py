"""The one rule for "beats": the whole 95% interval of the paired lead lies above zero.

Each metric is written as the mean of a score per patent, so one paired t-interval serves them all.
For the AUC those scores are DeLong's placements.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from msabert.pipeline.models.metrics.figures import NAMES, figure
from msabert.storage.runs.records import CONTROLS, PLAIN_WORDS, Lead, Target, Tested

LEAST_EVIDENCE = 5
ONE_CLASS = "cannot be judged, as all test patents are of one class"


@dataclass(frozen=True)
class PatentScores:
    values: np.ndarray
    """Higher is better, and their mean is the metric: the MSE with its sign turned."""
    groups: np.ndarray
    """A number for each patent. Those of one invention are no independent evidence."""
    evidence: int
    """How many groups there are, or for the AUC how many hold the rarer class."""
    bounds: tuple[float, float]

    def __sub__(self, other: "PatentScores") -> "PatentScores":
        reach = self.bounds[1] - self.bounds[0]
        return replace(self, values=self.values - other.values, bounds=(-reach, reach))

    def interval(self) -> Lead:
        mean = round(float(self.values.mean()), 12)
        if self.evidence < LEAST_EVIDENCE:
            return Lead(lead=mean, too_few=True)
        sums = np.bincount(self.groups, self.values - mean)
        error = np.sqrt((sums**2).sum() * len(sums) / (len(sums) - 1)) / len(self.values)
        margin = stats.t.ppf(0.975, self.evidence - 1) * error
        low, high = np.clip([mean - margin, mean + margin], *self.bounds).tolist()
        return Lead(lead=mean, low=low, high=high)


def patent_scores(
    seeds: Sequence[pd.DataFrame], target: Target, baseline: str | None = None
) -> PatentScores | None:
    """Averaged over the seeds' predictions. None where the metric is undefined or was not stored."""
    first, label = seeds[0], seeds[0]["label"]
    groups = pd.factorize(first["group"])[0] if "group" in first else np.arange(len(first))
    if target.metric == "auc":
        column = f"baseline_probability_{baseline}" if baseline else "probability"
        positive = (label.astype(str) == str(target.classes[1])).to_numpy()
        periods = first.groupby(first.get("period", np.zeros(len(first)))).indices.values()
        if (
            not (mixed := [rows for rows in periods if np.ptp(1 * positive[rows])])
            or column not in first
        ):
            return None
        placements = [
            np.concatenate([_placements(positive[r], frame[column].to_numpy(float)[r]) for r in mixed])
            for frame in seeds
        ]
        groups, positive = pd.factorize(groups[rows := np.concatenate(mixed)])[0], positive[rows]
        fewest = min(len(np.unique(groups[side])) for side in (positive, ~positive))
        return PatentScores(np.mean(placements, axis=0), groups, fewest, (0, 1))
    column = f"baseline_{baseline}" if baseline else "prediction"
    scores = [
        frame[column].astype(str) == label.astype(str)
        if target.classes
        else -((frame[column] - label) ** 2)
        for frame in seeds
    ]
    values = np.mean([score.to_numpy(float) for score in scores], axis=0)
    return PatentScores(values, groups, groups.max() + 1, (0, 1) if target.classes else (-np.inf, 0))


def leads_over(names: Sequence[str], seeds: Sequence[pd.DataFrame], target: Target) -> dict[str, Lead]:
    """The paired lead over each of these baselines."""
    ours = patent_scores(seeds, target)
    theirs = {name: patent_scores(seeds[:1], target, name) for name in names}
    return {name: (ours - other).interval() for name, other in theirs.items() if ours and other}


def full_name(baseline: str, tested: Tested) -> str:
    with_controls = baseline == "tf-idf" and bool({CONTROLS, PLAIN_WORDS} & tested.baselines.keys())
    return baseline + (" with controls" if with_controls else "")


def verdict(lead: Lead | None, other: str) -> str:
    if lead is None:
        return ONE_CLASS
    if lead.too_few:
        return f"cannot be set against {other}: the patents are too few to judge"
    if lead.lead <= 0:
        return f"does not beat {other}" + (", and is clearly worse" if (lead.high or 0) < 0 else "")
    if lead.low is None:
        return f"is ahead of {other}, but no interval can be given"
    return f"beats {other}" if lead.low > 0 else f"is ahead of {other}, but within sampling error"


def lead_text(lead: Lead, target: Target) -> str:
    """Such as `AUC +0.021, 95% interval -0.004 to 0.046`."""
    sign, note = (-1, "; lower is better") if target.metric == "mse" else (1, "")
    text = (
        f"{NAMES[target.metric]} {'+' if sign * lead.lead >= 0 else ''}{figure(sign * lead.lead + 0.0)}"
    )
    if lead.low is None or lead.high is None:
        return text + note
    low, high = sorted([sign * lead.low, sign * lead.high])
    return f"{text}, 95% interval {figure(low)} to {figure(high)}{note}"


def _placements(positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each patent's share of rightly ordered pairs, weighted so that their variance is DeLong's."""
    ranks, shares = stats.rankdata(scores), np.empty(len(scores))
    for side in (positive, ~positive):
        shares[side] = (ranks[side] - stats.rankdata(scores[side])) / (~side).sum()
    shares = np.where(positive, shares, 1 - shares)
    auc = shares[positive].mean()
    return auc + (shares - auc) / np.where(positive, positive.mean(), 1 - positive.mean())
