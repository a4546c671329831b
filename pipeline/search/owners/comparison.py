"""Two owners side by side: their topics, and the patents of one that are closest to the other's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from msabert.pipeline.search.landscape.features import Features
from msabert.pipeline.search.landscape.topics import Topics, find_topics
from msabert.pipeline.search.owners.portfolios import SIMILARITY, Competitors, IndexedPortfolios
from msabert.pipeline.search.searcher import Hit
from msabert.storage.index.table import NO_DAY

LATEST = 3000
"""Topics and pairs use this many of each owner's patents."""
PAIRS = 20
MOST_TOPICS = 16
"""More than a landscape has, as a broad topic is nearly always shared."""
BOTH = "by both"
LOPSIDED = 4
"""A topic is mostly one owner's if its share of that portfolio is this many times that of the other."""
_COLUMNS = dict.fromkeys(("id", "owner", "topic", "title", "filing_date", "closest"), pa.string())


@dataclass(frozen=True)
class Share:
    """Of one topic."""

    topic: int
    counts: tuple[int, int]
    held: str
    """`BOTH`, or `only by` or `mostly by` and a name."""


class Comparison:
    def __init__(self, portfolios: IndexedPortfolios, first: int, second: int) -> None:
        self.portfolios, self.owners = portfolios, (first, second)
        self.names = [portfolios.owners.names[owner] for owner in self.owners]
        searcher, facts = portfolios.searcher, portfolios.searcher.index.facts
        days = np.minimum(portfolios.filed, facts.published)
        self._sides = [_latest(portfolios.places(owner), days, facts.links) for owner in self.owners]
        self._places = np.union1d(*self._sides)
        rows = searcher.index.take(self._places)
        self.hits = searcher.hits(rows, np.zeros(len(rows)), portfolios.limits.filter().prefixes)
        self._features = Features.of(rows, searcher.ranker)
        self.rows = [np.searchsorted(self._places, side) for side in self._sides]
        """Each owner's patents, as places in `hits`."""

    @cached_property
    def topics(self) -> Topics:
        count = min(MOST_TOPICS, round((len(self.hits) / 2) ** 0.5))
        return find_topics(self._features, [hit.title for hit in self.hits], count)

    @cached_property
    def shares(self) -> list[Share]:
        """The shared topics first."""
        size = len(self.topics.names)
        counts = np.array([np.bincount(self.topics.numbers[own], minlength=size) for own in self.rows])
        parts, found = counts / counts.sum(1, keepdims=True), []
        for topic, (first, second) in enumerate(counts.T.tolist()):
            name, least = self.names[parts[:, topic].argmax()], parts[:, topic].min()
            lopsided = parts[:, topic].max() >= LOPSIDED * least
            held = f"{'mostly' if least else 'only'} by {name}" if lopsided else BOTH
            found.append(Share(topic, (first, second), held))
        return sorted(found, key=lambda share: (share.held != BOTH, share.held))

    @cached_property
    def _likeness(self) -> np.ndarray:
        """(first's, second's). A joint patent, and two of one invention, are no pair."""
        first, second = self.rows
        likeness = self._features[first].likeness(self._features[second])
        ours, theirs = (self.portfolios.searcher.index.facts.links[side] for side in self._sides)
        for own, other in zip(ours.T, theirs.T, strict=True):
            likeness[(own[:, None] == other) & (other != 0)] = -np.inf
        joint = np.intersect1d(first, second)
        likeness[np.isin(first, joint)] = likeness[:, np.isin(second, joint)] = -np.inf
        return likeness

    @cached_property
    def pairs(self) -> list[tuple[Hit, Hit, float]]:
        """The closest first. No patent is in two."""
        likeness, found = self._likeness.copy(), []
        best = likeness.argmax(1)
        for _ in range(PAIRS):
            values = likeness[np.arange(len(best)), best]
            if (value := values[first := values.argmax()]) == -np.inf:
                break
            second = best[first]
            found.append(
                (self.hits[self.rows[0][first]], self.hits[self.rows[1][second]], float(value))
            )
            likeness[first] = likeness[:, second] = -np.inf
            best[best == second] = likeness[best == second].argmax(1)
        return found

    def patents(self) -> Iterator[tuple[Hit, str, str, Hit | None, float | None]]:
        """Each with its owner and topic, the other owner's closest patent, and their likeness."""
        topics = self.topics.of_each
        for side, likeness in enumerate((self._likeness, self._likeness.T)):
            values, closest = likeness.max(1), self.rows[1 - side][likeness.argmax(1)]
            for n in np.argsort(-values, kind="stable").tolist():
                row, paired = self.rows[side][n], values[n] > -np.inf
                other, value = (
                    (self.hits[closest[n]], round(float(values[n]), 4)) if paired else (None, None)
                )
                yield self.hits[row], self.names[side], topics[row], other, value

    def table(self) -> pa.Table:
        schema = pa.schema(_COLUMNS | {"similarity": pa.float64()})
        rows = (
            (hit.id, owner, topic, hit.title, hit.filed and str(hit.filed), other and other.id, value)
            for hit, owner, topic, other, value in self.patents()
        )
        return pa.Table.from_pylist([dict(zip(schema.names, r, strict=True)) for r in rows], schema)

    def sentences(self) -> Iterator[str]:
        portfolios, (first, second) = self.portfolios, self.owners
        yield from map(portfolios.account, self.owners)
        places = list(map(portfolios.places, self.owners))
        joint = len(np.intersect1d(places[0], places[1], assume_unique=True))
        if joint:
            yield f"They hold {joint:,} jointly. These count for both, and are in no pair."
        # Seen from the mean of little else than themselves, any two owners are opposites.
        if 2 * (sum(map(len, places)) - joint) <= portfolios.patents:
            others = Competitors(portfolios, first)
            yield (
                f"Their similarity is {others.similarities[second]:.2f}. Of {len(others.order):,} "
                f"other owners, the second ranks number {others.order.tolist().index(second) + 1:,} "
                f"in closeness to the first. {SIMILARITY}"
            )
        if max(map(len, places)) > LATEST:
            yield f"Topics, pairs and the table have only each owner's {LATEST:,} latest patents."


def _latest(places: np.ndarray, days: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Undated patents come last."""
    known = np.where(days[places] < NO_DAY, days[places], 0)
    return np.sort(places[np.lexsort((links[places, 0], -known))[:LATEST]])
