"""The patent that a front page and the pages after it give."""

import re
from contextlib import suppress
from datetime import date
from itertools import dropwhile

from msabert.notices import say, warn
from msabert.patent.claims import numbered_claims
from msabert.patent.codes import printed_symbols
from msabert.patent.numbers import application_number, foreign_application
from msabert.patent.record import Patent
from msabert.pipeline.sources.drafts.headings import DraftLine, claims_of, paragraphs_of
from msabert.pipeline.sources.drafts.mending import Mender
from msabert.pipeline.sources.drafts.pdf_pages import Page
from msabert.pipeline.sources.drafts.published.body import body_lines, parted
from msabert.pipeline.sources.drafts.published.front import Front, find_front
from msabert.pipeline.sources.drafts.published.identity import checked_number
from msabert.pipeline.sources.drafts.published.layout import in_usual_size
from msabert.pipeline.sources.tables.columns import listing

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Both see a text without its spaces.
_US_DATE = re.compile(rf"({'|'.join(_MONTHS)})[a-z]*[.,]?(\d\d?)[,.](\d{{4}})", re.IGNORECASE)
_DATE = re.compile(r"(\d\d)\.(\d\d)\.((?:19|20)\d\d|\d\d)")
_ABSTRACT = re.compile(
    r"(?i)^(?:\W*57\W* )?(?:abstract|claim)\b(?: of the disclosure)?"
    r"[\W_]*?(?: |$)(?:\W+ )?(?:\(?57\)? )?"
)
_PLACE = re.compile(r",[^,]*(?:\((?!US)[A-Z]{2}\)?.*|(?:, ?[A-Z][A-Za-z.]{1,6})? ?(?:\(US\)?.*|$))")
_FIRM = re.compile(r"(?i)\b(?:inc|ltd|limited|corp\w*|company|co|gmbh|ag|kg|llc|kaisha|univers\w+)\b")


def read_published(pages: list[Page], name: str) -> Patent | None:
    """None if there is no front page."""
    pages = list(map(in_usual_size, pages))
    if not (front := find_front(pages)):
        return None
    body, heads = body_lines(front, pages)
    texts = [*front.fields["57"], *(line.text for line in body)]
    mender = Mender(texts, "typeset" if front.office == "EP" else "recognised")

    def field(code: str) -> str:
        lines = [DraftLine(text) for text in front.fields[code] if text]
        return " ".join(line.text for line in mender.lines(lines))

    description, claim_lines = parted(mender.lines(body), name)
    claims = claims_of([DraftLine(mender.prose(line.text)) for line in claim_lines], [], name)
    _check_count(front, claims, name)
    title, abstract = mender.title(field("54")), mender.prose(_ABSTRACT.sub("", field("57")))
    if title != field("54"):
        say(f"{name}: the title reads {field('54')!r}, and is taken for {title!r}.")
    published = next(
        iter(_days(front.text("45") + front.text("43") + front.head) or _days("|".join(heads))), None
    )
    filed = next(iter(_days(front.text("22"))), None)
    earlier = re.findall(r"filed on (.{12,18})", front.text("60", "62", "63"))
    identity, kind = checked_number(front.office, front.head, heads, published, name)
    cpc, ipc = _codes(front, name)
    is_grant = front.office == "EP" and (kind or "").startswith("B")
    wanted: dict[str, object] = {
        "date of publication": published,
        "filing date": filed,
        "abstract": abstract or is_grant,
        "classification": cpc or ipc,
    }
    if missing := [what for what, value in wanted.items() if not value]:
        warn(f"{name}: found no {' and no '.join(missing)} on the front page.")
    if (
        (front.fields["continued"] or front.office != "EP")
        and abstract
        and not re.search(r"\.\W*$", abstract)
    ):
        warn(f"{name}: the abstract may be cut short. It ends with {abstract[-40:]!r}.")
    return Patent(
        id=identity,
        kind=kind,
        application_number=_application(front),
        title=title,
        abstract=abstract,
        claims=claims,
        description="\n".join(paragraphs_of(_without_heading(description, title))),
        cpc=cpc or ipc,
        ipc=ipc,
        cpc_source="document" if cpc else "ipc" if ipc else None,
        priority_date=min(
            filter(None, [filed, *_days("|".join([front.text("30"), *earlier]))]), default=None
        ),
        filing_date=filed,
        publication_date=published,
        owners=_owners(front, field("73") or field("71")),
        # Text from a page is less sure than the USPTO's own, which must win if both are given.
        variant="own",
        format="pdf",
        source=name,
    )


def _check_count(front: Front, claims: str, name: str) -> None:
    stated = f'The front page says "{front.claims} Claims"'
    if not claims:
        lead = f"{stated}, but its" if front.claims else "Its"
        warn(
            f"{name}: found no claims. {lead} later pages may be missing, or be pictures.",
            topic="claims",
        )
    elif front.claims and (count := len(numbered_claims(claims))) != front.claims:
        warn(f"{name}: found {count:,} claim{'s' * (count != 1)}. {stated}.", topic="claims")


def _without_heading(description: list[DraftLine], title: str) -> list[DraftLine]:
    """It starts with the title once more, or with the word Description."""
    known = re.sub(r"\W", "", f"{title} Description Beschreibung").upper()
    return list(dropwhile(lambda line: re.sub(r"\W", "", line.text).upper() in known, description))


def _days(text: str) -> list[date]:
    text = re.sub(r"(?<=\d) (?=\d\d\.\d\d\.)", "|", text).replace(" ", "")
    found = [(int(y), _MONTHS.index(m.lower()) + 1, int(d)) for m, d, y in _US_DATE.findall(text)]
    for day, month, year in _DATE.findall(text):
        century = 0 if len(year) == 4 else 1900 if year > "70" else 2000
        found.append((century + int(year), int(month), int(day)))
    days = []
    for parts in found:
        with suppress(ValueError):
            days.append(date(*parts))
    return [day for day in days if 1790 <= day.year <= date.today().year]


def _codes(front: Front, name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    texts = [front.text("52").partition("CPC")[2].partition("USPC")[0], front.text("51")]
    (cpc, unread), (ipc, more) = (printed_symbols(text, " ".join(texts)) for text in texts)
    if unread or more:
        warn(f"{name}: left out codes that are not legible: {listing(dict.fromkeys(unread + more))}.")
    return cpc, ipc


def _application(front: Front) -> str | None:
    text = front.text("21").rpartition(":")[2].replace(" ", "")
    if front.office == "US":
        return application_number(re.sub(r"[^\d/]", "", text))
    return foreign_application(text.replace("/", "").removeprefix("PCT"), front.office)


def _owners(front: Front, text: str) -> tuple[str, ...]:
    """Without their addresses, which each office sets in its own way."""
    names = text.partition(":")[2] or text
    if front.office == "US":
        found = [_PLACE.sub("", name.strip()) if ":" in text else name for name in names.split(";")]
    elif front.office == "WO":
        found = re.findall(r"(?:^|\([A-Z]{2}\)\.)([^][()]+(?:\([^()]{3,}\)[^][()]*)?)\[", names)
    else:
        lines = "\n".join(front.fields["73"] or front.fields["71"]).partition(":")[2]
        found = [_name_above_address(party.strip().split("\n")) for party in lines.split("•")]
    return tuple(dict.fromkeys(filter(None, (" ".join(name.split()) for name in found))))


def _name_above_address(lines: list[str]) -> str:
    """A name goes on after a full line, or in a line that gives its legal form."""
    end = 1
    while end < len(lines) and not re.search(r"\d|\([A-Z]{2}\)", lines[end]):
        is_full = len(lines[end - 1]) > 24 and not _FIRM.search(lines[end - 1][-12:])
        if not (is_full or _FIRM.search(lines[end])):
            break
        end += 1
    return " ".join(lines[:end])
