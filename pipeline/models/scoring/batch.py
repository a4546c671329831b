"""Score a data folder's patents from their stored embeddings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from msabert.notices import warn
from msabert.patent.record import Patent
from msabert.pipeline.models.data.controls import stored_name
from msabert.pipeline.models.parts.sections import stored_rows
from msabert.pipeline.models.scoring.cautions import Cautions
from msabert.pipeline.models.scoring.run_columns import (
    OECD_FAMILY,
    Embedded,
    RunColumns,
    load_run_columns,
    score_table,
    to_frame,
)
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import has_labels, read_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue

BATCH_PATENTS = 64


def score_patents(dataset: Dataset, ids: Sequence[str], runs: Sequence[str]) -> pd.DataFrame:
    """The table that `score` gives, in the order of `ids`."""
    scored_runs = load_run_columns([str(run) for run in runs])
    tables, cautions = [], Cautions()
    for patents, embedded in stored_batches(read_catalogue(dataset), ids, scored_runs):
        tables.append(score_table(scored_runs, patents, embedded))
        cautions.add(scored_runs, patents, tables[-1])
    for sentence in cautions.sentences():
        warn(sentence)
    return to_frame(tables).set_index("id").loc[list(ids)].reset_index()


def stored_batches(
    catalogue: Catalogue, ids: Sequence[str], scored_runs: Sequence[RunColumns]
) -> Iterator[tuple[list[Patent], Embedded]]:
    """In stored order, each patent once. The last batch may be empty."""
    positions = np.unique(catalogue.positions(ids))
    readers = {
        scored_run.embedding_key: stored_rows(
            catalogue, scored_run.run.config.embedding, scored_run.model.unseen, memory=0
        )
        for scored_run in scored_runs
    }
    stream = stored_patents(catalogue, positions, scored_runs)
    positions = positions[catalogue.stored_order(positions)]
    for start in range(0, len(positions) + 1, BATCH_PATENTS):
        batch = positions[start : start + BATCH_PATENTS]
        yield list(islice(stream, len(batch))), {key: read(batch) for key, read in readers.items()}


def stored_patents(
    catalogue: Catalogue, positions: np.ndarray, scored_runs: Sequence[RunColumns]
) -> Iterator[Patent]:
    """In stored order, with their family and their controls from the labels."""
    controls = _controls(catalogue, scored_runs)
    for some, table in catalogue.placed_tables(chosen=positions):
        values = controls.loc[some[controls.index.get_indexer(some) >= 0]]
        cells = values.astype(object).where(values.notna(), None).to_dict("index")
        for position, row in zip(some, table.to_pylist(), strict=True):
            own = cells.get(position, {})
            row["family"] = own.pop("own_family", None) or row["family"]
            yield replace(Patent.from_row(row), cells=own)


def _controls(catalogue: Catalogue, scored_runs: Sequence[RunColumns]) -> pd.DataFrame:
    """By position, the values that the folder's labels have for the family and the controls."""
    names = [control.name for scored_run in scored_runs for control in scored_run.run.config.controls]
    if not has_labels(catalogue.dataset):
        return pd.DataFrame()
    frame = read_labels(catalogue.dataset).held(catalogue)
    controls = {name: frame[stored] for name in names if (stored := stored_name(frame, name))}
    return pd.DataFrame(
        {OECD_FAMILY: frame["family_id"], "own_family": frame.get("own_family")} | controls
    )
