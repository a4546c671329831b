"""The ids under which a new source's rows are stored.

A patent's number means the same in every source. An *own id*, such as a row's number or a file's name,
is one patent only within its source. If another source has it already, it gets a prefix, as in `b/17`,
unless the two rows show the same text.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import PurePosixPath
from typing import NamedTuple

import pyarrow.compute as pc

from msabert.notices import say
from msabert.patent.numbers import STORED_US, is_own_id, spelling_key
from msabert.pipeline.sources.files import stem
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import source_rows
from msabert.storage.patents.merging import TELLING, Row, agree
from msabert.storage.patents.sources import SourceRecord, read_shard, rename_patents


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
