"""A published US patent or application as a PDF: its front page by the INID codes, then its columns."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from statistics import median
from typing import Any

import numpy as np

from msabert.notices import MsabertError, warn
from msabert.patent.claims_text import claim_number
from msabert.patent.numbers import patent_id
from msabert.patent.record import Patent
from msabert.pipeline.sources.drafts.headings import DraftLine, claims_of, paragraphs_of
from msabert.pipeline.sources.drafts.pdf import PlacedWord, Words, text_of, unhyphenated
from msabert.pipeline.sources.formats.record import UnreadableError, make_patent

GUTTER_REACH = 0.08
"""How far from the middle of the text the gutter may lie, as a share of the text's width."""

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
HEAD = 0.14
"""The share of a page's height in which its running head lies."""
_INID = re.compile(r"[(\[] ?(\d\d|\*) ?[)\]] ?")
_DATE = re.compile(rf"\b({'|'.join(MONTHS)})[a-z]*[.,]? ?(\d\d?) ?[,.] ?(\d{{4}})", re.I)
_NUMBER = re.compile(
    r"(20\d\d ?/ ?\d{7}|(?:RE ?|PP ?|D ?|Des\. ?|Re\. ?)?\d{1,3}(?: ?, ?\d{3}){1,2})"
    r"(?!\d)(?: ?([ABEPS]\d?)\b)?"
)
_SYMBOL = re.compile(r"\b([A-HY]) ?([\dOIl]{2}) ?([A-Z]) ?(\d{1,4}) ?/ ?(\d{2,6})")
_COUNTS = re.compile(r"\d+ Claims?, .*Drawing|\(Continued\)", re.I)
_LEAD_IN = re.compile(r"(?i)\bclaim(?:ed|s)?\b[^.]{0,120}:$|^claims?$")
_PLACE = re.compile(r",[^,;]*(?:, ?[A-Z][A-Za-z.]{1,6})? ?(?:\([A-Z]{2}\))?\.?$")


def read_published(pages: list[dict[str, Any]], name: str) -> Patent | None:
    """None if the first page is no front page."""
    words = [list(map(PlacedWord._make, page["words"])) for page in pages]
    lines = lines_of(words[0]) if words else []
    start = next((n for n, line in enumerate(lines) if re.match(r"[(\[] ?54 ?[)\]]", text_of(line))), 0)
    head = " ".join(map(text_of, lines[:start]))
    number = _NUMBER.search(head)
    if not (number and re.search("United States|Patent Application Publication", head)):
        return None
    below = [word for line in lines[start:] for word in line]
    edges = min(word.left for word in words[0]), max(word.right for word in words[0])
    fields, body = _fields(columns_of(below, *edges)), list[DraftLine]()
    for page, own in zip(pages[1:], words[1:], strict=True):
        limit, lines = page["top"] - HEAD * (page["top"] - page["bottom"]), lines_of(own)
        heads = [line for line in lines[:3] if line[0].bottom > limit and _is_head(text_of(line))]
        whole = " ".join(map(text_of, lines))
        if "CERTIFICATE OF CORRECTION" in whole[:200] or not own:
            continue
        if re.search(r"Sheet \d+ of \d+", whole[:200]) or (
            not body and len(re.findall("[a-z]{4}", whole)) < 9
        ):
            continue
        columns = columns_of([word for line in lines if line not in heads for word in line], *edges)
        if not body and re.search(r"\bPage \d", " ".join(map(text_of, lines[:3]))):
            fields = _fields(columns) | fields
        else:
            body += [line for column in columns for line in _draft_lines(column)]
    return _patent(number, head, fields, unhyphenated(body, typeset=True), name)


def _is_head(text: str) -> bool:
    """The patent's number and date, or the numbers of the page or its columns."""
    rest = _DATE.sub("", _NUMBER.sub("", text))
    return bool(re.fullmatch(r"(?:US|U\.S\. Patent|Page|[\d\s])*", rest))


def _fields(columns: tuple[list[Words], list[Words]]) -> dict[str, list[str]]:
    """Each code's lines. A field goes on in the right column, and ends at a wide gap."""
    fields: dict[str, list[str]] = {}
    target: list[str] = []
    for column in columns:
        for before, line in zip([None, *column], column, strict=False):
            text, height = text_of(line), line[0].top - line[0].bottom
            if found := _INID.match(text):
                target, text = fields.setdefault(found[1], []), text[found.end() :]
            elif (
                _COUNTS.match(text)
                or (before and before[0].bottom - line[0].bottom > 3.5 * height)
                or re.match(r"Publication Classification|Related U\.S\.|Primary Examiner", text)
            ):
                target = []
            target.append(text)
    return fields


def _draft_lines(column: list[Words]) -> Iterator[DraftLine]:
    """A paragraph starts with an indent, or after a gap or a short line."""
    left = min((line[0].left for line in column), default=0)
    right = max((line[-1].right for line in column), default=0)
    for before, line in zip([None, *column], column, strict=False):
        text, height = text_of(line), line[0].top - line[0].bottom
        ended = before and (
            before[-1].right < right - 6 * height or before[0].bottom - line[0].bottom > 1.7 * height
        )
        yield DraftLine(
            text, apart=bool(ended or line[0].left > left + height / 2) and not text[0].islower()
        )


def _patent(
    number: re.Match[str], head: str, fields: dict[str, list[str]], body: list[DraftLine], name: str
) -> Patent:
    def field(*codes: str) -> str:
        lines = [DraftLine(text) for code in codes for text in fields.get(code, ()) if text]
        return " ".join(line.text for line in unhyphenated(lines, typeset=True))

    title, (description, claims) = field("54"), _parted(body)
    while description and description[0].text in title:
        del description[0]
    abstract = re.sub(r"(?i)^(?:abstract|claim)\b(?: of the disclosure)? ?", "", field("57"))
    if not claims:
        warn(f"{name}: found no claims. Its later pages may be pictures, which are not read.")
    identity = patent_id("US " + re.sub(" ", "", number[1]))
    owners = (field("73") or field("71")).partition(":")[2].split(";")
    try:
        patent = make_patent(
            number=(identity or "").removeprefix("US"),
            kind=number[2] or "",
            application=re.sub(r"[^\d/,]", "", field("21")),
            filed=next(iter(_days(field("22"))), ""),
            published=next(iter(_days(head)), ""),
            claimed=_days(field("30"))
            + _days(" ".join(re.findall(r"filed on (.{12,16})", field("60", "62", "63")))),
            owners=(_PLACE.sub("", owner.strip()) for owner in owners),
            sections=(
                title,
                abstract,
                claims_of(claims, [], name),
                "\n".join(paragraphs_of(description)),
            ),
            cpc=_symbols(field("52").partition("CPC")[2].partition("USPC")[0]),
            ipc=_symbols(field("51")),
            granted="/" not in number[1],
            format="pdf",
        )
    except UnreadableError as error:
        raise MsabertError(f"{name} looks like a US patent, but has {error.reason}.") from None
    # Text from a page is less sure than the USPTO's own, which must win if both are given.
    return replace(patent, variant="own", source=name)


def _parted(body: list[DraftLine]) -> tuple[list[DraftLine], list[DraftLine]]:
    """The claims start at the last claim 1 that is introduced as such, or else at the last."""
    firsts = [
        n
        for n, line in enumerate(body)
        if claim_number(line.text) == 1
        and line.apart
        and re.search(r"^\S+(?: \d+\.)? ?[A-Z(]", line.text)
    ]
    led = [
        n
        for n in firsts
        if n and _LEAD_IN.search(" ".join(line.text for line in body[max(0, n - 2) : n]))
    ]
    if not firsts:
        return body, []
    start = end = (led or firsts)[-1]
    while led and end > max(0, start - 3) and not (end < start and body[end].apart):
        end -= 1
    return body[:end], body[start:]


def _days(text: str) -> list[str]:
    found = (
        (int(year), MONTHS.index(month.lower()) + 1, int(day))
        for month, day, year in _DATE.findall(text)
    )
    return [f"{year}-{month:02}-{day:02}" for year, month, day in found if year <= date.today().year]


def _symbols(text: str) -> list[str]:
    """Text recognition often takes the digits of a class for letters."""
    digits = str.maketrans("OIl", "011")
    return [
        f"{s}{c.translate(digits)}{k}{group}/{sub}" for s, c, k, group, sub in _SYMBOL.findall(text)
    ]


def lines_of(words: Iterable[PlacedWord]) -> list[Words]:
    lines: list[Words] = []
    for word in sorted(words, key=lambda word: -word.bottom):
        if lines and lines[-1][0].bottom - word.bottom < 0.45 * (word.top - word.bottom):
            lines[-1].append(word)
        else:
            lines.append([word])
    return [sorted(line, key=lambda word: word.left) for line in lines]


def columns_of(words: Words, left: float, right: float) -> tuple[list[Words], list[Words]]:
    """Without the line numbers in the gutter. `left` and `right` are the edges of the text."""
    width, places = right - left, np.linspace(-GUTTER_REACH, GUTTER_REACH, 161)
    places = (left + right) / 2 + width * places
    spans = np.array([(w.left, w.right) for w in words if not _may_number_a_line(w)]).reshape(-1, 2)
    crossings = ((spans[:, :1] < places) & (places < spans[:, 1:])).sum(0)
    clear = crossings == crossings.min()
    start = stop = int(np.argmin(np.where(clear, np.abs(np.arange(161) - 80), 999)))
    while start > 0 and clear[start - 1] and places[stop] - places[start] < 0.05 * width:
        start -= 1
    while stop < 160 and clear[stop + 1] and places[stop] - places[start] < 0.1 * width:
        stop += 1
    middle = float(np.clip((left + right) / 2, places[start], places[stop]))
    reach = min(median([w.top - w.bottom for w in words] or [0]), 0.02 * width)
    sides: tuple[Words, Words] = [], []
    for word in words:
        centre = (word.left + word.right) / 2
        inside = places[start] <= centre <= places[stop] and abs(centre - middle) < reach
        if not (inside and _may_number_a_line(word)):
            sides[centre > middle].append(word)
    return lines_of(sides[0]), lines_of(sides[1])


def _may_number_a_line(word: PlacedWord) -> bool:
    return bool(re.fullmatch(r"5|[1-7][05]", word.text))
