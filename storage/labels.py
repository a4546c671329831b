"""`labels.parquet`: a row per patent, with its tasks and join report in the file's metadata."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import pandas as pd
import pyarrow as pa

from msabert.errors import DamagedError, MsabertError
from msabert.storage.dataset import Dataset
from msabert.storage.folder import Record, Stored, parse_record

FILE = "labels.parquet"
SPLITS = ("train", "validation", "test")
TaskKind = Literal["binary", "multiclass", "regression"]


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
    reserved: dict[str, str] = {}
    """The splits of patents that were placed once and have no row now."""


class LabelInfo(Stored):
    tasks: list[Task]
    split: SplitInfo | None = None
    report: JoinReport = JoinReport()


@dataclass(frozen=True)
class Labels:
    frame: pd.DataFrame
    """`id`, `split`, `group` (patents that must stay together), `filing_year`, and the labels."""
    info: LabelInfo

    def task(self, name: str) -> Task:
        for task in self.info.tasks:
            if name in (task.name, task.column):
                return task
        known = ", ".join(task.name for task in self.info.tasks) or "none"
        raise MsabertError(f"There are no labels for the task {name}. Tasks here: {known}.")


def has_labels(dataset: Dataset) -> bool:
    return dataset.root.exists(FILE)


def read_labels(dataset: Dataset) -> Labels:
    if not has_labels(dataset):
        raise MsabertError(f"{dataset} has no labels. Run `msabert build-labels --data {dataset}`.")
    table = dataset.root.read_table(FILE)
    if b"msabert" not in (metadata := table.schema.metadata or {}):
        raise DamagedError(dataset.root.at(FILE))
    info = parse_record(LabelInfo, metadata[b"msabert"], dataset.root.at(FILE))
    return Labels(table.to_pandas(), info)


def write_labels(dataset: Dataset, labels: Labels) -> None:
    table = pa.Table.from_pandas(labels.frame, preserve_index=False)
    metadata = {**table.schema.metadata, b"msabert": labels.info.model_dump_json().encode()}
    dataset.root.write_table(FILE, table.replace_schema_metadata(metadata))
