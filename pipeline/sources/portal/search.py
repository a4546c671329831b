"""The search route: which week and which one-patent file hold a number, and its CPC."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from msabert.notices import MsabertError, Remedy
from msabert.patent.codes import symbols
from msabert.patent.numbers import patent_id
from msabert.pipeline.sources.portal.bulk import day_in_name, is_publication
from msabert.pipeline.sources.portal.client import Portal, TooLargeError
from msabert.pipeline.sources.portal.pacing import RESUME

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
    for field, values in terms.items():
        for start in range(0, len(values), NUMBERS_A_QUERY):
            query = {"q": f"{_META}{field}:({' OR '.join(values[start : start + NUMBERS_A_QUERY])})"}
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
