"""A table for a page or a terminal, as LaTeX, and with its figures unrounded as CSV."""

import json
import math
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import pyarrow as pa

from msabert.pipeline.models.metrics.figures import figure
from msabert.pipeline.views.latex import tabulars
from msabert.storage.base.scores import csv_bytes, json_lines
from msabert.terminal import aligned, one_line

Plain = str | float | None


@dataclass(frozen=True)
class Cell:
    text: str = ""
    value: float | None = None
    """The figure that the cell sorts by; None for text."""
    share: float | None = None
    """From 0 to 1: how strongly the cell is coloured."""
    deviation: float | None = None
    link: str = ""
    filters: str = ""
    """The column of the page's listing that a click filters by this text."""
    marks: bool = False
    """Under `serve`, it offers to mark the id that it holds as in or out."""


@dataclass(frozen=True)
class Row:
    cells: Sequence[Cell]
    baseline: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    file: str = ""
    """The name of its CSV file, if it has one."""
    sortable: bool = False
    folded: bool = False
    fill: Literal["shade", "bar"] = "shade"
    unprinted: int = 0
    """How many of the first columns name a run's folder, which a paper has no use for."""

    @property
    def numeric(self) -> list[bool]:
        return [any(cell.value is not None for cell in column) for column in self._columns()]

    @cached_property
    def files(self) -> dict[str, bytes]:
        if not self.file:
            return {}
        content = csv_bytes(self.records())
        return {
            self.file: BOM_UTF8 * (not content.isascii()) + content,
            f"{self.file[:-4]}.tex": self.latex().encode(),
        }

    def lines(self, columns: Sequence[int] | None = None) -> list[str]:
        """For a terminal: all columns, or those at these places."""
        texts = [self.headings, *([cell.text for cell in row.cells] for row in self.rows)]
        places = [n for n in columns or range(len(self.headings)) if n < len(self.headings)]
        return aligned([[one_line(line[n]) for n in places] for line in texts])

    def latex(self) -> str:
        """With the page's rounded figures and its note."""
        texts = [self.headings, *([cell.text for cell in row.cells] for row in self.rows)]
        return tabulars(
            [line[self.unprinted :] for line in texts], self.numeric[self.unprinted :], self.note
        )

    def records(self) -> Iterator[list[Plain]]:
        """The heading, then the rows. A column of `mean ± deviation` becomes two."""
        spread = [any(cell.deviation is not None for cell in column) for column in self._columns()]
        names: list[tuple[Plain, Plain]] = [(text, f"{text} deviation") for text in self.headings]
        values: list[list[tuple[Plain, Plain]]] = [
            [(cell.text if cell.value is None else cell.value, cell.deviation) for cell in row.cells]
            for row in self.rows
        ]
        for pairs in (names, *values):
            yield [part for pair, both in zip(pairs, spread, strict=True) for part in pair[: 1 + both]]

    def _columns(self) -> list[list[Cell]]:
        return [[row.cells[index] for row in self.rows] for index in range(len(self.headings))]


def row(*values: Cell | Plain, baseline: bool = False) -> Row:
    return Row([value if isinstance(value, Cell) else cell(value) for value in values], baseline)


def cell(value: Plain, share: float | None = None, deviation: float | None = None) -> Cell:
    if isinstance(value, str):
        return Cell(value)
    if value is None or not math.isfinite(value):
        return Cell()
    text = figure(value)
    if deviation is not None:
        text += f" ± {figure(round(deviation, 9))}"
    return Cell(text, value, share, deviation)


def json_records(batches: Iterable[pa.Table]) -> list[dict[str, Any]]:
    return list(map(json.loads, json_lines(batches)))


def inert_markdown(text: object) -> str:
    """Users' text that stays text: it makes no link, image, tag or column."""
    return re.sub(r"[\\`*_\[\]<>|&!#~$:]", r"\\\g<0>", " ".join(str(text).split()))


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([inert_markdown("" if text is None else text) for text in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)
