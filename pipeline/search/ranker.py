"""A candidate's score for a query: by meaning, by words and by codes."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from msabert.pipeline.encoders.vectors import unit
from msabert.pipeline.search.entries import Entry, Weighting
from msabert.storage.index.table import IndexReader, matrix

WEIGHTS = np.array([0.42, 0.53, 0.05, -0.12])
"""Of `Ranker.features`. They were chosen on the tuning queries of `benchmarks.prior_art`."""
CROWD = 10
CENTRE_PRIOR = 10
"""The mean of a few patents is mostly their own vectors, so only a part of it is taken off."""


class Ranker:
    def __init__(self, index: IndexReader) -> None:
        sampled = index.info.sampled
        self.centre = np.array(index.info.centre, np.float32) * (sampled / (sampled + CENTRE_PRIOR))
        self.weighting = Weighting(index.frequencies, sampled)

    def scores(self, query: Entry, rows: pa.Table) -> np.ndarray:
        return self.features(query, rows) @ WEIGHTS

    def features(self, query: Entry, rows: pa.Table) -> np.ndarray:
        """(rows, 4): the cosines of the centred vectors, of TF-IDF and of the codes, and crowding."""
        vectors = unit(matrix(rows["vector"]) - self.centre)
        meaning = vectors @ unit(query.vector - self.centre)
        words, codes = self._words(query, rows), _codes(query, rows)
        return np.column_stack([meaning, words, codes, _crowding(vectors)])

    def _words(self, query: Entry, rows: pa.Table) -> np.ndarray:
        if not len(query.terms.slots):
            return np.zeros(len(rows))
        order = np.argsort(query.terms.slots)
        own_slots = query.terms.slots[order]
        own = unit(self.weighting.weights(own_slots, query.terms.counts[order]))
        slots, counts = (np.asarray(pc.list_flatten(rows[name])) for name in ("terms", "counts"))
        owners = np.repeat(np.arange(len(rows)), np.asarray(pc.list_value_length(rows["terms"])))
        weights, shared = self.weighting.weights(slots, counts), np.isin(slots, own_slots, kind="table")
        products = weights[shared] * own[np.searchsorted(own_slots, slots[shared])]
        norms = np.sqrt(np.bincount(owners, weights**2, len(rows)))
        return np.bincount(owners[shared], products, len(rows)) / np.maximum(norms, 1e-12)


def _crowding(vectors: np.ndarray) -> np.ndarray:
    """The mean cosine to the nearest other candidates. A patent near all says little about any."""
    if len(vectors) <= 2 * CROWD:
        return np.zeros(len(vectors))
    return np.sort(vectors @ vectors.T)[:, -CROWD - 1 : -1].mean(1)


def _codes(query: Entry, rows: pa.Table) -> np.ndarray:
    """A candidate without codes gets the mean of the others."""
    if not (own := code_levels(query.patent.cpc)):
        return np.zeros(len(rows))
    others = [code_levels(codes.split()) for codes in rows["codes"].to_pylist()]
    known = [len(own & other) / (len(own) * len(other)) ** 0.5 for other in others if other]
    values = np.full(len(rows), np.mean(known) if known else 0.0)
    values[np.array(list(map(bool, others)), bool)] = known
    return values


def code_levels(codes: Iterable[str]) -> set[str]:
    """Each code with its class, subclass and main group."""
    return {level for code in codes for level in (code[:3], code[:4], code.partition("/")[0], code)}
