"""What claims say: the claims that each refers to, its elements, and the faults of a set."""

import re
from dataclasses import dataclass
from functools import cached_property

from msabert.notices import MsabertError, warn
from msabert.patent.claims_text import CANCELLED, ClaimLine, parse_claims, tidy_lines

MAX_CLAIMS = 2000
"""Of one draft."""
FAULTS_NAMED = 5
SHORTEST_ELEMENT = 3
"""In words. A shorter piece, such as "a lid", is an element only between semicolons."""
LONG_PIECE = 40
_JOIN = r" ?(?:,? ?(?:or|and/or|and|to|through)|[,–—-]) ?(?:(?:of )?claims? ?)?"
_REFERENCE = re.compile(
    rf"\bclaims?(?:\(s\))? ?(?:no\.? ?|#)?"
    rf"(\d{{1,4}}(?:{_JOIN}\d{{1,4}}\b(?![.,]\d| ?(?:%|°|[mcnµμ]m\b)))*)"
    r"|\b(?:preceding|previous|foregoing|above)\s+claims?\b(?! ?\d)",
    re.I,
)
_STRONG = re.compile(
    r";|:(?!\d)|,? (?=wherein\b|whereby\b|characteri[sz]ed (?:in|by)\b)"
    r"|,(?: and)? (?=\(?(?:[a-z]|[ivx]{1,4}|\d\d?)\) [a-z]+\b(?<!and)(?<!or))",
    re.I,
)
_WEAK = re.compile(
    r"(?<=\bcomprising),? (?=an? )|,(?: and)? (?=(?:an?|said|the|means|at least|one or more|two|three"
    r"|four|several|multiple|first|second|\w+ing)\s)",
    re.I,
)
_LEAD = re.compile(r"(?:[\s,•–-]|(?:and|or)\b|\(?(?:[a-z]|[ivx]{1,4}|\d\d?)\) )*", re.I)
_JOINT = re.compile(r"[\s,:;]*(?:(?:above|and|further|also)\b[\s,]*)*", re.I)
_FILLER = re.compile(
    r"(?:where(?:in|by)|in which|characteri[sz]ed in that|(?:further )?(?:comprising|including))?", re.I
)


@dataclass(frozen=True)
class Claim:
    number: int
    text: str

    @cached_property
    def refers_to(self) -> list[int]:
        numbers: list[int] = []
        for found in _REFERENCE.finditer(self.text):
            if not found[1]:
                numbers += range(1, self.number)
            for first, last in re.findall(
                r"(\d+)(?: ?(?:[–—-]|to|through) ?(?:claims? ?)?(\d+))?", found[1] or ""
            ):
                numbers += range(int(first), max(int(first), int(last or 0)) + 1)
        return list(dict.fromkeys(numbers))

    @property
    def elements(self) -> list[str]:
        """The preamble and the limitations. Commas part only what is long, or has no semicolons."""
        parts = (
            part
            for piece in _STRONG.split(self.text)
            for part in (
                _at_commas(piece)
                if ";" not in self.text or len(piece.split()) > LONG_PIECE
                else [piece]
            )
        )
        tidy = (_LEAD.sub("", part, count=1).rstrip(" ,.") for part in parts)
        return [part for part in tidy if not _FILLER.fullmatch(part)] or [self.text]

    @property
    def added_elements(self) -> list[str]:
        """Those after its reference to another claim, or before it if nothing follows."""
        if not (found := _REFERENCE.search(self.text)):
            return self.elements
        rest = _JOINT.sub("", self.text[found.end() :], count=1)
        if any(map(str.isalnum, rest)):
            return Claim(self.number, rest).elements
        return self.elements[:-1]


def numbered_claims(claims: str) -> list[Claim]:
    """Without the cancelled ones."""
    return _live(parse_claims(tidy_lines(claims)).claims)


def independent_claims(claims: str) -> list[Claim]:
    """Those that refer to no other claim."""
    return [claim for claim in numbered_claims(claims) if not _REFERENCE.search(claim.text)]


def charted_claims(claims: str) -> list[Claim]:
    """The independent ones, and those of another thing, as "A method using the filter of claim 1"."""
    found = numbered_claims(claims)
    openings = {claim.number: claim.text.lower().split()[1:3] for claim in found}

    def is_own(claim: Claim) -> bool:
        if not (reference := _REFERENCE.search(claim.text)):
            return True
        before = claim.text[: reference.start()].lower().split()
        named = {"a", "an", "the", "said"} & set(before[1:-2]) and before[0] not in ("the", "said")
        return bool(named) and all(openings.get(n) != before[1:3] for n in claim.refers_to)

    return list(filter(is_own, found))


def claim_faults(claims: str) -> list[str]:
    lines = parse_claims(tidy_lines(claims)).claims
    faults, last, seen = [], 0, set[int]()
    for line in lines:
        if line.first in seen:
            faults.append(f"there are two claims {line.first}")
        elif line.first != last + 1:
            faults.append(
                f"claim {line.first} follows claim {last}"
                if last
                else f"the first claim is {line.first}"
            )
        seen.update(range(line.first, line.last + 1))
        last = line.last
    live = _live(lines)
    numbers = {claim.number for claim in live}
    for claim in live:
        stated = claim.refers_to if re.search(r"claims?\W*\d", claim.text, re.I) else []
        wrong = {
            "itself": claim.number in stated,
            **{f"the later claim {n}": n > claim.number and n in numbers for n in stated},
            **{
                f"claim {n}, which is {'cancelled' if n in seen else 'missing'}": n not in numbers
                for n in stated
            },
        }
        faults += [f"claim {claim.number} refers to {what}" for what in wrong if wrong[what]][:1]
    return faults


def check_claims(claims: str, name: str) -> None:
    """Refuse a draft with too many claims, and name the faults of any other."""
    if claims.count("\n") >= MAX_CLAIMS:
        raise MsabertError(f"{name} is past the limit of {MAX_CLAIMS:,} claims. Shorten it.")
    if faults := claim_faults(claims):
        more = f"; and {len(faults) - FAULTS_NAMED:,} more" if len(faults) > FAULTS_NAMED else ""
        warn(f"{name}: {'; '.join(faults[:FAULTS_NAMED])}{more}.", topic="claims")


def _live(lines: list[ClaimLine]) -> list[Claim]:
    return [
        Claim(line.first, line.text) for line in lines if line.text and not CANCELLED.match(line.text)
    ]


def _at_commas(piece: str) -> list[str]:
    parts: list[str] = []
    for part in _WEAK.split(piece):
        if parts and len(part.split()) < SHORTEST_ELEMENT and not part.startswith(("a ", "an ")):
            parts[-1] += f", {part}"
        else:
            parts.append(part)
    return parts


CLAIM_MEASURES = {
    "claim_count": "Claims that are not cancelled",
    "independent_claims": "Claims that refer to no other claim",
    "first_claim_words": "Words in the first independent claim",
    "shortest_independent_words": "Words in the shortest independent claim",
}


def measures_of(claims: str) -> list[int | None]:
    if not (count := len(numbered_claims(claims))):
        return [None] * len(CLAIM_MEASURES)
    words = [len(claim.text.split()) for claim in independent_claims(claims)]
    return [count, len(words), next(iter(words), None), min(words, default=None)]
