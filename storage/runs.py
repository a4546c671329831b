"""Run folders. A run predicts one task, needs no data folder, and is finished once it has metrics."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import safetensors.numpy
from safetensors import SafetensorError

from msabert.errors import DamagedError, MsabertError
from msabert.settings.training import Model, Recipe
from msabert.storage.dataset import Dataset
from msabert.storage.embeddings import EmbeddingSpec
from msabert.storage.folder import FORMAT_VERSION, Folder, Record, Stored
from msabert.storage.labels import Task

CONFIG = "config.json"
METRICS = "metrics.json"
WEIGHTS = "model.safetensors"
TableName = Literal["predictions", "patents", "learned", "out_of_fold"]
Figures = dict[str, float]
"""`patents`, then `accuracy`, `balanced_accuracy`, `auc`, `top5`, `log_loss`, `ece`, or `mse`, `r2`,
`mae`, `interval_coverage`. A figure that is undefined on these patents is absent."""


class Target(Record):
    """A task as a model sees it."""

    task: Task
    classes: list[int] | list[str] = []
    """Empty for regression. The second class of a binary task is the positive one."""
    centre: float = 0.0
    spread: float = 1.0
    """A regression's outputs are in units of `spread` from `centre`, after any logarithm."""
    limits: tuple[float, float] = (0.0, 0.0)
    """The range of the training labels, which no value or interval leaves."""


class Calibration(Record):
    """Fitted on the validation split."""

    weights: dict[str, float]
    """For `network`, `kernel` and `words`: the factor on its log probabilities, or on its value."""
    prior_shift: float = 0.0
    """Added to the log odds of a balanced cohort to reach the population's rate."""
    interval: tuple[float, float] = (0.0, 0.0)
    """What to add to a value, before undoing any logarithm, for the ends of its 90% interval."""


class RunConfig(Stored):
    model: Model
    task: str
    seed: int
    variant: str = ""
    """What sets it apart from the default, such as `best`, `gru-layers3` or `from-acceptance`."""
    preset: str | None = None
    changes: dict[str, Any] = {}
    """The settings that differ from the preset's, or from the defaults."""
    target: Target
    embedding: EmbeddingSpec
    recipe: Recipe
    trained_with: list[str] = []
    """Other tasks that shared the body. Each has a run folder of its own."""
    source_run: str | None = None
    source_task: str | None = None
    """For a transfer: the run whose frozen body this is, and what that run learned."""
    refit: bool = False
    folds: int = 0
    synthetic: bool = False
    data: str
    """Fingerprint of the task's patents, texts, labels and split. Only equal ones compare."""
    fingerprint: str = ""

    @property
    def label(self) -> str:
        """Shared by the runs of a task that differ only in their seed."""
        return "-".join(filter(None, (self.model, self.variant)))


class Epoch(Record):
    epoch: int
    train_loss: float
    validation_loss: float
    validation_accuracy: float | None = None


class Result(Record):
    validation: Figures = {}
    test: Figures


class RunMetrics(Stored, Result):
    """Regression in logs is measured in logs, and a balanced cohort before its correction."""

    baselines: dict[str, Result]
    """`majority` or `mean`, `filing-year`, `year-by-field` and `tf-idf`, where each applies."""
    members: dict[str, Result] = {}
    """Each member of a blend, alone."""
    calibration: Calibration
    history: list[Epoch] = []
    best_epoch: int | None = None
    section_weights: dict[str, float] = {}
    """Means over the test split."""
    train_patents: int
    class_shares: dict[str, float] = {}
    refit: bool = False
    note: str | None = None


@dataclass(frozen=True)
class Run:
    """Its tables:

    - `predictions`: validation and test patents. `id`, `split`, `label`, the columns of
      `RunModel.columns`, and each baseline's prediction as `baseline_<name>`.
    - `patents`: every labelled patent. `id`, `split`, `title`, `label`, `vector`.
    - `learned`: what the weights, the calibration or the encoder have seen.
    - `out_of_fold`: with `--folds`, a prediction for every patent.
    """

    folder: Folder
    config: RunConfig
    metrics: RunMetrics

    @property
    def name(self) -> str:
        return self.folder.url.rstrip("/").rpartition("/")[2]

    def table(self, name: TableName, columns: list[str] | None = None) -> pd.DataFrame:
        return self._read(name, columns).to_pandas()

    def vectors(self) -> np.ndarray:
        """(patents, width), in the order of the `patents` table."""
        column = self._read("patents", ["vector"])["vector"].combine_chunks()
        return np.array(column.flatten()).reshape(len(column), -1)

    def weights(self) -> dict[str, np.ndarray]:
        try:
            return safetensors.numpy.load(self.folder.read_bytes(WEIGHTS))
        except (DamagedError, SafetensorError):
            raise damaged(self.folder.at(WEIGHTS)) from None

    def _read(self, name: TableName, columns: list[str] | None) -> pa.Table:
        try:
            return self.folder.read_table(f"{name}.parquet", columns)
        except DamagedError as error:
            raise damaged(error.path) from None


def damaged(path: str) -> MsabertError:
    return MsabertError(f"{path} is missing or damaged. Copy the whole run folder, or train it again.")


def is_finished(folder: Folder) -> bool:
    return folder.exists(METRICS)


def open_run(url: object) -> Run:
    folder = Folder(str(url).removeprefix("file://").rstrip("/"))
    if not is_finished(folder):
        raise MsabertError(
            f"{folder} is not a finished run: it has no {METRICS}. "
            "Give a folder such as DATA/runs/cpc-section-msabert-seed0, which `msabert train` makes."
        )
    try:
        return Run(
            folder, folder.read_record(CONFIG, RunConfig), folder.read_record(METRICS, RunMetrics)
        )
    except DamagedError as error:
        raise damaged(error.path) from None


def list_runs(dataset: Dataset) -> list[Run]:
    folders = (dataset.runs / name for name in dataset.runs.names())
    return [open_run(folder) for folder in folders if is_finished(folder)]


def dataset_of(run: Run) -> Dataset | None:
    """The data folder in which the run lies, unless it has been moved."""
    dataset = Dataset.at(run.folder.url.rsplit("/", 2)[0])
    return dataset if dataset.exists() else None


def vector_column(vectors: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), vectors.shape[1])


def set_aside(dataset: Dataset, run: Run) -> Folder:
    """Keep a finished run in `earlier-runs/`, so that another can take its name."""
    kept = dataset.root / "earlier-runs" / f"{run.name}-{run.config.fingerprint[:8]}"
    for name in sorted(run.folder.names(), key=lambda name: name == METRICS):
        if run.folder.fs.isfile(run.folder.at(name)):
            kept.link(name, run.folder.at(name))
    run.folder.remove(METRICS)
    return kept


def write_run(run: Run, weights: dict[str, np.ndarray], tables: dict[TableName, pa.Table]) -> None:
    folder = run.folder
    folder.remove(METRICS)
    folder.remove("out_of_fold.parquet")
    version = {"format_version": str(FORMAT_VERSION)}
    folder.write_bytes(WEIGHTS, safetensors.numpy.save(weights, version))
    for name, table in tables.items():
        folder.write_table(f"{name}.parquet", table)
    folder.write_record(CONFIG, run.config)
    folder.write_record(METRICS, run.metrics)
