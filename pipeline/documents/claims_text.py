"""Text that a user typed or exported, in the shape that the USPTO's has."""

import re
from collections.abc import Iterable

_CLAIM_NUMBER = re.compile(
    r"(?:claim )?(\d{1,4})(?: ?[-–] ?\d{1,4})?(?: ?[.):](?!\d)|$)", re.IGNORECASE
)
_LEAD_IN = re.compile(r"(?:what|the invention|i claim|we claim)\b.{0,60}:|claims?:?", re.IGNORECASE)


def tidy_lines(text: str) -> list[str]:
    """Without empty lines, and with single spaces."""
    return [line for raw in text.splitlines() if (line := " ".join(raw.split()))]


def one_claim_a_line(lines: Iterable[str]) -> str:
    """A line without a higher number belongs to the numbered claim before it."""
    claims: list[list[str]] = []
    last = 0
    for line in lines:
        found = _CLAIM_NUMBER.match(line)
        if found and int(found[1]) > last:
            last = int(found[1])
            claims.append([line])
        elif last:
            claims[-1].append(line)
        elif not _LEAD_IN.fullmatch(line):
            claims.append([line])
    return "\n".join(map(" ".join, claims))
