"""Which stored row stands for each patent."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.notices import MsabertError, Remedy, warn
from msabert.patent.record import Patent
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import BATCH_ROWS
from msabert.storage.base.memory import release_memory
from msabert.storage.base.shards import TEXT_HASH
from msabert.storage.patents import sources as patents
from msabert.storage.patents.sources import (
    SourceRecord,
    counted_sources,
    source_order,
)

SOURCE_ROWS = pa.schema(
    {
        "id": pa.large_string(),
        "variant": pa.string(),
        "text_hash": pa.binary(TEXT_HASH.itemsize),
        "shard": pa.int32(),
        "row": pa.int32(),
    }
)


_BY_POSITION = ("ids", "shards", "rows", "text_hashes")
Patents = Iterable[str] | np.ndarray
"""Ids, or an integer array of positions in the catalogue."""


@dataclass(frozen=True, eq=False)
class Catalogue:
    """A patent's *position* is its place among the sorted ids. The arrays run parallel to them."""

    dataset: Dataset
    ids: pa.Array
    shards: np.ndarray
    """As numbers in `shard_names`, which is sorted."""
    rows: np.ndarray
    text_hashes: np.ndarray
    """Of the four sections: the key under which tokens and embeddings are stored."""
    shard_names: list[str]
    sources: list[SourceRecord]
    left_out: Counter[str]
    unread: int
    """Sources that were added once, and whose shards have since been dropped as damaged."""

    def __len__(self) -> int:
        return len(self.ids)

    def require(self) -> "Catalogue":
        if self.unread:
            warn(
                f"The patents of {self.unread} repaired sources are missing from {self.dataset}.",
                Remedy(
                    "Fetch them again; if you have, or will not, {command} forgets them.",
                    command="verify",
                    repair=True,
                ),
            )
        if not len(self):
            raise MsabertError(
                f"{self.dataset} holds no patents.",
                Remedy(
                    "Add some with {command}.", command="fetch-patents", data=self.dataset, files="PATH"
                ),
            )
        return self

    def only(self, positions: np.ndarray) -> "Catalogue":
        """Of these patents alone. The positions must be sorted."""
        columns = {name: getattr(self, name).take(positions) for name in _BY_POSITION}
        return replace(self, **columns)

    def find(self, ids: Iterable[str]) -> np.ndarray:
        """The position of each id, or -1 if it is not held."""
        listed = ids if isinstance(ids, pd.Series | pd.Index) and len(ids) else list(ids)
        wanted = pa.array(listed, pa.large_string())
        return _places(wanted, self.ids)

    def positions(self, chosen: Patents | None = None) -> np.ndarray:
        """Of these patents, which must be held, or of all."""
        if chosen is None:
            return np.arange(len(self))
        if isinstance(chosen, np.ndarray) and chosen.dtype.kind == "i":
            return chosen
        found = self.find(ids := list(chosen))
        if (found < 0).any():
            raise MsabertError(f"{self.dataset} holds no patent {ids[found.argmin()]}. Fetch it first.")
        return found

    def ids_at(self, positions: np.ndarray) -> pd.Series:
        """Indexed by position."""
        return self.ids.take(positions).to_pandas().set_axis(positions).rename("id")

    def stored_order(self, positions: np.ndarray) -> np.ndarray:
        """The permutation that sorts them as their rows are stored."""
        return np.lexsort((self.rows[positions], self.shards[positions]))

    def by_shard(self, chosen: Patents | None = None) -> Iterator[tuple[str, np.ndarray]]:
        """Each shard's name, and the positions of its current rows, in stored order."""
        positions = self.positions(chosen)
        positions = positions[self.stored_order(positions)]
        positions = positions[np.diff(positions, prepend=-1) != 0]
        numbers, starts = np.unique(self.shards[positions], return_index=True)
        for number, some in zip(numbers, np.split(positions, starts)[1:], strict=True):
            yield self.shard_names[number], some

    def placed_tables(
        self, columns: Sequence[str] | None = None, chosen: Patents | None = None
    ) -> Iterator[tuple[np.ndarray, pa.Table]]:
        """The positions and current rows, a shard at a time, in stored order."""
        for shard, positions in self.by_shard(chosen):
            table = patents.read_shard(self.dataset, shard, list(columns) if columns else None)
            yield positions, table if len(positions) == len(table) else table.take(self.rows[positions])

    def tables(
        self, columns: Sequence[str] | None = None, chosen: Patents | None = None
    ) -> Iterator[pa.Table]:
        return (table for _, table in self.placed_tables(columns, chosen))

    def table(
        self,
        columns: Sequence[str],
        chosen: Patents,
        derive: Callable[[pa.Table], pa.Table] = lambda t: t,
    ) -> pa.Table:
        """A row for each chosen patent, in their order. `derive` is applied to each shard's rows."""
        wanted, places = self.positions(chosen), np.empty(len(self), np.int64)
        tables, count = [derive(patents.SCHEMA.empty_table().select(columns))], 0
        for positions, table in self.placed_tables(columns, wanted):
            places[positions] = count + np.arange(len(table))
            tables.append(derive(table))
            count += len(table)
        result = pa.concat_tables(tables).take(places[wanted])
        if count > BATCH_ROWS:
            tables.clear()
            release_memory()
        return result

    def frame(
        self, columns: Sequence[str] | None = None, chosen: Patents | None = None
    ) -> pd.DataFrame:
        empty = patents.SCHEMA.empty_table().select(columns or patents.SCHEMA.names)
        return pa.concat_tables([empty, *self.tables(columns, chosen)]).to_pandas()

    def patents(self, chosen: Patents | None = None) -> Iterator[Patent]:
        for table in self.tables(chosen=chosen):
            yield from map(Patent.from_row, table.to_pylist())


def _places(wanted: pa.Array | pa.ChunkedArray, ids: pa.Array) -> np.ndarray:
    """It hashes the wanted ids and not the held ones, which are many more."""
    wanted = wanted.combine_chunks() if isinstance(wanted, pa.ChunkedArray) else wanted
    if wanted.equals(ids):
        return np.arange(len(ids))
    coded = wanted.dictionary_encode()
    codes = pc.index_in(ids, coded.dictionary)
    places = np.full(len(coded.dictionary) + 1, -1)
    places[codes.drop_null()] = np.flatnonzero(codes.is_valid())
    return places[coded.indices.fill_null(-1)]


def read_catalogue(dataset: Dataset) -> Catalogue:
    catalogue = _choose_rows(dataset)
    release_memory()
    return catalogue


def ranked_rows(
    rows: pa.Table, sources: Sequence[SourceRecord], text: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order of `rows` by id, each patent's best copy last; each id's rank; and which may count.

    The wanted text variant wins, then the later USPTO revision, then the source added last.
    """
    revisions = np.array([source.revision for source in sources for _ in source.shards], np.int32)
    ranks = pc.rank(rows["id"], tiebreaker="dense").to_numpy().astype(np.int64)
    wanted = pc.equal(rows["variant"], text).to_numpy()
    usable = ~(pc.equal(rows["variant"], "granted").to_numpy() & (text == "as-filed"))
    return np.lexsort((revisions[rows["shard"].to_numpy()], wanted, usable, ranks)), ranks, usable


def _choose_rows(dataset: Dataset) -> Catalogue:
    order, sources = source_order(dataset), counted_sources(dataset)
    merged = patents.read_source(dataset, order.merged) if order.merged else None
    stored = [*sources, merged.model_copy(update={"revision": 2**30})] if merged else sources
    rows = source_rows(dataset, stored)
    ranked, ranks, usable = ranked_rows(rows, stored, order.text)
    best = ranked[np.diff(ranks[ranked], append=-1) != 0]
    kept = best[usable[best]]
    left_out = sum((source.reasons for source in sources), Counter[str]()) + Counter(
        {
            "no as-filed text": len(best) - len(kept),
            "other copy of a held patent": len(rows) - len(best) - (merged.patents if merged else 0),
        }
    )
    names = [shard for source in stored for shard in source.shards]
    sorted_names, numbers = np.unique(np.array(names, str), return_inverse=True)
    return Catalogue(
        dataset,
        rows["id"].take(kept).combine_chunks(),
        numbers.astype(np.int32)[rows["shard"].to_numpy()[kept]],
        rows["row"].to_numpy()[kept],
        np.frombuffer(rows["text_hash"].combine_chunks().buffers()[1], TEXT_HASH, len(rows))[kept],
        sorted_names.tolist(),
        sources,
        left_out,
        len(order.keys) - len(sources),
    )


def source_rows(dataset: Dataset, sources: Sequence[SourceRecord]) -> pa.Table:
    """A row for each stored copy of a patent. `shard` counts through the sources' shards."""
    tables = [SOURCE_ROWS.empty_table()]
    for number, shard in enumerate(shard for source in sources for shard in source.shards):
        listed = patents.read_manifest(dataset, shard)
        rows = np.arange(len(listed.ids), dtype=np.int32)
        columns = [listed.ids, listed.variants, listed.text_hashes, np.full_like(rows, number), rows]
        tables.append(pa.table(columns, schema=SOURCE_ROWS))
    return pa.concat_tables(tables)
