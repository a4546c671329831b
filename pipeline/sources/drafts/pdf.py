"""The lines of a PDF that holds text, without its line numbers, headers and footers."""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median_low
from typing import IO, Any, NamedTuple

from msabert.notices import MsabertError, warn
from msabert.pipeline.sources.drafts import pdf_words
from msabert.pipeline.sources.drafts.headings import DraftLine
from msabert.pipeline.sources.files import check_size
from msabert.pipeline.sources.formats.record import MAX_DOCUMENT_BYTES

MAX_SECONDS = 120
MARGIN = 0.12
"""The share of a page's height, at its top and at its foot, in which headers and footers lie."""
_PAGE_MARK = re.compile(r"(?i)^\W*\d+\W*$|\bpage \d+\W*(?:of \d+|$)|^\d+ ?(?:/|of) ?\d+$|\bdocket\b")
SCAN = (
    "is a scan: it holds pictures of pages, and no text. Give the file that it was printed from, or "
    "run text recognition (OCR) on it first."
)
_PROBLEMS = {
    pdf_words.LOCKED: "is protected by a password. Save it without one.",
    pdf_words.DAMAGED: "is a truncated or damaged PDF. Download or save it again.",
}
_TOO_LARGE = (
    f"is damaged, or past a limit for PDFs: {pdf_words.MAX_PAGES:,} pages, "
    f"{pdf_words.MAX_CHARACTERS:,} characters, {pdf_words.MAX_MEMORY_BYTES // 2**20:,} MB unpacked, "
    f"or {MAX_SECONDS} seconds to read."
)


class PlacedWord(NamedTuple):
    text: str
    left: float
    bottom: float
    right: float
    top: float


Words = list[PlacedWord]


def pdf_lines(pages: list[dict[str, Any]], name: str) -> list[DraftLine]:
    bodies = [_without_line_numbers(lines) for lines in _without_margins(pages)]
    blank = sum(not any(re.search(r"[^\W\d]{2}", text_of(line)) for line in lines) for lines in bodies)
    if blank == len(bodies):
        raise MsabertError(f"{name} {SCAN}")
    if blank:
        warn(
            f"{name}: {blank:,} of {len(bodies):,} pages hold no text. Scans and drawings are not read."
        )
    return unhyphenated(list(_draft_lines(bodies)))


def pdf_pages(file: IO[bytes], name: str) -> list[dict[str, Any]]:
    file.seek(0)
    check_size(len(content := file.read(MAX_DOCUMENT_BYTES + 1)), name)
    try:
        program = [sys.executable, "-P", pdf_words.__file__]
        done = subprocess.run(program, input=content, capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise MsabertError(f"{name} {_TOO_LARGE}") from None
    if done.returncode:
        raise MsabertError(f"{name} {_PROBLEMS.get(done.returncode, _TOO_LARGE)}")
    return list(map(json.loads, done.stdout.splitlines()))


def text_of(line: Words) -> str:
    return " ".join(word.text for word in line)


def _lines(page: dict[str, Any]) -> list[Words]:
    lines: list[Words] = []
    for word in map(PlacedWord._make, page["words"]):
        last = lines[-1][-1] if lines else None
        if (
            last
            and min(last.top, word.top) - max(last.bottom, word.bottom) > (word.top - word.bottom) / 3
        ):
            lines[-1].append(word)
        else:
            lines.append([word])
    return lines


def _without_margins(pages: list[dict[str, Any]]) -> Iterator[list[Words]]:
    """A header or footer names the page or the docket, or recurs at one height on most pages."""

    def mark(page: dict[str, Any], line: Words) -> tuple[str, float] | None:
        edge = MARGIN * (page["top"] - page["bottom"])
        outer = line[0].bottom > page["top"] - edge or line[0].top < page["bottom"] + edge
        # Only a page's number may differ, and a claim's is none.
        pattern = re.sub(r"\d+(?![\d.\]])", "0", text_of(line))
        return (pattern, line[0].bottom // 4) if outer else None

    lines = list(map(_lines, pages))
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

    text = [word for line in lines for word in line if not is_number(word)]
    left = min((word.left for word in text), default=0)
    right = max((word.right for word in text), default=0)

    def beside(word: PlacedWord) -> bool:
        if not is_number(word):
            return False
        gap = (word.top - word.bottom) / 2 if int(word.text) % 5 else 0
        return word.right < left - gap or word.left > right + gap

    kept = ([word for word in line if not beside(word)] for line in lines)
    return [line for line in kept if not all(map(is_number, line))]


def _draft_lines(pages: list[list[Words]]) -> Iterator[DraftLine]:
    """A line stands apart after a wide gap, or if its first word had room on the one before."""
    steps = [a[0].bottom - b[0].bottom for lines in pages for a, b in pairwise(lines)]
    usual = median_low([step for step in steps if step > 0] or [0])
    right = max(line[-1].right for lines in pages for line in lines)
    before: Words | None = None
    for line in (line for lines in pages for line in lines):
        word = line[0]
        apart = (
            not before
            or before[0].bottom - word.bottom > 1.25 * usual
            or before[-1].right + (word.right - word.left) + 3 * (word.top - word.bottom) < right
        )
        yield DraftLine(text_of(line), apart=apart and not word.text[0].islower())
        before = line


def unhyphenated(lines: list[DraftLine], typeset: bool = False) -> list[DraftLine]:
    """A word that is broken over two lines keeps its hyphen, unless the draft has it without one.

    In `typeset` text it loses the hyphen, unless the text has it with one.
    """
    words = {word for line in lines for word in re.findall(r"\w+(?:-\w+)?", line.text.casefold())}
    for place in range(len(lines) - 1):
        start = re.search(r"([^\W\d]+)-$", lines[place].text[-40:])
        if start and (end := re.match(r"([a-z]+)\S*", lines[place + 1].text)):
            compound = f"{start[1]}-{end[1]}".casefold() in words or start[1] in ("self", "non")
            whole = (start[1] + end[1]).casefold() in words or (typeset and not compound)
            text = lines[place].text[: -1 if whole else None]
            lines[place] = DraftLine(text + end[0], apart=lines[place].apart)
            lines[place + 1] = DraftLine(lines[place + 1].text[end.end() :].strip(), apart=False)
    return [line for line in lines if line.text]
