"""The filled rows of an Excel workbook, as text."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

from msabert.errors import MsabertError
from msabert.pipeline.documents.archives import open_zip
from msabert.pipeline.documents.tables.records import cell_text

HEADER_WITHIN = 30
MAX_XLSX_BYTES = 2**31
MAX_XLS_BYTES = 2**28
MAX_ROWS = 2**20
"""Excel's own limit."""
NumberedCells = tuple[int, list[str]]
_Sheet = tuple[bool, Iterable[Sequence[object]]]
"""Whether it is visible, and its rows."""


def sheet_lines(
    file: IO[bytes], name: str, kind: str, is_name: Callable[[str], bool]
) -> Iterator[NumberedCells]:
    """The first visible sheet that has a known column, else the first with any row."""
    try:
        ranked = []
        for visible, rows in (_xlsx_sheets if kind == "xlsx" else _xls_sheets)(file, name):
            lines = _filled(iter(rows), name)
            top = list(islice(lines, HEADER_WITHIN))
            known = any(is_name(text) for _, cells in top for text in cells)
            ranked.append(((visible, known, bool(top)), chain(top, lines)))
        yield from max(ranked, key=lambda sheet: sheet[0])[1]
    except MsabertError:
        raise
    except Exception:  # On a damaged file, these libraries raise errors of every kind.
        other = "" if kind == "xlsx" else " It may be protected, or an old Word file."
        raise MsabertError(
            f"{name} is not a readable {kind} workbook.{other} Save it again as .xlsx or .docx."
        ) from None


def _filled(rows: Iterator[Sequence[object]], name: str) -> Iterator[NumberedCells]:
    number = 0
    while True:
        # openpyxl warns of each feature that it would lose on saving.
        with warnings.catch_warnings(action="ignore"):
            if not (some := list(islice(rows, 64))):
                return
        for row in some:
            number += 1
            if any(cells := [cell_text(value) or "" for value in row]):
                yield number, cells
        if number > MAX_ROWS:
            raise MsabertError(f"{name} is past the limit of {MAX_ROWS:,} rows. Save it as CSV.")


def _xlsx_sheets(file: IO[bytes], name: str) -> Iterator[_Sheet]:
    import openpyxl

    with open_zip(file, name, MAX_XLSX_BYTES), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    for sheet in book.worksheets:
        # Some programs declare a wrong size, and openpyxl would stop there.
        sheet.reset_dimensions()
        yield sheet.sheet_state == "visible", sheet.values


def _xls_sheets(file: IO[bytes], name: str) -> Iterator[_Sheet]:
    import xlrd

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return None
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    file.seek(0)
    if len(content := file.read(MAX_XLS_BYTES + 1)) > MAX_XLS_BYTES:
        raise MsabertError(f"{name} is past the limit of {MAX_XLS_BYTES // 2**20} MB. Save it as CSV.")
    book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), ragged_rows=True)
    for sheet in book.sheets():
        yield not sheet.visibility, ([value(cell) for cell in row] for row in sheet.get_rows())
