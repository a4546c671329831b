"""The rows of a user's label table that belong to held patents.

A patent's number means the same everywhere. An own id, such as 17, means the row of one source, so a
table of labels is tied to that source when it is first joined, and stays so.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from msabert.notices import MsabertError, Remedy
from msabert.patent.numbers import STORED_US, foreign_number, is_own_id, spelling_key
from msabert.patent.record import SECTIONS
from msabert.pipeline.labels.label_source import no_match
from msabert.pipeline.sources.adding import copies_in, source_paths
from msabert.pipeline.sources.files import file_name, filesystem, stem
from msabert.pipeline.sources.ingest import file_key
from msabert.pipeline.sources.remembered import origin_of
from msabert.pipeline.sources.tables.columns import KEY_FIELDS, Choices, Columns, listing
from msabert.pipeline.sources.tables.row_values import section_text
from msabert.pipeline.sources.tables.rows import TableRow
from msabert.pipeline.sources.tables.sieve import Sieve
from msabert.pipeline.sources.tables.table_reader import open_table
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.patents.sources import source_order

OwnIds = Mapping[str, str]
"""One source's own ids: the stored one, by the written one."""

EXTRA_ROWS = 5000
"""Rows of patents that are not held also show what a column is; this many are kept for that."""
ELSEWHERE = ""
"""Stands for an own id that the table's source lacks."""


class HeldIds:
    def __init__(self, catalogue: Catalogue, ids: pd.Index) -> None:
        self.catalogue, self.ids = catalogue, ids
        others = ids[~ids.str.fullmatch(STORED_US)].tolist()
        self.numbers = {spelling_key(id): id for id in others if foreign_number(id)}
        self.own: dict[str, OwnIds] = {}
        """By the source's key."""
        for source in catalogue.sources if len(others) > len(self.numbers) else ():
            stored = filter(is_own_id, (copy.id for copy in copies_in(catalogue.dataset, source)))
            if found := {id.removeprefix(source.prefix): id for id in stored}:
                self.own[source.key] = found
        self.sources = {source.key: source for source in catalogue.sources}
        self.paths = source_paths(catalogue.dataset, catalogue.sources)
        self.tied = dict(source_order(catalogue.dataset).labelled)

    @cached_property
    def spellings(self) -> set[str]:
        """All that a row of labels may call a held patent."""
        return set(self.ids.tolist()).union(self.numbers, *self.own.values())

    def at(self, paths: Collection[str]) -> list[str]:
        """The keys of the sources that were read from these files."""
        origins = {origin_of(self.catalogue.dataset, path) for path in paths}
        return [key for key, own in self.paths.items() if origins.intersection(own)]


@dataclass(frozen=True)
class LabelRows:
    held: HeldIds
    path: str
    cells: pd.DataFrame
    """By the ids as they are written."""
    columns: Columns

    def stored_ids(self, given: bool, labels_of: Sequence[str]) -> dict[str, str]:
        """By the written own id. A table that is only remembered is tied to no further source."""
        origin, named = (
            origin_of(self.held.catalogue.dataset, self.path),
            set(self.cells.index.tolist()),
        )
        holders = [key for key, ids in self.held.own.items() if not named.isdisjoint(ids)]
        stored = {id for ids in self.held.own.values() for id in ids.values() if id in named}
        if itself := self.held.at([self.path])[-1:] if self.columns.of(*SECTIONS) else []:
            keys = [key for key in itself if key in holders]
            if keys and file_key(self.path) not in self.held.sources[keys[0]].files:
                self._require_same_text(keys[0])
        elif any(
            id not in ids for ids in self.held.own.values() for id in stored.intersection(ids.values())
        ):
            return {id: id for id in stored}  # It has prefixes, so its ids are the folder's.
        elif given:
            earlier = [key for key in self.held.tied.get(origin, []) if key in holders]
            keys = self._choose(holders, earlier, self.held.at(labels_of))
        elif origin in self.held.tied:
            return self._merged(self.held.tied[origin])
        else:  # An earlier release joined it, when no source had a prefix.
            keys = [key for key in holders if not self.held.sources[key].prefix]
        if keys:
            self.held.tied[origin] = keys
        return self._merged(keys)

    def _merged(self, keys: Sequence[str]) -> dict[str, str]:
        return {written: id for key in keys for written, id in self.held.own.get(key, {}).items()}

    def _choose(self, holders: list[str], earlier: list[str], beside: list[str]) -> list[str]:
        fitting = [key for key in holders if 2 * sum(same := self._same_text(key)) >= len(same)]
        numbered = re.compile(rf"{re.escape(stem(self.path))}-\d+")
        if holders and (
            not fitting or (any(map(numbered.fullmatch, self.cells.index)) and len(fitting) == 1)
        ):
            self._require_same_text([*fitting, *holders][0])
        tied, beside = ([key for key in fitting if key in some] for some in (earlier, beside))
        # Of several tables that are given beside it, it keeps the one that it has.
        keys = (beside if len(beside) == 1 or not set(tied) & set(beside) else tied) or tied or fitting
        if rivals := self._rivals(keys):
            names = " and ".join(
                self.held.paths[key][0] if self.held.paths[key] else self.held.sources[key].name
                for key in rivals
            )
            raise MsabertError(
                f"{file_name(self.path)} has ids that {names} use for different patents.",
                Remedy(
                    "Say which table it belongs to, with {command}.",
                    command="build-labels",
                    labels="FILE",
                    labels_of="TABLE",
                ),
            )
        contested = set(self._rivals(fitting))
        return [key for key in fitting if key in keys or key not in contested]

    def _rivals(self, keys: Sequence[str]) -> list[str]:
        """Those that store one of the table's ids as another patent than one of the others does."""
        named, first, found = set(self.cells.index.tolist()), dict[str, tuple[str, str]](), set()
        for key in keys:
            for written in self.held.own[key].keys() & named:
                holder, id = first.setdefault(written, (key, self.held.own[key][written]))
                if id != self.held.own[key][written]:
                    found |= {holder, key}
        return [key for key in keys if key in found]

    def _require_same_text(self, key: str) -> None:
        if not all(self._same_text(key)):
            raise MsabertError(
                f"{file_name(self.path)} has no patent numbers, and its rows are not those that were "
                f"read from {self.held.sources[key].name}.",
                Remedy(
                    "Give this file to {files} too, as in {command}.",
                    command="build-dataset",
                    files=self.path,
                    labels=self.path,
                ),
            )

    def _same_text(self, key: str) -> list[bool]:
        """For each row that names one of the source's. Empty if the table has no text."""
        if not (sections := [name for name in SECTIONS if self.columns.of(name)]):
            return []
        ids, rows = self.held.own[key], self.cells[~self.cells.index.duplicated(keep="last")]
        rows = rows[[written in ids for written in rows.index.tolist()]]
        rows = rows.set_axis([ids[written] for written in rows.index.tolist()])
        found = []
        for table in self.held.catalogue.tables(["id", *sections], rows.index):
            records = rows.loc[table["id"].to_pylist()].to_dict("records")
            for cells, patent in zip(records, table.to_pylist(), strict=True):
                row = TableRow("", cells, self.columns, "")
                found.append(all(_shows(row, name, patent[name]) for name in sections))
        return found


def _shows(row: TableRow, section: str, held: str) -> bool:
    """An earlier reading may have left a section empty, or kept an export's marks in it.

    A row may hold just one claim, and another table may have given a section that it lacks.
    """
    held, *texts = (
        re.sub(r"\W", "", t) for t in (held, section_text(row, section, ""), row.text(section))
    )
    if section in SECTIONS[2:]:
        return not held or texts[0][:200] in held
    return not held or not texts[0] or held in texts


@dataclass(frozen=True)
class UserTable:
    name: str
    kind: str
    rows: int
    cells: pd.DataFrame
    """Text by patent id: every row of a held patent, and the first `EXTRA_ROWS` others."""
    columns: Columns
    reading: str
    """Where the ids come from, and what was guessed."""


def read_label_table(
    path: str, held: HeldIds, columns: Choices, given: bool = False, labels_of: Sequence[str] = ()
) -> UserTable:
    """A table that is `given` now must name a held patent. One that is only remembered need not."""
    if not filesystem(path).exists(path):
        raise MsabertError(
            f"{path} does not exist.",
            Remedy("Correct {labels}, or give {forget}.", forget=file_name(path)),
        )
    known = held.spellings
    # A row without an id is known by its place, so then no row may be passed over.
    numbered = any(id.startswith(f"{stem(path)}-") for ids in held.own.values() for id in ids)
    sieve = None if numbered else Sieve(known, EXTRA_ROWS)
    written, kept = [], []
    count = matched = 0
    with open_table(path, columns) as table:
        for count, row in enumerate(table.rows(sieve), 1):
            if row.fault:
                raise MsabertError(f"{path}, {row.place}: {row.fault}.")
            patent = _known_id(row, held)
            matched += patent in known
            if patent in known or count - matched <= EXTRA_ROWS:
                written.append(patent)
                kept.append(row.cells)
    if not count:
        raise MsabertError(f"{path} has no rows. It needs a header, and a row for each patent.")
    cells = pd.DataFrame(kept, written, dtype=object)
    cells, found = cells.where(cells.notna(), None), table.match(tuple(cells.columns))
    table.warn_of_choices(found.names, KEY_FIELDS)
    if held.own:
        own = LabelRows(held, path, cells, found).stored_ids(given, labels_of)
        cells = cells.set_axis([own.get(id, ELSEWHERE) if is_own_id(id) else id for id in written])
    if given and (held.ids.get_indexer(cells.index) < 0).all():
        remedy = Remedy("Check that both name the same documents: a grant and its application differ.")
        if not found.of("id"):
            advice = "Name the column of numbers with {column} (found: {0})."
            remedy = Remedy(advice, listing(found.names), column="id=NAME")
        raise no_match(path, written, held.ids, f"{remedy} {table.notes}".strip())
    keys_read = found.describe([*KEY_FIELDS, "family", "split"])
    reading = f"{keys_read or 'no column is named as the id'}. {table.notes}".strip()
    rows = count + (sieve.dropped if sieve else 0)
    return UserTable(file_name(path), table.kind, rows, cells, found, reading)


def _known_id(row: TableRow, held: HeldIds) -> str:
    """The row's id, unless its patent is held in another spelling, or as an earlier reading had it."""
    patent = row.id
    if held.numbers and (number := held.numbers.get(spelling_key(patent))):
        return patent if patent in held.ids else number
    if patent in held.spellings:
        return patent
    return next((older for older in row.older_ids() if older in held.spellings), patent)
