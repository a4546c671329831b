"""The patents that a landscape ranks: all of a small folder, and the likely ones of a large one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from msabert.pipeline.encoders.vectors import unit
from msabert.pipeline.search.entries import Terms
from msabert.pipeline.search.landscape.seeds import Examples
from msabert.pipeline.search.searcher import Searcher
from msabert.storage.index.table import Filter, matrix
from msabert.storage.index.writer import EXACT_PATENTS

SAMPLE = 2500
CANDIDATES = 1500
"""A large index gives this many by vector and as many by words, or more for a larger `top`."""
QUERY_TERMS, QUERY_SEEDS = 32, 50


@dataclass(frozen=True)
class Pool:
    rows: pa.Table
    """The seeds, the excluded patents, and then the others."""
    places: np.ndarray
    """In the index, or -1."""
    sample: np.ndarray
    """The rows that were drawn at random."""
    counts: np.ndarray
    """How many of the folder's patents each row stands for."""
    candidates: int

    @classmethod
    def of(
        cls,
        searcher: Searcher,
        seeds: Examples,
        excluded: Examples,
        other: np.ndarray,
        wanted: Filter,
        top: int,
    ) -> "Pool":
        """`other` says which of the index's patents are not given."""
        index, count = searcher.index, max(CANDIDATES, top)
        shuffled = index.shuffled[other[index.shuffled]]
        if len(shuffled) <= max(EXACT_PATENTS, top):
            rows, places, counts = index.take(shuffled), shuffled, np.ones(len(shuffled))
        else:
            rows, places, counts = _candidates(searcher, seeds, shuffled, wanted, count)
        given = [np.append(each.own, np.full(len(each.documents), -1)) for each in (seeds, excluded)]
        places, first = np.concatenate([*given, places]), len(seeds) + len(excluded)
        drawn = np.isin(places[: first + SAMPLE], index.shuffled[: (~other).sum() + SAMPLE])
        rows = pa.concat_tables([seeds.rows, excluded.rows, rows])
        return cls(rows, places, np.flatnonzero(drawn), np.append(np.ones(first), counts), count)


def _candidates(
    searcher: Searcher, seeds: Examples, shuffled: np.ndarray, wanted: Filter, count: int
) -> tuple[pa.Table, np.ndarray, np.ndarray]:
    """A sample, then the nearest patents, and then those that only pass the filter."""
    index, (sample, rest) = searcher.index, np.split(shuffled, [SAMPLE])
    vector, words = _query(searcher, seeds)

    def nearest(scope: Filter) -> pa.Table:
        by_words = [index.by_words(words, scope, count)] if words else []
        return pa.concat_tables([index.by_vector(vector, scope, count), *by_words])

    # A patent's neighbours count for its score, also those that the filter would keep out.
    tables = [index.take(sample), near := nearest(Filter())]
    if wanted != Filter():
        passing = rest[index.allowed(wanted)[rest]]
        tables.append(index.take(passing) if len(passing) <= EXACT_PATENTS else nearest(wanted))
    rows, other = pa.concat_tables(tables), np.zeros(index.info.patents, bool)
    places, other[shuffled] = index.places(matrix(rows["links"])[:, 0]), True
    kept = np.sort(np.unique(places, return_index=True)[1])
    kept = kept[other[places[kept]]]
    # The nearest stand for themselves, and the others of the sample for all the rest.
    counts = np.isin(places[kept], places[SAMPLE : SAMPLE + len(near)]).astype(float)
    far = np.flatnonzero(counts[:SAMPLE] == 0)
    counts[far] = (len(shuffled) - counts.sum()) / max(len(far), 1)
    return rows.take(kept), places[kept], counts


def _query(searcher: Searcher, seeds: Examples) -> tuple[np.ndarray, list[str]]:
    """The seeds' mean vector, and the rare words that most of them use."""
    centre = searcher.ranker.centre
    vector = unit(centre + unit(unit(matrix(seeds.rows["vector"]) - centre).mean(0)))
    some = seeds.places[:: -(-len(seeds.places) // QUERY_SEEDS) or 1]
    texts = [" ".join(set(text.split())) for text in searcher.index.words(some)]
    terms = Terms.of(" ".join([*texts, *seeds.rows["title"].to_pylist()]))
    weights = terms.counts * searcher.ranker.weighting.idf[terms.slots] * (terms.counts > 1)
    return vector, [terms.stems[n] for n in np.argsort(-weights, kind="stable")[:QUERY_TERMS]]
