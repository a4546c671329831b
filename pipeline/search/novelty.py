"""Novelty: the distance from earlier patents, and its percentile among those of a year and section."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from msabert.notices import say, warn
from msabert.pipeline.labels.identity import related
from msabert.pipeline.metrics.statistics import percentiles
from msabert.pipeline.search.distances import EXACT_POOL, NEIGHBOURS, distance, earlier_distances
from msabert.pipeline.search.entries import Entry, day_number
from msabert.settings.search import MIN_POOL
from msabert.storage.index.table import NO_DAY, Facts, Filter, IndexReader, matrix

MIN_PEERS = 5
SAMPLED_PEERS = 50
COLUMNS = {"novelty": pa.float64(), "novelty_percentile": pa.float64(), "earlier_patents": pa.int64()}


@dataclass(frozen=True)
class Novelty:
    distance: float | None
    percentile: float | None
    earlier: int
    peers: str
    """Whom the percentile compares with."""

    def __str__(self) -> str:
        if self.distance is None:
            return f"No novelty: {self.earlier:,} earlier patents are too few."
        rank = (
            f"more novel than {self.percentile:.0f}% of {self.peers}"
            if self.percentile is not None
            else "too few patents of its time for a percentile"
        )
        return (
            f"Novelty {self.distance:.3f} against {self.earlier:,} earlier patents: {rank}. "
            f"Novelty is the distance from the {NEIGHBOURS} nearest of them; 0 is the same text."
        )


def novelty_table(index: IndexReader, min_pool: int) -> pa.Table:
    """A row for each patent, by id. Says what stood in for missing facts, and counts the nulls."""
    facts = index.facts
    cutoffs = _cutoffs(facts)
    distances, pools = _measure(index, min_pool)
    frame = pd.DataFrame({"distance": distances, "year": _years(cutoffs), "section": facts.section})
    by_year, by_both = (
        frame.groupby(keys)["distance"].transform(lambda own: _ranks(own.to_numpy(), own.to_numpy()))
        for keys in (["year"], ["year", "section"])
    )
    ranks = by_both.where(facts.section > 0, by_year).to_numpy()
    dated, measured = cutoffs > 0, np.isfinite(distances)
    for which, text in (
        (
            dated & (facts.earliest == NO_DAY),
            "have no priority or filing date, so their publication date is used",
        ),
        (measured & (facts.section == 0), "have no CPC code, so they are ranked within the year alone"),
        (facts.published == NO_DAY, "have no publication date, so they count as earlier than none"),
        (~dated, "have no date at all, and so no novelty"),
    ):
        if which.any():
            warn(f"{which.sum():,} patents {text}.")
    for which, text in (
        (dated & ~measured, f"novelty: fewer than {min_pool:,} earlier patents (--min-pool)"),
        (measured & np.isnan(ranks), f"percentile: fewer than {MIN_PEERS} to be ranked among"),
    ):
        if which.any():
            say(f"{which.sum():,} patents have no {text}.")
    values = (distances, ranks, np.where(dated, pools, np.nan))
    columns = {
        name: pa.array(column, from_pandas=True).cast(kind)
        for (name, kind), column in zip(COLUMNS.items(), values, strict=True)
    }
    return pa.table({"id": index.scan(["id"])["id"], **columns}).sort_by("id")


class NoveltyMeter:
    """The novelty of one document at a time, whether it is indexed or not."""

    def __init__(self, index: IndexReader) -> None:
        self._index, self._facts = index, index.facts
        self._cutoffs = _cutoffs(self._facts)
        self._published = np.sort(self._facts.published)
        self._small = index.info.patents <= EXACT_POOL
        self._peers: dict[tuple[int, int], tuple[np.ndarray, str]] = {}

    def measure(self, entry: Entry, before: date | None = None) -> Novelty:
        """An undated document counts as filed today. No patent from `before` on counts as earlier."""
        cutoff = min(entry.earliest if entry.earliest < NO_DAY else entry.published, day_number(before))
        vector = entry.vector if entry.as_document is None else entry.as_document
        found, pool = self._distance(vector, cutoff, entry.links)
        if np.isnan(found):
            return Novelty(None, None, pool, "")
        year = date.fromordinal(cutoff).year if cutoff <= self._cutoffs.max() else 0
        if (year, entry.section) not in self._peers:
            self._peers[year, entry.section] = self._find_peers(year, entry.section)
        peers, name = self._peers[year, entry.section]
        [rank] = _ranks(np.array([found]), peers)
        return Novelty(found, None if np.isnan(rank) else float(rank), pool, name)

    def _distance(self, vector: np.ndarray, cutoff: int, links: np.ndarray) -> tuple[float, int]:
        pool = int(np.searchsorted(self._published, cutoff))
        family = related(self._facts.links, links)
        earlier = (self._facts.published < cutoff) & ~family
        if pool < MIN_POOL or earlier.sum() < NEIGHBOURS:
            return np.nan, pool
        if self._small:
            return float(distance((self._vectors @ vector.astype(np.float64))[earlier])), pool
        rows = self._index.by_vector(vector, Filter(cutoff), 2 * NEIGHBOURS + int(family.sum()))
        others = matrix(rows["vector"])[
            ~np.isin(matrix(rows["links"])[:, 0], self._facts.links[family, 0])
        ]
        return float(distance(others.astype(np.float64) @ vector)), pool

    def _find_peers(self, year: int, section: int) -> tuple[np.ndarray, str]:
        """The distances of that year's patents, or for year 0 the latest. A large index is sampled."""
        places = np.flatnonzero(
            (self._cutoffs > 0)
            & ((_years(self._cutoffs) == year) | (year == 0))
            & ((self._facts.section == section) | (section == 0))
        )
        if not year:
            places = places[np.argsort(self._cutoffs[places], kind="stable")[-SAMPLED_PEERS:]]
        if self._small:
            found = self._distances[places]
        else:
            places = places[np.argsort(self._facts.links[places, 0])[:SAMPLED_PEERS]]
            vectors = matrix(self._index.take(places)["vector"]) if len(places) else np.zeros(0)
            found = np.array(
                [
                    self._distance(vectors[row], int(self._cutoffs[p]), self._facts.links[p])[0]
                    for row, p in enumerate(places)
                ]
            )
        found = found[np.isfinite(found)]
        name = f"{len(found):,} patents of {year}" if year else f"the {len(found):,} latest patents"
        return found, name + (f" in section {chr(section)}" if section else "")

    @cached_property
    def _vectors(self) -> np.ndarray:
        return self._index.vectors().astype(np.float64)

    @cached_property
    def _distances(self) -> np.ndarray:
        return _measure(self._index, MIN_POOL)[0]


def _ranks(distances: np.ndarray, peers: np.ndarray) -> np.ndarray:
    if len(peers := np.sort(peers[np.isfinite(peers)])) < MIN_PEERS:
        return np.full(len(distances), np.nan)
    return np.where(np.isnan(distances), np.nan, percentiles(distances, peers).round(2))


def _measure(index: IndexReader, min_pool: int) -> tuple[np.ndarray, np.ndarray]:
    facts = index.facts
    distances, pools = earlier_distances(index.vectors(), facts.published, _cutoffs(facts), facts.links)
    return np.where(pools >= min_pool, distances, np.nan), pools


def _cutoffs(facts: Facts) -> np.ndarray:
    """The priority, filing or else publication date. Without any, 0, before which nothing lies."""
    days = np.where(facts.earliest < NO_DAY, facts.earliest, facts.published)
    return np.where(days < NO_DAY, days, 0)


def _years(days: np.ndarray) -> np.ndarray:
    return (np.datetime64("0000-12-31") + days).astype("datetime64[Y]").astype(int) + 1970
