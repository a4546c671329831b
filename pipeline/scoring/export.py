"""Tables for one's own analysis: labels, out-of-fold scores and document vectors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from msabert.errors import MsabertError
from msabert.pipeline.embedding.pooling import own_pooling
from msabert.pipeline.embedding.vectors import Pooler, unit
from msabert.pipeline.labels.build import refresh_labels
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingSpec, EmbeddingStore
from msabert.storage.embeddings.reader import EmbeddingReader
from msabert.storage.labels.labels import read_labels
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.patents.patents import SECTIONS
from msabert.storage.runs.runs import Run, find_run, list_runs


def export_tables(dataset: Dataset, what: str, run_name: str | None) -> Iterator[pa.Table]:
    run = find_run(dataset, run_name) if run_name else None
    if what == "vectors":
        return _vectors(dataset, (run and run.config.embedding) or _only_embeddings(dataset))
    if what in ("all", "labels"):
        refresh_labels(dataset)
    if what == "all":
        from msabert.pipeline.scoring.analysis_table import analysis_table

        runs = [_with_folds(dataset, run)] if run else [r for r in list_runs(dataset) if r.config.folds]
        return iter([analysis_table(read_catalogue(dataset).require(), runs, _owners(dataset))])
    if what == "labels":
        frame = read_labels(dataset).frame.dropna(axis=1, how="all")
    else:
        frame = _with_folds(dataset, run).table("out_of_fold")
    if "owners" not in frame and (owners := _owners(dataset)).notna().any():
        frame = frame.assign(owners=owners.reindex(frame["id"]).array)
    return iter([pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()])


def _owners(dataset: Dataset) -> pd.Series:
    frame = read_catalogue(dataset).frame(["id", "owners"]).set_index("id")
    return frame["owners"].map("; ".join).astype("string").replace("", None)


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
    """The mean of the vectors of a patent's sections, at unit length. No label has shaped it."""
    catalogue, pooler = read_catalogue(dataset).require(), Pooler(spec, own_pooling(spec))
    reader = EmbeddingReader(catalogue, spec, memory=0)
    for batch, table in catalogue.placed_tables(["id"] if pooler.reads_rows else SECTIONS):
        if pooler.reads_rows:
            sections = np.vstack([pooler.of_rows(reader.read(alone)) for alone in batch[:, None]])
        else:
            sections = pooler.of_documents(list(zip(*table.to_pydict().values(), strict=True)))
        vectors = unit(sections.sum(1))
        yield pa.table(
            {"id": catalogue.ids.take(batch).cast(pa.string())}
            | {f"v{number}": column for number, column in enumerate(vectors.T)}
        )
