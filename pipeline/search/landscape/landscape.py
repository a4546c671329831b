"""Rank the folder's patents by how well they belong with the seeds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from msabert.notices import MsabertError, advance, warn
from msabert.pipeline.encoders.vectors import unit
from msabert.pipeline.labels.identity import applications, one_of_each
from msabert.pipeline.search.entries import Terms
from msabert.pipeline.search.landscape.belonging import Features, Topics, belonging, find_topics
from msabert.pipeline.search.landscape.seeds import Examples, Seed, examples
from msabert.pipeline.search.queries import Limits
from msabert.pipeline.search.searcher import HIT_COLUMNS, Hit, Searcher, hit_row
from msabert.settings.search import LandscapeOptions
from msabert.storage.index.table import Filter, matrix
from msabert.storage.index.writer import EXACT_PATENTS

SAMPLE = 2500
CANDIDATES = 1500
"""A large index gives this many by vector and as many by words, or more for a larger `top`."""
QUERY_TERMS, QUERY_SEEDS = 32, 50
_COLUMNS = {"rank": pa.int64(), "id": pa.string(), "score": pa.float64(), "topic": pa.string()}


@dataclass(frozen=True)
class Landscape:
    hits: list[Hit]
    features: Features
    """Of the hits."""
    seeds: list[Hit]
    excluded: list[Hit]
    limits: Limits
    patents: int
    """How many pass the limits."""
    ranked: int
    cut: float
    above: int
    """How many lie above the suggested cut."""
    found: int
    checked: int
    """Of this many seeds that were left out in turn, `found` lay above the suggested cut."""

    @cached_property
    def topics(self) -> Topics:
        return find_topics(self.features, [hit.title for hit in self.hits])

    def table(self) -> pa.Table:
        rows = [
            hit_row(hit, rank)
            | {
                "topic": topic,
                "above_cut": hit.score >= self.cut,
                "filing_date": hit.filed and str(hit.filed),
            }
            for rank, (hit, topic) in enumerate(zip(self.hits, self.topics.of_each, strict=True), 1)
        ]
        more = {"filing_date": pa.string(), "owners": pa.string(), "above_cut": pa.bool_()}
        return pa.Table.from_pylist(rows, pa.schema(_COLUMNS | HIT_COLUMNS | more))

    def sentences(self) -> Iterator[str]:
        against = f" and {len(self.excluded):,} that do not belong" if self.excluded else ""
        some = f"the {self.ranked:,} nearest of " if self.ranked < self.patents else ""
        yield (
            f"From {len(self.seeds):,} seeds{against}, msabert ranked {some}{self.patents:,} other "
            f"patents{self.limits}. {self.above:,} lie above the suggested cut, a score of {self.cut}."
        )
        which = "seeds" if self.checked == len(self.seeds) else "seeds that were checked"
        yield (
            f"Left out in turn, {self.found} of the {self.checked} {which} are found above the cut. "
            "If the seeds are typical, about that share of the field is found."
        )
        if len(self.hits) != self.above:
            yield f"The best {len(self.hits):,} are listed, as you asked."


def map_field(
    searcher: Searcher, seeds: Sequence[Seed], exclude: Sequence[Seed], options: LandscapeOptions
) -> Landscape:
    limits, index = Limits.parse(options), searcher.index
    wanted, given = limits.filter(), examples(searcher, seeds, "seeds")
    unwanted = examples(searcher, exclude, "exclusions")
    if len(given) < 2:
        raise MsabertError(
            f"A landscape needs two seeds or more, and {len(given)} could be read or found in the "
            "folder. For a single document, use a search."
        )
    if both := set(given.rows["id"].to_pylist()) & set(unwanted.rows["id"].to_pylist()):
        raise MsabertError(f"{min(both)} is both a seed and an exclusion. Keep it in one list.")
    other = np.ones(index.info.patents, bool)
    other[given.places] = other[unwanted.places] = False
    if not (allowed := other & index.allowed(wanted)).any():
        causes = "".join(f" {fact}." for fact in limits.unknown(index.facts))
        raise MsabertError(f"The folder has no other patent{limits}.{causes}")
    for fact in limits.unknown(index.facts):
        warn(f"{fact}, so they were left out.")
    rows, places, sampled = _pool(searcher, given, other, wanted, options.top or 0)
    advance(0)
    features = Features.of(pa.concat_tables([given.rows, unwanted.rows, rows]), searcher.ranker)
    result, first = belonging(features, len(given), len(unwanted), sampled), len(given) + len(unwanted)
    scores, listed = result.scores[first:].astype(float).round(4), np.flatnonzero(allowed[places])
    order = listed[np.lexsort((index.facts.links[places[listed], 0], -scores[listed]))]
    order = one_of_each(index.facts.links[places], order)
    above, found = int((scores[order] >= result.cut).sum()), int((result.left_out >= result.cut).sum())
    total = len(np.unique(applications(index.facts.links[allowed])))
    if len(order) < total and 2 * above > max(CANDIDATES, options.top or 0):
        warn("The field may go on beyond the patents that were ranked. Ask for a longer list.")
    if found < 0.4 * len(result.left_out):
        warn("The seeds have little in common, or are too few. Add more, or map each part alone.")
    best = order[: options.top or above]
    return Landscape(
        searcher.hits(rows.take(best), scores[best], wanted.prefixes),
        features[first + best],
        searcher.hits(given.rows, result.scores[: len(given)]),
        searcher.hits(unwanted.rows, result.scores[len(given) : first]),
        limits,
        total,
        len(order),
        result.cut,
        above,
        found,
        len(result.left_out),
    )


def _pool(
    searcher: Searcher, seeds: Examples, other: np.ndarray, wanted: Filter, top: int
) -> tuple[pa.Table, np.ndarray, int]:
    """The rows to score and their places, and how many of the first are a sample of the folder."""
    index = searcher.index
    shuffled = index.shuffled[other[index.shuffled]]
    sample, rest = shuffled[:SAMPLE], shuffled[SAMPLE:]
    if len(shuffled) <= max(EXACT_PATENTS, top):
        return index.take(shuffled), shuffled, len(sample)
    passing, count = rest[index.allowed(wanted)[rest]], max(CANDIDATES, top)
    few = len(passing) <= EXACT_PATENTS
    tables = [index.take(np.concatenate([sample, passing]) if few else sample)]
    vector, words = _query(searcher, seeds)
    # A patent's neighbours count for its score, also those that the filter would keep out.
    for scope in dict.fromkeys([Filter(), *([wanted] if not few else [])]):
        tables.append(index.by_vector(vector, scope, count))
        tables += [index.by_words(words, scope, count)] if words else []
    rows = pa.concat_tables(tables)
    places = index.places(matrix(rows["links"])[:, 0])
    kept = np.sort(np.unique(places, return_index=True)[1])
    kept = kept[other[places[kept]]]
    return rows.take(kept), places[kept], len(sample)


def _query(searcher: Searcher, seeds: Examples) -> tuple[np.ndarray, list[str]]:
    """The seeds' mean vector, and the rare words that most of them use."""
    centre = searcher.ranker.centre
    vector = unit(centre + unit(unit(matrix(seeds.rows["vector"]) - centre).mean(0)))
    some = seeds.places[:: -(-len(seeds.places) // QUERY_SEEDS) or 1]
    texts = [" ".join(set(text.split())) for text in searcher.index.words(some)]
    terms = Terms.of(" ".join([*texts, *seeds.rows["title"].to_pylist()]))
    weights = terms.counts * searcher.ranker.weighting.idf[terms.slots] * (terms.counts > 1)
    return vector, [terms.stems[n] for n in np.argsort(-weights, kind="stable")[:QUERY_TERMS]]
