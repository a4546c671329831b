"""From the fields and the markup of any USPTO format to a `Patent` with plain text.

Tags that are not listed are inline, and leave no trace: `H<sub>2</sub>O` is `H2O`.
The tree is walked by XSLT, several times faster than from Python.
"""

import re
from collections.abc import Iterable
from datetime import date
from functools import cache

from lxml import etree

from msabert.patent.codes import symbols
from msabert.patent.numbers import application_number, patent_id
from msabert.patent.record import Patent, Sections

# Unicode noncharacters: valid in XML, and never part of a text.
LINE, CLAIM, STRUCK, STRUCK_END, _RAISED = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"

# XML 4.x, then ST.32, then applications 1.x. The vocabularies do not contradict each other.
_LINES = """p heading li ul ol dl dt dd br pre tables table title row claim-text
    PARA H CLMSTEP TABLE-US ROW TITLE
    paragraph list-item lists table-cwu program-listing"""
_WORDS = """entry maths math chemistry img mi mn ms mtext mtd
    ENTRY F CWU EMI CUSTOM-CHARACTER
    math-cwu chemistry-cwu custom-character in-line-formula"""
_CLAIMS = "claim CLM"
_DROPPED = (
    "annotation annotation-xml paragraph/number math-cwu/number table-cwu/number chemistry-cwu/number"
)
_EXPONENT = re.compile(rf"{_RAISED}(?<=\d{_RAISED})(?=[-+−]?\d)")
_DELETED = re.compile(f"{STRUCK}[^{STRUCK}{STRUCK_END}]*{STRUCK_END}")
_NOT_A_BREAK = re.compile(f"[^{LINE}{CLAIM}]+")

MAX_DOCUMENT_BYTES = 64 * 2**20


class UnreadableError(Exception):
    """One document cannot be read. Documents are counted by `reason`."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail


def require_within_limit(within: bool) -> None:
    if not within:
        raise UnreadableError("too large", f"the limit is {MAX_DOCUMENT_BYTES // 2**20} MB")


def make_patent(
    *,
    number: str,
    kind: str,
    application: str,
    filed: str,
    published: str,
    claimed: Iterable[str] = (),
    owners: Iterable[str] = (),
    sections: Sections,
    cpc: Iterable[str] = (),
    ipc: Iterable[str],
    granted: bool,
    format: str,
) -> Patent:
    """A bad code, date or application number is dropped; a bad number or no text loses the patent.

    `claimed` has the filing dates of the earlier applications whose benefit the patent claims.
    """
    identity = patent_id("US" + number)
    if identity is None:
        raise UnreadableError("no patent number", f"found {number[:40]!r}")
    if not any(sections):
        raise UnreadableError("no text")
    title, abstract, claims, description = sections
    cpc_codes, ipc_codes = symbols(cpc), symbols(ipc)
    return Patent(
        id=identity,
        kind=kind.strip() or None,
        application_number=application_number(application),
        title=" ".join(title.split()),
        abstract=abstract,
        claims=claims,
        description=description,
        cpc=cpc_codes or ipc_codes,
        ipc=ipc_codes,
        cpc_source="document" if cpc_codes else "ipc" if ipc_codes else None,
        priority_date=_priority(claimed, _day(filed)),
        filing_date=_day(filed),
        publication_date=_day(published),
        variant="granted" if granted else "as-filed",
        format=format,
        owners=tuple(dict.fromkeys(filter(None, (" ".join(name.split()) for name in owners)))),
    )


def _priority(claimed: Iterable[str], filed: date | None) -> date | None:
    """The earliest date claimed, else the filing date. A year such as 0199 is a misprint."""
    days = [day for day in map(_day, claimed) if day and day.year >= 1900]
    return min([*days, filed] if filed else days, default=None)


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        return None


def paragraphs(elements: Iterable[etree._Element]) -> str:
    return lines(_marked(elements).replace(CLAIM, LINE), LINE)


def claim_lines(elements: Iterable[etree._Element]) -> str:
    return lines(_marked(elements).replace(LINE, " "), CLAIM)


def without_struck(text: str) -> str:
    """Drop what a reissue deleted. The breaks inside it stay, since it may span claims."""
    if STRUCK not in text and STRUCK_END not in text:
        return text
    text = _DELETED.sub(lambda found: _NOT_A_BREAK.sub("", found[0]), text)
    return text.replace(STRUCK, "").replace(STRUCK_END, "")


def lines(text: str, separator: str) -> str:
    """Break at `separator` only, with single spaces and no empty line."""
    return "\n".join(filter(None, map(_single_spaced, text.split(separator))))


def _single_spaced(line: str) -> str:
    line = line.strip()
    return line if "  " not in line and line.isprintable() else " ".join(line.split())


def _marked(elements: Iterable[etree._Element]) -> str:
    text = without_struck(LINE.join(str(_stylesheet()(element)) for element in elements))
    return _EXPONENT.sub("^", text).replace(_RAISED, "")


@cache
def _stylesheet() -> etree.XSLT:
    inside = "<x:apply-templates/>"
    space = "<x:text> </x:text>"
    first, rest = '<x:apply-templates select="*[1]"/>', '<x:apply-templates select="*[position()>1]"/>'
    visible = ".!='\u2061' and .!='\u2062' and .!='\u2063'"
    # No pattern has a predicate: libxslt takes quadratic time over those.
    rules = {
        _LINES: LINE + inside + LINE,
        _WORDS: space + inside + space,
        _CLAIMS: CLAIM + inside + CLAIM,
        _DROPPED: "",
        "dependent-claim-reference/claim-text": inside,
        "sup sup2 SP superscript": _RAISED + inside,
        "mfrac": f"{first}/{rest}",
        "mfrac/mrow": f"({inside})",
        "msup": f'{first}^<x:apply-templates select="*[position()>1]" mode="raised"/>',
        "msqrt": f"√({inside})",
        # MathML's invisible operators, such as the times in `ab`, leave only the space.
        "mo": f'{space}<x:if test="{visible}">{inside}{space}</x:if>',
        "processing-instruction('delete-start') DEL-S": STRUCK,
        "processing-instruction('delete-end') DEL-E": STRUCK_END,
        "processing-instruction('in-line-formulae')": space,
    }
    templates = "".join(
        f'<x:template match="{"|".join(tags.split())}">{body}</x:template>'
        for tags, body in rules.items()
    )
    templates += (
        f'<x:template match="mrow" mode="raised">({inside})</x:template>'
        '<x:template match="*" mode="raised"><x:apply-templates select="."/></x:template>'
    )
    sheet = (
        '<x:stylesheet version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform">'
        f'<x:output method="text" encoding="UTF-8"/>{templates}</x:stylesheet>'
    )
    return etree.XSLT(etree.fromstring(sheet))


def names(parties: Iterable[etree._Element], firm: str, *person: str) -> list[str]:
    """Each party's name as a firm, or else the parts of its name as a person."""
    found = (
        paragraphs(party.iter(firm)) or " ".join(paragraphs(party.iter(tag)) for tag in person)
        for party in parties
    )
    return [name for name in found if name.strip()]
