"""`evaluations/`: what `evaluate` measured on this data folder."""

import pyarrow as pa

from msabert.storage.dataset import Dataset
from msabert.storage.folder import Folder, Stored
from msabert.storage.runs import METRICS, Result


class Evaluation(Stored, Result):
    run: str
    """Where the run lay."""
    model: str
    task: str
    on: str
    baselines: dict[str, Result]


def write_evaluation(
    dataset: Dataset, name: str, evaluation: Evaluation, predictions: pa.Table
) -> Folder:
    folder = dataset.root / "evaluations" / name
    folder.write_table("predictions.parquet", predictions)
    folder.write_record(METRICS, evaluation)
    return folder


def list_evaluations(dataset: Dataset) -> list[Evaluation]:
    root = dataset.root / "evaluations"
    folders = (root / name for name in root.names())
    return [folder.read_record(METRICS, Evaluation) for folder in folders if folder.exists(METRICS)]
