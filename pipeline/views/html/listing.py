"""Parts of a page: a long table that it searches and sorts itself, and the names of codes."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from msabert.pipeline.views.tables import Cell, Row

CPC_SECTIONS = {
    "A": "Human necessities",
    "B": "Operations and transport",
    "C": "Chemistry and metallurgy",
    "D": "Textiles and paper",
    "E": "Fixed constructions",
    "F": "Mechanical engineering",
    "G": "Physics",
    "H": "Electricity",
    "Y": "Technologies across sections",
}
_NUMBER = re.compile(r"(?:US(?:D|RE|PP)?|EP|WO|JP|CN|KR|DE|GB|FR|CA|AU)\d{5,13}(?:[A-Z]\d?)?")

PAGE_ROWS = 50


@dataclass(frozen=True)
class Heading:
    name: str
    numeric: bool = False
    searched: bool = False
    choice: bool = False
    """It has a menu of its values. A cell may hold several, parted by semicolons."""
    spans: Sequence[str] = ()
    """Its menu also has these ranges of its numbers, such as `2001 to 2005`."""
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


def named_code(code: str) -> str:
    """`H` or `H01M` with the name of its section."""
    return f"{code} ({CPC_SECTIONS[code[0]]})" if code[:1] in CPC_SECTIONS else code


def patent_link(patent: str, synthetic: bool = False) -> str:
    """Its address at Google Patents. A synthetic patent's number would lead to someone else's."""
    number = re.sub(r"[ ,/-]", "", patent)
    real = not synthetic and _NUMBER.fullmatch(number)
    return f"https://patents.google.com/patent/{number}" if real else ""
