"""What one source of labels gives, and the count of how it got there."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from msabert.notices import MsabertError
from msabert.settings.labels import Years
from msabert.storage.labels.labels import Join, Step, Task

SHOWN = 3


@dataclass(frozen=True)
class Joined:
    frame: pd.DataFrame
    """Label columns, indexed by id. A patent without labels may lack a row."""
    tasks: list[Task]
    join: Join


@dataclass(frozen=True)
class Found:
    """All that one source says about the held patents."""

    joins: list[Joined]
    families: pd.Series = field(default_factory=lambda: pd.Series(dtype="string"))
    """By id, with a row for each family of a patent."""
    subclasses: pd.Series = field(default_factory=lambda: pd.Series(dtype="string"))
    """For the patents whose documents have no code."""
    class_notes: list[str] = field(default_factory=list)
    own: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["family", "split"]))
    """By id, with a row for each of a table's: the families and splits that the user gives."""
    report: dict[str, Any] = field(default_factory=dict)
    """Further fields of the join report."""


class Funnel:
    """Narrows a set of patents step by step, and counts each that leaves under its first reason."""

    def __init__(self, index: pd.Index, start: str = "patents held") -> None:
        self.kept = pd.Series(True, index=index)
        self.steps = [Step(name=start, kept=len(index))]

    def step(self, name: str, reasons: Mapping[str, pd.Series]) -> None:
        left = {}
        for reason, applies in reasons.items():
            leaving = self.kept & applies.fillna(False).astype(bool)
            self.kept &= ~leaving
            if count := int(leaving.sum()):
                left[reason] = count
        self.steps.append(Step(name=name, kept=int(self.kept.sum()), left=left))

    def within(self, year: pd.Series, years: Years, cut_off: int | None = None) -> None:
        """`cut_off` is the last year unless the user names one."""
        reasons = {"filing year unknown": year.isna()}
        if years.first:
            reasons[f"filed before {years.first}"] = year < years.first
        if years.last:
            reasons[f"filed after {years.last}"] = year > years.last
        elif cut_off:
            reasons[f"too recent: filed after {cut_off}"] = year > cut_off
        self.step("in the filing years", reasons)


def agreed(values: pd.Series) -> tuple[pd.Series, pd.Series]:
    """One value per index entry, and whether it is disputed: null then, as its repeats differ."""
    known = values.dropna()
    repeated = known.index.duplicated(keep=False)
    repeats = known[repeated].groupby(level=0)
    disputed = repeats.nunique() > 1
    return pd.concat([known[~repeated], repeats.first()[~disputed]]), disputed


def no_match(name: str, theirs: Iterable[object], ours: Iterable[str], advice: str) -> MsabertError:
    def first(values: Iterable[object]) -> str:
        return ", ".join(str(v)[:40] for _, v in zip(range(SHOWN), values, strict=False)) or "none"

    return MsabertError(
        f"No patent number in {name} matches a held patent. It has {first(theirs)}; "
        f"the data folder has {first(ours)}. {advice}"
    )
