"""Which stored row stands for each patent, and `patents/`, which shows exactly those rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from msabert.errors import DamagedError, MsabertError
from msabert.notices import warn
from msabert.storage import patents
from msabert.storage.batches import FileBatch
from msabert.storage.dataset import Dataset
from msabert.storage.folder import Stored, Unit, fingerprint, record_units
from msabert.storage.patents import Patent, SourceRecord
from msabert.storage.shards import HASH

ORDER = "order.json"
INDEX = "_index.json"
SHARD = rf"{HASH}-\d{{5,}}"
PUBLISHED = rf"{SHARD}-[0-9a-f]{{6}}\.parquet"


class SourceOrder(Stored):
    keys: list[str] = []
    text: str = "granted"
    origins: dict[str, str] = {}
    """By file stem, where the table lay whose rows are numbered `<stem>-1`, `<stem>-2` and so on."""
    columns: dict[str, dict[str, str]] = {}
    """By where a table lies, what `--column` has said of it."""


class PatentIndex(Stored):
    """The checksum of each file in `patents/`."""

    files: dict[str, str] = {}


class Entry(NamedTuple):
    shard: str
    row: int
    text_hash: str
    """Of the four sections: the key under which tokens and embeddings are stored."""


@dataclass(frozen=True)
class Catalogue:
    dataset: Dataset
    entries: dict[str, Entry]
    sources: list[SourceRecord]
    left_out: Counter[str]
    unread: int
    """Sources that were added once, and whose shards have since been dropped as damaged."""

    def __len__(self) -> int:
        return len(self.entries)

    def require(self) -> "Catalogue":
        if self.unread:
            warn(
                f"The patents of {self.unread} repaired sources are missing from {self.dataset}. "
                "Fetch them again; if you have, or will not, `msabert verify --repair` forgets them."
            )
        if not self.entries:
            raise MsabertError(
                f"{self.dataset} holds no patents. "
                f"Add some with `msabert fetch-patents --data {self.dataset} --files PATH`."
            )
        return self

    def rows_by_shard(self, ids: Iterable[str] | None = None) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for entry in self.entries.values() if ids is None else map(self.entries.__getitem__, ids):
            rows[entry.shard].append(entry.row)
        return {shard: sorted(rows[shard]) for shard in sorted(rows)}

    def tables(
        self, columns: Sequence[str] | None = None, ids: Iterable[str] | None = None
    ) -> Iterator[pa.Table]:
        """The current rows, a shard at a time, in stored order rather than that of `ids`."""
        for shard, rows in self.rows_by_shard(ids).items():
            table = patents.read_shard(self.dataset, shard, list(columns) if columns else None)
            yield table if len(rows) == len(table) else table.take(rows)

    def frame(
        self, columns: Sequence[str] | None = None, ids: Iterable[str] | None = None
    ) -> pd.DataFrame:
        empty = patents.SCHEMA.empty_table().select(columns or patents.SCHEMA.names)
        return pa.concat_tables([empty, *self.tables(columns, ids)]).to_pandas()

    def patents(self, ids: Iterable[str] | None = None) -> Iterator[Patent]:
        for table in self.tables(ids=ids):
            yield from map(Patent.from_row, table.to_pylist())


def source_order(dataset: Dataset) -> SourceOrder:
    found = dataset.parsed.exists(ORDER)
    return dataset.parsed.read_record(ORDER, SourceOrder) if found else SourceOrder()


def add_sources(
    dataset: Dataset,
    keys: Sequence[str],
    text: str | None = None,
    origins: dict[str, str] | None = None,
) -> Catalogue:
    """Make written sources count, the last given winning ties. Call it under the folder's lock.

    A new reading of a file takes the place of the earlier one, whose ids may have been wrong.
    """
    old = source_order(dataset)
    added = dict.fromkeys(keys)
    gone = added.keys() | replaced_sources(dataset, keys)
    new = SourceOrder(
        keys=[*(k for k in old.keys if k not in gone), *added],
        text=text or old.text,
        origins=old.origins | (origins or {}),
        columns=old.columns,
    )
    dataset.save()
    if new != old:
        dataset.parsed.write_record(ORDER, new)
    catalogue = read_catalogue(dataset)
    publish(catalogue)
    return catalogue


def replaced_sources(dataset: Dataset, keys: Sequence[str]) -> set[str]:
    """The keys of the sources that count now, and that these are new readings of."""
    readings = [new for key in keys if (new := patents.read_source(dataset, key)) and new.files]
    held = (patents.read_source(dataset, key) for key in source_order(dataset).keys if readings)
    return {old.key for old in held if old and any(new.replaces(old) for new in readings)}


def save_columns(dataset: Dataset, columns: Mapping[str, Mapping[str, str]]) -> None:
    """Call it under the folder's lock."""
    order = source_order(dataset)
    merged = order.columns | {origin: dict(choices) for origin, choices in columns.items() if choices}
    if merged != order.columns:
        dataset.save()
        dataset.parsed.write_record(ORDER, order.model_copy(update={"columns": merged}))


def forget_unread(dataset: Dataset) -> None:
    order = source_order(dataset)
    kept = [key for key in order.keys if dataset.parsed.exists(f"sources/{key}.json")]
    if kept != order.keys:
        dataset.parsed.write_record(ORDER, order.model_copy(update={"keys": kept}))


def read_catalogue(dataset: Dataset) -> Catalogue:
    """The wanted text variant wins, then the later USPTO revision, then the source added last."""
    order = source_order(dataset)
    sources = [record for key in order.keys if (record := patents.read_source(dataset, key))]
    entries: dict[str, Entry] = {}
    ranks: dict[str, tuple[bool, int]] = {}
    granted_only: set[str] = set()
    left_out: Counter[str] = Counter()
    rows = 0
    for source in sources:
        left_out += source.reasons
        rank_of = {wanted: (wanted, source.revision) for wanted in (False, True)}
        for shard in source.shards:
            manifest = patents.read_manifest(dataset, shard)
            rows += len(manifest.ids)
            listed = zip(manifest.ids, manifest.variants, manifest.text_hashes, strict=True)
            for row, (patent, variant, text) in enumerate(listed):
                rank = rank_of[variant == order.text]
                if order.text == "as-filed" and variant == "granted":
                    granted_only.add(patent)
                elif rank >= ranks.get(patent, rank):
                    entries[patent], ranks[patent] = Entry(shard, row, text), rank
    unfiled = len(granted_only - entries.keys())
    left_out += Counter(
        {"no as-filed text": unfiled, "other copy of a held patent": rows - len(entries) - unfiled}
    )
    unread = len(order.keys) - len(sources)
    return Catalogue(dataset, dict(sorted(entries.items())), sources, left_out, unread)


def read_index(dataset: Dataset) -> PatentIndex:
    found = dataset.patents.exists(INDEX)
    return dataset.patents.read_record(INDEX, PatentIndex) if found else PatentIndex()


def publish(catalogue: Catalogue) -> list[str]:
    """Bring `patents/` in line with the catalogue. A wholly current shard is linked, not copied.

    Returns the files that it removed.
    """
    dataset = catalogue.dataset
    present = {name for name in dataset.patents.names() if re.fullmatch(PUBLISHED, name)}
    old = read_index(dataset).files
    files = {}
    for shard, rows in catalogue.rows_by_shard().items():
        name = f"{shard}-{fingerprint(rows)[:6]}.parquet"
        if name in present and name in old:
            files[name] = old[name]
        elif len(rows) == len((manifest := patents.read_manifest(dataset, shard)).ids):
            dataset.patents.link(name, dataset.parsed.at(f"{shard}.parquet"))
            files[name] = manifest.sha256
        else:
            table = patents.read_shard(dataset, shard).take(rows)
            files[name] = dataset.patents.write_table(name, table)
    if files != old:
        dataset.patents.write_record(INDEX, PatentIndex(files=files))
    for name in (stale := sorted(present - files.keys())):
        dataset.patents.remove(name)
    return list(map(dataset.patents.at, stale))


def parsed_units(dataset: Dataset) -> Iterator[Unit]:
    def check(shard: str) -> None:
        dataset.parsed.read_bytes(f"{shard}.parquet", patents.read_manifest(dataset, shard).sha256)

    if dataset.parsed.exists(ORDER):
        yield Unit(
            partial(source_order, dataset), (dataset.parsed.at(ORDER),), "fetch every source again"
        )
    for key in source_order(dataset).keys:
        marker = dataset.parsed.at(f"sources/{key}.json")
        try:
            source = patents.read_source(dataset, key)
        except DamagedError:
            yield Unit(partial(patents.read_source, dataset, key), (marker,))
            continue
        for shard in source.shards if source else ():
            files = (marker, dataset.parsed.at(f"{shard}.json"), dataset.parsed.at(f"{shard}.parquet"))
            yield Unit(partial(check, shard), files, f"fetch {source and source.name} again")
    yield from record_units(dataset.parsed / "batches", rf"{HASH}\.json", FileBatch)


def published_units(dataset: Dataset) -> Iterator[Unit]:
    yield from record_units(dataset.patents, INDEX, PatentIndex)
    for name, sha256 in read_index(dataset).files.items():
        yield Unit(partial(dataset.patents.read_bytes, name, sha256), (dataset.patents.at(name),))
