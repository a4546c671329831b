"""Each patent's distance from its nearest earlier patents.

Nothing published on or after a patent's cut-off takes part, not even in training the clusters. Sums of
products of float16 numbers are exact in float64, so the order of the arithmetic changes no digit.
"""

import math
from dataclasses import dataclass

import numpy as np

NEIGHBOURS = 10
EXACT_POOL = 20_000
"""A patent with up to this many earlier ones is compared with them all."""
PROBES = 24
"""Otherwise, with those in this many clusters."""
BLOCK = 2**21
SAMPLE_PER_CLUSTER = 40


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
