"""Cut a section into passages: whole sentences, claims or clauses where it has them."""

import re

_BREAK = re.compile(r"\n\s*|(?<=[.;:?!])\s+|(?<=[。；？！])\s*")
_ABBREVIATION = re.compile(r"(?:^|[\s(])(?:\d{1,3}|figs?|nos?|pat|ser|e\.g|i\.e|u\.s|al|vs)\.\Z", re.I)
_LONGEST_ABBREVIATION = 6


def split_passages(text: str, start: int, stop: int, size: int) -> list[tuple[int, int]]:
    """Spans that cover `text[start:stop]` without gaps.

    Each ends at the first break after `size` characters. Without a break in four times that length,
    it ends at a space.
    """
    spans = []
    while start < stop:
        end = _end(text, start, stop, size)
        if stop - end < size // 2:
            end = stop
        spans.append((start, end))
        start = end
    return spans


def _end(text: str, start: int, stop: int, size: int) -> int:
    limit = min(stop, start + 4 * size)
    for found in _BREAK.finditer(text, min(start + size, limit), limit):
        before = text[max(0, found.start() - _LONGEST_ABBREVIATION) : found.start()]
        if "\n" in found.group() or not _ABBREVIATION.search(before):
            return found.end()
    if limit == stop:
        return stop
    return text.rfind(" ", start + size, start + 2 * size) + 1 or limit
