"""One patent from several rows: of a table with a row per claim, or of tables with different sections.

Rows wait in a temporary SQLite file, so the tables may have any order and any length.
"""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice
from typing import Any

from msabert.notices import MsabertError, say
from msabert.patent.claims_text import claim_number
from msabert.patent.codes import fullest
from msabert.patent.numbers import is_own_id, patent_id
from msabert.patent.record import DATES, SECTIONS, Patent, Skipped, WrittenRow, warn_by_reason
from msabert.pipeline.sources.formats.record import MAX_DOCUMENT_BYTES
from msabert.pipeline.sources.tables.row_values import RowReader
from msabert.pipeline.sources.tables.rows import TableRow
from msabert.pipeline.sources.tables.sieve import Sieve
from msabert.pipeline.sources.tables.table_reader import TOP_ROWS, TableFile

_SPARE_ROWS = 1000
"""Rows that were not asked for also show a table's columns and its way of writing dates."""
_SINGLE = (
    "kind",
    "application_number",
    "title",
    "abstract",
    "description",
    "family",
    "own_split",
    *DATES,
)


@dataclass(frozen=True)
class Shape:
    """What a table's first rows show of it."""

    sections: frozenset[str]
    joinable: bool
    """Its rows have ids, and hold text, codes or dates."""
    per_claim: bool
    patentsview: bool
    fields: frozenset[str]
    own_texts: frozenset[tuple[tuple[str, str], int]]
    """A hash of each section of the rows whose ids are no patent numbers, by id and section."""

    def contradicts(self, other: "Shape") -> bool:
        """Whether the two tables mostly give the same own ids to different texts."""
        shared = dict(self.own_texts).keys() & dict(other.own_texts).keys()
        return bool(shared) and 2 * len(self.own_texts & other.own_texts) <= len(shared)


def shape_of(table: TableFile) -> Shape:
    rows = [row for row in islice(table.rows(), TOP_ROWS) if not row.fault]
    columns = table.match(tuple({name: None for row in rows for name in row.cells}))
    claims = {(row.id, text) for row in rows if (text := row.text("claims")) and not text.isdigit()}
    sections = {s for s in SECTIONS if columns.of(s) and (s != "claims" or claims)}
    starts = Counter(patent for patent, text in claims if claim_number(text) == 1)
    repeated = len(claims) > len(dict(claims)) and max(starts.values(), default=0) < 2
    has_ids = any(row.numbers() for row in rows)
    return Shape(
        frozenset(sections),
        has_ids and bool(sections or columns.of("cpc", "ipc", "owners", "family", *DATES)),
        has_ids
        and bool(claims)
        and (repeated or sections == {"claims"} or "claim_number" in columns.fields),
        columns.patentsview,
        frozenset(columns.fields.keys() - {"id", "country", "publication_year"}),
        frozenset(
            ((row.id, section), hash(_letters(text)))
            for row in rows
            for section in ("title", "abstract", "description")
            if (text := row.text(section)) and is_own_id(row.id)
        ),
    )


def belong_together(shapes: Sequence[Shape]) -> bool:
    """Whether two of the tables complete each other. Otherwise they are just more patents."""

    def adds(one: Shape, other: Shape) -> bool:
        return not one.sections <= other.sections or (bool(other.sections) and not one.sections)

    kinds = combinations({replace(shape, own_texts=frozenset()) for shape in shapes}, 2)
    fit = any(adds(a, b) and adds(b, a) for a, b in kinds) or sum(s.per_claim for s in shapes) > 1
    with_own = [shape for shape in shapes if shape.own_texts]
    return fit and not any(a.contradicts(b) for a, b in combinations(with_own, 2))


def are_bulk(shapes: Sequence[Shape]) -> bool:
    """Whether these are the tables of a database, to choose from, and not one search's export."""
    apart = any(a.sections.isdisjoint(b.sections) for a, b in combinations(shapes, 2))
    return apart or any(shape.patentsview or shape.per_claim for shape in shapes)


def joined_documents(
    tables: Sequence[TableFile], wanted: Set[str] | None = None
) -> Iterator[Patent | Skipped]:
    """Patents in the order of their first rows. `wanted` keeps only these ids."""
    readers = [RowReader(table) for table in tables]
    shapes = list(map(shape_of, tables))
    textless, disputed = 0, list[Skipped]()
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as spool:
            spool.execute("CREATE TABLE rows (id TEXT, origin INTEGER, row TEXT)")
            for origin, reader in enumerate(readers):
                rows = ((patent, origin, row) for patent, row in _spooled(reader, wanted))
                spool.executemany("INSERT INTO rows VALUES (?, ?, ?)", rows)
                reader.describe(alone=len(tables) == 1)
            if len(tables) > 1:
                tables[0].warn_of_choices([name for reader in readers for name in reader.columns.names])
            spool.execute("CREATE INDEX by_id ON rows (id)")
            for (patent,) in spool.execute("SELECT id FROM rows GROUP BY id ORDER BY min(rowid)"):
                found = spool.execute(
                    "SELECT origin, row FROM rows WHERE id = ? ORDER BY rowid", [patent]
                )
                parts = [(origin, _restored(tables[origin], row)) for origin, row in found]
                if any(shapes[origin].sections or row.fault for origin, row in parts):
                    yield from _documents(parts, readers, shapes, disputed)
                else:
                    textless += 1
    except sqlite3.OperationalError as error:
        raise MsabertError(
            f"Cannot join {tables[0].name}: {error}. Set TMPDIR to a folder with room for the tables."
        ) from None
    for reader in readers:
        reader.report()
    warn_by_reason("Joined", disputed)
    if textless:
        say(f"Left out {textless:,} patents that have codes or dates, but no row in a table of text.")


def _spooled(reader: RowReader, wanted: Set[str] | None) -> Iterator[tuple[str, str]]:
    sieve = None if wanted is None else Sieve(wanted, _SPARE_ROWS)
    others = 0
    for row in reader.table.rows(sieve):
        reader.survey(row)
        patent = row.numbered if row.fault else row.id
        if wanted is None or row.fault or patent in wanted:
            yield (
                patent,
                json.dumps([row.place, row.cells, row.numbered, row.fault, row.sheet, row.prefix]),
            )
        else:
            others += 1
    if sieve and (others := others + sieve.dropped):
        say(f"{reader.table.name}: left out {others:,} rows of patents that were not asked for.")


def _restored(table: TableFile, stored: str) -> TableRow:
    place, cells, numbered, fault, sheet, prefix = json.loads(stored)
    written = WrittenRow(list(cells), list(cells.values()), typed=False)
    return TableRow(place, cells, table.match(tuple(cells)), numbered, fault, written, sheet, prefix)


def _documents(
    rows: list[tuple[int, TableRow]],
    readers: Sequence[RowReader],
    shapes: Sequence[Shape],
    disputed: list[Skipped],
) -> Iterator[Patent | Skipped]:
    """The rows of one id. Rows that disagree on a section are two documents, unless the id is a
    patent's number: then the later text counts, and the patent is added to `disputed`.
    """
    rows.sort(key=lambda item: (item[0], _position(item[1], shapes[item[0]])))
    where = f"{readers[rows[0][0]].table.name}, {rows[0][1].place}"
    parts: list[tuple[Patent, bool]] = []
    seen: dict[str, str] = {}
    for origin, row in rows:
        if isinstance(part := readers[origin].document(row), Skipped):
            yield part
            continue
        per_claim = shapes[origin].per_claim
        texts = {s: _letters(text) for s, text in zip(SECTIONS, part.sections, strict=True) if text}
        if per_claim and (claim := texts.pop("claims", "")):
            # A table that numbers its rows may spread one claim over several.
            number = None if "claim_number" in row.columns.fields else claim_number(part.claims)
            texts |= {f"claim {number}": claim} if number else {}
        differing = {section for section, text in texts.items() if seen.get(section, text) != text}
        if differing and differing <= set(SECTIONS) and patent_id(part.id):
            reason = "with different text in two rows; the later one counts"
            disputed.append(
                Skipped(document=part.id, reason=reason, detail=" and ".join(sorted(differing)))
            )
        elif differing:
            yield _merged(parts, where)
            parts, seen = [], {}
        parts.append((part, per_claim))
        seen |= texts
    if parts:
        yield _merged(parts, where)


def _position(row: TableRow, shape: Shape) -> int:
    stated = re.match(r"\d{1,9}", row.text("claim_number") or row.text("code_number"))
    return int(stated[0]) if stated else (shape.per_claim and claim_number(row.text("claims"))) or 0


def _letters(text: str) -> str:
    return "".join(text.casefold().split())


def _merged(parts: list[tuple[Patent, bool]], where: str) -> Patent | Skipped:
    def first(values: Iterable[Any]) -> Any:
        return next(filter(None, values), None)

    patents = [part for part, _ in parts]
    single = {name: first(getattr(part, name) for part in reversed(patents)) for name in _SINGLE}
    claims = dict.fromkeys(part.claims for part, per_claim in parts if per_claim and part.claims)
    ipc = fullest(code for part in patents for code in part.ipc)
    cpc = fullest(code for part in patents if part.cpc_source == "document" for code in part.cpc)
    written = _first_filled(zip(*part.written[:2], strict=True) for part in patents)
    patent = replace(
        first(part for part in patents if any(part.sections)) or patents[0],
        **{name: value for name, value in single.items() if value},
        claims="\n".join(claims) or first(part.claims for part in reversed(patents)) or "",
        cpc=cpc or ipc,
        ipc=ipc,
        owners=tuple(dict.fromkeys(owner for part in patents for owner in part.owners)),
        cpc_source="document" if cpc else "ipc" if ipc else None,
        cells=_first_filled(part.cells.items() for part in patents),
        written=WrittenRow(list(written), list(written.values()), typed=False),
    )
    if not 0 < (size := sum(map(len, patent.sections))) <= MAX_DOCUMENT_BYTES:
        return Skipped.of(patent, "too large" if size else "no text", where)
    return patent


def _first_filled(rows: Iterable[Iterable[tuple[str, Any]]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for name, value in chain.from_iterable(rows):
        merged[name] = merged.get(name) or value
    return merged
