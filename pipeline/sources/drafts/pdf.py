"""The lines of a PDF in one column, without its line numbers, headers and footers."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median_low

from msabert.notices import MsabertError, warn
from msabert.pipeline.sources.drafts.headings import DraftLine
from msabert.pipeline.sources.drafts.mending import Mender
from msabert.pipeline.sources.drafts.pdf_pages import Page, PlacedWord, Words, text_of

MARGIN = 0.12
"""The share of a page's height, at its top and at its foot, in which headers and footers lie."""
SCAN = (
    "is a scan: it holds pictures of pages, and no text. Give the file that it was printed from, or "
    "run text recognition (OCR) on it first."
)
_PAGE_MARK = re.compile(
    r"(?i)^\W*\d+\W*$|\bpage \d+\W*(?:of \d+|$)|^\d+ ?(?:/|of) ?\d+$|\bdocket\b"
    r"|^(?:WO ?[\d /]{7,}.{0,6})?(?:PCT/[\w /]{9,18})?$|^EP \d \d{3} \d{3} [AB]\d$"
)


def pdf_lines(pages: list[Page], name: str) -> list[DraftLine]:
    bodies = text_alone(pages, list(map(_lines, pages)))
    blank = sum(not any(re.search(r"[^\W\d]{2}", text_of(line)) for line in lines) for lines in bodies)
    if blank == len(bodies):
        raise MsabertError(f"{name} {SCAN}")
    if blank:
        warn(
            f"{name}: {blank:,} of {len(bodies):,} pages hold no text. Scans and drawings are not read."
        )
    lines = list(draft_lines(bodies))
    return Mender([line.text for line in lines]).lines(lines)


def text_alone(pages: list[Page], lines: list[list[Words]]) -> list[list[Words]]:
    """Each page's lines without headers, footers and line numbers."""
    return list(map(_without_line_numbers, _without_margins(pages, lines)))


def _lines(page: Page) -> list[Words]:
    lines: list[Words] = []
    for word in page.words:
        last = lines[-1][-1] if lines else None
        if last and abs(last.base - word.base) < 0.6 * max(last.height, word.height):
            lines[-1].append(word)
        else:
            lines.append([word])
    return lines


def _without_margins(pages: list[Page], lines: list[list[Words]]) -> Iterator[list[Words]]:
    """A header or footer names the page or the docket, or recurs at one height on most pages."""

    def mark(page: Page, line: Words) -> tuple[str, float] | None:
        edge = MARGIN * (page.top - page.bottom)
        if page.bottom + edge - line[0].height <= line[0].base <= page.top - edge:
            return None
        # Only a page's number may differ, and a claim's is none.
        return re.sub(r"\d+(?![\d.\]])", "0", text_of(line)), line[0].base // 4

    marks = [[mark(page, line) for line in some] for page, some in zip(pages, lines, strict=True)]
    counts = Counter(found for some in marks for found in set(some))
    for some, marked in zip(lines, marks, strict=True):
        yield [
            line
            for line, found in zip(some, marked, strict=True)
            if not found
            or not (counts[found] > max(1, len(pages) / 3) or _PAGE_MARK.search(text_of(line)))
        ]


def _without_line_numbers(lines: list[Words]) -> list[Words]:
    """They stand alone on a line, or to the left or right of all other text."""

    def is_number(word: PlacedWord) -> bool:
        return word.text.isdecimal() and len(word.text) < 5

    lines = [line for line in lines if not all(map(is_number, line))]
    left = min((next(w.left for w in line if not is_number(w)) for line in lines), default=0)
    right = max((next(w.right for w in line[::-1] if not is_number(w)) for line in lines), default=0)

    def beside(word: PlacedWord) -> bool:
        gap = word.height / 2 if int(word.text) % 5 else 0
        return word.right < left - gap or word.left > right + gap

    return [
        [word for word in line if not (is_number(word) and beside(word))]
        if is_number(line[0]) or is_number(line[-1])
        else line
        for line in lines
    ]


def draft_lines(pages: list[list[Words]]) -> Iterator[DraftLine]:
    """A line stands apart after a wide gap, or if its first word had room on the one before."""
    steps = [a[0].base - b[0].base for lines in pages for a, b in pairwise(lines)]
    usual = median_low([step for step in steps if step > 0] or [0])
    right = max((line[-1].right for lines in pages for line in lines), default=0)
    before: Words | None = None
    for line in (line for lines in pages for line in lines):
        word = line[0]
        apart = (
            not before
            or before[0].base - word.base > 1.25 * usual
            or before[-1].right + (word.right - word.left) + 3 * word.height < right
        )
        yield DraftLine(text_of(line), apart=apart and not word.text[0].islower())
        before = line
