"""Score a data folder's patents from their stored embeddings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from msabert.errors import MsabertError
from msabert.notices import warn
from msabert.pipeline.models.sections import stored_rows
from msabert.pipeline.scoring.cautions import Cautions
from msabert.pipeline.scoring.run_columns import RunColumns, load_run_columns
from msabert.pipeline.scoring.table import Embedded, score_table, to_frame
from msabert.pipeline.training.controls import stored_name
from msabert.storage.catalogue import Catalogue, read_catalogue
from msabert.storage.dataset import Dataset
from msabert.storage.labels import has_labels, read_labels
from msabert.storage.patents import Patent

BATCH_PATENTS = 64


def score_patents(dataset: Dataset, ids: Sequence[str], runs: Sequence[str]) -> pd.DataFrame:
    """The table that `score` gives, in the order of `ids`."""
    heads = load_run_columns([str(run) for run in runs])
    tables, cautions = [], Cautions()
    for patents, embedded in stored_batches(read_catalogue(dataset), ids, heads):
        tables.append(score_table(heads, patents, embedded))
        cautions.add(heads, patents, tables[-1])
    for sentence in cautions.sentences():
        warn(sentence)
    return to_frame(tables).set_index("id").loc[list(ids)].reset_index()


def stored_batches(
    catalogue: Catalogue, ids: Sequence[str], heads: Sequence[RunColumns]
) -> Iterator[tuple[list[Patent], Embedded]]:
    """In stored order, each patent once. The last batch may be empty."""
    require_held(catalogue, ids)
    readers = {
        head.reading: stored_rows(catalogue, head.run.config.embedding, head.model.unseen, memory=0)
        for head in heads
    }
    cells = _control_cells(catalogue.dataset, heads)
    stream = catalogue.patents(set(ids))
    while True:
        patents = [replace(p, cells=cells.get(p.id, {})) for p in islice(stream, BATCH_PATENTS)]
        yield patents, {key: read([p.id for p in patents]) for key, read in readers.items()}
        if len(patents) < BATCH_PATENTS:
            return


def require_held(catalogue: Catalogue, ids: Sequence[str]) -> None:
    if absent := [patent for patent in ids if patent not in catalogue.entries]:
        raise MsabertError(f"{catalogue.dataset} holds no patent {absent[0]}. Fetch it first.")


def _control_cells(dataset: Dataset, heads: Sequence[RunColumns]) -> dict[Any, Any]:
    """By id, the values that the folder's labels have for the runs' controls."""
    names = [control.name for head in heads for control in head.run.config.controls]
    if not (names and has_labels(dataset)):
        return {}
    frame = read_labels(dataset).frame.set_index("id")
    columns = pd.DataFrame(
        {name: frame[stored] for name in names if (stored := stored_name(frame, name))}
    )
    return columns.astype(object).where(columns.notna(), None).to_dict("index")
