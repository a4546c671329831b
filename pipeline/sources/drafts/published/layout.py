"""From placed words to lines and columns."""

import re
from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter

import numpy as np

from msabert.pipeline.sources.drafts.headings import DraftLine
from msabert.pipeline.sources.drafts.mending import tidied
from msabert.pipeline.sources.drafts.pdf_pages import Page, PlacedWord, Words, text_of

HEAD = 0.14
"""The share of a page's height in which its running head lies."""
GUTTER = np.linspace(0.42, 0.58, 97)
"""Where the gap between two columns may lie, as shares of the page's width."""
_LINE_NUMBER, _MISREAD_NUMBER = re.compile("5|[1-7][05]"), re.compile(r"(?!\d?[.,;:()]$)..?")
_LEFT, _BASE = attrgetter("left"), attrgetter("base")


def in_usual_size(page: Page) -> Page:
    """Distances here are those of Letter or A4. Some scanners give a page a point for each pixel."""
    longer = max(page.top - page.bottom, page.right - page.left)
    if 700 < longer < 900 or longer <= 0:
        return page
    scale = 820 / longer
    words = [PlacedWord(word.text, *(scale * x for x in word[1:])) for word in page.words]
    return Page(words, *(scale * x for x in page[1:]))


def lines_of(words: Words) -> list[Words]:
    """From top to bottom, whatever their order in the file."""
    lines: list[Words] = []
    line, lowest = Words(), float("inf")
    for word in sorted(words, key=_BASE, reverse=True):
        if word.base > lowest:
            line.append(word)
        else:
            lines.append(line := [word])
            lowest = word.base - 0.45 * min(max(word.height, 10), 12)
    for line in lines:
        line.sort(key=_LEFT)
        # Recognition sometimes reads a word twice.
        line[1:] = [b for a, b in pairwise(line) if a.text != b.text or b.left > (a.left + a.right) / 2]
    return lines


def texts_of(lines: list[Words]) -> list[str]:
    return tidied("\n".join(map(text_of, lines))).split("\n") if lines else []


def head_of(page: Page) -> list[Words]:
    """The first lines, as far as they lie where a running head does."""
    limit = page.top - HEAD * (page.top - page.bottom)
    return lines_of([word for word in page.words if word.base > limit])[:3]


def columns_of(words: Words, page: Page) -> tuple[list[Words], list[Words]]:
    """Without the line numbers in the gutter, however they were recognised."""
    places = page.left + (page.right - page.left) * GUTTER
    first, last = float(places[0]), float(places[-1])
    near = [word for word in words if word.right > first and word.left < last and len(word.text) > 2]
    starts, ends = np.sort([word.left for word in near]), np.sort([word.right for word in near])
    crossings = np.searchsorted(starts, places) - np.searchsorted(ends, places)
    borders = np.flatnonzero(np.diff(crossings == crossings.min(), prepend=False, append=False))
    start, stop = max(borders.reshape(-1, 2), key=lambda run: run[1] - run[0])
    start, stop = float(places[start]), float(places[stop - 1])
    if stop - start < 24:
        middle = (start + stop) / 2
    elif start > first + 18 and np.count_nonzero(np.abs(ends - start) < 2) > 5:
        # The right column is short or set in, and the left one is flush with the gutter.
        middle = start + 8
    else:
        middle = min(max((first + last) / 2, start + 8), stop - 8)
    low, high = max(start - 2, middle - 12), min(stop + 2, middle + 12)
    left: Words = []
    right: Words = []
    for word in words:
        offset = (word.left + word.right) / 2 - middle
        if word.left > low and word.right < high:
            # A little off the middle, a short word such as "I" may well start a line.
            number = _MISREAD_NUMBER if abs(offset) < 5 else _LINE_NUMBER
            if number.fullmatch(word.text):
                continue
        (right if offset > 0 else left).append(word)
    return lines_of(left), lines_of(right)


def column_lines(column: list[Words]) -> Iterator[DraftLine]:
    """A paragraph starts with an indent, or after a gap or a short line."""
    right = max((line[-1].right for line in column), default=0)
    before = None
    for line, text in zip(column, texts_of(column), strict=True):
        word = line[0]
        apart = not text[0].islower() and (
            not before
            or before[-1].right < right - 40
            or before[0].base - word.base > 16
            or abs(word.left - before[0].left) > 4
        )
        yield DraftLine(text, None, apart and bool(before))
        before = line


def block_from(first: Words, words: Words) -> list[Words]:
    """The lines of the paragraph that starts with `first`, without a drawing's labels beside it."""
    block, left, right = [first], first[0].left, first[-1].right
    size, step = first[-1].height, 1.9 * first[-1].height
    for line in lines_of([word for word in words if word.base < first[0].base - size / 2]):
        if block[-1][0].base - line[0].base > step:
            break
        runs = [run for run in runs_of(line) if run[0].left < right and run[-1].right > left + 2]
        if own := [word for run in runs for word in run]:
            block.append(own)
    return block


def runs_of(line: Words) -> list[Words]:
    """The parts of a line that wide gaps keep apart."""
    runs = [line[:1]]
    for word in line[1:]:
        if word.left - runs[-1][-1].right > 1.5 * word.height:
            runs.append([])
        runs[-1].append(word)
    return runs
