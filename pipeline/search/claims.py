"""A patent's independent claims, the elements of each, and the passages that are compared with them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from msabert.storage.patents.patents import SECTIONS, Patent

SHORTEST_ELEMENT = 3
"""In words. A shorter piece, such as "a lid", is an element only between semicolons."""
LONG_PIECE = 40
PASSAGE_WORDS = (12, 70)
_NUMBER = re.compile(r"[\s\[]*(?:claim\s*)?(\d{1,4})(?:\s?[-–]\s?\d{1,4})?\s?[.):](?!\d)\s*", re.I)
_RUN_ON = re.compile(r"(?<=\.) (?=(\d{1,4}) ?[.)] ?[A-Z(])")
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
_SENTENCE_END = re.compile(r"(?<=[;:])\s+|(?<=[.?!])\s+(?=[A-Z(\[])")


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


@dataclass(frozen=True)
class Passage:
    place: str
    """`abstract`, `claim 3`, and so on."""
    text: str


def numbered_claims(claims: str) -> list[Claim]:
    """Stored claims stand one on a line, unless an export has run them together."""
    found: list[Claim] = []
    for line in filter(str.strip, claims.split("\n")):
        start = _NUMBER.match(line)
        number = int(start[1]) if start else found[-1].number + 1 if found else 1
        at = 0
        for following in _RUN_ON.finditer(line) if start else ():
            if int(following[1]) == number + 1:
                found.append(Claim(number, _body(line[at : following.start()])))
                at, number = following.end(), number + 1
        if start or not found or found[-1].text.endswith("."):
            found.append(Claim(number, _body(line[at:])))
        else:  # A claim without a number, typed with an element on each line.
            found[-1] = Claim(found[-1].number, f"{found[-1].text} {line.strip()}")
    return [claim for claim in found if claim.text and not _GONE.match(claim.text)]


def independent_claims(claims: str) -> list[Claim]:
    """Those that refer to no other claim."""
    return [claim for claim in numbered_claims(claims) if not _REFERENCE.search(claim.text)]


def passages_of(patent: Patent) -> list[Passage]:
    """All of a patent's text, in pieces of about a sentence."""
    parts = []
    for section, text in zip(SECTIONS, patent.sections, strict=True):
        if section == "claims":
            parts += [(f"claim {claim.number}", claim.text) for claim in numbered_claims(text)]
        else:
            parts += [(section, paragraph) for paragraph in text.split("\n")]
    return [Passage(place, piece) for place, text in parts for piece in _pieces(text)]


def _body(line: str) -> str:
    start = _NUMBER.match(line)
    return _STATUS.sub("", line[start.end() if start else 0 :], count=1).strip()


def _at_commas(piece: str) -> list[str]:
    parts: list[str] = []
    for part in _WEAK.split(piece):
        if parts and len(part.split()) < SHORTEST_ELEMENT and not part.startswith(("a ", "an ")):
            parts[-1] += f", {part}"
        else:
            parts.append(part)
    return parts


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
