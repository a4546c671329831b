"""A landscape as the parts of a page: years, owners, topics, the map and the listing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msabert.pipeline.search.citations import Citations
from msabert.pipeline.search.landscape.landscape import Landscape
from msabert.pipeline.search.landscape.topics import NAMING, TELLING
from msabert.pipeline.search.searcher import Hit
from msabert.pipeline.views.html.citations import citation_note
from msabert.pipeline.views.html.hits import SearchView
from msabert.pipeline.views.html.listing import Heading, Listing
from msabert.pipeline.views.tables import Cell, Row, Table, cell, row
from msabert.pipeline.views.years import Dating

OWNERS, PERIODS, POINTS, CITED = 10, 6, 1000, 10
MARKS = "belongs?"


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
        rows = [
            row(*self.search.named(hit), role, *self._marks(hit))
            for role, hits in roles
            for hit in hits
        ]
        headings = ["id", "title", "role", *([MARKS] if self.search.live else [])]
        return Table("The patents that it learned from", headings, rows, folded=True)

    @property
    def asked(self) -> Table:
        rows = [
            row(*self.search.named(hit), *self._marks(hit), "; ".join(self._owners_of(hit)))
            for hit in self.found.asked
        ]
        headings = ["id", "title", *([MARKS] if self.search.live else []), "owners"]
        if not any(hit.owners for hit in self.found.asked):
            headings, rows = headings[:-1], [Row(line.cells[:-1]) for line in rows]
        return Table("The patents to mark next", headings, rows)

    def _marks(self, hit: Hit) -> list[Cell]:
        """A document that the folder lacks has no number to mark."""
        return [Cell(hit.id, marks=True) if hit.shard else Cell()] if self.search.live else []

    @property
    def cited(self) -> Table | None:
        if not (citations := Citations.of(self.found.searcher)):
            return None
        rows = [
            row(*self.search.named(c.hit), c.in_folder, c.in_field, str(self._year(c.hit) or ""))
            for c in citations.most_cited(self.found.hits, CITED)
        ]
        note = (
            "Older patents have had more time to be cited. " if rows else "No listed patent is cited. "
        )
        headings = ["id", "title", "citing patents", "of them listed", "year"]
        return Table("The most cited patents", headings, rows, note + citation_note(citations))

    @cached_property
    def dating(self) -> Dating:
        hits = self.found.hits
        return Dating(sum(bool(h.filed) for h in hits), sum(bool(h.published) for h in hits))

    def _year(self, hit: Hit) -> int | None:
        return day.year if (day := hit.filed if self.dating.by_filing else hit.published) else None

    @cached_property
    def years(self) -> list[tuple[int, int, float]]:
        """Each with its count, and that as a share of the largest."""
        counts = Counter(filter(None, map(self._year, self.found.hits)))
        span = range(min(counts), max(counts) + 1) if counts else ()
        return [(year, counts[year], counts[year] / max(counts.values())) for year in span]

    @cached_property
    def _periods(self) -> dict[str, list[int]]:
        years = [year for year, _, _ in self.years]
        step = -(-len(years) // PERIODS) or 1
        periods = (years[start : start + step] for start in range(0, len(years), step))
        return {f"{own[0]} to {own[-1]}" if own[1:] else str(own[0]): own for own in periods}

    @property
    def periods(self) -> list[tuple[str, int, float]]:
        """As `years`, and few enough for a phone. The last may be shorter than the others."""
        by_year = {year: count for year, count, _ in self.years}
        counts = {name: sum(map(by_year.__getitem__, own)) for name, own in self._periods.items()}
        return [(name, count, count / max(counts.values())) for name, count in counts.items()]

    def _owners_of(self, hit: Hit) -> list[str]:
        return self.found.searcher.owners.joined(hit.owners) if hit.owners else []

    @cached_property
    def owners(self) -> Table:
        hits, periods = self.found.hits, self._periods.values()
        by_year = Counter((owner, self._year(hit)) for hit in hits for owner in self._owners_of(hit))
        main = Counter(owner for hit in hits for owner in self._owners_of(hit)).most_common(OWNERS)
        counts = [[sum(by_year[owner, year] for year in own) for own in periods] for owner, _ in main]
        most = max((count for own in counts for count in own), default=0)
        rows = [
            row(Cell(owner, filters="owners"), total, *(cell(n, n / most) if n else "" for n in own))
            for (owner, total), own in zip(main, counts, strict=True)
        ]
        unowned = sum(not hit.owners for hit in hits)
        note = "Spellings and legal forms of a name count as one owner. A subsidiary counts apart, "
        note += "unless the folder's aliases join it. "
        note += f"{unowned:,} patents have no known owner." if unowned else ""
        return Table("The main owners", ["owner", "patents", *self._periods], rows, note)

    @property
    def topics(self) -> list[tuple[int, str, int, list[str]]]:
        """Those that have patents: number, name, count, and the telling words that the name lacks."""
        found = self.found.topics
        return [
            (n, name, count, [word for word in found.words[n] if word not in name][: TELLING - NAMING])
            for n, count in sorted(Counter(found.numbers.tolist()).items())
            for name in [found.names[n]]
        ]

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
            *([Heading(MARKS, marks=True)] if self.search.live else []),
            Heading("score", numeric=True, least=True),
            Heading("role", choice=True),
            Heading("topic", choice=True),
            Heading("year", choice=bool(self.years), spans=[s for s, n, _ in self.periods if n]),
            *([Heading("owners", searched=True, choice=True)] if owned else []),
            Heading("CPC/IPC", searched=True),
        ]

        def rows() -> Iterator[Row]:
            for hit, topic in zip(self.found.hits, self.found.topics.of_each, strict=True):
                owners = "; ".join(self._owners_of(hit))
                role = "found" if hit.score >= self.found.cut else "below the cut"
                role = "seed" if hit.id in self.found.seed_ids else role
                facts = (str(self._year(hit) or ""), *([owners] if owned else []), hit.cpc)
                yield row(*self.search.named(hit), *self._marks(hit), hit.score, role, topic, *facts)

        return Listing("The patents", headings, rows)
