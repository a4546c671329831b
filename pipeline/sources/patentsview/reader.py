"""Stream the PatentsView tables, and check each value on the way."""

import re
from collections import Counter
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from functools import partial, reduce
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from msabert.notices import MsabertError
from msabert.pipeline.sources.blocks import MAX_LINE_BYTES, blocks, parse_block
from msabert.pipeline.sources.formats.record import MAX_DOCUMENT_BYTES
from msabert.pipeline.sources.patentsview.table_files import TableFile
from msabert.pipeline.sources.patentsview.values import (
    CITED,
    CLAIMS,
    COUNT,
    DAY,
    FIELD,
    FILED,
    FLAG,
    LINKED,
    NUMBER,
    PROSE,
    SUBCLASS,
    TEXT,
    Kind,
)
from msabert.terminal import one_line

MAX_BROKEN_LINES = 1e-4
MAX_BROKEN_COUNT = 100_000
AS_SERVED = "Use the file as the USPTO serves it."
_UNQUOTED = r"g_detail_desc_text_200[1-4]"
_ROW_START, _ROW_END = re.compile(rb'"?[A-Z]{0,2}\d{3,9}"?\t'), re.compile(rb'\t"?\d*"?\r?\n?\Z')

LAYOUTS: dict[str, dict[str, Kind]] = {
    "g_patent": {"patent_id": NUMBER, "patent_date": DAY, "num_claims": CLAIMS, "withdrawn": FLAG},
    "g_application": {"patent_id": NUMBER, "filing_date": FILED},
    "g_us_patent_citation": {"patent_id": NUMBER, "citation_patent_id": CITED},
    "g_us_application_citation": {"patent_id": NUMBER, "citation_document_number": CITED},
    "g_wipo_technology": {"patent_id": NUMBER, "wipo_field_sequence": COUNT, "wipo_field_id": FIELD},
    "g_cpc_current": {"patent_id": NUMBER, "cpc_subclass": SUBCLASS},
    "pg_granted_pgpubs_crosswalk": {"pgpub_id": LINKED, "patent_id": LINKED, "application_id": TEXT},
    "pg_published_application": {"pgpub_id": NUMBER, "filing_date": FILED},
}
"""The columns that are read from each PatentsView table."""


def read_table(
    file: TableFile | None, layout: Mapping[str, Kind], notes: list[str]
) -> Generator[pa.Table, None, None]:
    """Its rows in blocks, after an empty first one. Adds to `notes` what could not be read."""
    broken: list[str] = []
    unread: Counter[str] = Counter()
    examples: dict[str, str] = {}

    def typed(part: pa.Table) -> pa.Table:
        columns = {}
        for name, kind in layout.items():
            texts = part[name].combine_chunks()
            columns[name] = values = kind.read(texts)
            bad = texts.filter(values.is_null())
            if len(bad := bad.drop_null() if kind.may_be_empty else bad):
                unread[name] += len(bad)
                examples.setdefault(name, (bad[0].as_py() or "")[:40])
        return pa.table(columns)

    rows = 0
    with closing(_parts(file, layout, broken)) as parts:
        for part in parts:
            rows += len(part)
            yield typed(part)
    if file is None:
        return
    if len(broken) > MAX_BROKEN_LINES * rows:
        raise MsabertError(f"{file.path} has {broken[0]}. It is cut short or altered. {AS_SERVED}")
    if not rows:
        raise MsabertError(f"{file.path} has a header and no rows. Download it again.")
    notes += [f"{file.path.name}: {len(broken):,} unreadable lines, as {broken[0]}."] if broken else []
    for column, count in unread.items():
        found = f"{examples[column]!r} in {column}"
        if count > layout[column].tolerance * rows:
            raise MsabertError(
                f"{file.path} has {found}, where {layout[column].expected} is expected "
                f"({count:,} of {rows:,} rows). {AS_SERVED}"
            )
        notes.append(f"{file.path.name}: {count:,} unreadable values, as {found}.")


def _parts(
    file: TableFile | None, layout: Mapping[str, Kind], broken: list[str]
) -> Generator[pa.Table, None, None]:
    """The text of the columns, after an empty first part. Adds to `broken` for each skipped line."""

    def skip(row: csv.InvalidRow) -> str:
        if row.text.strip():
            text = f"a line of {row.actual_columns} fields, not {len(header)}: {row.text[:60]!r}"
            broken.append(broken[0] if broken else text)
        return "skip" if len(broken) < MAX_BROKEN_COUNT else "error"

    yield pa.schema(dict.fromkeys(layout, pa.string())).empty_table()
    if file is None:
        return
    longest = MAX_DOCUMENT_BYTES if PROSE in layout.values() else MAX_LINE_BYTES
    with file.open() as stream, closing(blocks(stream, file.path, longest=longest)) as source:
        header, block = _header(stream, file, [n for n in layout if not layout[n].optional]), b"\n"
        columns = [name for name in layout if name in header]
        if re.search(_UNQUOTED, file.path.name) and header[:2] == ["patent_id", "description_text"]:
            yield from _unquoted_descriptions(stream)
            return
        places = list(map(header.index, columns))
        dialect = {"delimiter": "\t", "newlines_in_values": True, "invalid_row_handler": skip}
        for block in source:
            try:
                part = parse_block(block, len(header), places, True, **dialect).rename_columns(columns)
            except pa.ArrowInvalid as error:
                raise MsabertError(
                    f"Cannot read {file.path}: {one_line(str(error))}. {AS_SERVED}"
                ) from None
            if all(column.null_count for column in part.columns):
                part = part.filter(reduce(pc.or_, map(pc.is_valid, part.columns)))
            for name in layout.keys() - columns:
                part = part.append_column(name, pa.nulls(len(part), pa.string()))
            yield part
    if broken and not block.endswith(b"\n"):
        raise MsabertError(f"{file.path} is cut short: it ends within a line. Download it again.")


def _unquoted_descriptions(stream: IO[bytes]) -> Iterator[pa.Table]:
    """Quotes are text here and line breaks are bare, so a row is known by its first and last cell."""
    rows: list[list[bytes]] = []
    lines = [b"\t0\n"]
    for line in chain(iter(partial(stream.readline, MAX_DOCUMENT_BYTES), b""), [b""]):
        if not line or (_ROW_START.match(line) and _ROW_END.search(lines[-1][-20:])):
            patent, _, text = _ROW_END.sub(b"", b"".join(lines)).partition(b"\t")
            quoted = (
                len(text) > 1
                and text[0] == text[-1] == 34
                and b'"' not in text[1:-1].replace(b'""', b"")
            )
            rows += (
                [[patent.strip(b'"'), text[1:-1].replace(b'""', b'"') if quoted else text]]
                if patent
                else []
            )
            lines = []
        lines.append(line)
        if rows and (len(rows) == 200 or not line):
            cells = [
                [cell.decode(errors="replace") for cell in column] for column in zip(*rows, strict=True)
            ]
            yield pa.table(cells, ["patent_id", "description_text"])
            rows = []


def _header(stream: IO[bytes], file: TableFile, columns: list[str]) -> list[str]:
    line = stream.readline(MAX_LINE_BYTES).decode("utf-8-sig", "replace")
    header = [cell.strip().strip('"').strip().lower() for cell in line.split("\t")]
    if missing := [column for column in columns if column not in header]:
        found = one_line(", ".join(header)[:300]) or "nothing"
        raise MsabertError(
            f"{file.path} has no {' or '.join(missing)} column (found: {found}). Its first line must "
            "be the header, with tabs between the names, in UTF-8."
        )
    if twice := [column for column in columns if header.count(column) > 1]:
        raise MsabertError(f"{file.path} has two {twice[0]} columns. Remove one of them.")
    return header
