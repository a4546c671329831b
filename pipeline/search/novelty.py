"""Novelty: the distance from earlier patents, and its percentile among those of a year and section.

Nothing published on or after a patent's cut-off takes part, not even in training the clusters. Sums of
products of float16 numbers are exact in float64, so the order of the arithmetic changes no digit.
"""

import math
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from msabert.notices import say, warn
from msabert.pipeline.labels.identity import related
from msabert.pipeline.models.metrics.figures import percentiles
from msabert.pipeline.search.entries import Entry, day_number
from msabert.settings.search import MIN_POOL
from msabert.storage.index.table import NO_DAY, Facts, Filter, IndexReader, matrix

NEIGHBOURS = 10
EXACT_POOL = 20_000
"""A patent with up to this many earlier ones is compared with them all."""
PROBES = 24
"""Otherwise, with those in this many clusters."""
BLOCK = 2**21
SAMPLE_PER_CLUSTER = 40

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
            return f"{self.earlier:,} earlier patents are too few to say how unusual its text is."
        rank = (
            f"That is farther than for {self.percentile:.0f}% of {self.peers}."
            if self.percentile is not None
            else "There are too few patents of its time to compare that with."
        )
        return (
            f"Its text lies {self.distance:.3f} from the {NEIGHBOURS} nearest of {self.earlier:,} "
            f"earlier patents, where 0 is the same text. {rank}"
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
        (dated & ~measured, f"novelty: fewer than {min_pool:,} earlier patents"),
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


@dataclass
class _Nearest:
    vectors: np.ndarray
    links: np.ndarray
    order: np.ndarray
    """The patents by publication date. A patent's pool is the first `pools[patent]` of them."""
    pools: np.ndarray
    best: np.ndarray  # (patents, NEIGHBOURS), the highest cosines so far

    def compare(self, patents: np.ndarray, places: np.ndarray) -> None:
        """Compare patents with those at the ascending `places` of `order`."""
        if not len(patents) or not len(places):
            return
        members = self.order[places]
        earlier, links = self.vectors[members].astype(np.float64), self.links[members]
        patents = patents[np.argsort(self.pools[patents], kind="stable")]
        for block in np.array_split(patents, -(-len(patents) // max(1, BLOCK // len(places)))):
            reach = np.searchsorted(places, self.pools[block[-1]])
            cosines = self.vectors[block].astype(np.float64) @ earlier[:reach].T
            cosines[places[:reach] >= self.pools[block, None]] = -np.inf
            for own, others in zip(self.links[block].T, links[:reach].T, strict=True):
                related = np.flatnonzero(np.isin(others, own[own != 0]))
                cosines[:, related] = np.where(
                    own[:, None] == others[related], -np.inf, cosines[:, related]
                )
            merged = np.concatenate([self.best[block], cosines], axis=1)
            self.best[block] = np.partition(merged, -NEIGHBOURS, axis=1)[:, -NEIGHBOURS:]

    def compare_by_cluster(self, patents: np.ndarray, size: int) -> None:
        """For patents with pools of `size` to twice that, which all hold the first `size` patents."""
        from sklearn.cluster import KMeans

        count = math.isqrt(size)
        sample = self.order[: size : max(1, size // (count * SAMPLE_PER_CLUSTER))]
        model = KMeans(count, init="random", n_init=1, max_iter=10, random_state=0)
        centres = model.fit(self.vectors[sample].astype(np.float32)).cluster_centers_
        homes = self._clusters(self.order[: self.pools[patents].max()], centres, 1)
        probes = self._clusters(patents, centres, min(PROBES, count))
        for places, asking in zip(_grouped(homes, count), _grouped(probes, count), strict=True):
            self.compare(patents[asking], places)

    def _clusters(self, patents: np.ndarray, centres: np.ndarray, count: int) -> np.ndarray:
        """(patents, count): the nearest centres."""
        halves, found = (centres**2).sum(1) / 2, []
        for block in np.array_split(patents, -(-len(patents) // 4096)):
            apart = halves - self.vectors[block].astype(np.float32) @ centres.T
            found.append(np.argpartition(apart, count - 1, axis=1)[:, :count].astype(np.int16))
        return np.concatenate(found)


def earlier_distances(
    vectors: np.ndarray,
    published: np.ndarray,
    cutoffs: np.ndarray,
    links: np.ndarray,
    exact_pool: int = EXACT_POOL,
) -> tuple[np.ndarray, np.ndarray]:
    """Each patent's distance, and how many patents were published before its cut-off.

    Patents that share a link are not compared. The distance is NaN without enough neighbours.
    """
    order = np.lexsort((links[:, 0], published))
    pools = np.searchsorted(published[order], cutoffs)
    nearest = _Nearest(vectors, links, order, pools, np.full((len(vectors), NEIGHBOURS), -np.inf))
    small = np.flatnonzero(pools <= exact_pool)
    nearest.compare(small, np.arange(pools[small].max(initial=0)))
    size = exact_pool
    while size < pools.max():
        if len(patents := np.flatnonzero((size < pools) & (pools <= 2 * size))):
            nearest.compare_by_cluster(patents, size)
        size *= 2
    return distance(nearest.best), pools


def distance(cosines: np.ndarray) -> np.ndarray:
    """1 less the mean of the highest cosines along the last axis."""
    mean = np.sort(cosines, axis=-1)[..., -NEIGHBOURS:].mean(-1)
    return np.where(np.isfinite(mean), np.maximum(0, 1 - mean).round(6), np.nan)


def _grouped(clusters: np.ndarray, count: int) -> list[np.ndarray]:
    """For each cluster, the ascending rows of `clusters` that name it."""
    rows = np.argsort(clusters, axis=None, kind="stable")
    rows //= clusters.shape[1]
    return np.split(rows, np.bincount(clusters.ravel(), minlength=count).cumsum()[:-1])
