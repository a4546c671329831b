"""An open index: turns documents into queries, and finds the closest patents among those allowed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.notices import MsabertError
from msabert.patent.numbers import ForeignNumber, foreign_number
from msabert.patent.record import Patent
from msabert.pipeline.encoders.vectors import Pooler
from msabert.pipeline.labels.identity import INVENTION, one_of_each, related
from msabert.pipeline.search.build import encoded_vectors, query_pooler
from msabert.pipeline.search.entries import Entry
from msabert.pipeline.search.novelty import NoveltyMeter
from msabert.pipeline.search.passages import Passage
from msabert.pipeline.search.queries import TEXT
from msabert.pipeline.search.ranker import Ranker
from msabert.pipeline.sources.owners.aliases import current_aliases
from msabert.pipeline.sources.owners.register import Owners
from msabert.pipeline.sources.tables.lists import us_number
from msabert.settings.embedding import Precision
from msabert.storage.base.dataset import Dataset
from msabert.storage.index.index import IndexInfo
from msabert.storage.index.table import NO_DAY, Filter, IndexReader, key_of, matrix
from msabert.storage.labels.labels import has_labels, read_labels
from msabert.storage.patents.sources import read_shard

CANDIDATES = 100
"""The engine gives this many by vector and as many by words."""
QUERY_TERMS = 32
KEPT_SHARDS = 8192

HIT_COLUMNS = {
    "rank": pa.int64(),
    "id": pa.string(),
    "score": pa.float64(),
    "title": pa.string(),
    "publication_date": pa.string(),
    "cpc": pa.string(),
}


@dataclass(frozen=True)
class Hit:
    id: str
    score: float
    title: str
    published: date | None
    cpc: str | None
    shard: str
    row: int
    owners: tuple[str, ...] = ()
    filed: date | None = None
    codes: tuple[str, ...] = ()
    earliest: date | None = None
    """The priority date, else the filing date."""
    passage: Passage | None = None
    """Where it has the words of a short query."""


@dataclass(frozen=True)
class Scope:
    """The patents that one query may find."""

    filter: Filter
    family: np.ndarray
    """The id keys of the patents that pass the filter, but are the query or its family."""
    size: int


class Searcher:
    def __init__(self, dataset: Dataset, info: IndexInfo, precision: Precision = "auto") -> None:
        self.dataset, self.info, self._precision = dataset, info, precision
        self.index = IndexReader(
            dataset, info, lambda: self._inventions["first"], lambda names: self.owners.holding(names)
        )
        self.ranker = Ranker(self.index)
        self._owners = lru_cache(KEPT_SHARDS)(lambda shard: read_shard(dataset, shard, ["owners"])[0])

    @cached_property
    def owners(self) -> Owners:
        """With the patents in the index's order."""
        table = self.index.scan(["shard", "row"])
        shards = table["shard"].combine_chunks().dictionary_encode()
        lists = [read_shard(self.dataset, s, ["owners"])[0] for s in shards.dictionary.to_pylist()]
        starts = np.cumsum([0, *map(len, lists)])
        stored = pa.chunked_array([chunk for some in lists for chunk in some.chunks])
        rows = starts[shards.indices.to_numpy()] + table["row"].to_numpy()
        return Owners(stored.take(rows), current_aliases(self.dataset))

    def follow_aliases(self) -> None:
        if "owners" in vars(self) and self.owners.aliases != current_aliases(self.dataset):
            del self.owners

    @cached_property
    def novelty(self) -> NoveltyMeter:
        return NoveltyMeter(self.index)

    @cached_property
    def dated(self) -> bool:
        facts = self.index.facts
        return bool(np.minimum(facts.published, facts.earliest).min() < NO_DAY)

    def embed(self, patents: Sequence[Patent]) -> list[Entry]:
        if not patents:
            return []
        entries = list(map(Entry.of, patents, encoded_vectors(self.pooler, patents, "query")))
        if self._asymmetric:
            vectors = encoded_vectors(self.pooler, patents, "document")
            entries = [replace(e, as_document=v) for e, v in zip(entries, vectors, strict=True)]
        return list(map(self._with_family, entries))

    @cached_property
    def _inventions(self) -> pd.DataFrame:
        return _inventions(self.dataset)

    def _with_family(self, entry: Entry) -> Entry:
        if entry.patent.format == TEXT:
            return replace(entry, links=0 * entry.links)
        known, family = self._inventions, entry.patent.family
        firsts = known["first"][known["own_family"] == family] if family else ()
        return replace(entry, links=np.append(entry.links[:-1], key_of(next(iter(firsts), None))))

    def holds(self, id: str) -> bool:
        return bool(self.places([id])[0] >= 0)

    def places(self, ids: Sequence[str]) -> np.ndarray:
        """Where each stands in the index, under any spelling of its number, or -1."""
        keys = np.array([[key_of(s) for s in (id.strip(), us_number(id.strip()))] for id in ids], int)
        found = self.index.places(keys.reshape(-1, 2))
        places = np.where(found[:, 0] >= 0, found[:, 0], found[:, 1])
        for n in np.flatnonzero(places < 0).tolist():
            if number := foreign_number(ids[n].strip()):
                places[n] = self._foreign.get(number, -1)
        return places

    @cached_property
    def _foreign(self) -> dict[ForeignNumber, int]:
        """The places of the patents of other offices. A number without a kind means the last one."""
        ids = self.index.scan(["id"])["id"]
        places = np.flatnonzero(pc.invert(pc.starts_with(ids, "US")))
        numbers = zip(map(foreign_number, ids.take(places).to_pylist()), places.tolist(), strict=True)
        found = dict(sorted((number, place) for number, place in numbers if number))
        return {number._replace(kind=""): place for number, place in found.items()} | found

    def stored(self, id: str) -> Entry:
        """An indexed patent as a query. It is encoded again only if a query has a prompt of its own."""
        if (places := self.places([id]))[0] >= 0:
            row = self.index.take(places)
            [patent] = self.patents(_hits(row, np.zeros(1)))
            if self._asymmetric:
                return self.embed([patent])[0]
            return Entry.of(patent, matrix(row["vector"])[0])
        raise MsabertError(
            f"The index of {self.dataset} has no patent {id[:40]}. "
            "Add it with `msabert fetch-patents` and `msabert build-index`, or search with its file."
        )

    def patents(self, hits: Sequence[Hit]) -> list[Patent]:
        found: dict[str, Patent] = {}
        for shard in {hit.shard for hit in hits}:
            rows = [hit.row for hit in hits if hit.shard == shard]
            read = read_shard(self.dataset, shard).take(rows).to_pylist()
            found |= {row["id"]: Patent.from_row(row) for row in read}
        return [found[hit.id] for hit in hits]

    def texts(self, hits: Sequence[Hit]) -> list[Patent]:
        """The same more quickly, with their ids and sections only."""
        if not self.info.has_text:
            return self.patents(hits)
        texts = self.index.texts(self.places([hit.id for hit in hits]))
        return [
            Patent(hit.id, title=title, abstract=abstract, claims=claims, description=description)
            for hit, (title, abstract, claims, description) in zip(hits, texts, strict=True)
        ]

    def named(self, ids: Sequence[str], entry: Entry, scope: Scope) -> list[Hit]:
        """Those of these patents that the query may find."""
        places = self.places(ids)
        places = places[(places >= 0) & self.index.allowed(scope.filter)[places]]
        rows = self.index.take(places[~np.isin(self.index.facts.links[places, 0], scope.family)])
        return self.hits(rows, self.ranker.scores(entry, rows)) if len(rows) else []

    def scope(self, entry: Entry, wanted: Filter) -> Scope:
        links, allowed = self.index.facts.links, self.index.allowed(wanted)
        family = related(links, entry.links)
        return Scope(wanted, links[family & allowed, 0], int((allowed & ~family).sum()))

    def candidates(self, entry: Entry, scope: Scope, top: int, more: Sequence[int] = ()) -> pa.Table:
        """`more` are the id keys of patents to take in any case."""
        count = max(top, CANDIDATES) + len(scope.family)
        found = [self.index.by_vector(entry.vector, scope.filter, count)]
        if words := self.ranker.weighting.heaviest(entry.terms, QUERY_TERMS):
            found.append(self.index.by_words(words, scope.filter, count))
        if len(more):
            others = np.setdiff1d(more, matrix(pa.concat_tables(found)["links"])[:, 0])
            found.append(self.index.take(np.sort(self.index.places(others))))
        rows = pa.concat_tables(found)
        keys, first = np.unique(matrix(rows["links"])[:, 0], return_index=True)
        return rows.take(first[~np.isin(keys, scope.family)])

    def closest(self, entry: Entry, scope: Scope, top: int) -> list[Hit]:
        return list(islice(self.ranked(entry, scope, self.candidates(entry, scope, top), top), top))

    def ranked(
        self,
        entry: Entry,
        scope: Scope,
        rows: pa.Table,
        batch: int,
        bonus: Mapping[int, float] | None = None,
    ) -> Iterator[Hit]:
        """The best first, made `batch` at a time. `bonus` adds to the scores, by id key."""
        if not len(rows):
            return
        scores, links = self.ranker.scores(entry, rows), matrix(rows["links"])
        if bonus:
            scores += [bonus.get(key, 0) for key in links[:, 0].tolist()]
        # Of one application's publications: the closest that came out before the cut-off, if one did.
        late = rows["published"].to_numpy() >= (scope.filter.before or NO_DAY + 1)
        kept = np.sort(one_of_each(links, np.lexsort((-scores, late))))
        order = kept[np.argsort(-scores[kept], kind="stable")]
        for start in range(0, len(order), batch):
            best = order[start : start + batch]
            yield from self.hits(rows.take(best), scores[best], scope.filter.prefixes)

    def hits(self, rows: pa.Table, scores: np.ndarray, prefixes: tuple[str, ...] = ()) -> list[Hit]:
        """Each shows its first code under one of `prefixes`, if there are any."""
        return [
            replace(
                hit,
                owners=tuple(self._owners(hit.shard)[hit.row].as_py() or ()) if hit.shard else (),
                cpc=next((code for code in hit.codes if code.startswith(prefixes)), hit.cpc),
            )
            for hit in _hits(rows, scores)
        ]

    @cached_property
    def pooler(self) -> Pooler:
        return replace(query_pooler(self.info), precision=self._precision)

    @property
    def _asymmetric(self) -> bool:
        return self.pooler.pooling.prompt("query") != self.pooler.pooling.prompt("document")


def _inventions(dataset: Dataset) -> pd.DataFrame:
    """By id, for the patents that have a group or a family: the group's `first`, and `own_family`."""
    if not has_labels(dataset):
        return pd.DataFrame(columns=["first", "own_family"])
    frame = read_labels(dataset).frame.set_index("id")
    known = (
        frame.get(INVENTION, frame["group"])
        .to_frame("first")
        .assign(own_family=frame.get("own_family"))
    )
    return known[known["first"].duplicated(keep=False) | known["own_family"].notna()]


def _day(number: int) -> date | None:
    return date.fromordinal(number) if number < NO_DAY else None


def _hits(rows: pa.Table, scores: np.ndarray) -> list[Hit]:
    names = {"id", "title", "published", "filed", "earliest", "codes", "shard", "row"}
    shown = rows.select([name for name in rows.schema.names if name in names]).to_pylist()
    return [
        Hit(
            id=row["id"],
            score=round(float(score), 4),
            title=row["title"],
            published=_day(row["published"]),
            cpc=next(iter(row["codes"].split()), None),
            shard=row["shard"],
            row=row["row"],
            filed=_day(row["filed"]),
            earliest=_day(row.get("earliest", row["filed"])),
            codes=tuple(row["codes"].split()),
        )
        for row, score in zip(shown, scores, strict=True)
    ]


def hit_row(hit: Hit, rank: int | None) -> dict[str, Any]:
    values = (rank, hit.id, hit.score, hit.title, hit.published and str(hit.published), hit.cpc)
    return dict(zip(HIT_COLUMNS, values, strict=True)) | {"owners": "; ".join(hit.owners) or None}
