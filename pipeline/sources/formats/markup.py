"""Marked-up patent text as plain text: a line for each paragraph, table row or claim.

Tags that are not listed are inline, and leave no trace: `H<sub>2</sub>O` is `H2O`.
The tree is walked by XSLT, several times faster than from Python.
"""

import re
from collections.abc import Iterable
from functools import cache

from lxml import etree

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
