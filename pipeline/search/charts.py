"""Claim charts: for each element of a claim, the best passage in each of the closest patents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from msabert.notices import advance, warn
from msabert.patent.amendments import Charted, paired_claims
from msabert.patent.claims import Claim, charted_claims, numbered_claims
from msabert.patent.record import Patent
from msabert.pipeline.search.entries import Entry, Terms
from msabert.pipeline.search.keywords import SHORT, rare_words
from msabert.pipeline.search.matching import WELL, Likeness, Matcher, Source, telling_words
from msabert.pipeline.search.searcher import Hit, Scope, Searcher

MOST_CHARTED, MOST_DEPENDENT, MOST_ELEMENTS = 30, 100, 200
MOST_CARRIED = 10
"""Of an earlier chart's patents, beside the closest."""
ELSEWHERE = 4
"""An element that no listed patent matches is looked for in this many more, from each of three lists:
the closest to the element, those with its rare words, and the next closest to the claim."""
LEADS, LEAST_LEAD = 3, 0.3


@dataclass(frozen=True)
class Match(Likeness):
    hit: Hit


@dataclass(frozen=True)
class Element:
    text: str
    matches: list[Match]
    """One for each of the chart's hits."""
    leads: Sequence[Match] = ()
    """The best passages outside the chart, where it has no good match. They enter no verdict."""

    @property
    def matched(self) -> bool:
        return any(match.good for match in self.matches)

    @property
    def ranked(self) -> list[Match]:
        return sorted(self.matches, key=_merit, reverse=True)


@dataclass(frozen=True)
class ClaimChart:
    claim: Claim
    hits: list[Hit]
    elements: list[Element]
    root: int | None = None
    """For a dependent claim, the claim whose patents it is charted against."""
    carried: frozenset[str] = frozenset()
    """The hits that are here only because an earlier version's chart had them."""
    bar: float = WELL

    @property
    def covered(self) -> list[int]:
        """For each hit, how many elements it matches well."""
        return [sum(e.matches[n].good for e in self.elements) for n in range(len(self.hits))]

    @property
    def verdict(self) -> str:
        total, matched = len(self.elements), sum(element.matched for element in self.elements)
        kind = "added elements" if self.root else "elements"
        where = f"the {len(self.hits)} patents of claim {self.root}" if self.root else ""
        where = where or f"these {len(self.hits)} patents"
        text = f"{matched} of its {total} {kind} have a good match in {where}."
        if self.root and total == 1:
            text = f"What it adds has {'a' if matched else 'no'} good match in {where}."
        if not matched or (self.root and total == 1):
            return text
        best = self.hits[self.covered.index(most := max(self.covered))]
        return (
            f"{text} The best single one, {best.id} of {best.published or 'no known date'}, has {most}."
        )

    @property
    def charted(self) -> Charted:
        """What a later version is compared with."""
        ticks = [(e.text, [match.hit.id for match in e.matches if match.good]) for e in self.elements]
        return Charted(self.claim.number, [hit.id for hit in self.hits], ticks, bool(self.root))


class Charter:
    """Charts one query's claims. A patent or passage that several claims meet is read once."""

    def __init__(self, searcher: Searcher, entry: Entry, scope: Scope) -> None:
        self._searcher, self._entry, self._scope = searcher, entry, scope
        self._matcher = Matcher(searcher)
        self._sources: dict[str, Source] = {}

    def charts(self, top: int, earlier: Sequence[Charted] = ()) -> list[ClaimChart]:
        """The patents that matched in the `earlier` charts of a claim are matched again."""
        planned = _planned(self._entry.patent.claims)
        now = [Charted(c.number, [], [(t, []) for t in texts], c != root) for c, root, texts in planned]
        pairs, found, charts = paired_claims(earlier, now), {}, []
        for claim, root, texts in planned:
            advance(0)  # Lets a page that is no longer open stop the work.
            if root not in found:
                olds = [pairs[n] for n, plan in enumerate(planned) if plan[1] == root and n in pairs]
                found[root] = self._references(root, top, olds)
            closest, carried, further = found[root]
            hits = closest + carried
            rows = zip(texts, self._matches(texts, hits), strict=True)
            elements = [self._with_leads(Element(*row), further) for row in rows]
            number = None if claim == root else root.number
            charts.append(ClaimChart(claim, hits, elements, number, frozenset(h.id for h in carried)))
        return charts

    def _references(
        self, claim: Claim, top: int, earlier: Sequence[Charted]
    ) -> tuple[list[Hit], list[Hit], list[Hit]]:
        """The closest patents, the others that matched earlier, and the next closest."""
        query = self._query(claim.text)
        ranked = self._searcher.closest(query, self._scope, top + ELSEWHERE)
        closest = {hit.id for hit in ranked[:top]}
        ticked = dict.fromkeys(id for old in earlier for _, ids in old.elements for id in ids)
        ids = [id for id in ticked if id not in closest][:MOST_CARRIED]
        return ranked[:top], self._searcher.named(ids, query, self._scope) if ids else [], ranked[top:]

    def _query(self, text: str) -> Entry:
        """Some of the document's text, with that document's codes."""
        part = Patent(self._entry.patent.id, claims=text, cpc=self._entry.patent.cpc)
        return Entry(part, self._matcher.queries([text])[0], Terms.of(text), self._entry.links)

    def _matches(self, elements: Sequence[str], hits: Sequence[Hit]) -> list[list[Match]]:
        """By element, then by hit."""
        unread = [hit for hit in hits if hit.id not in self._sources]
        self._sources |= {patent.id: Source(patent) for patent in self._searcher.texts(unread)}
        found = [self._matcher.match(elements, self._sources[hit.id]) for hit in hits]
        return [
            [Match(**vars(best[n]), hit=hit) for hit, best in zip(hits, found, strict=True)]
            for n in range(len(elements))
        ]

    def _with_leads(self, element: Element, further: Sequence[Hit]) -> Element:
        if element.matched:
            return element
        advance(0)
        searcher, scope, query = self._searcher, self._scope, self._query(element.text)
        listed = {match.hit.id for match in element.matches}
        words, count = telling_words(element.text), len(listed) + ELSEWHERE
        lacked = {word: words[word] for match in element.matches for word in match.missing}
        bonus, _ = rare_words(searcher, dict(islice(lacked.items(), SHORT)), scope, widely=True)
        rows = searcher.candidates(query, scope, count, list(bonus))
        hits = {hit.id: hit for hit in further if hit.id not in listed}
        for extra in ({}, bonus) if bonus else ({},):
            ranked = searcher.ranked(query, scope, rows, count, extra)
            hits |= {h.id: h for h in islice((h for h in ranked if h.id not in listed), ELSEWHERE)}
        [matches] = self._matches([element.text], list(hits.values()))
        leads = sorted((m for m in matches if m.value >= LEAST_LEAD), key=_merit, reverse=True)
        return replace(element, leads=leads[:LEADS])


def _merit(match: Match) -> tuple[bool, float]:
    return match.good, match.value


def _planned(text: str) -> list[tuple[Claim, Claim, list[str]]]:
    """Each claim to chart, the claim to search with, and the elements."""
    own = charted_claims(text)
    if len(own) > MOST_CHARTED:
        warn(
            f"Only the first {MOST_CHARTED} of {len(own):,} independent claims are charted.",
            topic="claims",
        )
    roots, planned = {claim.number: claim for claim in own}, []
    for claim in numbered_claims(text):
        if claim in own:
            root, elements = claim, claim.elements
        elif parent := next((roots[n] for n in claim.refers_to if n in roots), None):
            root, elements = roots.setdefault(claim.number, parent), claim.added_elements
        else:  # It hangs on a claim that is cancelled or missing, as `check_claims` says.
            continue
        if len(elements) > MOST_ELEMENTS:
            warn(
                f"Claim {claim.number} has over {MOST_ELEMENTS} elements, and is not charted.",
                topic="claims",
            )
        elif elements and root in own[:MOST_CHARTED]:
            planned.append((claim, root, elements))
    if len(dependent := [plan for plan in planned if plan[0] != plan[1]]) > MOST_DEPENDENT:
        warn(
            f"Only the first {MOST_DEPENDENT} of {len(dependent):,} dependent claims are charted.",
            topic="claims",
        )
    left_out = {claim for claim, _, _ in dependent[MOST_DEPENDENT:]}
    return [plan for plan in planned if plan[0] not in left_out]
