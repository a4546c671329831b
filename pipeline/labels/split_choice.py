"""The split of a folder whose user names none: by time where the dates allow it, else at random."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from msabert.pipeline.labels.splits import UNPLACED, Placement, SplitCandidates, place, starts_of
from msabert.storage.labels.labels import SPLITS, SplitInfo

LEAST_YEARS = 2.5
"""Between the ends of the middle 90% of the dates. A week's applications were filed within less."""
LEAST_SHARE = 1 / 3
"""Of the share that a split should have of each outcome's patents."""
LEAST_LABELLED = 30
"""An outcome with fewer labels has no say."""


def choose_split(candidates: SplitCandidates, at_random: SplitInfo) -> Placement:
    nowhere, frame = np.full(len(candidates.frame), UNPLACED, np.int8), candidates.frame
    labelled = candidates.labelled.any(axis=1).to_numpy()
    if not (reason := _against_time(frame["day"][labelled] if labelled.any() else frame["day"])):
        in_time = at_random.model_copy(update={"method": "time", "seed": 0})
        for info in _time_splits(candidates, in_time):
            placement = place(candidates, nowhere, info)
            if not (outcome := starved(candidates, placement)):
                return placement
        reason = f"a split by time would leave too few patents with {outcome} in one split"
    return place(candidates, nowhere, at_random.model_copy(update={"reason": reason}))


def starved(candidates: SplitCandidates, placement: Placement) -> str | None:
    """The first outcome of which a split has far less than its share."""
    for name, known in _outcomes(candidates).items():
        splits = placement.splits[known & (placement.splits >= 0)]
        shares = np.bincount(splits, minlength=len(SPLITS)) / max(1, len(splits))
        if (shares < LEAST_SHARE * np.array(placement.info.shares)).any():
            return name
    return None


def _outcomes(candidates: SplitCandidates) -> dict[str, np.ndarray]:
    found = {str(n): c.to_numpy() for n, c in candidates.labelled.items() if c.sum() >= LEAST_LABELLED}
    return found or {"a label": np.ones(len(candidates.frame), bool)}


def _against_time(days: pd.Series) -> str:
    if (dated := days.dropna()).empty or len(dated) < len(days) / 2:
        return f"{len(days) - len(dated):,} of {len(days):,} patents have no date"
    if (dated.quantile(0.95) - dated.quantile(0.05)).days < 365 * LEAST_YEARS:
        return f"nine in ten of the patents' dates lie within {LEAST_YEARS} years"
    return "the patents have fewer than three different dates" if dated.nunique() < 3 else ""


def _time_splits(candidates: SplitCandidates, info: SplitInfo) -> Iterator[SplitInfo]:
    """By the shares of all labelled patents, and then by those of each outcome, the latest first."""
    days = candidates.frame["day"].to_numpy("datetime64[D]")
    dated, groups = ~np.isnat(days), (candidates.labelled.any(axis=1), *_outcomes(candidates).values())
    pooled, *others = (starts_of(days[dated], np.array(known)[dated], info.shares) for known in groups)
    for starts in dict.fromkeys([pooled, *sorted(others, reverse=True)]):
        yield info.model_copy(update={"starts": starts})
