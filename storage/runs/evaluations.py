"""`evaluations/` and `baselines/`: what trained and simple models measured on this data folder."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
import pyarrow as pa

from msabert.notices import DamagedError
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder, Unit
from msabert.storage.base.records import Stored
from msabert.storage.runs.records import Result, Target, Tested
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


class BaselineResults(Stored):
    results: dict[str, Result]
    unfitted: dict[str, str] = {}


@dataclass(frozen=True)
class Baselines:
    results: dict[str, Result]
    predictions: pd.DataFrame
    """`id`, and `baseline_<name>` for each, on the validation and test splits."""
    unfitted: dict[str, str]

    def without(self, model: str) -> "Baselines":
        """A baseline that is trained as a run is not compared with itself."""
        return replace(self, results={name: r for name, r in self.results.items() if name != model})


def read_baselines(dataset: Dataset, key: str) -> Baselines | None:
    folder = dataset.root / "baselines"
    try:
        record = folder.read_record(f"{key}.json", BaselineResults)
        return Baselines(
            record.results, folder.read_table(f"{key}.parquet").to_pandas(), record.unfitted
        )
    except DamagedError:
        return None


def write_baselines(dataset: Dataset, key: str, baselines: Baselines) -> None:
    folder = dataset.root / "baselines"
    folder.write_table(
        f"{key}.parquet", pa.Table.from_pandas(baselines.predictions, preserve_index=False)
    )
    folder.write_record(
        f"{key}.json", BaselineResults(results=baselines.results, unfitted=baselines.unfitted)
    )
