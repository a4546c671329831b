"""Find the OECD's tables, loose or in archives, and stream the wanted rows and columns out of them.

Quotes have no meaning here: a line is a row, so a stray one cannot swallow its neighbours.
"""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from msabert.notices import MsabertError, Remedy, warn
from msabert.pipeline.labels.label_source import SHOWN
from msabert.pipeline.sources.archives import Route, open_route, routes
from msabert.pipeline.sources.blocks import MAX_LINE_BYTES, blocks, parse_block
from msabert.pipeline.sources.files import file_name
from msabert.terminal import one_line

WAITING_YEARS = 8
"""Filings younger than this at an edition's date are often undecided and little cited."""
TRIADIC = ("core", "uspto", "cpc", "ipc")

_TABLE = re.compile(
    r"(?:.*[_ -])?(?:tpf_(core|uspto|cpc|ipc)|patent_(quality)_uspto(?:_indic)?)"
    r"(?: ?\(\d+\))?\.(?:txt|csv|tsv)"
)
_UNNEEDED = re.compile(
    r".*(?:tpf_(?:epo|jpo|pct|priority|applicants|inventors)|quality_epo\w*|cohort)\.\w+"
)
_EDITION = re.compile(r"(?<!\d)20\d\d(?:0[1-9]|1[0-2])(?!\d)")

HEADER_WITHIN = 20

ANY = ""
NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?$"
YEAR = r"^\d{4}$"
DATE = r"^((1[89]|20)\d\d([-/.]?\d\d){2}([ T][\d:]+)?|(\d\d?[-/.]){2}\d{4})$"

_PADDING = ' "\t\r\xa0'
# 9999-12-31 is PATSTAT's date for what has not happened.
_MISSING = pa.array(["", "na", "n/a", "#n/a", "null", "nan", "\\n", "99991231", "9999-12-31"])


@dataclass(frozen=True)
class OecdTable:
    route: Route
    edition: str

    @property
    def name(self) -> str:
        return file_name(self.route[-1])

    @property
    def cut_off(self) -> int:
        """The last filing year that is old enough to be labelled."""
        return int(self.edition[:4]) - WAITING_YEARS


def find_tables(folder: str) -> dict[str, OecdTable]:
    """The tables by kind: `quality` and those of `TRIADIC`. Of equal copies, the least packed."""
    root = Path(folder)
    if not root.exists():
        raise MsabertError(
            f"{folder} does not exist.",
            Remedy(
                "Point {oecd} at the folder with the OECD's tables, or drop it with {forget}.",
                forget="oecd",
            ),
        )
    paths = [root] if root.is_file() else sorted(path for path in root.rglob("*") if path.is_file())
    found = defaultdict(list)
    for route in (route for path in paths for route in routes((str(path),), _UNNEEDED)):
        if named := _TABLE.fullmatch(file_name(route[-1]).lower()):
            found[named[1] or named[2]].append(OecdTable(route, _edition(route)))
    # The two data sets of one release can carry different months, so each is checked by itself.
    for kinds in (TRIADIC, ("quality",)):
        editions = {table.edition: table.name for kind in kinds for table in found.get(kind, ())}
        if len(editions) > 1:
            names = " and ".join(f"{edition} ({name})" for edition, name in sorted(editions.items()))
            raise MsabertError(f"{folder} holds more than one edition: {names}. Keep one of them.")
    missing = [name for name in ("Core", "USPTO") if name.lower() not in found]
    if len(missing) == 1 or (missing and "quality" not in found):
        wanted = " or ".join(f"YYYYMM_TPF_{name}.txt" for name in missing)
        if len(missing) == 2:
            wanted += " or YYYYMM_OECD_PATENT_QUALITY_USPTO_INDIC.txt"
        seen = ", ".join(path.name for path in paths[:6]) or "nothing"
        raise MsabertError(
            f"{folder} has no {wanted}, loose or in a .zip or .7z (found: {seen}). "
            "The tables are free on request at oe.cd/ipstats."
        )
    return {kind: min(tables, key=lambda t: len(t.route)) for kind, tables in found.items()}


def _edition(route: tuple[str, ...]) -> str:
    """The table's own prefix, else that of its archive or its folder."""
    for part in reversed([*Path(route[0]).parts[-2:], *"/".join(route[1:]).split("/")]):
        if found := _EDITION.search(part):
            return found[0]
    raise MsabertError(
        f"{route[-1]} does not name its edition, which decides what is too recent to label. "
        f"Rename it as the OECD does, as in 202501_{file_name(route[-1])}."
    )


@dataclass(frozen=True)
class Layout:
    """The columns to read, each with the pattern of its values."""

    title: str
    key: str
    required: Mapping[str, str]
    optional: Mapping[str, str] = field(default_factory=dict)
    spelling: Callable[[pa.Array], pa.Array] | None = None
    """Gives keys in our spelling, and null for those that cannot be read."""


@dataclass
class Faults:
    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, text: str, count: int = 1) -> None:
        self.count += count
        if len(self.examples) < SHOWN:
            self.examples.append(text)


@dataclass(frozen=True)
class Rows:
    table: pa.Table
    """Text, null where a field is empty."""
    first_keys: list[str]
    """As the file spells them."""
    notes: list[str]


def read_rows(table: OecdTable, layout: Layout, wanted: pd.Index | None = None) -> Rows:
    """The rows whose key is in `wanted`. Lines that cannot be read are counted and shown."""
    keys = None if wanted is None else pa.array(wanted.tolist(), pa.string())
    parts = []
    first_keys: list[str] = []
    faults = Faults()
    with open_route(table.route) as raw, io.TextIOWrapper(raw, "utf-8-sig", "replace") as file:
        header, separator = _header(file, table.name, layout)
        patterns = {layout.key: ANY, **layout.required, **layout.optional}
        patterns = {name: pattern for name, pattern in patterns.items() if name in header}
        for block in blocks(file, table.name, quoted=False):
            part = _parse(block, header, separator, list(patterns), faults)
            spelled = pc.utf8_trim(part[layout.key], _PADDING)
            first_keys = first_keys or [key for key in spelled[:20].to_pylist() if key]
            ours = layout.spelling(spelled) if layout.spelling else spelled
            _count(faults, layout.key, spelled, pc.and_(pc.is_null(ours), pc.not_equal(spelled, "")))
            used = pc.not_equal(ours, "") if keys is None else pc.is_in(ours, keys)
            parts.append(part.set_column(0, layout.key, ours).filter(used))
    if not first_keys:
        shown = f" ({'; '.join(faults.examples)})" if faults.examples else ""
        raise MsabertError(f"{table.name} has no readable rows{shown}. Download it again.")
    rows = _checked(pa.concat_tables(parts), patterns, layout, table.name, faults)
    notes = []
    if faults.count:
        notes.append(
            f"{table.name}: {faults.count:,} unreadable lines, as {'; '.join(faults.examples)}"
        )
        warn(notes[0])
    return Rows(rows, first_keys, notes)


def _header(file: IO[str], name: str, layout: Layout) -> tuple[list[str], str]:
    needed = [layout.key, *layout.required]
    candidates = []
    for line in islice(iter(lambda: file.readline(MAX_LINE_BYTES), ""), HEADER_WITHIN):
        text = line.rstrip("\n")
        separator = max("|\t;,", key=text.count)
        cells = (cell.strip(_PADDING).lower() for cell in text.split(separator))
        header = [re.sub(r"[\s-]+", "_", cell) for cell in cells]
        candidates.append(header)
        if not set(needed) <= set(header):
            continue
        if twice := [c for c in (*needed, *layout.optional) if header.count(c) > 1]:
            raise MsabertError(f"{name} has two {twice[0]} columns. Remove one of them.")
        return header, separator
    best = max(candidates, key=lambda header: len(set(needed) & set(header)), default=[])
    missing = " or ".join(column for column in needed if column not in best)
    found = one_line(", ".join(best)[:500]) or "nothing"
    raise MsabertError(
        f"{name} has no {missing} column (found: {found}). Is this the {layout.title} table, in UTF-8?"
    )


def _parse(
    block: bytes, header: list[str], separator: str, columns: list[str], faults: Faults
) -> pa.Table:
    places = [header.index(column) for column in columns]
    title = header.index("title") if "title" in header else None
    mended = []

    def mend(row: csv.InvalidRow) -> str:
        """Separators beyond the header's belong to the title."""
        cells = row.text.split(separator)
        if (extra := len(cells) - len(header)) > 0 and title is not None:
            del cells[title : title + extra]
            mended.append({column: cells[at] for column, at in zip(columns, places, strict=True)})
        elif row.text.strip(_PADDING + separator + "\x1a"):
            faults.add(f"{row.text[:60]!r} ({len(cells)} fields, not {len(header)})")
        return "skip"

    dialect = {"delimiter": separator, "quote_char": False, "invalid_row_handler": mend}
    parsed = parse_block(block, len(header), places, False, **dialect).rename_columns(columns)
    return pa.concat_tables([parsed, pa.Table.from_pylist(mended, parsed.schema)])


def _checked(
    rows: pa.Table, patterns: Mapping[str, str], layout: Layout, name: str, faults: Faults
) -> pa.Table:
    """A value of the wrong form costs its row if the column is required, else only itself."""
    for at, (column, pattern) in enumerate(patterns.items()):
        values = _plain(rows[column], pattern)
        rows = rows.set_column(at, column, values)
        if pattern == ANY:
            continue
        wrong = pc.invert(pc.match_substring_regex(values, pattern)).fill_null(False)
        if not (count := _count(faults, column, values, wrong)):
            continue
        if column in layout.optional:
            rows = rows.set_column(at, column, pc.if_else(wrong, None, values))
        elif count > max(1, (len(values) - values.null_count) / 4):
            raise MsabertError(
                f"{name} has {values.filter(wrong)[0].as_py()[:40]!r} in {column}, and {count - 1:,} "
                "more such values. Expected are dates like 20150131 and numbers like 0.25: "
                "use the file as the OECD serves it."
            )
        else:
            rows = rows.filter(pc.invert(wrong))
    return rows


def _plain(values: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    """Undo what saving a table with a spreadsheet or pandas does to its values."""
    values = pc.utf8_trim(values, _PADDING)
    if pc.any(whole := pc.and_(pc.ends_with(values, ".0"), pc.not_equal(values, ".0"))).as_py():
        values = pc.if_else(whole, pc.utf8_slice_codeunits(values, 0, -2), values)
    if pattern == NUMBER and pc.any(pc.starts_with(values, "0,")).as_py():
        values = pc.replace_substring(values, ",", ".")
    return pc.if_else(pc.is_in(pc.ascii_lower(values), _MISSING), None, values)


def _count(faults: Faults, column: str, values: pa.Array, wrong: pa.Array) -> int:
    if len(faulty := values.filter(wrong)):
        faults.add(f"{faulty[0].as_py()[:40]!r} in {column}", len(faulty))
    return len(faulty)
