"""Run folders. A run predicts one task, needs no data folder, and is finished once it has metrics."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import safetensors.numpy
from safetensors import SafetensorError

from msabert.notices import DamagedError, ForeignFileError, MsabertError, NewerFormatError, Remedy, warn
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.folder import Folder, Unit, remove_files
from msabert.storage.base.records import MARK
from msabert.storage.runs.records import RunConfig, RunMetrics

CONFIG = "config.json"
METRICS = "metrics.json"
WEIGHTS = "model.safetensors"
REMOVED = "(removed) "
"""With a number, it stands in a run's tables for a patent that was removed from the data folder."""
TableName = Literal["predictions", "patents", "learned", "out_of_fold"]
FILES = (METRICS, CONFIG, WEIGHTS, *(f"{name}.parquet" for name in get_args(TableName)))


class DamagedRunError(DamagedError):
    remedy = Remedy("Copy the whole run folder, or train it again.")


@dataclass(frozen=True)
class Run:
    """Its tables:

    - `predictions`: validation and test patents. `id`, `split`, `label`, the columns of
      `RunModel.columns`, and each baseline's prediction as `baseline_<name>`, for two classes
      with `baseline_probability_<name>`.
    - `patents`: every labelled patent. `id`, `split`, `group`, `title`, `label`, `vector`.
    - `learned`: what the weights, the calibration or the encoder have seen.
    - `out_of_fold`: with `--folds`, a prediction for every patent. For labelled ones also each
      `baseline_column`: the second of two classes' probability, or else the prediction. Early runs
      lack those.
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
                f"{self.name} is a {self.config.model} model, with no document vectors for {purpose}.",
                Remedy("Take a run of another {model}."),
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


def baseline_column(name: str) -> str:
    """In `out_of_fold`. Stata takes the name as it is."""
    return f"baseline_{name}".replace("-", "_").replace(" ", "_")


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
            f"{folder} is not a finished run: it has no {METRICS} that msabert wrote.",
            Remedy(
                "Give a folder such as DATA/runs/cpc-section-msabert-seed0, which {command} makes.",
                command="train",
            ),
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


def dataset_around(run: str) -> Dataset:
    return Dataset.at(run.rstrip("/").rsplit("/", 2)[0])


def dataset_of(run: Run) -> Dataset | None:
    """The data folder in which the run lies, unless it has been moved."""
    dataset = dataset_around(run.folder.url)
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


def rewrite_run(
    run: Run, weights: dict[str, np.ndarray], tables: dict[TableName, Iterable[pa.Table]]
) -> None:
    """The run stays whole throughout: a file has no checksum while it is being replaced."""
    names = [f"{name}.parquet" for name in tables]
    files = {name: sha256 for name, sha256 in run.metrics.files.items() if name == CONFIG}
    _write_metrics(run, files)
    content = safetensors.numpy.save(weights, {MARK: str(run.config.format_version)})
    files[WEIGHTS] = run.folder.write_bytes(WEIGHTS, content)
    for name, pieces in zip(names, tables.values(), strict=True):
        files[name] = run.folder.write_tables(name, pieces, version=run.config.format_version)
    _write_metrics(run, files)


def _write_metrics(run: Run, files: dict[str, str]) -> RunMetrics:
    files = files | {METRICS: _seal(run.metrics.model_dump_json())}
    run.folder.write_record(METRICS, metrics := run.metrics.model_copy(update={"files": files}))
    return metrics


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
    return Run(folder, run.config, _write_metrics(run, files))
