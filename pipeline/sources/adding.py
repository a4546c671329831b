"""Let stored sources count. A corrected file replaces its earlier rows, and nothing else goes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from msabert.notices import say, warn
from msabert.patent.numbers import is_own_id
from msabert.patent.record import Skipped, warn_by_reason
from msabert.pipeline.sources.files import filesystem, stem
from msabert.pipeline.sources.ingest import FileSource
from msabert.pipeline.sources.own_ids import TakenIds
from msabert.pipeline.sources.remembered import origin_of, path_of, remember_columns
from msabert.storage.base.dataset import Dataset
from msabert.storage.migrations import source_paths_of_version_1
from msabert.storage.patents.catalogue import Catalogue, add_sources, read_catalogue, source_rows
from msabert.storage.patents.order import counted_sources, source_order
from msabert.storage.patents.sources import SourceRecord, read_source, stored_ids

KEY = ["id", "variant"]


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
