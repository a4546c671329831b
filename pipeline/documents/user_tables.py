"""The user's own documents: a table with a row for each, and any of the four sections."""

import re
from collections.abc import Iterator
from datetime import date
from typing import IO

from msabert.errors import MsabertError
from msabert.notices import warn
from msabert.pipeline.documents.claims_text import one_claim_a_line, tidy_lines
from msabert.pipeline.documents.columns import Cells, cell, named, row_id
from msabert.pipeline.documents.table_reader import TableRow, table_kind, table_rows
from msabert.pipeline.documents.values import day_comes_first, is_missing, parse_date
from msabert.pipeline.formats.codes import symbols
from msabert.pipeline.formats.numbers import application_number
from msabert.pipeline.formats.record import MAX_DOCUMENT_BYTES
from msabert.storage.patents import DATES, SECTIONS, Patent, Skipped

_CODE = re.compile(r"[A-HY] ?\d\d ?[A-Z](?: {0,4}\d{1,4} ?/ ?\d{1,6}|\d{10})", re.IGNORECASE)


def read_user_table(file: IO[bytes], name: str) -> Iterator[Patent | Skipped]:
    """The table is streamed twice: first to check it whole, and to learn how it writes dates."""
    kind = table_kind(file, name)
    format = f"own-{kind}" if kind.isalpha() else "own-csv"
    dates = _Dates(name, _survey(table_rows(file, name), name))
    for position, row in enumerate(table_rows(file, name), 1):
        identity, where = row_id(row.cells, name, position), f"{name}, {row.place}"
        texts = [_filled(row.cells, section) for section in SECTIONS]
        if row.fault:
            # Its cells may have slipped, so its id cannot be trusted.
            yield Skipped(
                document=row_id({}, name, position),
                reason="malformed row",
                detail=f"{where}: {row.fault}",
            )
        elif not any(texts):
            yield Skipped(document=identity, reason="no text", detail=where)
        elif sum(map(len, texts)) > MAX_DOCUMENT_BYTES:
            yield Skipped(document=identity, reason="too large", detail=where)
        else:
            title, abstract, claims, description = map(tidy_lines, texts)
            cpc, ipc = (symbols(_CODE.findall(_filled(row.cells, codes))) for codes in ("cpc", "ipc"))
            read = {name for section in SECTIONS for name in named(tuple(row.cells), section)}
            borrowed = not cpc or row.cells.get("cpc_source") == "ipc"
            yield Patent(
                id=identity,
                kind=_filled(row.cells, "kind").upper() or None,
                application_number=application_number(_filled(row.cells, "application_number")),
                title=" ".join(title),
                abstract="\n".join(abstract),
                claims=one_claim_a_line(claims),
                description="\n".join(description),
                cpc=cpc or ipc,
                ipc=ipc,
                cpc_source=("ipc" if borrowed else "document") if cpc or ipc else None,
                filing_date=dates.read(row, "filing_date"),
                publication_date=dates.read(row, "publication_date"),
                priority_date=dates.read(row, "priority_date"),
                cells={k: v for k, v in row.cells.items() if k not in read},
                format=format,
                source=name,
            )


class _Dates:
    """No model needs a date, so a doubtful one is left empty, with one warning for its column."""

    def __init__(self, name: str, day_first: bool | None) -> None:
        self.name, self.day_first = name, day_first
        self.warned: set[str] = set()

    def read(self, row: TableRow, meaning: str) -> date | None:
        if not (text := _filled(row.cells, meaning)):
            return None
        where = f"{self.name}, {row.place}, {meaning.replace('_', ' ')}"
        try:
            if day := parse_date(text, self.day_first, where):
                return day
            doubt = f"{where}: {text[:40]!r} is not a date. Write dates as YYYY-MM-DD."
        except MsabertError as error:
            doubt = str(error)
        if meaning not in self.warned:
            self.warned.add(meaning)
            warn(f"{doubt} Such dates are left empty.")
        return None


def _filled(cells: Cells, meaning: str) -> str:
    text = cell(cells, meaning)
    return "" if text is None or is_missing(text) else text


def _survey(rows: Iterator[TableRow], name: str) -> bool | None:
    """Refuse a table without text, and tell whether its dates put the day first."""
    columns: dict[str, None] = {}

    def dates() -> Iterator[str | None]:
        for row in rows:
            columns.update(dict.fromkeys(row.cells))
            yield from (cell(row.cells, meaning) for meaning in DATES)

    day_first = day_comes_first(dates())
    if not columns:
        raise MsabertError(f"{name} has no readable rows. It needs a header, and a row a document.")
    if not any(named(tuple(columns), section) for section in SECTIONS):
        raise MsabertError(
            f"{name} has no title, abstract, claims or description column (found: "
            f"{', '.join(columns)[:200]}). Rename a column; for a list of numbers, use --patents."
        )
    return day_first
