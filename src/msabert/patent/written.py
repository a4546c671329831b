"""A table's row as its owner wrote it, so that it can be handed back unchanged."""

from collections.abc import Sequence
from typing import NamedTuple


class Formatted(NamedTuple):
    """A spreadsheet's number or date, and how it is shown, as in `$#,##0`."""

    value: object
    format: str


class WrittenRow(NamedTuple):
    headings: Sequence[str] = ()
    values: Sequence[object] = ()
    """There may be fewer or more of them than headings."""
    typed: bool = True
    """False for CSV and its kin, where nothing tells a number from a text."""
