"""`parsed/`: the immutable shards that hold what each source gave."""

import re
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain

import pyarrow as pa
from pydantic import Field

from msabert.notices import DamagedError
from msabert.patent.record import DATES, SECTIONS, STORED_FIELDS, Patent, Skipped, WrittenRow, text_hash
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.folder import Unit, record_units
from msabert.storage.base.records import MARK, Stored
from msabert.storage.base.shards import HASH
from msabert.storage.migrations import with_later_columns

FIELDS = (*SECTIONS, "cpc", "ipc", "kind", "application_number", "filing_date", "publication_date")
"""Manifests store a bit for each, so a new one goes at the end."""
SHARD_PATENTS = 250
SHARD_CHARACTERS = 30_000_000
_TYPES = dict.fromkeys(("cpc", "ipc", "owners"), pa.list_(pa.string())) | dict.fromkeys(
    DATES, pa.date32()
)
SCHEMA = pa.schema([(name, _TYPES.get(name, pa.string())) for name in STORED_FIELDS])

SHARD = rf"{HASH}-\d{{5,}}"
ORDER = "order.json"


class PatentShard(Stored):
    """A shard's manifest. The lists run parallel to its rows."""

    name: str
    source: str
    sha256: str
    ids: list[str]
    variants: list[str]
    text_hashes: list[str] = Field(alias="texts")
    formats: list[str]
    years: list[int | None]
    filled: list[int]
    """Bit i is set if the row has `FIELDS[i]`."""


class SourceRecord(Stored):
    """Written once a source has been read to its end; only then do its shards count."""

    key: str
    name: str
    revision: int = 0
    shards: list[str]
    patents: int
    skipped: list[Skipped]
    files: list[str] = []
    """The keys of the user's files that it is a reading of. If empty, its own key is the file's."""
    selection: str = ""
    """The fingerprint of the ids that it was limited to."""
    fields: list[str] = []
    """For a table: the fields that it has a column for."""
    prefix: str = ""
    """Stands before those of its own ids that another source had first, as `b/` does in `b/17`."""

    def replaces(self, other: "SourceRecord") -> bool:
        """Whether it is another reading of the same files, and of the same patents in them."""
        same = set(other.files or [other.key]) <= set(self.files)
        return same and other.key != self.key and self.selection in ("", other.selection)

    @property
    def from_tables(self) -> bool:
        """Whether it was read from PatentsView's tables, whose revision is below any file's."""
        return self.revision < 0

    @property
    def reasons(self) -> Counter[str]:
        return Counter(item.reason for item in self.skipped)


def read_source(dataset: Dataset, key: str) -> SourceRecord | None:
    sources = dataset.parsed / "sources"
    found = sources.exists(f"{key}.json")
    return sources.read_record(f"{key}.json", SourceRecord) if found else None


def write_source(
    dataset: Dataset,
    key: str,
    name: str,
    documents: Iterable[Patent | Skipped],
    revision: int = 0,
    files: Sequence[str] = (),
    selection: str = "",
    most: int | None = None,
    force: bool = False,
    fields: Sequence[str] = (),
    prefix: str = "",
) -> SourceRecord:
    """Store a source's patents in shards, unless that is done. `key` fingerprints the input.

    `documents` is not touched for a finished source, and shards left by an earlier try are kept.
    With `force` it is read again, into shards of other names, which count once the record is replaced.
    """
    if (old := read_source(dataset, key)) and not force:
        return old
    dataset.start()
    stem = fingerprint(key, uuid.uuid4()) if old else key
    skipped: list[Skipped] = []
    shards, count = [], 0
    for number, patents in enumerate(_shard_loads(documents, skipped, most or SHARD_PATENTS)):
        shard = f"{stem}-{number:05d}"
        if not dataset.parsed.exists(f"{shard}.json"):
            _write_shard(dataset, shard, key, patents)
        shards.append(shard)
        count += len(patents)
    record = SourceRecord(
        key=key,
        name=name,
        revision=revision,
        shards=shards,
        patents=count,
        skipped=skipped,
        files=list(files),
        selection=selection,
        fields=list(fields),
        prefix=prefix,
    )
    (dataset.parsed / "sources").write_record(f"{key}.json", record)
    return record


def rename_patents(
    dataset: Dataset, source: SourceRecord, ids: Mapping[str, str], prefix: str
) -> SourceRecord:
    """Store a source that does not count yet again, with new `ids` in place of the old ones."""
    rows = (row for shard in source.shards for row in read_shard(dataset, shard).to_pylist())
    renamed = (Patent.from_row(row | {"id": ids.get(row["id"], row["id"])}) for row in rows)
    facts = source.model_dump(include={"key", "name", "revision", "files", "selection", "fields"})
    documents = chain[Patent | Skipped](renamed, source.skipped)
    record = write_source(dataset, documents=documents, force=True, prefix=prefix, **facts)
    for name in shard_files(source):
        dataset.parsed.remove(name)
    return record


def shard_files(source: SourceRecord) -> list[str]:
    """In `parsed/`, with the manifests first."""
    return [f"{shard}.{ending}" for ending in ("json", "parquet") for shard in source.shards]


def stored_ids(dataset: Dataset, source: SourceRecord) -> list[str]:
    return [id for shard in source.shards for id in read_manifest(dataset, shard).ids]


def read_manifest(dataset: Dataset, shard: str) -> PatentShard:
    return dataset.parsed.read_record(f"{shard}.json", PatentShard)


def read_shard(dataset: Dataset, shard: str, columns: list[str] | None = None) -> pa.Table:
    schema = pa.schema([SCHEMA.field(name) for name in columns or SCHEMA.names])
    return with_later_columns(dataset.parsed.read_table(f"{shard}.parquet", schema.names), schema)


def _shard_loads(
    documents: Iterable[Patent | Skipped], skipped: list[Skipped], most: int
) -> Iterator[list[Patent]]:
    load: list[Patent] = []
    characters = 0
    for document in documents:
        if isinstance(document, Skipped):
            skipped.append(document.model_copy(update={"cells": {}, "written": WrittenRow()}))
            continue
        load.append(document)
        characters += sum(map(len, document.sections))
        if len(load) == most or characters >= SHARD_CHARACTERS:
            yield load
            load, characters = [], 0
    if load:
        yield load


def _write_shard(dataset: Dataset, shard: str, source: str, patents: list[Patent]) -> None:
    table = pa.Table.from_pylist([patent.row() for patent in patents], SCHEMA)
    manifest = PatentShard(
        name=shard,
        source=source,
        sha256=dataset.parsed.write_table(f"{shard}.parquet", table),
        ids=[patent.id for patent in patents],
        variants=[patent.variant for patent in patents],
        texts=[text_hash(patent.sections) for patent in patents],
        formats=[patent.format for patent in patents],
        years=[p.publication_date.year if p.publication_date else None for p in patents],
        filled=[_filled(patent) for patent in patents],
    )
    dataset.parsed.write_record(f"{shard}.json", manifest, indent=None)


def _filled(patent: Patent) -> int:
    """An IPC that stands in for the CPC does not count as one."""
    borrowed = "cpc" if patent.cpc_source == "ipc" else None
    return sum(1 << i for i, name in enumerate(FIELDS) if name != borrowed and getattr(patent, name))


class FileBatch(Stored):
    members: list[str]


def assign_batches(
    dataset: Dataset, members: Sequence[str], force: bool = False
) -> dict[str, list[str]]:
    """Map source keys to the `members` (file keys) that they hold, or will hold once read.

    With `force`, a batch is taken only if all its files are given, as it will be read from those.
    """
    folder = dataset.parsed / "batches"
    left = dict.fromkeys(members)
    batches = {}
    for name in filter(re.compile(rf"{HASH}\.json").fullmatch, folder.names()):
        key = name.removesuffix(".json")
        held = folder.read_record(name, FileBatch).members
        asked = [member for member in held if member in left]
        if asked and read_source(dataset, key) and not (force and asked != held):
            batches[key] = asked
            for member in asked:
                del left[member]
    rest = list(left)
    for start in range(0, len(rest), SHARD_PATENTS):
        group = rest[start : start + SHARD_PATENTS]
        key = fingerprint("batch", group)
        folder.write_record(f"{key}.json", FileBatch(members=group), indent=None)
        batches[key] = group
    return batches


class SourceOrder(Stored):
    """Paths are as seen from the data folder, so that a project may be moved as a whole."""

    VERSION = 2

    keys: list[str] = []
    text: str = "granted"
    merged: str = ""
    """The key of the rows that were made of several copies of a patent."""
    paths: dict[str, list[str]] = {}
    """By key, the tables or drafts that a source was read from."""
    origins: dict[str, str] = {}
    """Version 1 has only this: by file stem, the path of a table without ids."""
    columns: dict[str, dict[str, str]] = {}
    """By a table's path, what `--column` has said of it."""
    labelled: dict[str, list[str]] = {}
    """By the path of a table of labels, the keys of the sources whose own ids it names."""


def source_order(dataset: Dataset) -> SourceOrder:
    found = dataset.parsed.exists(ORDER)
    return dataset.parsed.read_record(ORDER, SourceOrder) if found else SourceOrder()


def counted_sources(dataset: Dataset) -> list[SourceRecord]:
    return [record for key in source_order(dataset).keys if (record := read_source(dataset, key))]


def change_order(dataset: Dataset, **changes: object) -> None:
    """Call it under the folder's lock."""
    old = source_order(dataset)
    if (new := old.model_copy(update=changes)) != old:
        dataset.save()
        dataset.parsed.write_record(ORDER, new.model_copy(update={MARK: SourceOrder.VERSION}))


def save_columns(dataset: Dataset, columns: Mapping[str, Mapping[str, str]]) -> None:
    given = {path: dict(choices) for path, choices in columns.items() if choices}
    change_order(dataset, columns=source_order(dataset).columns | given)


def parsed_units(dataset: Dataset) -> Iterator[Unit]:
    def check(shard: str) -> None:
        dataset.parsed.read_bytes(f"{shard}.parquet", read_manifest(dataset, shard).sha256)

    if dataset.parsed.exists(ORDER):
        yield Unit(
            partial(source_order, dataset), (dataset.parsed.at(ORDER),), "fetch every source again"
        )
    order = source_order(dataset)
    for key in filter(None, [*order.keys, order.merged]):
        marker = dataset.parsed.at(f"sources/{key}.json")
        try:
            source = read_source(dataset, key)
        except DamagedError:
            yield Unit(partial(read_source, dataset, key), (marker,))
            continue
        for shard in source.shards if source else ():
            files = (marker, dataset.parsed.at(f"{shard}.json"), dataset.parsed.at(f"{shard}.parquet"))
            remedy = (
                "it is made again" if key == order.merged else f"fetch {source and source.name} again"
            )
            yield Unit(partial(check, shard), files, remedy)
    yield from record_units(dataset.parsed / "batches", rf"{HASH}\.json", FileBatch)
