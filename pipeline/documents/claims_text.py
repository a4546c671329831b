"""The one parser of claims: from typed or exported text to numbered claims and their elements."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_RANGE = r"(\d{1,4})(?:\.? ?[-–] ?(\d{1,4}))?"
_CLAIM_NUMBER = re.compile(rf"\[?(?:claim )?{_RANGE}(?: ?[.):\]](?!\d)|$)", re.IGNORECASE)
# A number after the end of a sentence, where an export has run its claims together
_RUN_ON = re.compile(rf"(?<=[.):|])(?<!(?i:fig|.no)[.:]) (?={_RANGE} ?\. ?[A-Z(])")
_LEAD_IN = re.compile(r"(?:what|the invention|i claim|we claim)\b.{0,60}:|claims?:?", re.IGNORECASE)
_STATUS = re.compile(r"\((?:original|new|previously \w+|currently amended|amended)\)\s*", re.I)
_GONE = re.compile(r"\W*(?:\d+\W*)?(?:cancell?ed|deleted|withdrawn)\b", re.I)
_REFERENCE = re.compile(
    r"\bclaims?\s*(?:no\.?\s*)?\d|\b(?:preceding|previous|foregoing|above)\s+claims?\b", re.I
)
_STRONG = re.compile(r";|:(?!\d)|,? (?=wherein\b|whereby\b|characteri[sz]ed (?:in|by)\b)", re.I)
_WEAK = re.compile(
    r"(?<=\bcomprising),? (?=an? )|,(?: and)? (?=(?:an?|said|the|means|at least|\w+ing)\s)", re.I
)
_LEAD = re.compile(r"(?:[\s,]|(?:and|or)\b|\(?(?:[a-z]|[ivx]{1,4}|\d\d?)\) )*", re.I)
_FILLER = re.compile(r"(?:where(?:in|by)|(?:further )?(?:comprising|including))?", re.I)
SHORTEST_ELEMENT = 3
"""In words. A shorter piece, such as "a lid", is an element only between semicolons."""
LONG_PIECE = 40


def tidy_lines(text: str) -> list[str]:
    """Without empty lines, and with single spaces."""
    return [line for raw in text.splitlines() if (line := " ".join(raw.split()))]


def claim_number(line: str) -> int | None:
    found = _CLAIM_NUMBER.match(line)
    return int(found[1]) if found else None


def one_claim_a_line(lines: Iterable[str]) -> str:
    """A line without a higher number belongs to the numbered claim before it."""
    claims: list[list[str]] = []
    last = 0
    for line in _parted(lines):
        if (number := claim_number(line) or 0) > last:
            last = number
            claims.append([line])
        elif last:
            claims[-1].append(line)
        elif not _LEAD_IN.fullmatch(line):
            claims.append([line])
    return "\n".join(map(" ".join, claims))


def _parted(lines: Iterable[str]) -> Iterator[str]:
    """Cut a line where the very next claim starts inside it."""
    last = 0
    for line in lines:
        if found := _CLAIM_NUMBER.match(line):
            last = max(last, int(found[2] or found[1]))
        start = 0
        for found in _RUN_ON.finditer(line):
            if int(found[1]) == last + 1 and (line[found.start() - 1] != ":" or not last):
                yield line[start : found.start()].rstrip("| ")
                start, last = found.end(), int(found[2] or found[1])
        yield line[start:]


@dataclass(frozen=True)
class Claim:
    number: int
    text: str

    @property
    def elements(self) -> list[str]:
        """The preamble and the limitations. Commas part only those of long, unbroken claims."""
        pieces = _STRONG.split(self.text)
        parts = (
            part
            for piece in pieces
            for part in (
                _at_commas(piece) if len(pieces) == 1 or len(piece.split()) > LONG_PIECE else [piece]
            )
        )
        tidy = (_LEAD.sub("", part, count=1).rstrip(" ,.") for part in parts)
        return [part for part in tidy if not _FILLER.fullmatch(part)] or [self.text]


def numbered_claims(claims: str) -> list[Claim]:
    """Stored claims stand one on a line, unless an export has run them together."""
    found: list[Claim] = []
    for line in _parted(tidy_lines(claims)):
        start = _CLAIM_NUMBER.match(line)
        text = _STATUS.sub("", line[start.end() if start else 0 :], count=1).strip()
        if start or not found or found[-1].text.endswith("."):
            found.append(Claim(int(start[1]) if start else found[-1].number + 1 if found else 1, text))
        else:  # A claim without a number, typed with an element on each line.
            found[-1] = Claim(found[-1].number, f"{found[-1].text} {line}")
    return [claim for claim in found if claim.text and not _GONE.match(claim.text)]


def independent_claims(claims: str) -> list[Claim]:
    """Those that refer to no other claim."""
    return [claim for claim in numbered_claims(claims) if not _REFERENCE.search(claim.text)]


def _at_commas(piece: str) -> list[str]:
    parts: list[str] = []
    for part in _WEAK.split(piece):
        if parts and len(part.split()) < SHORTEST_ELEMENT and not part.startswith(("a ", "an ")):
            parts[-1] += f", {part}"
        else:
            parts.append(part)
    return parts
