"""Score a data folder's patents from their stored embeddings."""

from collections.abc import Iterator, Sequence
from itertools import islice

import pandas as pd

from msabert.errors import MsabertError
from msabert.pipeline.scoring.run_columns import RunColumns, load_run_columns
from msabert.pipeline.scoring.table import Embedded, score_table, to_frame
from msabert.storage.catalogue import Catalogue, read_catalogue
from msabert.storage.dataset import Dataset
from msabert.storage.embedding_reader import EmbeddingReader
from msabert.storage.patents import Patent

BATCH_PATENTS = 64


def score_patents(dataset: Dataset, ids: Sequence[str], runs: Sequence[str]) -> pd.DataFrame:
    """The table that `score` gives, in the order of `ids`."""
    heads = load_run_columns([str(run) for run in runs])
    batches = stored_batches(read_catalogue(dataset), ids, heads)
    frame = to_frame([score_table(heads, patents, embedded) for patents, embedded in batches])
    return frame.set_index("id").loc[list(ids)].reset_index()


def stored_batches(
    catalogue: Catalogue, ids: Sequence[str], heads: Sequence[RunColumns]
) -> Iterator[tuple[list[Patent], Embedded]]:
    """In stored order, each patent once. The last batch may be empty."""
    require_held(catalogue, ids)
    specs = {head.run.config.embedding.key: head.run.config.embedding for head in heads}
    readers = {key: EmbeddingReader(catalogue, spec, memory=0) for key, spec in specs.items()}
    stream = catalogue.patents(set(ids))
    while True:
        patents = list(islice(stream, BATCH_PATENTS))
        yield patents, {key: reader.read([p.id for p in patents]) for key, reader in readers.items()}
        if len(patents) < BATCH_PATENTS:
            return


def require_held(catalogue: Catalogue, ids: Sequence[str]) -> None:
    if absent := [patent for patent in ids if patent not in catalogue.entries]:
        raise MsabertError(f"{catalogue.dataset} holds no patent {absent[0]}. Fetch it first.")
