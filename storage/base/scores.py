"""Score tables in the format of a file's ending, written a batch at a time and whole or not at all."""

import csv
import io
import json
import re
import warnings
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from math import isfinite
from pathlib import PurePosixPath
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from msabert.notices import MsabertError, warn
from msabert.patent.record import Formatted
from msabert.storage.base.folder import Folder
from msabert.storage.base.records import MARK

HEADING = b"heading"
"""In a column's metadata, it marks a column of packed cells, and holds its name as it was written."""
_PARSERS: dict[str, Any] = {kind.__name__: kind.fromisoformat for kind in (datetime, date, time)}
_PARSERS |= {"Decimal": Decimal, "timedelta": lambda text: timedelta(seconds=float(text))}
_PARSERS |= {"bytes": bytes.fromhex}
_TYPE = "\0type"

# Spreadsheets in some locales also start a new cell after a semicolon, a tab or a line break.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[ \"]*[=+\-@＝＋－＠])|^(?=[\t\r\n])")
_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?")
LABEL = b"label"
"""The key, in a column's metadata, of what the column means."""
NOTES = b"notes"
"""The key, in a table's metadata, of the lines for a workbook's second sheet."""
_GROUP_ROWS = 2_000
_SHEET_ROWS = 2**20
_CELL_CHARACTERS, _CUT = 32_767, " [cut]"
NOT_XML = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
"""What neither a workbook nor a Word file can hold."""


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """CSV in which text that a spreadsheet would run as a formula has an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode()


def table_format(name: str) -> str:
    if (ending := PurePosixPath(name).suffix.lower()) not in _WRITERS:
        raise MsabertError(
            f"Cannot tell the format of {name}. End it in .csv, .xlsx, .parquet, .jsonl or .dta."
        )
    return ending


def write_scores(folder: Folder, name: str, batches: Iterable[pa.Table], private: bool = True) -> None:
    """Write one or more batches of one schema, in the format that the name's ending asks for."""
    ending = table_format(name)
    with folder.writing(name, private) as file:
        write_table(file, ending, batches)


def write_table(file: IO[bytes], ending: str, batches: Iterable[pa.Table]) -> None:
    rest = iter(batches)
    first = next(rest)
    _WRITERS[ending](file, first.schema, chain([first], rest))


class Spool:
    """Keeps batches in a file for a second pass, so that memory does not grow with their number."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._ends = [0]

    def append(self, batch: pa.Table) -> int:
        """Returns the batch's number."""
        sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4")
        with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
            writer.write_table(batch)
        self._ends.append(self._file.seek(self._ends[-1]) + self._file.write(sink.getvalue()))
        return len(self._ends) - 2

    def __getitem__(self, number: int) -> pa.Table:
        size = self._ends[number + 1] - self._file.seek(self._ends[number])
        return pa.ipc.open_stream(self._file.read(size)).read_all()

    def __iter__(self) -> Iterator[pa.Table]:
        return map(self.__getitem__, range(len(self._ends) - 1))


def _inert(cell: object) -> object:
    if isinstance(cell, str) and not _NUMBER.fullmatch(cell):
        return _FORMULA.sub("'", cell)
    return cell


def _headings(schema: pa.Schema) -> list[str]:
    return [field.metadata[HEADING].decode() if is_packed(field) else field.name for field in schema]


def _rows(
    batches: Iterable[pa.Table], own: Callable[[Formatted], object]
) -> Iterator[tuple[object, ...]]:
    """`own` gives the value to write for one of the user's cells."""
    for batch in batches:
        columns = (
            map(own, map(unpack, column.to_pylist())) if is_packed(field) else column.to_pylist()
            for field, column in zip(batch.schema, batch.columns, strict=True)
        )
        yield from zip(*columns, strict=True)


def _write_csv(file: IO[bytes], schema: pa.Schema, batches: Iterator[pa.Table]) -> None:
    file.write(BOM_UTF8 + csv_bytes([_headings(schema)]))  # Without the mark, Excel garbles accents.
    for batch in batches:
        file.write(csv_bytes(_rows([batch], lambda cell: as_text(cell.value))))


def json_lines(batches: Iterable[pa.Table]) -> Iterator[str]:
    for batch in batches:
        for row in _rows([batch], lambda cell: cell.value):
            values = (
                None if isinstance(value, float) and not isfinite(value) else value for value in row
            )
            yield json.dumps(dict(zip(batch.schema.names, values, strict=True)), default=as_text) + "\n"


def _write_lines(file: IO[bytes], schema: pa.Schema, batches: Iterator[pa.Table]) -> None:
    file.writelines(line.encode() for line in json_lines(batches))


def _write_parquet(file: IO[bytes], schema: pa.Schema, batches: Iterator[pa.Table]) -> None:
    schema = schema.with_metadata({MARK: "1"})
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        group: list[pa.Table] = []
        for batch in batches:
            group.append(batch)
            if sum(map(len, group)) >= _GROUP_ROWS:
                writer.write_table(pa.concat_tables(group))
                group = []
        if group:
            writer.write_table(pa.concat_tables(group))


def _write_workbook(file: IO[bytes], schema: pa.Schema, batches: Iterator[pa.Table]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet, cut = book.create_sheet("msabert"), list[int]()

    def cell(value: object) -> object:
        if isinstance(value, Formatted):
            shown = WriteOnlyCell(sheet, value.value)
            shown.number_format = value.format
            return shown
        if not isinstance(value, str):
            return None if value != value else value
        if (
            len(value) > _CELL_CHARACTERS // 2
            and len(units := value.encode("utf-16-le")) > 2 * _CELL_CHARACTERS
        ):
            value = units[: 2 * (_CELL_CHARACTERS - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
            cut.append(1)
        text = WriteOnlyCell(sheet, NOT_XML.sub(" ", value))
        text.data_type = "s"  # Else text that starts with = would be a formula.
        return text

    try:
        for number, row in enumerate(chain([_headings(schema)], _rows(batches, _for_sheet)), 1):
            if number > _SHEET_ROWS:
                raise MsabertError(f"A sheet holds {_SHEET_ROWS:,} rows. Write .csv or .parquet.")
            sheet.append(list(map(cell, row)))
        if notes := (schema.metadata or {}).get(NOTES):
            sheet = book.create_sheet("Notes")
            for line in notes.decode().splitlines():
                sheet.append([cell(line)])
    finally:
        book.save(file)  # Also removes openpyxl's temporary file.
    if cut:
        warn(
            f"{len(cut):,} texts are too long for Excel, and end in{_CUT}. "
            "CSV and Parquet hold them whole."
        )


def _for_sheet(cell: Formatted) -> object:
    """What a sheet cannot hold as it is, such as a list or a number of 16 digits, becomes text."""
    if cell.format:
        return cell
    if isinstance(value := cell.value, int | float):
        return value if abs(value) < 10**15 else as_text(value)
    return (
        value
        if isinstance(value, date | time) and not getattr(value, "tzinfo", None)
        else as_text(value)
    )


def _write_stata(file: IO[bytes], schema: pa.Schema, batches: Iterator[pa.Table]) -> None:
    """Stata's names allow less, so a column without a label of its own keeps its name as one."""
    import pandas as pd

    frame = pa.concat_tables(batches).to_pandas(ignore_metadata=True, date_as_object=False)
    for column in schema:
        if pa.types.is_boolean(column.type) or pa.types.is_null(column.type):
            frame[column.name] = frame[column.name].astype(float)
        elif pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            frame[column.name] = frame[column.name].fillna("").astype(object)
    with warnings.catch_warnings(action="ignore"):
        frame[:0].to_stata(trial := io.BytesIO(), write_index=False, version=118)
        frame.columns = pd.read_stata(io.BytesIO(trial.getvalue())).columns  # The names that it allows
        meanings = ((c.metadata or {}).get(LABEL, c.name.encode()).decode()[:80] for c in schema)
        labels = dict(zip(frame.columns, meanings, strict=True))
        frame.to_stata(file, write_index=False, version=118, variable_labels=labels)


_WRITERS: dict[str, Callable[[IO[bytes], pa.Schema, Iterator[pa.Table]], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_lines,
    ".ndjson": _write_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
    ".dta": _write_stata,
}


def pack(cell: object) -> str | None:
    if cell is None or cell == "":
        return None
    return json.dumps(cell if isinstance(cell, Formatted) else (cell, ""), default=_typed)


def unpack(packed: str | None) -> Formatted:
    return Formatted(*json.loads(packed, object_hook=_parsed)) if packed else Formatted(None, "")


def is_packed(field: pa.Field) -> bool:
    return HEADING in (field.metadata or {})


def as_text(value: object) -> str | None:
    if value is None or value != value:
        return None
    if isinstance(value, datetime) and not value.tzinfo and value.time() == time():
        return str(value.date())
    text = (
        json.dumps(value, default=str, ensure_ascii=False)
        if isinstance(value, list | dict)
        else str(value)
    )
    return text.encode(errors="replace").decode()


def _typed(value: object) -> dict[str, str] | str:
    if isinstance(value, timedelta):
        return {_TYPE: "timedelta", "text": str(value.total_seconds())}
    if isinstance(value, bytes):
        return {_TYPE: "bytes", "text": value.hex()}
    kinds = (kind.__name__ for kind in (datetime, date, time, Decimal) if isinstance(value, kind))
    return {_TYPE: kind, "text": str(value)} if (kind := next(kinds, "")) else str(value)


def _parsed(record: dict[str, Any]) -> object:
    return _PARSERS[record[_TYPE]](record["text"]) if _TYPE in record else record
