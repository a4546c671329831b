"""`us-outcomes/`: the outcomes of all US patents, joined once for each edition of the tables."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from msabert.notices import DamagedError
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import RECORD, Folder, Unit
from msabert.storage.base.records import MARK, Stored, parse_record
from msabert.storage.base.shards import HASH

PLACE = "us-outcomes"
PATTERN = rf"/{HASH}\.parquet"

US_COLUMNS = {
    "us_citations_5y": pa.int64(),
    "us_citation_percentile": pa.float64(),
    "us_top_cited": pa.int64(),
    "us_renewed_8y": pa.int64(),
    "us_granted": pa.int64(),
    "us_claims": pa.int64(),
    "us_references": pa.int64(),
    "us_subclasses": pa.int64(),
}
"""The five labels and three controls that the USPTO's tables add to `labels.parquet`."""
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "application": pa.string(),
        "filing_date": pa.date32(),
        "grant_date": pa.date32(),
        "withdrawn": pa.bool_(),  # Null for all that g_patent does not list.
        "wipo_field": pa.int64(),
        "has_fee_events": pa.bool_(),
        **US_COLUMNS,
    }
)
"""A row for each grant and each published application."""


class Edition(Stored):
    key: str
    """The fingerprint of the tables' content and of the way in which they are joined."""
    files: dict[str, str]
    """The name of each table's file."""
    last_grant: date | None
    fees_until: date | None
    notes: list[str]


def read_edition(dataset: Dataset, key: str) -> Edition | None:
    folder, name = dataset.root / PLACE, f"{key}.parquet"
    if not folder.exists(name):
        return None
    with _opened(folder, name) as file:
        record = (file.schema_arrow.metadata or {}).get(RECORD, b"")
    return parse_record(Edition, record, folder.at(name))


def read_outcomes(
    dataset: Dataset, edition: Edition, keep: Callable[[pa.Table], pa.Table]
) -> Iterator[pd.DataFrame]:
    """The rows that `keep` returns, by id, a part at a time. There is at least one part."""
    types = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    with _opened(dataset.root / PLACE, f"{edition.key}.parquet") as file:
        for group in range(file.num_row_groups):
            rows = keep(file.read_row_group(group))
            yield rows.to_pandas(types_mapper=types.get, date_as_object=False).set_index("id")


def write_outcomes(dataset: Dataset, edition: Edition, batches: Iterator[pa.RecordBatch]) -> None:
    """Store this edition in the place of earlier ones."""
    folder, name = dataset.root / PLACE, f"{edition.key}.parquet"
    schema = SCHEMA.with_metadata({MARK: str(edition.VERSION), RECORD: edition.model_dump_json()})
    with (
        folder.writing(name) as file,
        pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer,
    ):
        for batch in batches:
            writer.write_batch(batch.select(schema.names).cast(schema))
    for earlier in set(_names(folder)) - {name}:
        folder.remove(earlier)


def units(dataset: Dataset) -> Iterator[Unit]:
    folder = dataset.root / PLACE
    for name in _names(folder):
        yield Unit(partial(_check, dataset, name), (folder.at(name),))


def _check(dataset: Dataset, name: str) -> None:
    if edition := read_edition(dataset, name.removesuffix(".parquet")):
        list(read_outcomes(dataset, edition, lambda rows: rows.schema.empty_table()))


def _names(folder: Folder) -> list[str]:
    return [name for name in folder.names() if re.fullmatch(PATTERN, f"/{name}")]


@contextmanager
def _opened(folder: Folder, name: str) -> Iterator[pq.ParquetFile]:
    try:
        with folder.open(name) as file:
            yield pq.ParquetFile(file, page_checksum_verification=True, pre_buffer=False)
    except (pa.ArrowException, OSError):
        raise DamagedError(folder.at(name)) from None
