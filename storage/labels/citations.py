"""`us-citations.parquet`: which of the folder's patents cite which, by the USPTO's tables."""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Unit
from msabert.storage.base.records import Stored

FILE = "us-citations.parquet"
SCHEMA = pa.schema({"citing": pa.int64(), "cited": pa.int64()})
"""The documents' numbers, as the tables are joined by them. A pair may be repeated."""


class CitationInfo(Stored):
    key: str
    """The fingerprint of the tables and of the held patents that they could name."""
    last_grant: date | None


def read_citation_info(dataset: Dataset) -> CitationInfo | None:
    root = dataset.root
    if not root.exists(FILE) or root.is_foreign(FILE):
        return None
    return root.read_described(FILE, CitationInfo, [])[1]


def write_citations(dataset: Dataset, info: CitationInfo, parts: Iterable[pa.Table]) -> None:
    dataset.root.require_ours(FILE)
    dataset.root.write_tables(FILE, parts, record=info)


def read_citations(dataset: Dataset, column: str, numbers: np.ndarray) -> np.ndarray:
    """The pairs (citing, cited) that have one of these numbers in that column."""
    found = [np.zeros((0, 2), np.int64)]
    for batch in dataset.root.read_batches(FILE):
        kept = batch.filter(np.isin(batch[column].to_numpy(), numbers))
        found.append(np.column_stack([kept[name].to_numpy() for name in SCHEMA.names]))
    return np.concatenate(found)


def units(dataset: Dataset) -> Iterator[Unit]:
    if dataset.root.exists(FILE) and not dataset.root.is_foreign(FILE):
        yield Unit(partial(_check, dataset), (dataset.root.at(FILE),))


def _check(dataset: Dataset) -> None:
    read_citation_info(dataset)
    read_citations(dataset, "cited", np.zeros(0, np.int64))
