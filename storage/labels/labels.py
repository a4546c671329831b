"""`labels.parquet` and `cohort.parquet`: a row per patent, with a report in the file's metadata."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import pandas as pd
import pyarrow as pa

from msabert.notices import MsabertError, Remedy
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.records import Record, Stored
from msabert.storage.patents.catalogue import Catalogue

FILE = "labels.parquet"
SPLITS = ("train", "validation", "test")
CLASSES_SHOWN = 8
TaskKind = Literal["binary", "multiclass", "regression"]

COHORT = "cohort.parquet"


class Task(Record):
    name: str
    column: str
    kind: TaskKind
    meaning: str
    """One or two sentences, shown beside every score."""
    log: bool = False
    """Learn log(1 + value). The column holds the values as given."""
    population_rate: float | None = None
    """The share of class 1 before a balanced cohort was drawn."""
    synthetic: bool = False


class Step(Record):
    name: str
    kept: int
    left: dict[str, int] = {}
    """How many of the patents that the step before kept left here, by reason."""

    @property
    def reasons(self) -> str:
        return "; ".join(f"{count:,} {reason}" for reason, count in self.left.items())


class Join(Record):
    """The way from all held patents to those that one source labels."""

    source: str
    steps: list[Step]
    notes: list[str] = []
    """Unreadable lines, repeated rows, columns that are no task. May quote the user's files."""


class Balance(Record):
    task: str
    labelled: dict[str, int]
    """Labelled patents by split."""
    classes: dict[str, int] = {}
    """Patents by class, commonest first. Empty for a regression task."""
    mean: float | None = None
    deviation: float | None = None

    @property
    def shares(self) -> str:
        total, shown = sum(self.classes.values()), list(self.classes.items())[:CLASSES_SHOWN]
        more = f" and {len(self.classes) - len(shown):,} more" if len(self.classes) > len(shown) else ""
        return ", ".join(f"{name}: {count / total:.0%}" for name, count in shown) + more


class GrantRate(Record):
    """The shares of all triadic families first filed in the US in `year` that have a grant."""

    year: int
    families: int
    uspto: float
    epo: float
    jpo: float


class JoinReport(Record):
    joins: list[Join] = []
    balance: list[Balance] = []
    grant_rates: list[GrantRate] = []
    last_year: int | None = None
    """The last filing year that gets an acceptance label."""


class SplitInfo(Record):
    method: str
    shares: tuple[float, float, float]
    seed: int
    starts: tuple[date, date] | None = None
    """In a time split, the first day of validation and of test."""
    reason: str = ""
    """Why a split that nobody chose is random."""
    reserved: dict[str, str] = {}
    """The splits of patents that were placed once and have no row now."""


class LabelInfo(Stored):
    tasks: list[Task]
    split: SplitInfo | None = None
    report: JoinReport = JoinReport()
    tables: list[str] | None = None
    """The checksum of each of the user's tables that were joined. Early releases stored none."""


@dataclass(frozen=True)
class Labels:
    frame: pd.DataFrame
    """`id`, `split`, `group` (patents that must stay together), `filing_year`, and the labels."""
    info: LabelInfo

    def held(self, catalogue: Catalogue, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """The rows of the patents that are held, indexed and sorted by position."""
        positions = catalogue.find(self.frame["id"])
        frame = self.frame if columns is None else self.frame.reindex(columns=columns)
        frame = frame.set_axis(positions)
        return (frame if (positions >= 0).all() else frame[positions >= 0]).sort_index()

    def task(self, name: str) -> Task:
        """By its name or its column, or else by the name that it has in the user's table."""
        for task in self.info.tasks:
            if name in (task.name, task.column):
                return task
        for key in (name_key(name), name_key(f"user_{name}")):
            if found := [task for task in self.info.tasks if name_key(task.name) == key]:
                return found[0]
        known = ", ".join(task.name for task in self.info.tasks) or "none"
        raise MsabertError(f"There are no labels for the task {name}. Tasks here: {known}.")


def name_key(name: str) -> str:
    """Names that differ only in letter case, or in hyphens and underscores, are one name."""
    return name.casefold().replace("-", "_")


def labels_state(dataset: Dataset) -> str:
    return dataset.root.checksum_of(FILE) if has_labels(dataset) else ""


def has_labels(dataset: Dataset) -> bool:
    return dataset.root.exists(FILE) and not dataset.root.is_foreign(FILE)


def read_labels(dataset: Dataset, columns: list[str] | None = None) -> Labels:
    if not has_labels(dataset):
        dataset.root.require_ours(FILE)
        raise MsabertError(
            f"{dataset} has no labels.", Remedy("Run {command}.", command="build-labels", data=dataset)
        )
    table, info = dataset.root.read_described(FILE, LabelInfo, columns)
    return Labels(table.to_pandas(), info)


def read_label_info(dataset: Dataset) -> LabelInfo:
    return dataset.root.read_described(FILE, LabelInfo, [])[1]


def write_labels(dataset: Dataset, labels: Labels) -> None:
    dataset.root.require_ours(FILE)
    table = pa.Table.from_pandas(labels.frame, preserve_index=False, nthreads=1)
    dataset.root.write_table(FILE, table, labels.info)


class CohortInfo(Stored):
    edition: str
    rule: str
    """Of acceptance; empty for a cohort from the USPTO's tables."""
    first_year: int
    last_year: int
    seed: int
    balanced: bool
    population_rates: dict[str, float]
    """By rule, the share of class 1 among the patents of these years."""
    report: JoinReport


def _has_cohort(dataset: Dataset) -> bool:
    return dataset.root.exists(COHORT) and not dataset.root.is_foreign(COHORT)


def read_cohort(dataset: Dataset) -> pd.DataFrame | None:
    """`id`, `filing_year`, and the label by which the patents were chosen."""
    return (
        dataset.root.read_described(COHORT, CohortInfo)[0].to_pandas() if _has_cohort(dataset) else None
    )


def read_cohort_info(dataset: Dataset) -> CohortInfo | None:
    return dataset.root.read_described(COHORT, CohortInfo, [])[1] if _has_cohort(dataset) else None


def write_cohort(dataset: Dataset, frame: pd.DataFrame, info: CohortInfo) -> None:
    dataset.root.require_ours(COHORT)
    dataset.root.write_table(COHORT, pa.Table.from_pandas(frame, preserve_index=False), info)
