"""The search route: which week and which one-patent file hold a number, and its CPC."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import accumulate
from typing import Any, NamedTuple

from msabert.notices import MsabertError, Remedy
from msabert.patent.codes import symbols
from msabert.patent.numbers import patent_id
from msabert.pipeline.sources.portal.bulk import Week, day_in_name, is_publication
from msabert.pipeline.sources.portal.client import RESUME, Portal, TooLargeError
from msabert.storage.patents.raw import WeekNumbers

PUBLICATIONS = "publication"
SPARE_PROBES = 2
"""Tries beyond bisection's, for a week that has no number of a rare series and so shows nothing."""

PATH = "/patent/applications/search"
FIRST_FILING = date(2001, 1, 1)
PAGE = 100
QUERY_CAP = 10_000
NUMBERS_A_QUERY = 50
_META = "applicationMetaData."
_NAMES = (
    "patentNumber",
    "grantDate",
    "cpcClassificationBag",
    "earliestPublicationNumber",
    "earliestPublicationDate",
)
FIELDS = [
    "applicationNumberText",
    *(_META + name for name in _NAMES),
    "grantDocumentMetaData",
    "pgpubDocumentMetaData",
]
Span = tuple[date, date]
Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Location:
    """Where a document is published. `url` is its own file, if it has one."""

    id: str
    day: date | None
    url: str | None


@dataclass(frozen=True, slots=True)
class Hit:
    """One application, with its grant and its publication."""

    grant: Location | None
    publication: Location | None
    cpc: tuple[str, ...]


def find_numbers(portal: Portal, ids: Iterable[str]) -> dict[str, Hit]:
    """The hits of those ids, of grants or of publications, that search knows."""
    wanted = dict.fromkeys(ids)
    terms = {
        "patentNumber": [i.removeprefix("US") for i in wanted if not is_publication(i)],
        "earliestPublicationNumber": [i + k for i in wanted if is_publication(i) for k in ("A1", "P1")],
    }
    found: dict[str, Hit] = {}
    for name, values in terms.items():
        for start in range(0, len(values), NUMBERS_A_QUERY):
            query = {"q": f"{_META}{name}:({' OR '.join(values[start : start + NUMBERS_A_QUERY])})"}
            for hit in _all_pages(portal, query, _page(portal, query, 0)):
                found |= {at.id: hit for at in (hit.grant, hit.publication) if at and at.id in wanted}
    return found


def find_granted(portal: Portal, granted: Span, filed: Span | None = None) -> Iterator[Hit]:
    """Every hit granted in the span. Past the cap it is halved; a single day, by filing date."""
    spans = {"grantDate": granted, "filingDate": filed}
    filters = [
        {"field": _META + field, "valueFrom": str(span[0]), "valueTo": str(span[1])}
        for field, span in spans.items()
        if span
    ]
    query = {"rangeFilters": filters}
    first = _page(portal, query, 0)
    filed_span = filed or (date(1970, 1, 1), granted[1])
    # A count of exactly the cap may itself have been cut off there.
    if first[0] < QUERY_CAP:
        yield from _all_pages(portal, query, first)
    elif granted[0] < granted[1]:
        for half in _halves(granted):
            yield from find_granted(portal, half)
    elif filed_span[0] < filed_span[1]:
        for half in _halves(filed_span):
            yield from find_granted(portal, granted, half)
    else:
        raise MsabertError(
            f"Search cannot list all grants of {granted[0]}.", Remedy("Use {route}.", route="bulk")
        )


def newest_grants(portal: Portal) -> list[Hit]:
    query = {
        "rangeFilters": [
            {"field": _META + "grantDate", "valueFrom": str(FIRST_FILING), "valueTo": "2100-01-01"}
        ],
        "sort": [{"field": _META + "grantDate", "order": "desc"}],
    }
    return [parse_hit(record) for record in _page(portal, query, 0)[1]]


def parse_hit(record: Json) -> Hit:
    meta = record.get("applicationMetaData") or {}
    grant, filed = record.get("grantDocumentMetaData") or {}, record.get("pgpubDocumentMetaData") or {}
    in_name = re.search(r"_(20\d{9})\.xml$", filed.get("xmlFileName") or "")
    publication = in_name[1] if in_name else meta.get("earliestPublicationNumber")
    return Hit(
        _location(meta.get("patentNumber"), meta.get("grantDate"), grant),
        _location(publication, meta.get("earliestPublicationDate"), filed),
        symbols(meta.get("cpcClassificationBag") or ()),
    )


def _location(number: object, published: str | None, block: Json) -> Location | None:
    identity = patent_id("US" + str(number).removeprefix("US"))
    day = day_in_name(block.get("zipFileName") or "")
    with suppress(ValueError):
        day = day or date.fromisoformat((published or "")[:10])
    return Location(identity, day, block.get("fileLocationURI")) if identity else None


def _halves(span: Span) -> tuple[Span, Span]:
    middle = span[0] + (span[1] - span[0]) // 2
    return (span[0], middle), (middle + timedelta(days=1), span[1])


def _page(portal: Portal, query: Json, offset: int, limit: int = PAGE) -> tuple[int, list[Json]]:
    """The number of matches, and some of them. The sort is total, so pages do not overlap."""
    body = {
        "sort": [{"field": "applicationNumberText", "order": "asc"}],
        "fields": FIELDS,
        "pagination": {"offset": offset, "limit": min(limit, QUERY_CAP - offset)},
    }
    try:
        answer = portal.json(PATH, body | query)
    except TooLargeError:
        if limit == 1:
            raise
        return _page(portal, query, offset, limit // 2)
    return answer.get("count", 0), answer.get("patentFileWrapperDataBag") or []


def _all_pages(portal: Portal, query: Json, first: tuple[int, list[Json]]) -> Iterator[Hit]:
    (count, records), seen = first, 0
    while True:
        yield from map(parse_hit, records)
        seen += len(records)
        if seen >= count:
            return
        if not records or seen >= QUERY_CAP:
            raise MsabertError(f"Search counted {count:,} matches but gave {seen:,}. {RESUME}")
        records = _page(portal, query, seen)[1]


class Mark(NamedTuple):
    """The numbers `low` to `high` of a series came out on `day`."""

    low: int
    high: int
    day: date


def split_number(patent: str) -> tuple[str, int]:
    """`USD701016` is number 701016 of the series `D`."""
    prefix = patent.removeprefix("US").rstrip("0123456789")
    return PUBLICATIONS if is_publication(patent) else prefix, int(patent[2 + len(prefix) :])


class _Series:
    """The weeks in which each number of one series can lie."""

    def __init__(self, marks: list[Mark], weeks: list[Week]) -> None:
        by_high, by_low = sorted(marks, key=lambda mark: mark.high), sorted(marks)
        self.highs, self.lows = [m.high for m in by_high], [m.low for m in by_low]
        self.latest = list(accumulate((m.day for m in by_high), max, initial=date.min))
        self.earliest = list(accumulate((m.day for m in by_low[::-1]), min, initial=date.max))[::-1]
        self.weeks, self.days = weeks, [week.day for week in weeks]

    def window(self, number: int, year: int | None) -> range:
        after = self.latest[bisect_left(self.highs, number)]
        before = self.earliest[bisect_right(self.lows, number)]
        first, last = sorted((after, before))
        if year:
            first, last = max(first, date(year, 1, 1)), min(last, date(year, 12, 31))
        return range(bisect_left(self.days, first), bisect_right(self.days, last))


@dataclass
class Narrowing:
    """A bisection over the weekly files, shared by all the numbers that are sought."""

    weeks: Mapping[bool, list[Week]]
    """In order of date: the applications' under True, the grants' under False."""
    known: Mapping[str, date]
    """Other numbers whose day is known."""
    tried: dict[str, set[Week]] = field(default_factory=lambda: defaultdict(set))
    allowance: dict[str, int] = field(default_factory=dict)

    def probes(self, ids: Iterable[str], read: Mapping[str, WeekNumbers]) -> dict[Week, list[str]]:
        """The weeks to read next, and the ids to look for in each."""
        chosen = defaultdict(list)
        for patent, (holding, unread) in self._candidates(ids, read).items():
            left = self.allowance.setdefault(patent, _allowance(unread))
            if holding:
                week = holding[0]
            elif unread and left:
                week = unread[len(unread) // 2]
                self.allowance[patent] -= 1
            else:
                continue
            self.tried[patent].add(week)
            chosen[week].append(patent)
        return dict(sorted(chosen.items()))

    def worst_case(self, ids: Iterable[str], read: Mapping[str, WeekNumbers]) -> list[Week]:
        """As many weeks as may have to be read, and the largest that may be among them."""
        shared: dict[tuple[Week, ...], int] = defaultdict(int)
        certain: set[Week] = set()
        for holding, unread in self._candidates(ids, read).values():
            certain.update(holding)
            shared[unread] += _allowance(unread)
        count = sum(min(len(unread), probes) for unread, probes in shared.items())
        possible = {week for unread in shared for week in unread}
        return [*certain, *sorted(possible, key=lambda week: (-week.size, week))[:count]]

    def _candidates(
        self, ids: Iterable[str], read: Mapping[str, WeekNumbers]
    ) -> dict[str, tuple[list[Week], tuple[Week, ...]]]:
        """For each id, the read weeks whose range spans it, and the unread ones that may hold it."""
        marks = defaultdict(list)
        for patent, day in self.known.items():
            prefix, number = split_number(patent)
            marks[prefix].append(Mark(number, number, day))
        for numbers in read.values():
            for prefix, (low, high) in numbers.series.items():
                marks[prefix].append(Mark(low, high, numbers.day))
        all_series: dict[str, _Series] = {}
        windows: dict[tuple[str, range], tuple[list[Week], tuple[Week, ...]]] = {}
        found = {}
        for patent in ids:
            prefix, number = split_number(patent)
            if prefix not in all_series:
                all_series[prefix] = _Series(marks[prefix], self.weeks[prefix == PUBLICATIONS])
            series = all_series[prefix]
            window = series.window(number, number // 10**7 if prefix == PUBLICATIONS else None)
            if (prefix, window) not in windows:
                weeks = series.weeks[window.start : window.stop]
                windows[prefix, window] = (
                    [w for w in weeks if w.name in read and prefix in read[w.name].series],
                    tuple(w for w in weeks if w.name not in read),
                )
            seen, unread = windows[prefix, window]
            tried = self.tried[patent]
            spans = ((week, *read[week.name].series[prefix]) for week in seen)
            if holding := [week for week, low, high in spans if low <= number <= high]:
                # A number that its week lacks was withdrawn, and is in no other.
                unread = ()
            elif any(week.name not in read for week in tried):
                unread = tuple(week for week in unread if week not in tried)
            found[patent] = [week for week in holding if week not in tried], unread
        return found


def _allowance(unread: tuple[Week, ...]) -> int:
    return len(unread).bit_length() + SPARE_PROBES
