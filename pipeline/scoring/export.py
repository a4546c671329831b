"""Tables for one's own analysis: labels, out-of-fold scores and document vectors."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from msabert.errors import MsabertError
from msabert.storage.catalogue import read_catalogue
from msabert.storage.dataset import Dataset
from msabert.storage.embedding_reader import EmbeddingReader
from msabert.storage.embeddings import EmbeddingSpec, EmbeddingStore
from msabert.storage.labels import read_labels
from msabert.storage.runs import Run, find_run, list_runs

BATCH_PATENTS = 2000


def export_tables(dataset: Dataset, what: str, run_name: str | None) -> Iterator[pa.Table]:
    run = find_run(dataset, run_name) if run_name else None
    if what == "vectors":
        return _vectors(dataset, run.config.embedding if run else _only_embeddings(dataset))
    if what == "labels":
        frame = read_labels(dataset).frame.dropna(axis=1, how="all")
    else:
        frame = _with_folds(dataset, run).table("out_of_fold")
    return iter([pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()])


def _with_folds(dataset: Dataset, run: Run | None) -> Run:
    runs = [found for found in ([run] if run else list_runs(dataset)) if found.config.folds]
    if not runs:
        raise MsabertError(
            f"{run.name if run else dataset} has no out-of-fold scores. Train with `--folds 5`."
        )
    if len(runs) > 1:
        raise MsabertError(f"Choose a run with --run: {', '.join(found.name for found in runs)}.")
    return runs[0]


def _only_embeddings(dataset: Dataset) -> EmbeddingSpec:
    specs = EmbeddingStore.specs(dataset)
    specs = [spec for spec in specs if spec.stream == "sections"] or specs
    if not specs:
        raise MsabertError(f"{dataset} has no embeddings. Run `msabert embed --data {dataset}`.")
    if len(specs) > 1:
        raise MsabertError(
            f"{dataset} has several sets of embeddings. Name a run that uses one with --run."
        )
    return specs[0]


def _vectors(dataset: Dataset, spec: EmbeddingSpec) -> Iterator[pa.Table]:
    """The mean of a patent's sections' mean rows, at unit length. No label has shaped it."""
    catalogue = read_catalogue(dataset).require()
    reader = EmbeddingReader(catalogue, spec, memory=0)
    positions = catalogue.stored_order(catalogue.positions())
    for start in range(0, len(positions), BATCH_PATENTS):
        batch = positions[start : start + BATCH_PATENTS]
        vectors = np.zeros((len(batch), spec.width), np.float32)
        for vector, alone in zip(vectors, batch[:, None], strict=True):
            vector += sum(part.mean(0, np.float32) for part in reader.read(alone)[0].parts if len(part))
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        yield pa.table(
            {"id": catalogue.ids.take(batch).cast(pa.string())}
            | {f"v{number}": column for number, column in enumerate(vectors.T)}
        )
