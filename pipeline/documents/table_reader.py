"""The rows of a user's table, one at a time, as text: CSV, TSV, xlsx, JSON Lines or Parquet."""

import csv
import io
import json
import math
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from statistics import median
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from msabert.errors import MsabertError
from msabert.pipeline.documents.columns import Cells, is_known
from msabert.pipeline.documents.files import as_text, open_zip, suffix, text_lines
from msabert.pipeline.formats.record import MAX_DOCUMENT_BYTES

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".jsonl", ".ndjson", ".json", ".parquet")
_HEADER_WITHIN = 30
_MAX_WORKBOOK_BYTES = 2**31
_Line = tuple[int, list[str]]


@dataclass(frozen=True)
class TableRow:
    place: str
    """Where the user finds it, such as `line 7`."""
    cells: Cells
    fault: str | None = None


def table_kind(file: IO[bytes], name: str) -> str:
    """`parquet`, `xlsx`, `json`, or the separator of delimited text."""
    file.seek(0)
    head = file.read(64)
    if head.startswith(b"PAR1"):
        return "parquet"
    if head.startswith(b"PK\x03\x04"):
        return "xlsx"
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise MsabertError(f"{name} is an old or protected Office file. Save it as xlsx or CSV.")
    if suffix(name) in (".jsonl", ".ndjson", ".json") or head.startswith(b'{"'):
        return "json"
    with as_text(file, name) as text:
        sample = text.read(2**20)
    if "\0" in sample:
        raise MsabertError(f"{name} holds NUL bytes, so it is no plain text. Save it as UTF-8 CSV.")
    csv.field_size_limit(MAX_DOCUMENT_BYTES)
    return max(",;\t|", key=lambda separator: _fit(sample, separator))


def table_rows(file: IO[bytes], name: str) -> Iterator[TableRow]:
    """Rows under their column names. Empty rows, and titles above the header, are passed over."""
    kind = table_kind(file, name)
    if kind == "parquet":
        return _parquet_rows(file, name)
    if kind == "json":
        return _json_rows(file, name)
    if kind == "xlsx":
        return _under_header(sheet_lines(file, name), name, "row")
    return _under_header(_delimited_lines(file, name, kind), name, "line")


def sheet_lines(file: IO[bytes], name: str) -> Iterator[_Line]:
    """The filled rows of the first sheet that has a known column, else of the first with any."""
    import openpyxl

    with open_zip(file, name, _MAX_WORKBOOK_BYTES):
        try:
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = []
            for sheet in book.worksheets:
                # Some programs declare a wrong size, and openpyxl would stop there.
                sheet.reset_dimensions()
                rows = ([_text(value) or "" for value in row] for row in sheet.values)
                lines = (line for line in enumerate(rows, 1) if any(line[1]))
                top = list(islice(lines, _HEADER_WITHIN))
                known = any(is_known(text) for _, cells in top for text in cells)
                sheets.append(((sheet.sheet_state == "visible", known, bool(top)), chain(top, lines)))
            yield from max(sheets, key=lambda sheet: sheet[0])[1]
        except (KeyError, ValueError, TypeError, IndexError, OSError, SyntaxError):
            raise MsabertError(f"{name} is not a readable xlsx workbook. Save it again.") from None


def _text(value: object) -> str | None:
    if isinstance(value, list | tuple):
        value = "\n".join(filter(None, map(_text, value)))
    elif isinstance(value, float):
        value = None if math.isnan(value) else int(value) if value.is_integer() else value
    elif isinstance(value, datetime):
        value = value.isoformat().removesuffix("T00:00:00")
    elif isinstance(value, bytes):
        value = value.decode(errors="replace")
    elif isinstance(value, dict):
        value = value.get("text")
    return None if value is None else str(value).strip() or None


def _header(top: Sequence[list[str]]) -> int:
    """The first well-filled row with a known name, else the first as full as the rest."""
    filled = [sum(map(bool, cells)) for cells in top]
    usual = median(filled)
    wide = [place for place, count in enumerate(filled) if 2 * count > usual]
    # `Title:` labels a note above the table, not a column.
    known = (p for p in wide if any(is_known(text) and text[-1] != ":" for text in top[p]))
    full = (p for p in wide if filled[p] + (not top[p][0]) >= usual)
    return next(chain(known, full))


def _fit(sample: str, separator: str) -> tuple[bool, int, int]:
    reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    top = list(islice(filter(any, ([text.strip() for text in row] for row in reader)), _HEADER_WITHIN))
    if not top:
        return False, 0, 0
    header = top[_header(top)]
    even = sum(len(cells) == len(header) > 1 for cells in top)
    return any(map(is_known, header)), even, len(header)


def _delimited_lines(file: IO[bytes], name: str, separator: str) -> Iterator[_Line]:
    with as_text(file, name) as text:
        reader = csv.reader(
            text_lines(text, name), delimiter=separator, skipinitialspace=True, strict=True
        )
        start = 1
        try:
            for row in reader:
                if any(cells := [text.strip() for text in row]) and cells != ["```"]:
                    yield start, cells
                start = reader.line_num + 1
        except csv.Error as error:
            raise MsabertError(
                f"{name}, line {start}: a quoted cell does not end properly ({error}). "
                'Close the quote, and write each " inside a cell twice.'
            ) from None


def _under_header(lines: Iterator[_Line], name: str, unit: str) -> Iterator[TableRow]:
    top = list(islice(lines, _HEADER_WITHIN))
    if not top:
        return
    start = _header([cells for _, cells in top])
    header = top[start][1]
    for column, count in Counter(text.casefold() for text in header if text).items():
        if count > 1:
            raise MsabertError(
                f"{name}, {unit} {top[start][0]}: {count} columns are named {column[:40]!r}. "
                "The header must give each column a name of its own."
            )
    for number, cells in chain(top[start + 1 :], lines):
        if cells == header:
            continue
        padded = chain(cells, [""] * len(header))
        named = {column: text or None for column, text in zip(header, padded, strict=False) if column}
        # In a workbook, cells cannot slip into another column.
        fault = None
        if unit == "line" and any(cells[len(header) :]):
            fault = f"{len(cells)} cells under {len(header)} columns. Quote cells that hold a separator"
        yield TableRow(f"{unit} {number}", named, fault)


def _json_rows(file: IO[bytes], name: str) -> Iterator[TableRow]:
    with as_text(file, name) as text:
        lines = (line for line in enumerate(text_lines(text, name), 1) if line[1].strip())
        top = list(islice(lines, 1))
        if top and (top[0][1].lstrip().startswith("[") or top[0][1].strip() == "{"):
            yield from _json_whole(top[0][1] + text.read(MAX_DOCUMENT_BYTES), name)
            return
        for number, line in chain(top, lines):
            try:
                yield _object_row(f"line {number}", json.loads(line))
            except (ValueError, RecursionError):
                yield TableRow(f"line {number}", {}, "it is not valid JSON")


def _json_whole(content: str, name: str) -> list[TableRow]:
    try:
        value = json.loads(content)
        items = value if isinstance(value, list) else [value]
        return [_object_row(f"item {number}", item) for number, item in enumerate(items, 1)]
    except (ValueError, RecursionError) as error:
        raise MsabertError(
            f"{name} is not valid JSON of at most {MAX_DOCUMENT_BYTES // 2**20} MB ({error}). "
            "Write one object a line."
        ) from None


def _object_row(place: str, value: object) -> TableRow:
    if not isinstance(value, dict):
        return TableRow(place, {}, "it is not a JSON object")
    # JSON can spell half a surrogate pair, which no file or tokenizer takes.
    texts: Iterable[tuple[str, str | None]] = ((key, _text(item)) for key, item in value.items())
    return TableRow(place, {key.strip(): t and t.encode(errors="replace").decode() for key, t in texts})


def _parquet_rows(file: IO[bytes], name: str) -> Iterator[TableRow]:
    try:
        table = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        batches = table.iter_batches(batch_size=32, use_threads=False)
        for number, row in enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1):
            cells = {key: _text(value) for key, value in row.items() if not key.startswith("__index_")}
            yield TableRow(f"row {number}", cells)
    except (pa.ArrowException, OSError, ValueError):
        raise MsabertError(f"{name} is a truncated or damaged Parquet file. Write it again.") from None
