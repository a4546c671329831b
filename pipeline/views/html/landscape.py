"""A landscape as the parts of a page: years, owners, topics, the map and the listing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msabert.pipeline.search.landscape.belonging import NAMING
from msabert.pipeline.search.landscape.landscape import Landscape
from msabert.pipeline.search.searcher import Hit
from msabert.pipeline.sources.tables.columns import plain
from msabert.pipeline.views.html.hits import SearchView
from msabert.pipeline.views.html.listing import Heading, Listing
from msabert.pipeline.views.tables import Cell, Row, Table, cell, row

OWNERS, PERIODS, POINTS = 10, 6, 1000


@dataclass(frozen=True)
class LandscapeView:
    found: Landscape
    search: SearchView

    @property
    def title(self) -> str:
        words = self.found.topics.subject
        return f"Landscape: {', '.join(words)}" if words else "Landscape"

    @property
    def examples(self) -> Table:
        roles = (("seed", self.found.seeds), ("does not belong", self.found.excluded))
        rows = [row(*self.search.named(hit), role) for role, hits in roles for hit in hits]
        return Table("The patents that it learned from", ["id", "title", "role"], rows, folded=True)

    @cached_property
    def _by_filing(self) -> bool:
        hits = self.found.hits
        return sum(bool(h.filed) for h in hits) >= 0.9 * sum(bool(h.published) for h in hits)

    def _year(self, hit: Hit) -> int | None:
        return day.year if (day := hit.filed if self._by_filing else hit.published) else None

    @property
    def years_title(self) -> str:
        return "Filings by year" if self._by_filing else "Publications by year"

    @cached_property
    def years(self) -> list[tuple[int, int, float]]:
        """Each with its count, and that as a share of the largest."""
        counts = Counter(filter(None, map(self._year, self.found.hits)))
        span = range(min(counts), max(counts) + 1) if counts else ()
        return [(year, counts[year], counts[year] / max(counts.values())) for year in span]

    @property
    def years_note(self) -> str:
        if not self.years:
            return "No listed patent has a filing or publication date in this folder."
        undated = len(self.found.hits) - sum(count for _, count, _ in self.years)
        return (
            (
                "Too many of these patents lack a filing date to count by it. "
                if not self._by_filing
                else ""
            )
            + (f"{undated:,} lack this date, and are not counted. " if undated else "")
            + "The counts depend on which years the folder holds. "
            + ("The last years may be low, as filings are published late." if self._by_filing else "")
        )

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """The commonest way to write each owner."""
        names = Counter(owner for hit in self.found.hits for owner in hit.owners)
        return {plain(name): name.replace("; ", ", ") for name, _ in reversed(names.most_common())}

    def _owners_of(self, hit: Hit) -> list[str]:
        return list(dict.fromkeys(self._spellings[plain(owner)] for owner in hit.owners))

    @cached_property
    def owners(self) -> Table:
        hits, years = self.found.hits, [year for year, _, _ in self.years]
        step = -(-len(years) // PERIODS) or 1
        periods = [years[start : start + step] for start in range(0, len(years), step)]
        by_year = Counter((owner, self._year(hit)) for hit in hits for owner in self._owners_of(hit))
        main = Counter(owner for hit in hits for owner in self._owners_of(hit)).most_common(OWNERS)
        counts = [[sum(by_year[owner, year] for year in own) for own in periods] for owner, _ in main]
        most = max((count for own in counts for count in own), default=0)
        rows = [
            row(Cell(owner, filters="owners"), total, *(cell(n, n / most) if n else "" for n in own))
            for (owner, total), own in zip(main, counts, strict=True)
        ]
        spans = [f"{own[0]} to {own[-1]}" if own[1:] else str(own[0]) for own in periods]
        unowned = sum(not hit.owners for hit in hits)
        note = "Names that differ in more than case and punctuation count apart, even for one firm. "
        note += f"{unowned:,} patents have no known owner." if unowned else ""
        return Table("The main owners", ["owner", "patents", *spans], rows, note)

    @property
    def topics(self) -> list[tuple[str, int, list[str]]]:
        found = self.found.topics
        counts = np.bincount(found.numbers).tolist()
        return list(zip(found.names, counts, (words[NAMING:] for words in found.words), strict=True))

    @cached_property
    def points(self) -> list[tuple[Hit, int, float, float]]:
        placed = zip(self.found.hits, self.found.topics.numbers.tolist(), strict=True)
        positions = self.found.topics.positions(POINTS).tolist()
        return [(hit, topic, x, y) for (hit, topic), (x, y) in zip(placed, positions, strict=False)]

    @property
    def labels(self) -> Iterator[tuple[int, float, float]]:
        for topic in sorted({point[1] for point in self.points}):
            x, y = np.median([point[2:] for point in self.points if point[1] == topic], axis=0)
            yield topic + 1, float(x), float(y)

    @property
    def listing(self) -> Listing:
        owned = bool(self.owners.rows)
        headings = [
            Heading("id", searched=True),
            Heading("title", searched=True),
            *([Heading("belongs?", marks=True)] if self.search.live else []),
            Heading("score", numeric=True, least=True),
            Heading("topic", choice=True),
            Heading("year", choice=bool(self.years)),
            *([Heading("owners", searched=True, choice=True)] if owned else []),
            Heading("CPC/IPC", searched=True),
        ]

        def rows() -> Iterator[Row]:
            for hit, topic in zip(self.found.hits, self.found.topics.of_each, strict=True):
                owners = "; ".join(self._owners_of(hit))
                facts = (
                    hit.score,
                    topic,
                    str(self._year(hit) or ""),
                    *([owners] if owned else []),
                    hit.cpc,
                )
                yield row(*self.search.named(hit), *([hit.id] if self.search.live else []), *facts)

        return Listing("The patents", headings, rows)
