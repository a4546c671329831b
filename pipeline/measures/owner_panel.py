"""The similarity of owners' portfolios by year, after Arts, Cassiman and Hou (2023)."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
from scipy import sparse

from msabert.notices import MsabertError, Remedy, say
from msabert.pipeline.measures.importance import unit_rows
from msabert.pipeline.measures.timeline import WINDOW, Timeline
from msabert.pipeline.sources.owners.register import Owners

MOST_OWNERS = 500
BLOCK_WORDS = 4096


def owner_panel(timeline: Timeline, owners: Owners, named: Sequence[str] = ()) -> Iterator[pa.Table]:
    """A table for each year, with each pair in both orders, or with the `named` as `owner`."""
    chosen = np.array([owners.find(name) for name in named], int)
    names, held = pa.array(owners.require().names), sparse.csr_matrix(owners.held, dtype=np.float32)
    if not timeline.with_past:
        raise MsabertError(
            f"A portfolio takes {WINDOW} whole years in a row, which this folder lacks. {timeline}",
            Remedy("To compare owners without years, run {command}.", command="owners"),
        )
    say(f"The portfolios hold only this folder's patents. {timeline}")

    @lru_cache(WINDOW)
    def filings(year: int) -> sparse.csr_matrix:
        """(owners, words): how many of that year's patents have the word."""
        patents = timeline.filed(year)
        return held[patents].T.tocsr() @ timeline.terms.counts(patents).sign()

    cut = 0
    for year in timeline.with_past:
        portfolios = sum(map(filings, range(year - WINDOW + 1, year)), filings(year - WINDOW))
        active = np.flatnonzero(portfolios.getnnz(1))
        sizes = held[(year - WINDOW <= timeline.years) & (timeline.years < year)].getnnz(0)
        largest = active[np.argsort(-sizes[active], kind="stable")[:MOST_OWNERS]]
        kept = np.union1d(largest, np.intersect1d(chosen, active))
        cut = max(cut, len(active) - len(kept))
        weights = np.log(max(len(active), 1) / np.maximum(portfolios.getnnz(0), 1))
        cosines = _cosines(portfolios[kept], weights)
        pairs = ~np.eye(len(kept), dtype=bool) & (np.isin(kept, chosen) | (not named))[:, None]
        ours, theirs = np.nonzero(pairs)
        yield pa.table(
            {
                "year": np.full(len(ours), year),
                "owner": names.take(kept[ours]),
                "other": names.take(kept[theirs]),
                "similarity": pa.array(cosines[pairs], from_pandas=True),
            }
        )
    if cut:
        say(
            f"Each year has the {MOST_OWNERS} owners with the largest portfolios. "
            f"Up to {cut:,} smaller ones a year are left out.",
            Remedy("Name any of them with {owner}."),
        )


def _cosines(portfolios: sparse.csr_matrix, weights: np.ndarray) -> np.ndarray:
    """NaN for an owner who has only words that every owner has."""
    cosines = np.zeros((portfolios.shape[0],) * 2)
    if not len(cosines):
        return cosines
    vectors = unit_rows(portfolios.astype(float), weights)
    shared = vectors[:, vectors.getnnz(0) > 1].tocsc()
    for start in range(0, shared.shape[1], BLOCK_WORDS):
        block = shared[:, start : start + BLOCK_WORDS].toarray()
        cosines += block @ block.T
    empty = np.asarray(vectors.sum(1)).ravel() == 0
    return np.where(empty | empty[:, None], np.nan, np.minimum(cosines, 1))
