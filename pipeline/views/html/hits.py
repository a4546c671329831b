"""A search's hits and claim charts, as the tables of a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from msabert.pipeline.search.charts import ClaimChart, Element, Match
from msabert.pipeline.search.queries import Limits
from msabert.pipeline.search.searcher import Hit
from msabert.pipeline.views.hits import dated, hit_table
from msabert.pipeline.views.html.listing import patent_link
from msabert.pipeline.views.tables import Cell, Table, row


@dataclass(frozen=True)
class SearchView:
    patents: int
    synthetic: bool
    live: bool = False
    """Under `serve`, a title leads to the patent's stored text."""

    def link(self, patent: str) -> str:
        return patent_link(patent, self.synthetic)

    def inside(self, patent: str) -> str:
        return f"/patent?{urlencode({'id': patent})}" if self.live else ""

    def named(self, hit: Hit) -> tuple[Cell, Cell]:
        text = self.inside(hit.id) * bool(hit.shard)
        return Cell(hit.id, link=self.link(hit.id)), Cell(hit.title or "(no title)", link=text)

    def listing(self, hits: Sequence[Hit], limits: Limits | None = None) -> Table:
        return hit_table(hits, limits, self.named)

    def dated(self, hit: Hit, limits: Limits) -> str:
        return dated(hit, limits) or "no known date"

    def chart(self, chart: ClaimChart) -> Table:
        """A row for each element, so that few columns serve any claim."""
        rows = [
            row(f"[{n}] {element.text}", *map(_matched, element.matches))
            for n, element in enumerate(chart.elements, 1)
        ]
        columns = [str(n) for n in range(1, len(chart.hits) + 1)]
        return Table(f"Chart of claim {chart.claim.number}", ["element", *columns], rows)

    def charted(self, chart: ClaimChart, limits: Limits) -> Table:
        rows = [
            row(
                n,
                *self.named(hit),
                self.dated(hit, limits),
                f"{count} of {len(chart.elements)}",
            )
            for n, (hit, count) in enumerate(zip(chart.hits, chart.covered, strict=True), 1)
        ]
        headings = ["column", "id", "title", "published", "elements matched"]
        return Table(f"Patents for claim {chart.claim.number}", headings, rows)

    def facts(self, hits: Sequence[Hit], elements: Sequence[Element] = ()) -> dict[str, object]:
        """What the page compares between two versions of a draft."""
        matched = [(e.text, [match.hit.id for match in e.matches if match.good]) for e in elements]
        return {"patents": [hit.id for hit in hits], "elements": matched}


def _matched(match: Match) -> Cell:
    return Cell(f"{'✓ ' if match.good else ''}{match.value:.2f}", match.value, 0.6 * match.good)
