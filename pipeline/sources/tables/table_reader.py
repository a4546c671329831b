"""The rows of a user's table, one at a time and as text, whatever the file's format."""

import csv
import io
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from statistics import median
from typing import IO

from msabert.notices import MsabertError, Notice, Remedy, warn
from msabert.patent.numbers import is_own_id
from msabert.patent.record import SECTIONS, WrittenRow
from msabert.pipeline.sources.archives import open_zip
from msabert.pipeline.sources.containers import GZIP, OLD_OFFICE, PARQUET, ZIP, peek, unpacked
from msabert.pipeline.sources.files import (
    as_text,
    file_name,
    filesystem,
    open_file,
    stem,
    suffix,
    text_encoding,
    visible_files,
)
from msabert.pipeline.sources.formats.record import MAX_DOCUMENT_BYTES
from msabert.pipeline.sources.tables.columns import (
    NAMES,
    SOMEONES_COUNTRY,
    Choices,
    Columns,
    find,
    is_known,
    listing,
    match_columns,
    plain,
)
from msabert.pipeline.sources.tables.grids import (
    HEADER_WITHIN,
    DelimitedLines,
    NumberedCells,
    Sheet,
    filled_sheets,
)
from msabert.pipeline.sources.tables.records import (
    NamedCells,
    cell_text,
    json_records,
    parquet_batches,
    stata_batches,
)
from msabert.pipeline.sources.tables.rows import TableRow
from msabert.pipeline.sources.tables.sieve import Sieve

MAX_COLUMNS = 2**15
TOP_ROWS = 100


class TableFile:
    """A table in an open file, or in a folder of JSON files. `rows` may be called more than once."""

    def __init__(
        self, content: IO[bytes] | list[str], name: str, ending: str, choices: Choices | None = None
    ) -> None:
        self.name, self.choices = name, dict(choices or {})
        self._file, self._paths = (
            (io.BytesIO(), content) if isinstance(content, list) else (content, [])
        )
        self.encoding = self.sheets_note = ""
        self.country_notice: Notice | None = None
        self._regional = False
        self.unread_sheets: list[str] = []
        """Those that have a column of text all the same."""
        self.kind = "json" if self._paths else self._kind(ending)
        """`parquet`, `dta`, `xlsx`, `xls`, `json`, or the separator of delimited text."""

    def rows(self, sieve: Sieve | None = None) -> Iterator[TableRow]:
        """Rows under their column names. Empty rows, and titles above the header, are passed over."""
        records, name = self._records(sieve), stem(self.name)
        top = list(islice(records, TOP_ROWS))
        self._regional = any(
            text in ("EP", "WO") and plain(column) in SOMEONES_COUNTRY
            for record in top
            for column, text in record.cells.items()
        )
        firsts: dict[str, tuple[str, int]] = {}
        for position, (place, cells, fault, written, sheet) in enumerate(chain(top, records), 1):
            numbered = f"{name}-{position}"
            row = TableRow(place, cells, self.match(tuple(cells)), numbered, fault, written, sheet)
            if row.sheet and is_own_id(row.id):
                text = hash(tuple(map(row.text, SECTIONS)))
                first, earlier = firsts.setdefault(row.id, (sheet, text))
                row = replace(row, prefix=f"{sheet}/") if first != sheet and earlier != text else row
            if position <= TOP_ROWS:
                self.country_notice = self.country_notice or row.country_notice()
            yield row

    @property
    def notes(self) -> str:
        """What was guessed about the rows so far, and how the user can overrule it."""
        return f"{self.country_notice or ''} {self.sheets_note}".strip()

    def match(self, names: tuple[str, ...]) -> Columns:
        return match_columns(names, tuple(self.choices.items()), self._regional)

    def is_name(self, text: str) -> bool:
        # `Title:` labels a note above the table, not a column.
        return is_known(text, self.choices) and not text.endswith(":")

    def sheets(self) -> list[Sheet]:
        """The first visible one with the most known columns, up to two, and those that are like it.

        The others are named in `notes`.
        """

        def rank(sheet: Sheet) -> tuple[bool, int]:
            return sheet.visible, min(2, max(sum(map(self.is_name, line[1])) for line in sheet.top))

        def fields(sheet: Sheet) -> set[str]:
            lines = [line[1] for line in sheet.top]
            found = self.match(tuple(filter(None, lines[self._header(lines)]))).fields.keys()
            return found & set(SECTIONS) or found & {"id"}

        if not (sheets := filled_sheets(self._file, self.name, self.kind)):
            return []
        wanted = fields(main := max(sheets, key=rank))
        read = [s for s in sheets if s is main or (rank(s) == rank(main) and wanted & fields(s))]
        names, left = [sheet.name for sheet in read], [s.name for s in sheets if s not in read]
        if len(sheets) > 1:
            self.sheets_note = f"Sheets read: {listing(names)}."
            self.sheets_note += f" Not read: {listing(left)}." if left else ""
        self.unread_sheets = [s.name for s in sheets if s.name in left and fields(s) - {"id"}]
        return read

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with as_text(self._file, self.name, self.encoding) as text:
            yield text

    def warn_of_choices(self, names: Sequence[str], fields: Container[str] = NAMES) -> None:
        for field, name in self.choices.items():
            if name and field in fields and not find(name, names):
                warn(
                    f"{file_name(self.name)} has no column {name}, which is chosen for {field}.",
                    Remedy("Check {column}."),
                )

    def _kind(self, ending: str) -> str:
        head = peek(self._file)
        if head.startswith(ZIP):
            with open_zip(self._file, self.name) as archive:
                if "xl/workbook.xml" in archive.namelist():
                    return "xlsx"
        if head.startswith((ZIP, GZIP)):
            raise MsabertError(f"{self.name} does not hold just one table. Unpack it, and name one.")
        if head.startswith((PARQUET, OLD_OFFICE)):
            return "parquet" if head.startswith(PARQUET) else "xls"
        if ending == ".dta" or head.startswith(b"<stata_dta>"):
            return "dta"
        self.encoding = text_encoding(self._file)
        if ending in (".jsonl", ".ndjson", ".json") or head.startswith(b'{"'):
            return "json"
        with self.text() as text:
            sample = text.read(2**20)
        if "\0" in sample:
            raise MsabertError(f"{self.name} holds NUL bytes, so it is no plain text. Save it as CSV.")
        csv.field_size_limit(MAX_DOCUMENT_BYTES)
        return max(",;\t|", key=lambda separator: self._fit(sample, separator))

    def _fit(self, sample: str, separator: str) -> tuple[bool, int, int]:
        reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        top = list(
            islice(filter(any, ([text.strip() for text in row] for row in reader)), HEADER_WITHIN)
        )
        if not top:
            return False, 0, 0
        header = top[self._header(top)]
        even = sum(len(cells) == len(header) > 1 for cells in top)
        return any(map(self.is_name, header)), even, len(header)

    def _header(self, top: Sequence[list[str]]) -> int:
        """The first well-filled row with a known name, else the first as full as the rest."""
        filled = [sum(map(bool, cells)) for cells in top]
        usual = median(filled)
        wide = [place for place, count in enumerate(filled) if 2 * count > usual]
        known = (p for p in wide if any(map(self.is_name, top[p])))
        full = (p for p in wide if filled[p] + (not top[p][0]) >= usual)
        return next(chain(known, full))

    def _records(self, sieve: Sieve | None) -> Iterator[NamedCells]:
        if self._paths:
            yield from chain.from_iterable(map(_json_file, self._paths))
        elif self.kind in ("parquet", "dta"):
            yield from self._typed_records(sieve)
        elif self.kind in ("xlsx", "xls"):
            for sheet in (sheets := self.sheets()):
                name = sheet.name if len(sheets) > 1 else ""
                records = self._under_header(
                    chain(sheet.top, sheet.rest), f"sheet {name}, row" if name else "row"
                )
                yield from (record._replace(sheet=name) for record in records) if name else records
        else:
            with self.text() as text:
                if self.kind == "json":
                    yield from json_records(text, self.name)
                else:
                    lines = DelimitedLines(text, self.name, self.kind, sieve)
                    yield from self._under_header(iter(lines), "line", lines)

    def _typed_records(self, sieve: Sieve | None) -> Iterator[NamedCells]:
        start = 1
        try:
            for batch in (parquet_batches if self.kind == "parquet" else stata_batches)(self._file):
                names = tuple(batch.schema.names)
                ids = [batch[name] for name in self.match(names).sifted]
                kept = list(range(len(batch)))
                if sieve and ids and not any(column.type.num_fields for column in ids):
                    kept = sieve.keep(ids).nonzero()[0].tolist()
                for index, row in zip(kept, batch.take(kept).to_pylist() if kept else (), strict=True):
                    cells, written = {k: cell_text(v) for k, v in row.items()}, list(row.values())
                    yield NamedCells(f"row {start + index}", cells, None, WrittenRow(names, written))
                start += len(batch)
        except Exception:  # On a damaged file, these libraries raise errors of every kind.
            what = "Parquet" if self.kind == "parquet" else "Stata"
            raise MsabertError(
                f"{self.name} is a truncated or damaged {what} file. Write it again."
            ) from None

    def _under_header(
        self, lines: Iterator[NumberedCells], unit: str, source: DelimitedLines | None = None
    ) -> Iterator[NamedCells]:
        if not (top := list(islice(lines, HEADER_WITHIN))):
            return
        start = self._header([cells for _, cells, _ in top])
        _, header, values = top[start]
        headings = [
            raw if isinstance(raw, str) else text for text, raw in zip(header, values, strict=True)
        ]
        names = self._own_names(header, f"{self.name}, {unit} {top[start][0]}")
        if source:
            ids = self.match(tuple(filter(None, names))).sifted
            source.sift(len(names), [names.index(name) for name in ids])
        for number, cells, values in chain(top[start + 1 :], lines):
            if cells == header:
                continue
            padded = cells + [""] * (len(names) - len(cells))
            named = {name: text or None for name, text in zip(names, padded, strict=False) if name}
            # In a workbook, cells cannot slip into another column.
            fault = None
            if source and any(cells[len(names) :]):
                fault = (
                    f"{len(cells)} cells under {len(names)} columns. Quote cells that hold a separator"
                )
            yield NamedCells(f"{unit} {number}", named, fault, WrittenRow(headings, values, not source))

    def _own_names(self, header: list[str], where: str) -> list[str]:
        """The second column of a name is `name (2)`. For an id or a section, the user must choose."""
        if len(header) > MAX_COLUMNS:
            raise MsabertError(f"{where} is past the limit of {MAX_COLUMNS:,} columns.")
        seen: Counter[str] = Counter()
        names = []
        for text in header:
            seen[text.casefold()] += 1
            count = seen[text.casefold()]
            names.append(f"{text} ({count})" if text and count > 1 else text)
        columns = self.match(tuple(names))
        for field in (field for field in ("id", *SECTIONS) if field not in columns.chosen):
            for name in columns.of(field)[:1]:
                if (count := seen[name.casefold()]) > 1:
                    raise MsabertError(
                        f"{where}: {count} columns are named {name.casefold()!r}.",
                        Remedy(
                            "Choose the first with {column}, or write {0} for the second.",
                            f"{name} (2)",
                            column=f"{field}={name}",
                        ),
                    )
        return names


@contextmanager
def open_table(path: str, choices: Choices | None = None, name: str = "") -> Iterator[TableFile]:
    name = name or path
    if filesystem(path).isdir(path):
        if not (paths := json_files(path)):
            raise MsabertError(f"{name} is a folder without JSON files. Name a table.")
        yield TableFile(paths, name, ".json", choices)
        return
    with open_file(path) as file, unpacked(file, name) as (content, ending):
        yield TableFile(content, name, ending, choices)


def json_files(folder: str) -> list[str]:
    return [path for path in visible_files(folder) if suffix(path) == ".json"]


def starts_like_table(head: bytes, choices: Choices | None) -> bool:
    """For a .txt file: whether a line at its top names two columns."""
    lines = head[:4000].replace(b"\0", b"").decode("ascii", "ignore").strip().splitlines()
    rows = (re.split("\t" if place else "[\t,;|]", line) for place, line in enumerate(lines[:8]))
    return any(sum(is_known(text.strip('" '), choices) for text in row) > 1 for row in rows)


def _json_file(path: str) -> Iterator[NamedCells]:
    name = file_name(path)
    try:
        with open_file(path) as file, as_text(file, name, "utf-8-sig") as text:
            yield from (record._replace(place=name) for record in json_records(text, name))
    except MsabertError as error:
        yield NamedCells(name, {}, str(error).rstrip("."))
