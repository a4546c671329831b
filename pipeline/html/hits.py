"""A search's hits and claim charts, as the tables of a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from msabert.pipeline.html.names import patent_link
from msabert.pipeline.lexicon.fields import Field
from msabert.pipeline.search.charts import WELL, ClaimChart, Match
from msabert.pipeline.search.searcher import Hit
from msabert.pipeline.search.tables import hit_table
from msabert.pipeline.tables import Cell, Table, row


@dataclass(frozen=True)
class SearchView:
    patents: int
    synthetic: bool
    fields: Sequence[Field]
    live: bool = False
    """Under `serve`, a title leads to the patent's stored text."""
    well: float = WELL

    def link(self, patent: str) -> str:
        return patent_link(patent, self.synthetic)

    def listing(self, hits: Sequence[Hit]) -> Table:
        return hit_table(hits, self._named)

    def chart(self, chart: ClaimChart) -> Table:
        rows = [
            row(*self._named(hit), *(_matched(element.matches[n]) for element in chart.elements))
            for n, hit in enumerate(chart.hits)
        ]
        numbers = [f"[{n}]" for n in range(1, len(chart.elements) + 1)]
        return Table(f"Chart of claim {chart.claim.number}", ["patent", "title", *numbers], rows)

    def _named(self, hit: Hit) -> tuple[Cell, Cell]:
        text = f"/patent?{urlencode({'id': hit.id})}" * self.live
        return Cell(hit.id, link=self.link(hit.id)), Cell(hit.title or "(no title)", link=text)


def _matched(match: Match) -> Cell:
    return Cell(f"{'✓ ' * match.good}{match.value:.2f}", match.value, 0.6 * match.good)
