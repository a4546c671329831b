"""Claim charts: for each element of a claim, the best passage in each of the closest patents."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from msabert.notices import advance, warn
from msabert.patent.claims import Claim, charted_claims, numbered_claims
from msabert.patent.record import SECTIONS, Patent
from msabert.pipeline.encoders.vectors import TextVectors, unit
from msabert.pipeline.search.entries import Entry, Terms
from msabert.pipeline.search.searcher import Hit, Scope, Searcher

PASSAGE_WORDS = (12, 70)
_SENTENCE_END = re.compile(r"(?<=[;:])\s+|(?<=[.?!])\s+(?=[A-Z(\[])")

WELL = 0.59
"""From here on a match is good. `benchmarks.matches` measures it for an encoder."""
BY_WORDS = 3
"""For each element, the encoder reads this many passages of a patent, and the abstract."""
MOST_CHARTED, MOST_ELEMENTS = 30, 200
ELSEWHERE = 3
"""An element that no listed patent matches is searched for alone, in this many more patents."""


@dataclass(frozen=True)
class Passage:
    place: str
    """`abstract`, `claim 3`, and so on."""
    text: str


def passages_of(patent: Patent) -> list[Passage]:
    """All of a patent's text, in pieces of about a sentence."""
    parts = []
    for section, text in zip(SECTIONS, patent.sections, strict=True):
        if section == "claims":
            parts += [(f"claim {claim.number}", claim.text) for claim in numbered_claims(text)]
        else:
            parts += [(section, paragraph) for paragraph in text.split("\n")]
    return [Passage(place, piece) for place, text in parts for piece in _pieces(text)]


def _pieces(text: str) -> Iterator[str]:
    shortest, longest = PASSAGE_WORDS
    words: list[str] = []
    for sentence in _SENTENCE_END.split(text):
        words += sentence.split()
        if len(words) >= shortest:
            size = -(-len(words) // -(-len(words) // longest))
            yield from (" ".join(words[at : at + size]) for at in range(0, len(words), size))
            words = []
    if words:
        yield " ".join(words)


@dataclass(frozen=True)
class Match:
    hit: Hit
    passage: Passage
    value: float

    @property
    def good(self) -> bool:
        return self.value >= WELL


@dataclass(frozen=True)
class Element:
    text: str
    matches: list[Match]
    """One for each of the chart's hits."""
    elsewhere: Match | None = None
    """A good match outside the chart, where it has none. It is a lead, and enters no verdict."""

    @property
    def matched(self) -> bool:
        return any(match.good for match in self.matches)


@dataclass(frozen=True)
class ClaimChart:
    claim: Claim
    hits: list[Hit]
    elements: list[Element]
    bar: float = WELL

    @property
    def covered(self) -> list[int]:
        """For each hit, how many elements it matches well."""
        return [sum(e.matches[n].good for e in self.elements) for n in range(len(self.hits))]

    @property
    def verdict(self) -> str:
        total, matched = len(self.elements), sum(element.matched for element in self.elements)
        text = f"{matched} of its {total} elements have a good match in these {len(self.hits)} patents."
        if not matched:
            return text
        best = self.hits[self.covered.index(most := max(self.covered))]
        return (
            f"{text} The best single one, {best.id} of {best.published or 'no known date'}, has {most}."
        )


@dataclass(frozen=True)
class _Source:
    passages: list[Passage]
    slots: np.ndarray
    owners: np.ndarray
    """The passage of each of `slots`."""


class Charter:
    """Charts one query's claims. A patent or passage that several claims meet is read once."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._queries = TextVectors(searcher.pooler, "query")
        self._passages = TextVectors(searcher.pooler, "document")
        self._sources: dict[str, _Source] = {}

    def charts(self, entry: Entry, scope: Scope, top: int) -> list[ClaimChart]:
        charts, claims = [], charted_claims(entry.patent.claims)
        if len(claims) > MOST_CHARTED:
            warn(
                f"Only the first {MOST_CHARTED} of {len(claims):,} independent claims are charted.",
                topic="claims",
            )
        for claim in claims[:MOST_CHARTED]:
            if len(claim.elements) > MOST_ELEMENTS:
                warn(
                    f"Claim {claim.number} has over {MOST_ELEMENTS} elements, and is not charted.",
                    topic="claims",
                )
                continue
            advance(0)  # Lets a page that is no longer open stop the work.
            hits = self._searcher.closest(self.part_of(entry, claim.text), scope, top)
            rows = zip(claim.elements, self._matches(claim.elements, hits), strict=True)
            elements = [self._looked_for(Element(*row), entry, scope) for row in rows]
            charts.append(ClaimChart(claim, hits, elements))
        return charts

    def part_of(self, entry: Entry, text: str) -> Entry:
        """A query of some of a document's text, with that document's codes."""
        part = Patent(entry.patent.id, claims=text, cpc=entry.patent.cpc)
        return Entry(part, self._queries([text])[0], Terms.of(text), entry.links)

    def best_passages(self, elements: Sequence[str], patent: Patent) -> list[tuple[Passage, float]]:
        """A match is the mean of the vectors' cosine and the weighted share of the element's terms."""
        if patent.id not in self._sources:
            # A title names a subject, and discloses no element.
            passages = [p for p in passages_of(patent) if p.place != "title"] or [
                Passage("no text", "")
            ]
            slots = [Terms.of(passage.text).slots for passage in passages]
            owners = np.repeat(np.arange(len(slots)), list(map(len, slots)))
            self._sources[patent.id] = _Source(passages, np.concatenate(slots), owners)
        source, ranker = self._sources[patent.id], self._searcher.ranker
        shares = np.zeros((len(elements), len(source.passages)))
        for share, text in zip(shares, elements, strict=True):
            wanted = Terms.of(text).slots
            found, idf = np.isin(source.slots, wanted), ranker.weighting.idf
            np.add.at(share, source.owners[found], idf[source.slots[found]] / idf[wanted].sum())
        front = [n for n, p in enumerate(source.passages) if p.place == "abstract"]
        read = np.union1d(front, np.argsort(-shares, kind="stable")[:, :BY_WORDS]).astype(int)
        asked = unit(self._queries(elements) - ranker.centre)
        offered = unit(self._passages([source.passages[n].text for n in read]) - ranker.centre)
        values = (asked @ offered.T + shares[:, read]) / 2
        return [(source.passages[read[row.argmax()]], round(float(row.max()), 3)) for row in values]

    def _matches(self, elements: Sequence[str], hits: Sequence[Hit]) -> list[list[Match]]:
        """By element, then by hit."""
        unread = [hit for hit in hits if hit.id not in self._sources]
        patents = {patent.id: patent for patent in self._searcher.patents(unread)}
        found = [self.best_passages(elements, patents.get(hit.id) or Patent(hit.id)) for hit in hits]
        return [
            [Match(hit, *best[n]) for hit, best in zip(hits, found, strict=True)]
            for n in range(len(elements))
        ]

    def _looked_for(self, element: Element, entry: Entry, scope: Scope) -> Element:
        if element.matched:
            return element
        listed = {match.hit.id for match in element.matches}
        hits = self._searcher.closest(self.part_of(entry, element.text), scope, len(listed) + ELSEWHERE)
        [matches] = self._matches([element.text], [h for h in hits if h.id not in listed][:ELSEWHERE])
        good = (match for match in matches if match.good)
        return replace(element, elsewhere=max(good, key=lambda match: match.value, default=None))
