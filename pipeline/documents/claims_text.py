"""Text that a user typed or exported, in the shape that the USPTO's has."""

import re
from collections.abc import Iterable, Iterator

_RANGE = r"(\d{1,4})(?:\.? ?[-–] ?(\d{1,4}))?"
_CLAIM_NUMBER = re.compile(rf"\[?(?:claim )?{_RANGE}(?: ?[.):\]](?!\d)|$)", re.IGNORECASE)
# A number after the end of a sentence, where an export has run its claims together
_RUN_ON = re.compile(rf"(?<=[.):|])(?<!(?i:fig|.no)[.:]) (?={_RANGE} ?\. ?[A-Z(])")
_LEAD_IN = re.compile(r"(?:what|the invention|i claim|we claim)\b.{0,60}:|claims?:?", re.IGNORECASE)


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
