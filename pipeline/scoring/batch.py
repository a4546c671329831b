"""Score a data folder's patents from their stored embeddings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from msabert.notices import warn
from msabert.pipeline.models.sections import stored_rows
from msabert.pipeline.scoring.cautions import Cautions
from msabert.pipeline.scoring.run_columns import RunColumns, load_run_columns
from msabert.pipeline.scoring.table import Embedded, score_table, to_frame
from msabert.pipeline.training.data.controls import stored_name
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import has_labels, read_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.patents.patents import Patent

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
    controls, stream = _controls(catalogue, scored_runs), catalogue.patents(positions)
    positions = positions[catalogue.stored_order(positions)]
    for start in range(0, len(positions) + 1, BATCH_PATENTS):
        batch = positions[start : start + BATCH_PATENTS]
        values = controls.loc[batch[controls.index.get_indexer(batch) >= 0]]
        cells = values.astype(object).where(values.notna(), None).to_dict("index")
        patents = [replace(next(stream), cells=cells.get(position, {})) for position in batch]
        yield patents, {key: read(batch) for key, read in readers.items()}


def _controls(catalogue: Catalogue, scored_runs: Sequence[RunColumns]) -> pd.DataFrame:
    """By position, the values that the folder's labels have for the family and the controls."""
    names = [control.name for scored_run in scored_runs for control in scored_run.run.config.controls]
    if not has_labels(catalogue.dataset):
        return pd.DataFrame()
    frame = read_labels(catalogue.dataset).held(catalogue)
    controls = {name: frame[stored] for name in names if (stored := stored_name(frame, name))}
    return pd.DataFrame({"family_id": frame["family_id"]} | controls)
