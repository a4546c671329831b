"""Backward and forward similarity, after Kelly, Papanikolaou, Seru and Taddy (2021)."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from msabert.pipeline.measures.timeline import WINDOW, Timeline

THRESHOLD = 0.05
EXACT = 50_000
"""In a folder of up to this many patents, every pair is compared."""
SAMPLE = 3_000
"""Otherwise, so many patents of each year show how much lies under the threshold."""
BLOCK_PAIRS = 2**19


def sampled_share(timeline: Timeline) -> dict[int, float]:
    """For each year, the share of its patents with which others are compared one by one."""
    years, counts = np.unique(timeline.years[timeline.years > 0], return_counts=True)
    most = SAMPLE if counts.sum() > EXACT else EXACT
    return dict(zip(years.tolist(), np.minimum(most / counts, 1).tolist(), strict=True))


def similarity_frame(timeline: Timeline, shares: dict[int, float], wanted: np.ndarray) -> pd.DataFrame:
    backward, forward = similarities(timeline, shares, wanted)
    importance = forward / np.where(backward > 0, backward, np.nan)
    return pd.DataFrame(
        {"backward_similarity": backward, "forward_similarity": forward, "importance": importance}
    )


def exact_sample(timeline: Timeline, among: np.ndarray, count: int) -> pd.DataFrame:
    """The exact values of some patents, drawn from the mask `among`."""
    wanted = np.zeros(len(among), bool)
    wanted[np.random.default_rng(0).permutation(np.flatnonzero(among))[:count]] = True
    return similarity_frame(timeline, dict.fromkeys(sampled_share(timeline), 1.0), wanted)[wanted]


def similarities(
    timeline: Timeline, shares: dict[int, float], wanted: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Backward and forward, by position. NaN without a window, and outside the mask `wanted`."""
    terms, wanted = timeline.terms, np.ones(len(timeline.years), bool) if wanted is None else wanted
    backward, forward = (
        np.where(np.isin(timeline.years, years) & wanted, 0.0, np.nan)
        for years in (timeline.with_past, timeline.with_future)
    )
    counts = lru_cache(WINDOW + 2)(lambda year: terms.counts(timeline.filed(year)))
    before, users = 0, np.zeros(len(terms.words))
    for year in shares:
        own = counts(year)
        if year in timeline.covered:
            weights = np.log(before / (1 + users)).astype(np.float32)
            early = unit_rows(own, weights)
            for later in shares.keys() & range(year + 1, year + WINDOW + 1):
                late = unit_rows(counts(later), weights)
                for sums, ours, at, theirs, other in (
                    (forward, early, timeline.filed(year), late, later),
                    (backward, late, timeline.filed(later), early, year),
                ):
                    if (asked := ~np.isnan(sums[at])).any():
                        sums[at[asked]] += _summed(ours[asked], theirs, shares[other], other)
        before += own.shape[0]
        users += np.bincount(own.indices, minlength=len(users))
    return backward, forward


def unit_rows(counts: sparse.csr_matrix, weights: np.ndarray) -> sparse.csr_matrix:
    from sklearn.preprocessing import normalize

    weighted = counts.copy()
    weighted.data *= weights[weighted.indices]
    return normalize(weighted, copy=False)


def _summed(ours: sparse.csr_matrix, theirs: sparse.csr_matrix, share: float, seed: int) -> np.ndarray:
    """For each of `ours`, the sum of those cosines with `theirs` that reach the threshold.

    The sum of all cosines is one product with the sum of `theirs`. Only the part under the threshold
    needs a sample, and its terms are all small. So no close patent is missed for not being drawn.
    """
    from sklearn.utils.extmath import safe_sparse_dot

    count = theirs.shape[0]
    drawn = np.random.default_rng(seed).permutation(count)[: max(1, round(share * count))]
    sample, exact, parts = theirs[drawn].T.tocsr(), len(drawn) == count, []
    for start in range(0, ours.shape[0], step := max(1, BLOCK_PAIRS // len(drawn))):
        cosines = safe_sparse_dot(ours[start : start + step], sample, dense_output=True)
        cosines *= cosines >= THRESHOLD if exact else cosines < THRESHOLD
        parts.append(cosines.sum(1).astype(float))
    if exact:
        return np.concatenate(parts)
    total = ours @ np.bincount(theirs.indices, theirs.data, theirs.shape[1])
    return np.maximum(total - np.concatenate(parts) * count / len(drawn), 0)
