"""`evaluations/`: what `evaluate` measured on this data folder."""

import re
from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder, Unit
from msabert.storage.base.records import Stored
from msabert.storage.runs.records import Target, Tested
from msabert.storage.runs.runs import METRICS

NAME = r"[^/]+-[0-9a-f]{8}-(test|all)"
PREDICTIONS = "predictions.parquet"


class Evaluation(Stored, Tested):
    run: str
    """Where the run lay."""
    model: str
    task: str
    on: str
    target: Target | None = None


def write_evaluation(
    dataset: Dataset, name: str, evaluation: Evaluation, predictions: pa.Table
) -> Folder:
    folder = dataset.root / "evaluations" / name
    folder.write_table(PREDICTIONS, predictions)
    folder.write_record(METRICS, evaluation)
    return folder


def list_evaluations(dataset: Dataset) -> list[Evaluation]:
    return [folder.read_record(METRICS, Evaluation) for folder in finished(dataset)]


def evaluations_of(dataset: Dataset, run: str) -> list[str]:
    """The files of the evaluations of this run folder."""
    found = (f for f in finished(dataset) if f.read_record(METRICS, Evaluation).run == run)
    return [folder.at(name) for folder in found for name in (METRICS, PREDICTIONS)]


def units(dataset: Dataset) -> Iterator[Unit]:
    def check(folder: Folder) -> None:
        folder.read_record(METRICS, Evaluation)
        folder.read_table(PREDICTIONS)

    for folder in finished(dataset):
        yield Unit(partial(check, folder), (folder.at(METRICS), folder.at(PREDICTIONS)))


def finished(dataset: Dataset) -> list[Folder]:
    root = dataset.root / "evaluations"
    return [root / n for n in root.names() if re.fullmatch(NAME, n) and root.exists(f"{n}/{METRICS}")]
