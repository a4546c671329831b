"""Run folders. A run predicts one task, needs no data folder, and is finished once it has metrics."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import safetensors.numpy
from safetensors import SafetensorError

from msabert.errors import DamagedError, ForeignFileError, MsabertError, NewerFormatError
from msabert.notices import warn
from msabert.settings.training import Model
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import MARK, Folder, Record, Stored, Unit, fingerprint, remove_files
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.labels.labels import Task
from msabert.storage.runs.recipe import Recipe

CONFIG = "config.json"
METRICS = "metrics.json"
WEIGHTS = "model.safetensors"
TableName = Literal["predictions", "patents", "learned", "out_of_fold"]
FILES = (METRICS, CONFIG, WEIGHTS, *(f"{name}.parquet" for name in get_args(TableName)))
CONTROLS = "controls"
"""The member of a blend, and the baseline, that reads no text."""
GIVEN_TEXT = "given_text"
"""The member that corrects the controls' effects for what the text explains too."""
PLAIN_WORDS = "tf-idf without controls"
"""A baseline of the runs with controls, whose `tf-idf` reads the controls."""
Figures = dict[str, float]
"""`patents`, then `accuracy`, `balanced_accuracy`, `auc`, `average_precision`, `top5`, `log_loss`,
`ece`, or `mse`, `r2`, `mae`, `interval_coverage`. An undefined figure is absent."""


class DamagedRunError(DamagedError):
    remedy = "Copy the whole run folder, or train it again."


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

    @property
    def metric(self) -> str:
        """The figure on which models are chosen and judged."""
        return "auc" if len(self.classes) == 2 else "accuracy" if self.classes else "mse"


class Control(Record):
    """A fact that a run reads beside the text, and how its values become features."""

    name: str
    kind: Literal["number", "date", "category"]
    built_in: bool = False
    """`year` or `field`, which are read from the document if the input has no such column."""
    knots: list[float] = []
    """Quantiles of a number, between which its effect is linear. A date counts in years."""
    levels: list[str] = []
    """The values that are common enough for an effect of their own, the commonest first."""
    typical: float | str
    """The median, or the commonest category."""
    gaps: bool = False
    """Some labelled patents lack it, so that a missing value has an effect of its own."""


class Calibration(Record):
    """Fitted on the validation split."""

    weights: dict[str, float]
    """For each member, the factor on its log probabilities, or on its value."""
    prior_shift: float = 0.0
    """Added to the log odds of a balanced cohort to reach the population's rate."""
    interval: tuple[float, float] = (0.0, 0.0)
    """What to add to a value, before undoing any logarithm, for the ends of its 90% interval."""


class RunConfig(Stored):
    VERSION = 3

    model: Model
    task: str
    seed: int
    variant: str = ""
    """What sets it apart from the default, such as `best`, `gru-layers3` or `from-acceptance`."""
    preset: str | None = None
    changes: dict[str, Any] = {}
    """The settings that differ from the preset's, or from the defaults."""
    target: Target
    embedding: EmbeddingSpec | None = None
    """None for the models `tf-idf` and `controls`, whose `patents` table has no vectors."""
    recipe: Recipe
    controls: list[Control] = []
    trained_with: list[str] = []
    """Other tasks that shared the body. Each has a run folder of its own."""
    source_run: str | None = None
    source_task: str | None = None
    """For a transfer: the run whose frozen body this is, and what that run learned."""
    refit: bool = False
    folds: int = 0
    synthetic: bool = False
    shared: bool = False
    """It was exported without its patents: its tables hold only the validation scores."""
    data: str
    """Fingerprint of the task's patents, texts, labels and split. Only equal ones compare."""
    fingerprint: str = ""

    @property
    def label(self) -> str:
        """Shared by the runs of a task that differ only in their seed."""
        return "-".join(filter(None, (self.model, self.variant)))

    @property
    def tested_label(self) -> str:
        """Without `--refit` and `--folds`, which change no test figure."""
        return self.label.replace(
            "-refit" * self.refit + f"-folds{self.folds}" * bool(self.folds), "", 1
        )


class Epoch(Record):
    epoch: int
    train_loss: float
    validation_loss: float
    validation_accuracy: float | None = None


class Result(Record):
    validation: Figures = {}
    test: Figures


class Lead(Record):
    """How much better a model's figure is than another's on the same patents, with its 95% interval."""

    lead: float
    low: float | None = None
    high: float | None = None
    too_few: bool = False
    """There are too few patents, groups or patents of one class to judge by."""


class Tested(Result):
    """A model's figures beside its baselines'."""

    baselines: dict[str, Result]
    unfitted: dict[str, str] = {}
    """The baselines that could not be fitted, each with the reason."""
    leads: dict[str, Lead] = {}
    """Over each baseline, in the task's metric. That over `controls` is what the text adds."""


class RunMetrics(Stored, Tested):
    """Regression in logs is measured in logs, and a balanced cohort before its correction."""

    VERSION = 2

    pooled: Tested | None = None
    """With `--folds`: the out-of-fold figures of all labelled patents."""
    sections: dict[str, float] = {}
    """The share of the training patents that have each section."""
    members: dict[str, Result] = {}
    """Each member of a blend, alone."""
    calibration: Calibration
    history: list[Epoch] = []
    best_epoch: int | None = None
    section_weights: dict[str, float] = {}
    """Means over the test patents that have the section."""
    train_patents: int
    split: str = ""
    """`random`, `time` or `own`. Folds go forward in time under `time`. Early runs do not say."""
    class_shares: dict[str, float] = {}
    refit: bool = False
    note: str | None = None
    files: dict[str, str] = {}
    """The checksum of each of the run's files, and of the rest of this one. Early runs have none."""


@dataclass(frozen=True)
class Run:
    """Its tables:

    - `predictions`: validation and test patents. `id`, `split`, `label`, the columns of
      `RunModel.columns`, and each baseline's prediction as `baseline_<name>`, for two classes
      with `baseline_probability_<name>`.
    - `patents`: every labelled patent. `id`, `split`, `group`, `title`, `label`, `vector`.
    - `learned`: what the weights, the calibration or the encoder have seen.
    - `out_of_fold`: with `--folds`, a prediction for every patent.
    """

    folder: Folder
    config: RunConfig
    metrics: RunMetrics

    @property
    def name(self) -> str:
        return self.folder.url.rstrip("/").rpartition("/")[2]

    def require_network(self, purpose: str) -> None:
        if not self.config.embedding:
            raise MsabertError(
                f"{self.name} is a {self.config.model} model, with no document vectors for {purpose}. "
                "Take a run of another --model."
            )

    def table(self, name: TableName, columns: list[str] | None = None) -> pd.DataFrame:
        return self._read(name, columns).to_pandas()

    def learned(self, key: str) -> pa.ChunkedArray:
        """Empty for a key that came after the run."""
        return next(iter(self._read("learned", [key]).columns), pa.chunked_array([], pa.string()))

    def vectors(self) -> Iterator[np.ndarray]:
        """Blocks of (patents, width), in the order of the `patents` table."""
        try:
            for batch in self.folder.read_batches("patents.parquet", ["vector"]):
                yield np.array(batch["vector"].flatten()).reshape(len(batch), -1)
        except DamagedError as error:
            raise DamagedRunError(error.path) from None

    def weights(self) -> dict[str, np.ndarray]:
        try:
            return safetensors.numpy.load(
                self.folder.read_bytes(WEIGHTS, self.metrics.files.get(WEIGHTS))
            )
        except (DamagedError, SafetensorError):
            raise DamagedRunError(self.folder.at(WEIGHTS)) from None

    def _read(self, name: TableName, columns: list[str] | None) -> pa.Table:
        try:
            return self.folder.read_table(f"{name}.parquet", columns)
        except DamagedError as error:
            raise DamagedRunError(error.path) from None


def is_run(folder: Folder) -> bool:
    """Whether msabert wrote a run here, finished or not."""
    return any(folder.exists(name) and not folder.is_foreign(name) for name in FILES[:3])


def is_finished(folder: Folder) -> bool:
    return folder.exists(METRICS) and is_run(folder)


def is_foreign(runs: Folder, path: str) -> bool:
    """For `<run>/<file>`. Every run has the other files, so there a missing mark is damage."""
    name, _, file = path.partition("/")
    return runs.is_foreign(path) if file == FILES[-1] else not is_run(runs / name)


def require_free(folder: Folder) -> None:
    """Refuse a name under which a run would replace someone else's file."""
    if folder.fs.isfile(folder.url):
        raise ForeignFileError(folder.url)
    for name in FILES[-1:] if is_run(folder) else FILES:
        folder.require_ours(name)


def open_run(url: object) -> Run:
    folder = Folder(str(url).removeprefix("file://").rstrip("/"))
    if not is_finished(folder):
        raise MsabertError(
            f"{folder} is not a finished run: it has no {METRICS} that msabert wrote. "
            "Give a folder such as DATA/runs/cpc-section-msabert-seed0, which `msabert train` makes."
        )
    try:
        return Run(
            folder, folder.read_record(CONFIG, RunConfig), folder.read_record(METRICS, RunMetrics)
        )
    except DamagedError as error:
        raise DamagedRunError(error.path) from None


def find_run(dataset: Dataset, url: str) -> Run:
    """A run folder, or a run of the data folder by its name, which the settings have made a path."""
    parent, name = os.path.split(url)
    by_name = parent == os.getcwd() and not Folder(url).exists() and is_finished(dataset.runs / name)
    return open_run(dataset.runs / name if by_name else url)


def run_folders(root: Folder) -> list[Folder]:
    return [root / name for name in root.names() if is_finished(root / name)]


def runs_state(folders: Iterable[Folder]) -> str:
    """Changes whenever one of them is trained again."""
    return fingerprint([(f.url, f.exists(METRICS) and f.checksum_of(METRICS)) for f in folders])


def list_runs(dataset: Dataset) -> list[Run]:
    """A run from a later release is named and left out."""
    runs = []
    for folder in run_folders(dataset.runs):
        try:
            runs.append(open_run(folder))
        except NewerFormatError as error:
            warn(str(error))
    return runs


def units(place: str, dataset: Dataset) -> Iterator[Unit]:
    for folder in run_folders(dataset.root / place):
        yield Unit(partial(_check, folder), (folder.at(METRICS),))


def _check(folder: Folder) -> None:
    run = open_run(folder)
    run.weights()
    for name in get_args(TableName)[: None if run.config.folds and not run.config.shared else -1]:
        for _ in folder.read_batches(f"{name}.parquet"):
            pass
    for file, sha256 in run.metrics.files.items():
        if sha256 != (_seal(folder.read_bytes(file)) if file == METRICS else folder.checksum_of(file)):
            raise DamagedRunError(folder.at(file))


def _seal(metrics: str | bytes) -> str:
    return fingerprint(json.loads(metrics) | {"files": None})


def dataset_of(run: Run) -> Dataset | None:
    """The data folder in which the run lies, unless it has been moved."""
    dataset = Dataset.at(run.folder.url.rsplit("/", 2)[0])
    return dataset if dataset.exists() else None


def vector_column(vectors: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), vectors.shape[1])


def aside(dataset: Dataset, name: str, config: RunConfig) -> Folder:
    return dataset.root / "earlier-runs" / f"{name}-{config.fingerprint[:8]}"


def replace_run(
    dataset: Dataset,
    run: Run,
    weights: dict[str, np.ndarray],
    tables: dict[TableName, Iterable[pa.Table]],
) -> tuple[Run, Folder]:
    """The run that has the name stays until this one is whole, and then moves to `earlier-runs/`."""
    require_free(kept := aside(dataset, run.name, open_run(run.folder).config))
    staged = write_run(
        replace(run, folder=aside(dataset, f"{run.name}-new", run.config)), weights, tables
    )
    for source, target in ((run.folder, kept), (staged.folder, run.folder)):
        target.remove(METRICS)
        target.remove(FILES[-1])
        for name in filter(source.exists, reversed(FILES)):
            target.link(name, source.at(name))
    remove_files(map(staged.folder.at, FILES), dataset.root)
    return replace(staged, folder=run.folder), kept


def write_run(
    run: Run, weights: dict[str, np.ndarray], tables: dict[TableName, Iterable[pa.Table]]
) -> Run:
    folder = run.folder
    require_free(folder)
    folder.remove(METRICS)
    folder.remove(FILES[-1])
    content = safetensors.numpy.save(weights, {MARK: str(RunConfig.VERSION)})
    files = {WEIGHTS: folder.write_bytes(WEIGHTS, content)}
    for name, pieces in tables.items():
        file = f"{name}.parquet"
        files[file] = folder.write_tables(file, pieces, version=RunConfig.VERSION)
    files[CONFIG] = folder.write_record(CONFIG, run.config)
    files[METRICS] = _seal(run.metrics.model_dump_json())
    folder.write_record(METRICS, metrics := run.metrics.model_copy(update={"files": files}))
    return Run(folder, run.config, metrics)
