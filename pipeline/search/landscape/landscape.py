"""Rank the folder's patents by how well they belong with the seeds, and say what to mark next."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from msabert.notices import MsabertError, advance, warn
from msabert.pipeline.labels.identity import applications, one_of_each
from msabert.pipeline.search.landscape.belonging import Belonging
from msabert.pipeline.search.landscape.boundary import Boundary
from msabert.pipeline.search.landscape.features import Features
from msabert.pipeline.search.landscape.pool import Pool
from msabert.pipeline.search.landscape.seeds import Examples, Seed, examples
from msabert.pipeline.search.landscape.topics import Topics, find_topics, kept_topics
from msabert.pipeline.search.queries import Limits
from msabert.pipeline.search.searcher import HIT_COLUMNS, Hit, Searcher, hit_row
from msabert.settings.search import LandscapeOptions
from msabert.storage.index.table import Filter

ASKED = 10
ENOUGH_EXCLUDED = 3
"""With fewer, nothing shows where the field ends, and nothing is estimated."""
TRIALS, SETTLED = 4, 0.04
"""Answers to the asked patents are tried so often. Under this share of change, the field stays."""
_COLUMNS = {"rank": pa.int64(), "id": pa.string(), "score": pa.float64(), "topic": pa.string()}
_LAST = {
    "filing_date": pa.string(),
    "owners": pa.string(),
    "above_cut": pa.bool_(),
    "seed": pa.bool_(),
    "ask": pa.int64(),
}


@dataclass(frozen=True)
class Estimate:
    belonging: tuple[int, int, int]
    """How many of the listed patents belong, with the seeds: at least, probably, and at most."""
    change: float
    """The share of the field that would come or go with the answers to the asked patents."""


@dataclass(frozen=True)
class Landscape:
    searcher: Searcher
    hits: list[Hit]
    """The listed patents, the best first, and with the seeds that pass the limits."""
    features: Features
    """Of the hits."""
    seeds: list[Hit]
    excluded: list[Hit]
    asked: list[Hit]
    """The patents to mark next. Some are no hits."""
    limits: Limits
    patents: int
    """How many others pass the limits."""
    ranked: int
    cut: float
    above: int
    """How many of the others lie above the suggested cut."""
    found: int
    """How many seeds lay above it when they were left out."""
    estimate: Estimate | None
    earlier_topics: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By name, the ids of the topics that a reader has seen."""

    @cached_property
    def topics(self) -> Topics:
        ids, titles = [hit.id for hit in self.hits], [hit.title for hit in self.hits]
        return kept_topics(find_topics(self.features, titles), ids, titles, self.earlier_topics)

    @cached_property
    def seed_ids(self) -> set[str]:
        return {hit.id for hit in self.seeds}

    @property
    def settled(self) -> bool:
        return bool(self.estimate and self.estimate.change < SETTLED)

    def without_seeds(self) -> "Landscape":
        """Only what was found, and nothing to mark."""
        kept = np.flatnonzero([hit.id not in self.seed_ids for hit in self.hits])
        return replace(self, hits=[self.hits[n] for n in kept], features=self.features[kept], asked=[])

    def table(self) -> pa.Table:
        """The hits, and then the asked patents that are none."""
        topics = dict(zip((hit.id for hit in self.hits), self.topics.of_each, strict=True))
        asks = {hit.id: number for number, hit in enumerate(self.asked, 1)}
        more = sorted((hit for hit in self.asked if hit.id not in topics), key=lambda hit: -hit.score)
        rows = [
            hit_row(hit, rank if hit.id in topics else None)
            | {
                "topic": topics.get(hit.id),
                "filing_date": hit.filed and str(hit.filed),
                "above_cut": hit.score >= self.cut,
                "seed": hit.id in self.seed_ids,
                "ask": asks.get(hit.id),
            }
            for rank, hit in enumerate([*self.hits, *more], 1)
        ]
        return pa.Table.from_pylist(rows, pa.schema(_COLUMNS | HIT_COLUMNS | _LAST))

    def sentences(self) -> Iterator[str]:
        against = f" and {len(self.excluded):,} that do not belong" if self.excluded else ""
        some = f"the {self.ranked:,} nearest of " if self.ranked < self.patents else ""
        seeds = sum(hit.id in self.seed_ids for hit in self.hits)
        best, which = len(self.hits) - seeds, f"{seeds:,} of " * (seeds < len(self.seeds))
        yield (
            f"From {len(self.seeds):,} seeds{against}, msabert ranked {some}{self.patents:,} other "
            f"patents{self.limits}. {self.above:,} lie above the suggested cut, a score of {self.cut}. "
            + (f"The best {best:,} are listed, as you asked. " if best != self.above else "")
            + f"With {which}the seeds, that makes {len(self.hits):,} patents."
        )
        if not self.excluded:  # Else the seeds are probably marks in part, and no sample of the field.
            yield (
                f"Left out in turn, {self.found:,} of the {len(self.seeds):,} seeds are found above "
                "the cut. If the seeds are typical, about that share of the field is found."
            )
        if self.estimate and best:
            least, likely, most = self.estimate.belonging
            yield (
                f"Judging by the marks, about {likely:,} of the {len(self.hits):,} listed patents "
                f"belong, and probably from {least:,} to {most:,}."
            )

    @property
    def advice(self) -> str:
        if not self.estimate:
            return (
                f"Once {ENOUGH_EXCLUDED} patents are marked as not belonging, msabert estimates how "
                "many of the listed ones belong."
            )
        if self.settled:
            return (
                "Further marks no longer change the field much: the next ten would probably change "
                f"under {SETTLED:.0%} of it."
            )
        return (
            f"The next ten marks would probably change about {self.estimate.change:.0%} of the field."
        )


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
    other, passing = np.ones(index.info.patents, bool), index.allowed(wanted)
    other[given.places] = other[unwanted.places] = False
    # A document that the folder lacks is listed only without limits.
    listed = np.append(passing[given.own], np.full(len(given.documents), wanted == Filter()))
    if not (allowed := other & passing).any() and not (other.any() and listed.any()):
        causes = "".join(f" {fact}." for fact in limits.unknown(index.facts))
        raise MsabertError(f"The folder has no other patent{limits}.{causes}")
    for fact in limits.unknown(index.facts):
        warn(f"{fact}, so they were left out.")
    pool = Pool.of(searcher, given, unwanted, other, wanted, options.top or 0)
    advance(0)
    features, first = Features.of(pool.rows, searcher.ranker), len(given) + len(unwanted)
    ins, outs = np.arange(len(given)), np.arange(len(given), first)
    belonging = Belonging(features, len(given), len(unwanted), pool.sample)
    scores = belonging.scores().round(4)
    boundary = Boundary.of(scores, pool.counts, ins, outs)
    cut, links = boundary.cut, index.facts.links[pool.places]
    if not boundary.coherent:
        warn(
            "The seeds have little in common, or are too few, or the field is most of the folder. "
            "So the cut is a guess. Add more seeds or some marks, or map each part alone."
        )
    order = first + np.flatnonzero(allowed[pool.places[first:]])
    order = one_of_each(links, order[np.lexsort((links[order, 0], -scores[order]))])
    above, total = (
        int((scores[order] >= cut).sum()),
        len(np.unique(applications(index.facts.links[allowed]))),
    )
    if len(order) < total and 2 * above > pool.candidates:
        warn("The field may go on beyond the patents that were ranked. Ask for a longer list.")
    best, asked = (
        order[: options.top or above],
        order[np.argsort(abs(scores[order] - cut), kind="stable")[:ASKED]],
    )
    estimate = None
    if len(unwanted) >= ENOUGH_EXCLUDED:
        least, likely, most = (int(listed.sum()) + n for n in boundary.belonging(scores[best]))
        change = _change(belonging, boundary, scores, pool.counts, ins, outs, asked)
        estimate = Estimate((least, likely, most), change)
    found = int((scores[ins] >= cut).sum())
    scores[ins] = scores[ins].clip(cut)  # A seed belongs, whatever its text.
    shown = np.append(ins[listed], best)
    shown = shown[np.argsort(-scores[shown], kind="stable")]
    rows = np.unique(np.concatenate([ins, outs, shown, asked]))
    hits = searcher.hits(pool.rows.take(rows), scores[rows], wanted.prefixes)
    at = dict(zip(rows.tolist(), _with_owners(hits, given), strict=True))
    return Landscape(
        searcher=searcher,
        hits=[at[row] for row in shown],
        features=features[shown],
        seeds=[at[row] for row in ins],
        excluded=[at[row] for row in outs],
        asked=[at[row] for row in asked],
        limits=limits,
        patents=total,
        ranked=len(order),
        cut=cut,
        above=above,
        found=found,
        estimate=estimate,
    )


def _with_owners(hits: list[Hit], seeds: Examples) -> list[Hit]:
    """The seeds come first. The folder does not know the owners of those that it lacks."""
    for row, patent in enumerate(seeds.documents, len(seeds.own)):
        hits[row] = replace(hits[row], owners=patent.owners)
    return hits


def _change(
    belonging: Belonging,
    boundary: Boundary,
    scores: np.ndarray,
    counts: np.ndarray,
    ins: np.ndarray,
    outs: np.ndarray,
    asked: np.ndarray,
) -> float:
    """The share of the field that comes or goes when the asked patents get answers, drawn by chance."""
    if not len(asked):
        return 0.0

    def members(scores: np.ndarray, cut: float, ins: np.ndarray, outs: np.ndarray) -> np.ndarray:
        inside = scores >= cut
        inside[ins], inside[outs] = True, False
        return inside

    before, changes = members(scores, boundary.cut, ins, outs), []
    answers = np.random.default_rng(0).random((TRIALS, len(asked))) < boundary.chances(scores[asked])
    for own, after in zip(answers, belonging.scores_after(asked, answers), strict=True):
        marks = np.append(ins, asked[own]), np.append(outs, asked[~own])
        changes.append((members(after, Boundary.of(after, counts, *marks).cut, *marks) != before).sum())
    return float(np.mean(changes) / before.sum())
