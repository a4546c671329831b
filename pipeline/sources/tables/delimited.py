"""The filled rows of CSV and its kin, each with the line on which it starts."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import IO

from msabert.notices import MsabertError
from msabert.pipeline.sources.files import text_lines
from msabert.pipeline.sources.tables.sheets import NumberedCells
from msabert.pipeline.sources.tables.sieve import Sieve

BLOCK = 2**20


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
