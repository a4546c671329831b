"""The index's LanceDB table: a row for each patent, and the two ways to look rows up."""

import hashlib
import math
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.notices import DamagedError, MsabertError, Remedy
from msabert.patent.record import Sections
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder, Unit
from msabert.storage.index.index import INFO, IndexInfo, index_folder, is_manifest, own_files, read_info

NO_DAY = date.max.toordinal()
"""Days are stored as ordinals. An unknown one is this, which lies before no cut-off."""
LINKS = 4
"""How many keys tie a patent to its family. The first is its id's, and 0 is none. The stored
last one is not read: the labels give it."""
TERM_SLOTS = 2**22
PROBED_SHARE = 0.45
"""The share of the approximate index's clusters that a search without a filter reads."""
CACHE_BYTES = 512 * 2**20
_FOUND = "id title published filed codes links shard row vector terms counts".split()  # noqa: SIM905


def schema(width: int) -> pa.Schema:
    return pa.schema(
        {
            "key": pa.int64(),
            "id": pa.string(),
            "title": pa.string(),
            "shard": pa.string(),
            "row": pa.int32(),
            "published": pa.int32(),
            "filed": pa.int32(),
            "earliest": pa.int32(),
            "section": pa.int8(),
            "codes": pa.string(),
            "links": pa.list_(pa.int64(), LINKS),
            "vector": pa.list_(pa.float16(), width),
            "terms": pa.list_(pa.int32()),
            "counts": pa.list_(pa.uint8()),
            "words": pa.string(),
            "vocabulary": pa.string(),
            "text": pa.binary(),
        }
    )


def packed(sections: Sections) -> bytes:
    """For the column `text`. To read one patent from its shard would unpack hundreds."""
    return zlib.compress("\0".join(s.replace("\0", " ") for s in sections).encode(errors="replace"), 3)


def key_of(text: str | None) -> int:
    """Users' text reaches a filter only as this number."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1 if text else 0


def matrix(column: pa.ChunkedArray | pa.Array) -> np.ndarray:
    """A column of lists of one length, as (rows, length)."""
    return np.asarray(pc.list_flatten(column)).reshape(-1, column.type.list_size)


def cluster_count(patents: int) -> int:
    return max(1, math.isqrt(patents) // 2)


def connect(folder: Folder) -> Any:
    os.environ.setdefault("LANCEDB_LOG", "error")
    # The engine would else read up to 2 GB ahead, and so hold a whole column of a large index.
    os.environ.setdefault("LANCE_DEFAULT_IO_BUFFER_SIZE", str(2**26))
    import lancedb  # Takes seconds, so only the commands that search load it.

    options = {}
    if folder.url.startswith("s3://"):
        client = folder.fs.s3.meta  # The engine must reach the store that the rest of msabert does.
        if not client.endpoint_url.endswith(".amazonaws.com"):
            options = {
                "endpoint": client.endpoint_url,
                "region": client.region_name or "us-east-1",
                "allow_http": str(client.endpoint_url.startswith("http:")).lower(),
            }
    url = os.path.abspath(folder.url) if folder.is_local else folder.url
    return lancedb.connect(url, storage_options=options, session=lancedb.Session(CACHE_BYTES, 2**26))


@contextmanager
def engine_errors(folder: Folder) -> Iterator[None]:
    """The engine reports damage, a full disk and a lost connection alike."""
    try:
        yield
    except (RuntimeError, ValueError, OSError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise MsabertError(
            f"Cannot use the index in {folder}: {cause}.",
            Remedy(
                "If it is damaged, remove it with {command}, and build it again.",
                command="verify",
                repair=True,
            ),
        ) from None


def open_table(folder: Folder, name: str, version: int | None = None) -> Any:
    try:
        return connect(folder).open_table(name, version=version)
    except (RuntimeError, ValueError):
        raise DamagedError(folder.at(f"{name}.lance")) from None


@dataclass(frozen=True)
class Filter:
    before: int | None = None
    """Only patents published before this day."""
    prefixes: tuple[str, ...] = ()
    """Only patents with a code that starts with one of these."""
    after: int | None = None
    """Only patents published on or after this day."""
    or_filed: bool = False
    """A patent that was filed before `before`, or has its priority, passes however late it came out."""
    owners: tuple[str, ...] = ()
    """Only the patents of these, as the user typed them."""

    def clause(self, earliest: str) -> str | None:
        """`earliest` names the column of the priority or filing date."""
        if not all(prefix.replace("/", "").isalnum() for prefix in self.prefixes):
            raise ValueError(f"Unchecked codes: {self.prefixes}")
        parts = [" OR ".join(f"codes LIKE '% {prefix}%'" for prefix in self.prefixes)]
        if self.after is not None:
            parts.append(f"published >= {self.after:d} AND published < {NO_DAY}")
        if self.before is not None:
            columns = ["published", *([earliest] if self.or_filed else [])]
            parts.append(" OR ".join(f"{column} < {self.before:d}" for column in columns))
        return " AND ".join(f"({part})" for part in parts if part) or None

    def dates_pass(self, facts: "Facts") -> np.ndarray:
        passed = np.ones(len(facts.published), bool)
        if self.after is not None:
            passed &= (self.after <= facts.published) & (facts.published < NO_DAY)
        if self.before is not None:
            passed &= (facts.published < self.before) | (self.or_filed & (facts.earliest < self.before))
        return passed


@dataclass(frozen=True)
class Facts:
    """The small columns, for every row in order."""

    published: np.ndarray
    earliest: np.ndarray
    """The priority date, else the filing date."""
    section: np.ndarray
    """The character code of the main code's first letter, or 0."""
    links: np.ndarray  # (patents, LINKS)


class IndexReader:
    """One finished version of the index. An update that runs meanwhile does not change it."""

    def __init__(
        self,
        dataset: Dataset,
        info: IndexInfo,
        inventions: Callable[[], pd.Series],
        holding: Callable[[tuple[str, ...]], np.ndarray],
    ) -> None:
        """`holding` says which rows belong to any of some owners."""
        self.info, self._inventions, self._holding = info, inventions, holding
        self._folder = index_folder(dataset)
        self._table = open_table(self._folder, info.table, info.version)
        self._earliest = "earliest" if info.has_priority else "filed"
        self._found = list(dict.fromkeys([*_FOUND, self._earliest]))
        self._coded: dict[tuple[str, ...], np.ndarray] = {}
        counted = self._folder.read_table(info.frequencies, sha256=info.files[info.frequencies])
        self.frequencies = np.zeros(TERM_SLOTS, np.float32)
        self.frequencies[counted["term"].to_numpy()] = counted["patents"].to_numpy()

    @cached_property
    def facts(self) -> Facts:
        table = self.scan(["published", self._earliest, "section", "links"])
        published, earliest, section = (column.to_numpy() for column in table.columns[:3])
        links, known = matrix(table["links"]).copy(), self._inventions()
        keys = np.array([*map(key_of, known), 0], np.int64)
        links[:, -1] = keys[pd.Index(map(key_of, known.index), np.int64).get_indexer(links[:, 0])]
        return Facts(published, earliest, section, links)

    def scan(self, columns: list[str]) -> pa.Table:
        return self._read(self._table.search().select(columns).limit(None))

    def vectors(self) -> np.ndarray:
        """(patents, width), in float16."""
        vectors = np.empty((self.info.patents, len(self.info.centre)), np.float16)
        for places, some in self.vector_batches():
            vectors[places] = some
        return vectors

    def vector_batches(self) -> Iterator[tuple[slice, np.ndarray]]:
        done = 0
        with engine_errors(self._folder):
            for batch in self._table.search().select(["vector"]).limit(None).to_batches(8192):
                yield slice(done, done := done + len(batch)), matrix(batch["vector"])

    def take(self, places: np.ndarray) -> pa.Table:
        """The rows at these places of `facts`."""
        return self._take(places, self._found)

    def words(self, places: np.ndarray) -> list[str]:
        return self._take(places, ["words"])["words"].to_pylist()

    def texts(self, places: np.ndarray) -> list[list[str]]:
        """The four sections of each, if the index `has_text`."""
        stored = self._take(places, ["text"])["text"].to_pylist()
        return [zlib.decompress(text).decode().split("\0") for text in stored]

    @cached_property
    def shuffled(self) -> np.ndarray:
        """All places, by their ids' keys: an order that is random, and the same in every folder."""
        return np.argsort(self.facts.links[:, 0])

    def places(self, keys: np.ndarray) -> np.ndarray:
        """Where the patents with these id keys stand in `facts`, or -1."""
        own = self.facts.links[:, 0]
        found = self.shuffled[np.searchsorted(own, keys, sorter=self.shuffled) % len(own)]
        return np.where(own[found] == keys, found, -1)

    def _take(self, places: np.ndarray, columns: list[str]) -> pa.Table:
        if not len(places):
            return schema(len(self.info.centre)).empty_table().select(columns)
        rows = self._table.take_offsets(list(map(int, places)), preserve_order=True)
        return self._read(rows.select(columns))

    def allowed(self, wanted: Filter) -> np.ndarray:
        """Which rows pass the filter."""
        passed = wanted.dates_pass(self.facts)
        if wanted.owners:
            passed &= self._holding(wanted.owners)
        if wanted.prefixes and wanted.prefixes not in self._coded:
            codes = self.scan(["codes"])["codes"]
            found = [np.asarray(pc.match_substring(codes, f" {p}")) for p in wanted.prefixes]
            self._coded = {wanted.prefixes: np.any(found, axis=0)}
        return passed & self._coded[wanted.prefixes] if wanted.prefixes else passed

    def by_vector(self, vector: np.ndarray, wanted: Filter, count: int) -> pa.Table:
        """The nearest rows. The fewer pass the filter, the more clusters are read."""
        query = self._table.search(vector.astype(np.float32), vector_column_name="vector")
        if self.info.clustered:
            share = min(1, PROBED_SHARE / max(self.allowed(wanted).mean(), 1e-9))
            query = query.nprobes(math.ceil(share * cluster_count(self.info.clustered)))
        return self._best(query.select([*self._found, "_distance"]), wanted, count)

    def by_words(self, words: Sequence[str], wanted: Filter, count: int) -> pa.Table:
        """The rows with the best BM25 for any of the words. No word is an operator."""
        from lancedb.query import MatchQuery

        query = self._table.search(MatchQuery(" ".join(words), "words"))  # type: ignore[call-arg]
        return self._best(query.select([*self._found, "_score"]), wanted, count)

    def having(self, tokens: Sequence[str], wanted: Filter, count: int) -> np.ndarray:
        """The id keys of up to `count` patents that have all of these, anywhere in their text."""
        from lancedb.query import FullTextOperator, MatchQuery

        column = "vocabulary" if self.info.has_text else "words"
        match = MatchQuery(" ".join(tokens), column, operator=FullTextOperator.AND)  # type: ignore[call-arg]
        query = self._table.search(match).select(["links", "_score"])
        return matrix(self._limited(query, wanted, count)["links"])[:, 0]

    def _best(self, query: Any, wanted: Filter, count: int) -> pa.Table:
        return self._limited(query, wanted, count).select(self._found)

    def _limited(self, query: Any, wanted: Filter, count: int) -> pa.Table:
        if wanted.owners:  # The table knows no owners, so the rows are named.
            keys = self._keys[self.allowed(wanted)].tolist() or [-1]
            query = query.where(f"key IN ({','.join(map(str, keys))})", prefilter=True)
        elif clause := wanted.clause(self._earliest):
            query = query.where(clause, prefilter=True)
        return self._read(query.limit(count))

    @cached_property
    def _keys(self) -> np.ndarray:
        return self.scan(["key"])["key"].to_numpy()

    def _read(self, query: Any) -> pa.Table:
        with engine_errors(self._folder):
            return query.to_arrow()


def units(dataset: Dataset) -> Iterator[Unit]:
    """The index is one unit: it is made again from the stored embeddings."""
    folder = index_folder(dataset)
    if files := sorted(own_files(folder), key=lambda path: path != INFO):
        yield Unit(partial(_check, dataset, files), tuple(map(folder.at, files)))


def _check(dataset: Dataset, files: list[str]) -> None:
    folder, info = index_folder(dataset), read_info(dataset)
    for path, sha256 in info.files.items() if info else ():
        if info and (path in files or not info.updating) and folder.checksum_of(path) != sha256:
            raise DamagedError(folder.at(path))
    if not info or info.updating:  # What an unfinished build wrote has no checksums yet.
        for name in {path.partition(".")[0] for path in files if is_manifest(path)}:
            open_table(folder, name).head(1)
