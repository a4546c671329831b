"""Owners as the parts of a page."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

import pyarrow as pa

from msabert.pipeline.search.owners.comparison import Comparison
from msabert.pipeline.search.owners.portfolios import Competitors, Portfolios
from msabert.pipeline.views.html.hits import SearchView
from msabert.pipeline.views.html.listing import Heading, Listing
from msabert.pipeline.views.owners import pair_table, topic_tables, year_table
from msabert.pipeline.views.tables import Cell, Row, Table, row

LISTED = 5000


@dataclass(frozen=True)
class OwnersView:
    found: Portfolios | Competitors | Comparison
    search: SearchView
    limits: dict[str, str] | None = None
    """Under `serve`: the form's other fields, which a link to an owner keeps."""

    @property
    def names(self) -> list[str]:
        if isinstance(self.found, Competitors):
            return [self.found.portfolios.owners.names[self.found.owner]]
        return self.found.names if isinstance(self.found, Comparison) else []

    @property
    def title(self) -> str:
        if len(self.names) == 1:
            return f"The owners closest to {self.names[0]}"
        return " and ".join(self.names) or "Owners"

    @property
    def tables(self) -> list[Table]:
        if not isinstance(found := self.found, Comparison):
            return []
        return [*topic_tables(found), year_table(found), pair_table(found, self.search.named)]

    @cached_property
    def _owners(self) -> pa.Table:
        return self.found.table()

    @property
    def unlisted(self) -> int:
        return 0 if isinstance(self.found, Comparison) else max(0, len(self._owners) - LISTED)

    @property
    def listing(self) -> Listing:
        if isinstance(self.found, Comparison):
            return self._patents(self.found)
        last = Heading("similarity", numeric=True) if self.names else Heading("also as", searched=True)
        headings = [Heading("owner", searched=True), Heading("patents", numeric=True, least=True), last]

        def rows() -> Iterator[Row]:
            for owner, count, more in map(dict.values, self._owners.slice(0, LISTED).to_pylist()):
                if isinstance(more, str):
                    more = "; ".join(name for name in more.split("; ") if name != owner)
                yield row(Cell(owner, link=self._link(owner)), count, more)

        return Listing("The closest first" if self.names else "The largest first", headings, rows)

    def _link(self, owner: str) -> str:
        """To its competitors, or to its comparison with the chosen owner."""
        chosen = dict(zip(("owner", "other"), [*self.names, owner], strict=False))
        return "" if self.limits is None else f"/owners#{urlencode(chosen | self.limits)}"

    def _patents(self, found: Comparison) -> Listing:
        headings = [
            Heading("id", searched=True),
            Heading("title", searched=True),
            Heading("owner", choice=True),
            Heading("topic", choice=True),
            Heading("the other's closest", searched=True),
            Heading("similarity", numeric=True, least=True),
        ]

        def rows() -> Iterator[Row]:
            for hit, owner, topic, other, value in found.patents():
                closest = self.search.named(other)[0] if other else ""
                yield row(*self.search.named(hit), owner, topic, closest, value)

        return Listing("The patents", headings, rows)
