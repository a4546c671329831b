"""Let stored sources count. A corrected file replaces its earlier rows, and nothing else goes.

A patent's number means the same in every source. An *own id*, such as a row's number or a file's name,
is one patent only within its source. If another source has it already, it gets a prefix, as in `b/17`,
unless the two rows show the same text.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from msabert.notices import say, warn
from msabert.patent.numbers import STORED_US, is_own_id, spelling_key
from msabert.patent.record import Skipped, warn_by_reason
from msabert.pipeline.sources.files import filesystem, stem
from msabert.pipeline.sources.ingest import FileSource
from msabert.pipeline.sources.remembered import origin_of, path_of, remember_columns
from msabert.storage.base.dataset import Dataset
from msabert.storage.migrations import source_paths_of_version_1
from msabert.storage.patents.catalogue import Catalogue, read_catalogue, source_rows
from msabert.storage.patents.changes import add_sources
from msabert.storage.patents.merging import TELLING, Row, agree
from msabert.storage.patents.sources import (
    SourceRecord,
    counted_sources,
    read_shard,
    read_source,
    rename_patents,
    source_order,
    stored_ids,
)

KEY = ["id", "variant"]


class Copy(NamedTuple):
    id: str
    source: str
    shard: str
    row: int


def copies_in(dataset: Dataset, source: SourceRecord) -> list[Copy]:
    """Its rows that have no US number."""
    rows = source_rows(dataset, [source])
    rows = rows.filter(pc.invert(pc.match_substring_regex(rows["id"], f"^{STORED_US}$")))
    columns = (rows[name].to_pylist() for name in ("id", "shard", "row"))
    return [Copy(id, source.key, source.shards[n], row) for id, n, row in zip(*columns, strict=True)]


class TakenIds:
    """The ids of the sources that count, and of those that are being added."""

    def __init__(self, dataset: Dataset, sources: Iterable[SourceRecord]) -> None:
        self._dataset, self._unread = dataset, list(sources)
        self._copies: dict[str, list[Copy]] = defaultdict(list)
        self._prefixes: set[str] = set()
        self._replaced: set[str] = set()

    def admit(self, source: SourceRecord, path: str, earlier: Sequence[SourceRecord]) -> SourceRecord:
        """Store the source again if its ids have to change. It replaces the `earlier` sources."""
        self._replaced.update(old.key for old in earlier)
        if copies := copies_in(self._dataset, source):
            self._read_sources()
            written = {copy.id.removeprefix(source.prefix): copy for copy in copies}
            own = {id: copy for id, copy in written.items() if is_own_id(id)}
            apart = self._to_keep_apart(source, own, earlier)
            prefix = self._prefix(path, own, earlier) if apart else ""
            ids = {id: prefix + id if id in apart else id for id in own}
            ids |= self._held_spellings(written.keys() - own.keys())
            changed = {copy.id: ids[id] for id, copy in written.items() if copy.id != ids[id]}
            if changed:
                source = rename_patents(self._dataset, source, changed, prefix)
            if apart:
                example = next(id for id in own if id in apart)
                say(
                    f"{source.name}: another source uses the same ids for other text, so "
                    f"{len(apart):,} get a prefix. {example} is stored as {ids[example]}."
                )
        self._unread.append(source)
        return source

    def _read_sources(self) -> None:
        for source in self._unread:
            for copy in copies_in(self._dataset, source):
                self._copies[spelling_key(copy.id)].append(copy)
                self._prefixes.update(copy.id[: n + 1] for n, sign in enumerate(copy.id) if sign == "/")
        self._unread.clear()

    def _others(self, id: str) -> list[Copy]:
        return [copy for copy in self._copies.get(id, ()) if copy.source not in self._replaced]

    def _to_keep_apart(
        self, source: SourceRecord, own: dict[str, Copy], earlier: Sequence[SourceRecord]
    ) -> set[str]:
        rivals = {id: others for id in own if (others := self._others(id))}
        rows = self._telling(chain(map(own.__getitem__, rivals), *rivals.values()))
        differing = {
            id
            for id, others in rivals.items()
            if not all(agree(rows[own[id]], rows[c]) for c in others)
        }
        if not earlier:
            # Where most rows differ, the few that agree do so by chance.
            return set(own) if differing and 2 * len(differing) >= len(rivals) else differing
        bare, prefixed = set[str](), set[str]()
        for old in earlier:
            for id in filter(is_own_id, (copy.id for copy in copies_in(self._dataset, old))):
                written = id.removeprefix(old.prefix)
                (bare if written == id else prefixed).add(written)
        if prefixed and not bare:
            return set(own)
        same_files = all(map(source.replaces, earlier))
        return (prefixed & own.keys()) | (differing - bare if same_files else differing)

    def _telling(self, copies: Iterable[Copy]) -> dict[Copy, Row]:
        """A hash stands for each value, so that no text stays in memory."""
        by_shard, rows = defaultdict(list), dict[Copy, Row]()
        for copy in copies:
            by_shard[copy.shard].append(copy)
        for shard, some in by_shard.items():
            table = read_shard(self._dataset, shard, list(TELLING)).take([copy.row for copy in some])
            for copy, row in zip(some, table.to_pylist(), strict=True):
                rows[copy] = {name: value and hash(value) for name, value in row.items()}
        return rows

    def _held_spellings(self, numbers: Collection[str]) -> dict[str, str]:
        spellings: dict[str, str] = {}
        for number in sorted(numbers):
            held = self._copies.get(key := spelling_key(number))
            spellings.setdefault(key, held[-1].id if held else number)
        return {number: spellings[spelling_key(number)] for number in numbers}

    def _prefix(self, path: str, own: Collection[str], earlier: Sequence[SourceRecord]) -> str:
        def fits(prefix: str) -> bool:
            return not any(id.startswith(prefix) or self._others(prefix + id) for id in own)

        kept = (old.prefix for old in earlier if old.prefix)
        free = (prefix for prefix in _prefixes(path, own) if prefix not in self._prefixes)
        return next(filter(fits, chain(kept, free)))


def _prefixes(path: str, own: Collection[str]) -> Iterator[str]:
    """The file's name, or its folder's where the ids are made of that name."""
    name, folder = stem(path), PurePosixPath(path).parent.name or "more"
    first = folder if all(id.startswith(name) for id in own) else name
    yield from (f"{first}/", f"{folder}/{name}/")
    yield from (f"{first}-{number}/" for number in count(2))


def add_files(
    dataset: Dataset, given: Sequence[FileSource], text: str | None = None
) -> list[SourceRecord]:
    """Add those that have been stored, and return them. Call it under the folder's lock."""
    counted = _CountedSources(dataset)
    taken, records, fresh = TakenIds(dataset, counted.sources.values()), [], []
    for source in given:
        if not (record := read_source(dataset, source.key)):
            continue
        paths = [origin_of(dataset, path) for path in (*source.paths, *source.copies) if source.files]
        if paths and (record.key not in counted.sources or record.key in counted.successors):
            record = taken.admit(record, source.paths[0], counted.make_way(record, paths))
        counted.add_paths(record, paths)
        records.append(record)
        fresh += [] if record.key in counted.sources else [record]
    if not records:
        return []
    before = read_catalogue(dataset) if fresh else None
    keys = [record.key for record in records]
    after = add_sources(dataset, keys, text, counted.successors, counted.paths)
    if before is not None:
        warn_by_reason("Repeated ids:", changed_texts(before, after, fresh))
    columns = (source.columns.items() for source in given if source.key in keys)
    remember_columns(dataset, {path: chosen for items in columns for path, chosen in items})
    return records


def source_paths(dataset: Dataset, sources: Sequence[SourceRecord]) -> dict[str, list[str]]:
    """By key. Of most sources that an earlier release read, no path is known."""
    order = source_order(dataset)
    return {
        s.key: order.paths.get(s.key) or source_paths_of_version_1(order.origins, stem(s.name))
        for s in sources
    }


class _CountedSources:
    """The sources that count, and which of them the new ones replace."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.sources = {source.key: source for source in counted_sources(dataset)}
        self.successors: dict[str, str] = {}
        self.paths: dict[str, list[str]] = {}
        """The changes alone."""
        self._known = source_paths(dataset, list(self.sources.values()))
        self._by_clue = defaultdict(list)
        for key, source in self.sources.items():
            for clue in [*(self._known[key] or [source.name]), *(source.files or [key])]:
                self._by_clue[clue].append(source)

    def add_paths(self, source: SourceRecord, paths: Sequence[str]) -> None:
        if paths:
            self.paths[source.key] = list(dict.fromkeys([*self._paths_of(source), *paths]))

    def make_way(self, new: SourceRecord, paths: Sequence[str]) -> list[SourceRecord]:
        """The sources that `new` replaces."""
        self.successors.pop(new.key, None)
        clues = [*paths, new.name, *new.files]
        found = {old.key: old for clue in clues for old in self._by_clue.get(clue, ())}
        candidates = (old for key, old in found.items() if key not in (new.key, *self.successors))
        earlier = [old for old in candidates if new.replaces(old) or self._corrects(new, paths, old)]
        self.successors |= {old.key: new.key for old in earlier}
        return earlier

    def _paths_of(self, source: SourceRecord) -> list[str]:
        return self.paths.get(source.key, self._known.get(source.key, []))

    def _corrects(self, new: SourceRecord, paths: Sequence[str], old: SourceRecord) -> bool:
        if new.selection not in ("", old.selection) or not new.patents:
            return False
        if not self._paths_of(old):
            texts = (set(source_rows(self.dataset, [s])["text_hash"].to_pylist()) for s in (new, old))
            has_own = any(map(is_own_id, stored_ids(self.dataset, old)))
            return old.key not in self.paths and has_own and _mostly_shared(*texts)
        if set(paths).isdisjoint(self._paths_of(old)):
            return False
        if elsewhere := list(self._still_there(set(self._paths_of(old)).difference(paths))):
            self.paths[old.key] = elsewhere
            return False
        ids, before = (
            {id.removeprefix(s.prefix) for id in stored_ids(self.dataset, s)} for s in (new, old)
        )
        lacking = ", ".join(name for name in old.fields if name not in new.fields)
        if lacking or (before and not _mostly_shared(ids, before)):
            cause = f"has no column for {lacking} any more" if lacking else "now holds other patents"
            say(f"{new.name} {cause}, so its earlier rows stay, as a source of their own.")
            return False
        if gone := sorted(before - ids):
            warn(f"{new.name} no longer has {len(gone):,} of its rows, such as {gone[0]}, so they go.")
        return True

    def _still_there(self, origins: set[str]) -> Iterator[str]:
        for origin in sorted(origins):
            if filesystem(path := path_of(self.dataset, origin)).exists(path):
                yield origin


def _mostly_shared(one: set[str], other: set[str]) -> bool:
    return 2 * len(one & other) >= min(len(one), len(other)) > 0


def changed_texts(before: Catalogue, after: Catalogue, fresh: Sequence[SourceRecord]) -> list[Skipped]:
    """The ids to which the `fresh` sources give a second text, unless the held text stays as it was."""
    sources = [*before.sources, *fresh]
    names = [source.name for source in sources for _ in source.shards]
    rows = source_rows(before.dataset, sources)
    ranks = pc.rank(rows["id"], tiebreaker="dense").to_numpy().astype(np.int64)
    rows = rows.filter(np.bincount(ranks)[ranks] > 1)
    counts = rows.group_by(KEY).aggregate([("text_hash", "count_distinct"), ("shard", "max")])
    first_fresh = len(names) - sum(len(source.shards) for source in fresh)
    changed = counts.filter(
        (pc.field("text_hash_count_distinct") > 1) & (pc.field("shard_max") >= first_fresh)
    )
    old, new = (
        np.append(each.text_hashes, b"")[each.find(changed["id"].to_pylist())]
        for each in (before, after)
    )
    versions: dict[tuple[str, str], dict[bytes, str]] = defaultdict(dict)
    for row in (
        rows.join(changed.filter(old != new), KEY, join_type="left semi")
        .sort_by([("shard", "ascending"), ("row", "ascending")])
        .to_pylist()
    ):
        versions[row["id"], row["variant"]].setdefault(row["text_hash"], names[row["shard"]])
    reason = "with different text; the later one counts"
    return [
        Skipped(document=patent, reason=reason, detail=" and ".join(dict.fromkeys(texts.values())))
        for (patent, _), texts in versions.items()
    ]
