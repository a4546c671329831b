"""A search's hits and claim charts, as the tables of a page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import urlencode

from msabert.patent.amendments import Charted, chart_changes
from msabert.pipeline.search.charts import ClaimChart, Match
from msabert.pipeline.search.matching import WELL
from msabert.pipeline.search.queries import Limits
from msabert.pipeline.search.searcher import Hit
from msabert.pipeline.views.hits import dated, hit_table, judgement
from msabert.pipeline.views.html.listing import patent_link
from msabert.pipeline.views.tables import Cell, Table, row


@dataclass(frozen=True)
class SearchView:
    patents: int
    synthetic: bool
    live: bool = False
    """Under `serve`, a title leads to the patent's stored text."""
    earlier: Sequence[Charted] | None = None
    """The charts of the draft's version before this one."""

    def link(self, patent: str) -> str:
        return patent_link(patent, self.synthetic)

    def inside(self, patent: str) -> str:
        return f"/patent?{urlencode({'id': patent})}" if self.live else ""

    def as_seeds(self, hits: Sequence[Hit]) -> str:
        return "/landscape#" + urlencode({"seeds": "\n".join(hit.id for hit in hits)})

    def named(self, hit: Hit) -> tuple[Cell, Cell]:
        text = self.inside(hit.id) * bool(hit.shard)
        return Cell(hit.id, link=self.link(hit.id)), Cell(hit.title or "(no title)", link=text)

    def listing(self, hits: Sequence[Hit], limits: Limits | None = None) -> Table:
        table = hit_table(hits, limits, self.named)
        if not any(hit.passage for hit in hits):
            return table
        texts = (
            f"{passage.place.capitalize()}: {passage.text}" if passage else "It has none of the words."
            for passage in (hit.passage for hit in hits)
        )
        rows = [row(*line.cells, text) for line, text in zip(table.rows, texts, strict=True)]
        return replace(table, headings=[*table.headings, "passage"], rows=rows)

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
                f"{count} of {len(chart.elements)}"
                + " (kept from the earlier chart)" * (hit.id in chart.carried),
            )
            for n, (hit, count) in enumerate(zip(chart.hits, chart.covered, strict=True), 1)
        ]
        headings = ["column", "id", "title", "published", "elements matched"]
        return Table(f"Patents for claim {chart.claim.number}", headings, rows)

    def judgement(self, match: Match) -> str:
        return judgement(match)

    def changes(self, charts: Sequence[ClaimChart]) -> tuple[list[list[str]], list[str]]:
        """As `chart_changes`, and nothing for a first version."""
        if self.earlier is None:
            return [[] for _ in charts], []
        changes, gone = chart_changes(self.earlier, [chart.charted for chart in charts])
        return [lines or ["Its text and its matches are the same."] for lines in changes], gone


def _matched(match: Match) -> Cell:
    text = f"{'✓ ' if match.good else ''}{match.value:.2f}"
    if match.missing and match.value >= WELL:
        text = f"✗ {text}"
    return Cell(text, match.value, 0.6 * match.good)
