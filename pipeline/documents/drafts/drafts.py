"""A draft in plain text, Markdown, Word or PDF, read into one patent."""

import re
from typing import IO

from msabert.errors import MsabertError
from msabert.notices import say, warn
from msabert.patent.numbers import patent_id
from msabert.pipeline.documents.claims import MAX_CLAIMS, check_claims
from msabert.pipeline.documents.claims_text import claim_number
from msabert.pipeline.documents.drafts.date_lines import take_dates
from msabert.pipeline.documents.drafts.headings import DraftLine, claims_of, split_sections
from msabert.pipeline.documents.drafts.line_numbers import without_line_numbers
from msabert.pipeline.documents.drafts.pdf import pdf_lines, pdf_pages
from msabert.pipeline.documents.drafts.published import read_published
from msabert.pipeline.documents.drafts.word import word_lines
from msabert.pipeline.documents.files import as_text, check_size, stem, text_encoding
from msabert.pipeline.formats.record import MAX_DOCUMENT_BYTES
from msabert.storage.patents.patents import Patent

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


def _text(file: IO[bytes], name: str) -> str:
    encoding, note = text_encoding(file, name)
    with as_text(file, name, encoding) as opened:
        text = opened.read(MAX_DOCUMENT_BYTES + 1)
    check_size(len(text), name)
    if note:
        say(f"{name}: {note}")
    return text


def _text_lines(text: str, markdown: bool) -> list[DraftLine]:
    if markdown:
        text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text)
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
