"""A draft in plain text, Markdown, Word or PDF, read into one patent."""

import re
from datetime import date
from typing import IO

from msabert.notices import MsabertError, warn
from msabert.patent.claims import MAX_CLAIMS, check_claims
from msabert.patent.claims_text import claim_number, without_deletions
from msabert.patent.numbers import patent_id
from msabert.patent.record import Patent
from msabert.pipeline.sources.archives import open_zip
from msabert.pipeline.sources.drafts.headings import DraftLine, claims_of, split_sections
from msabert.pipeline.sources.drafts.pdf import SCAN, pdf_lines
from msabert.pipeline.sources.drafts.pdf_pages import pdf_pages
from msabert.pipeline.sources.drafts.published.reader import read_published
from msabert.pipeline.sources.drafts.word import word_lines
from msabert.pipeline.sources.files import as_text, check_size, stem, text_encoding
from msabert.pipeline.sources.formats.record import MAX_DOCUMENT_BYTES
from msabert.pipeline.sources.tables.values import parse_date

_LEADING = re.compile(r"\s*(\d{1,4})(\s+|$)")


COVER_LINES = 20
"""Only among the first lines is a bare `Filed:` the draft's own, and not that of a cited patent."""
_LINE = re.compile(
    r"(?:(?:earliest|effective|claimed|us) )?"
    r"(?:(?:date of )?(?P<kind>priority|filing|publication|filed|published)(?P<date> date)?)"
    r"(?: claimed)?(?: ?[:=–—-] ?| |$)(?P<value>.{0,100})",
    re.IGNORECASE,
)
_KINDS = {"filed": "filing", "published": "publication"}
_REMARK = re.compile(r" ?[(;\[].*|\.$")

DRAFT_SUFFIXES = (".txt", ".text", ".md", ".markdown", "")
_CONTENTS_ENTRY = re.compile(r"(?:[-*+] |[\d.]+ )?\[[^][]*+\]\(#[^()]*+\)")
_BOLD = re.compile(r"(\*\*|__)[^*_]++\1:?")
_UNDERLINE = re.compile(r"([-=_*])(?: ?\1){2,}+|```\w*|\|[-:| ]+")
_MARKDOWN = (
    (re.compile(r"!\[[^][\n]*+\]\([^()\n]*+\)"), " "),
    (re.compile(r"\[([^][\n]*+)\]\([^()\n]*+\)"), r"\1"),
    (re.compile(r"\*\*|(?<!\w)__(?=\w)|(?<=[^\s_])__(?!\w)|`|</?su[bp]>"), ""),
    (re.compile(r"(?<![\w\\])([*_])([^\s*_][^*_\n]*+)\1(?!\w)"), r"\2"),
    (re.compile(r"(?m)^[ \t]*+(?:> ?|[-*+] )|\|"), " "),
    (re.compile(r"\\([^\w\s]|_)"), r"\1"),
)


def read_draft(file: IO[bytes], name: str, kind: str) -> Patent:
    """`kind` is `text`, `markdown`, `word` or `pdf`."""
    if kind == "pdf":
        if published := read_published(pages := pdf_pages(file, name), name):
            check_claims(published.claims, name)
            return published
        lines = pdf_lines(pages, name)
    else:
        lines = (
            word_lines(file, name)
            if kind == "word"
            else _text_lines(_text(file, name), kind == "markdown")
        )
    if sum(map(bool, map(claim_number, (line.text for line in lines)))) > 10 * MAX_CLAIMS:
        raise MsabertError(f"{name} is past the limit of {MAX_CLAIMS:,} claims. Shorten it.")
    lines, dates = take_dates(lines, name)
    sections = split_sections(lines, name)
    if not sections and kind == "word" and _is_scanned(file, name, lines):
        raise MsabertError(f"{name} {SCAN}")
    if not sections:
        raise MsabertError(
            f"{name} has no recognisable section. Put text under headings such as Title, Abstract, "
            "Claims and Description, each on a line of its own."
        )
    title, abstract, claims, description = sections
    check_claims(claims, name)
    if missing := [part for part, text in (("claims", claims), ("abstract", abstract)) if not text]:
        warn(
            f"{name}: found no {' and no '.join(missing)}. Each section needs its heading, such as "
            f"{missing[0].capitalize()}, on a line of its own."
        )
    return Patent(
        id=patent_id(stem(name)) or stem(name),
        title=title,
        abstract=abstract,
        claims=claims,
        description=description,
        priority_date=dates.get("priority_date"),
        filing_date=dates.get("filing_date"),
        publication_date=dates.get("publication_date"),
        format=f"draft-{kind}",
        source=name,
    )


def typed_claims(text: str, name: str) -> str:
    """Claims from a box of a page, a claim on each line."""
    check_claims(claims := claims_of(_text_lines(text, False), [], name), name)
    return claims


def _is_scanned(file: IO[bytes], name: str, lines: list[DraftLine]) -> bool:
    """Whether a Word file has pictures, and no more than a caption for each."""
    with open_zip(file, name) as archive:
        pictures = sum("media/" in part for part in archive.namelist())
    return sum(len(line.text.split()) for line in lines) < 20 * pictures


def _text(file: IO[bytes], name: str) -> str:
    encoding = text_encoding(file)
    with as_text(file, name, encoding) as opened:
        text = opened.read(MAX_DOCUMENT_BYTES + 1)
    check_size(len(text), name)
    return text


def _text_lines(text: str, markdown: bool) -> list[DraftLine]:
    if markdown:
        text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text)
    text = without_deletions(text)
    lines: list[DraftLine] = []
    after_text = False
    for line in (" ".join(raw.split()) for raw in without_line_numbers(text.splitlines())):
        if markdown and _CONTENTS_ENTRY.fullmatch(line):
            continue
        if not line or _UNDERLINE.fullmatch(line):
            if after_text and line[:1] in ("=", "-") and lines[-1].apart and len(lines[-1].text) < 200:
                lines[-1] = DraftLine(lines[-1].text, level=1 if line[0] == "=" else 2)
            after_text = False
            continue
        hashes = re.match(r"#{1,6}(?![#\d])", line)
        line = line.strip("# ") if hashes else line
        bold = bool(_BOLD.fullmatch(line))
        for pattern, replacement in _MARKDOWN if markdown else ():
            line = pattern.sub(replacement, line)
        if line := " ".join(line.split()):
            level = len(hashes[0]) if hashes else None
            lines.append(DraftLine(line, level, apart=bold or not after_text))
        after_text = bool(line) and not hashes and not bold
    return lines


def take_dates(lines: list[DraftLine], name: str) -> tuple[list[DraftLine], dict[str, date]]:
    """The other lines, and the dates by a `Patent`'s field. Of several, the earliest counts."""
    dates: dict[str, date] = {}
    taken: set[int] = set()
    for place, line in enumerate(lines):
        found = _LINE.fullmatch(line.text.strip("*_ "))
        if not found or (line.text[0].islower() and not line.apart and ":" not in line.text):
            continue
        named = found["date"] or line.text.lower().startswith("date of")
        if not named and place >= COVER_LINES:
            continue
        # In a table, or under a heading, the date has a line of its own.
        below = not found["value"] and place + 1 < len(lines)
        value = _REMARK.sub("", lines[place + 1].text if below else found["value"]).strip("*_ ")
        # Five digits would be read as a spreadsheet's count of days.
        if len(value) > 5 and (day := parse_date(value, None, name, past=True)):
            kind = found["kind"].lower()
            field = f"{_KINDS.get(kind, kind)}_date"
            dates[field] = min(day, dates.get(field, day))
            taken |= {place, place + below}
        elif named and ":" in line.text and re.search(r"\d", value):
            warn(f"{name}: found no date in {line.text[:60]!r}. Write it as YYYY-MM-DD.")
    return [line for place, line in enumerate(lines) if place not in taken], dates


def without_line_numbers(lines: list[str]) -> list[str]:
    """A number counts if it rises with the lines, empty ones counted or not."""
    filled = [at for at, line in enumerate(lines) if line.strip()]
    found = {at: number for at in filled if (number := _LEADING.match(lines[at]))}
    values = {at: int(number[1]) for at, number in found.items()}
    step = 1 if len(found) > max(8, 0.9 * len(filled)) else 5
    linked: set[int] = set()
    for order in (range(len(lines)), filled):
        for first, second in zip(order, order[step:], strict=False):
            if (
                first in values
                and values[first] % step == 0
                and values.get(second) == values[first] + step
            ):
                linked |= {first, second}
    apart = {at for at, number in found.items() if values[at] % step == 0 and number[2] != " "}
    if not (linked & apart or len(linked) > 2):
        return lines
    return [
        line[found[at].end() :] if at in linked or at in apart else line
        for at, line in enumerate(lines)
    ]
