"""A long table that the page itself searches, filters, sorts and shows a part of."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from msabert.pipeline.tables import Cell, Row

PAGE_ROWS = 50


@dataclass(frozen=True)
class Heading:
    name: str
    numeric: bool = False
    searched: bool = False
    choice: bool = False
    """It has a menu of its values. A cell may hold several, parted by semicolons."""
    least: bool = False
    """It has a box for the least value."""
    minor: bool = False
    """It shows only on request."""
    marks: bool = False
    """Under `serve`, its cells offer to mark the id that they hold as in or out."""


@dataclass(frozen=True)
class Listing:
    title: str
    headings: Sequence[Heading]
    rows: Callable[[], Iterator[Row]]
    page_rows: int = PAGE_ROWS

    def columns(self) -> list[dict[str, Any]]:
        return list(map(vars, self.headings))

    def records(self) -> Iterator[list[Any]]:
        return (list(map(_record, row.cells)) for row in self.rows())

    def start(self) -> list[Row]:
        """What a reader without scripts sees, as in a mail program's preview."""
        return list(islice(self.rows(), self.page_rows))


def _record(cell: Cell) -> Any:
    return [cell.text, cell.value, cell.link] if cell.link or cell.value is not None else cell.text
