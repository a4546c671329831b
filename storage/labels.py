"""`labels.parquet`: a row per patent, with its tasks and join report in the file's metadata."""

from dataclasses import dataclass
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


class LabelInfo(Stored):
    tasks: list[Task]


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
