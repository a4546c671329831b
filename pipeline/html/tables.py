"""A table as a page shows it, and the same figures unrounded for its CSV file."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from msabert.pipeline.metrics.figures import figure

Plain = str | float | None


@dataclass(frozen=True)
class Cell:
    text: str = ""
    value: float | None = None
    """The figure that the cell sorts by; None for text."""
    share: float | None = None
    """From 0 to 1: how strongly the cell is coloured."""
    deviation: float | None = None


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

    @property
    def numeric(self) -> list[bool]:
        return [any(cell.value is not None for cell in column) for column in self._columns()]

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
        text += f" ± {figure(round(deviation, 3) if abs(value) >= 0.01 else deviation)}"
    return Cell(text, value, share, deviation)
