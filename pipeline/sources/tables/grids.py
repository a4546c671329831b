"""The filled rows of an Excel workbook, or of CSV and its kin, as text."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import IO, Any, NamedTuple

from msabert.notices import MsabertError
from msabert.patent.record import Formatted
from msabert.pipeline.sources.archives import check_parts, open_zip
from msabert.pipeline.sources.files import text_lines
from msabert.pipeline.sources.tables.records import cell_text
from msabert.pipeline.sources.tables.sieve import Sieve

HEADER_WITHIN = 30
MAX_XLSX_BYTES = 2**31
MAX_XLS_BYTES = 2**28
MAX_ROWS = 2**20
"""Excel's own limit."""
MAX_ROW_BYTES = 2**22
MAX_EMPTY_CELLS, EMPTY_FOR_EACH = 20_000_000, 200
"""Before the last filled cell of each row: so many, and so many more for each filled one."""
_SHEET = r"xl/worksheets/[^/]+\.xml"
_EMPTY_CELL = re.compile(rb'<c r="\w+"[^<>]*(?:/>|></c>|><v ?/></c>)')
_EMPTY_ROW = re.compile(rb'<row r="\d+"[^<>]*(?:/>|></row>)')
NumberedCells = tuple[int, list[str], Sequence[object]]
"""A row's number, its cells as text, and its values as they were written."""
_Sheet = tuple[str, bool, Iterable[Sequence[object]]]
"""Its name, whether it is visible, and its rows."""

BLOCK = 2**20


class Sheet(NamedTuple):
    name: str
    visible: bool
    top: list[NumberedCells]
    """The rows among which the header stands."""
    rest: Iterator[NumberedCells]


def filled_sheets(file: IO[bytes], name: str, kind: str) -> list[Sheet]:
    sheets = []
    with _readable(name, kind):
        for title, visible, rows in (_xlsx_sheets if kind == "xlsx" else _xls_sheets)(file, name):
            lines = _filled(iter(rows), name, kind)
            if top := list(islice(lines, HEADER_WITHIN)):
                sheets.append(Sheet(title, visible, top, lines))
    return sheets


@contextmanager
def _readable(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except MsabertError:
        raise
    except Exception:  # On a damaged file, these libraries raise errors of every kind.
        other = "" if kind == "xlsx" else " It may be protected, or an old Word file."
        raise MsabertError(
            f"{name} is not a readable {kind} workbook.{other} Save it again as .xlsx or .docx."
        ) from None


def _filled(rows: Iterator[Sequence[object]], name: str, kind: str) -> Iterator[NumberedCells]:
    number = spare = 0
    while True:
        # openpyxl warns of each feature that it would lose on saving.
        with warnings.catch_warnings(action="ignore"), _readable(name, kind):
            if not (some := list(islice(rows, 64))):
                return
        for row in some:
            number += 1
            values = (each.value if isinstance(each, Formatted) else each for each in row)
            if any(cells := ["" if value is None else cell_text(value) or "" for value in values]):
                yield number, cells, row
            spare += len(cells) - EMPTY_FOR_EACH * (len(cells) - cells.count(""))
        if spare > MAX_EMPTY_CELLS:
            raise MsabertError(
                f"{name} has its cells spread over thousands of empty columns. Save it as CSV."
            )
        if number > MAX_ROWS:
            raise MsabertError(f"{name} is past the limit of {MAX_ROWS:,} rows. Save it as CSV.")


def _xlsx_sheets(file: IO[bytes], name: str) -> Iterator[_Sheet]:
    import openpyxl

    with open_zip(file, name, MAX_XLSX_BYTES) as archive, warnings.catch_warnings(action="ignore"):
        whole = [part for part in archive.infolist() if not re.fullmatch(_SHEET, part.filename)]
        check_parts(archive, name, [part for part in whole if "sharedStrings" not in part.filename])
        check_parts(archive, name, [part for part in whole if "sharedStrings" in part.filename], 8)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    for sheet in book.worksheets:
        # Some programs declare a wrong size, and openpyxl would stop there.
        sheet.reset_dimensions()
        sheet._get_source = partial(_FilledCells, sheet._get_source, name)
        yield (
            sheet.title,
            sheet.sheet_state == "visible",
            (list(map(_value, row)) for row in sheet.rows),
        )


def _value(cell: Any) -> object:
    if cell.value is None or isinstance(cell.value, str) or cell.number_format == "General":
        return cell.value
    return Formatted(cell.value, cell.number_format)


class _FilledCells(io.RawIOBase):
    """A sheet's XML without empty cells and rows, for each of which openpyxl would pad out a row.

    It has no public way to take that, which is why pyproject.toml bounds its version.
    """

    def __init__(self, source: Callable[[], IO[bytes]], name: str) -> None:
        self._source, self._name, self._rest = source(), name, b""

    def read(self, size: int = -1) -> bytes:
        while block := self._source.read(2**16):
            rows, end, self._rest = (self._rest + block).rpartition(b"row>")
            if rows := _EMPTY_ROW.sub(b"", _EMPTY_CELL.sub(b"", rows + end)):
                return rows
            self._rest = _EMPTY_ROW.sub(b"", self._rest)
            if len(self._rest) > MAX_ROW_BYTES:
                raise MsabertError(
                    f"{self._name} has a row past the limit of {MAX_ROW_BYTES >> 20} MB."
                )
        rest, self._rest = self._rest, b""
        return rest


def _xls_sheets(file: IO[bytes], name: str) -> Iterator[_Sheet]:
    import xlrd

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_NUMBER:
            number = int(cell.value) if cell.value.is_integer() else cell.value
            shown = book.format_map.get(book.xf_list[cell.xf_index].format_key)
            return (
                number
                if not shown or shown.format_str == "General"
                else Formatted(number, shown.format_str)
            )
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return None
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    file.seek(0)
    if len(content := file.read(MAX_XLS_BYTES + 1)) > MAX_XLS_BYTES:
        raise MsabertError(f"{name} is past the limit of {MAX_XLS_BYTES // 2**20} MB. Save it as CSV.")
    book = xlrd.open_workbook(
        file_contents=content, logfile=io.StringIO(), ragged_rows=True, formatting_info=True
    )
    for sheet in book.sheets():
        yield (
            sheet.name,
            not sheet.visibility,
            ([value(cell) for cell in row] for row in sheet.get_rows()),
        )


class DelimitedLines:
    def __init__(self, text: IO[str], name: str, separator: str, sieve: Sieve | None = None) -> None:
        self._text, self._name, self._separator, self._sieve = text, name, separator, sieve
        self._width = 0
        self._ids: Sequence[int] = ()
        self._start: int | None = None
        """The first line of the row that is being read; None between rows."""

    def sift(self, width: int, ids: Sequence[int]) -> None:
        """From here on, leave out the rows that the sieve does not keep. `ids` are column places."""
        self._width, self._ids = width, ids

    def __iter__(self) -> Iterator[NumberedCells]:
        reader = csv.reader(
            self._lines(), delimiter=self._separator, skipinitialspace=True, strict=True
        )
        try:
            for row in reader:
                start, self._start = self._start or 0, None
                if any(cells := [text.strip() for text in row]) and cells != ["```"]:
                    yield start, cells, row
        except csv.Error as error:
            raise MsabertError(
                f"{self._name}, line {self._start}: a quoted cell does not end properly ({error}). "
                'Close the quote, and write each " inside a cell twice.'
            ) from None

    def _lines(self) -> Iterator[str]:
        first, single = 1, text_lines(self._text, self._name)
        while True:
            kept = None
            if self._sieve and self._ids and self._start is None:
                block = self._text.read(BLOCK) + next(single, "")
                kept = (
                    self._sieve.lines(block, self._separator, self._width, self._ids) if block else []
                )
                kept = list(enumerate(io.StringIO(block))) if kept is None else kept
            elif line := next(single, ""):
                kept = [(0, line)]
            if not kept:
                return
            for index, line in kept:
                self._start = self._start or first + index
                yield line
            first += kept[-1][0] + 1
