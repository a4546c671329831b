"""A draft in plain text, Markdown or Word, as lines that may be marked as headings."""

import re
from collections.abc import Iterator
from typing import IO, Any

from lxml import etree

from msabert.errors import MsabertError
from msabert.pipeline.documents.files import as_text, open_zip, stem, suffix
from msabert.pipeline.documents.headings import DraftLine, split_sections
from msabert.pipeline.formats.numbers import patent_id
from msabert.pipeline.formats.record import MAX_DOCUMENT_BYTES
from msabert.storage.patents import Patent

DRAFT_SUFFIXES = (".txt", ".text", ".md", ".markdown", "")
_MAX_WORD_BYTES = 2**29
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_WORD_SIGNS = {f"{_W}tab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_UNDERLINE = re.compile(r"([-=_*])(?: ?\1){2,}+|```\w*|\|[-:| ]+")
_MARKDOWN = (
    (re.compile(r"!\[[^][\n]*+\]\([^()\n]*+\)"), " "),
    (re.compile(r"\[([^][\n]*+)\]\([^()\n]*+\)"), r"\1"),
    (re.compile(r"\*\*|(?<!\w)__(?=\w)|(?<=[^\s_])__(?!\w)|`|</?su[bp]>"), ""),
    (re.compile(r"(?<![\w\\])([*_])([^\s*_][^*_\n]*+)\1(?!\w)"), r"\2"),
    (re.compile(r"(?m)^[ \t]*+(?:> ?|[-*+] )|\|"), " "),
    (re.compile(r"\\([^\w\s]|_)"), r"\1"),
)


def read_text_draft(file: IO[bytes], name: str) -> Patent:
    with as_text(file, name) as opened:
        text = opened.read(MAX_DOCUMENT_BYTES + 1)
    _check_size(len(text), name)
    markdown = suffix(name) in (".md", ".markdown")
    if markdown:
        text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text)
    return _draft(_text_lines(text, markdown), name, "draft-markdown" if markdown else "draft-text")


def read_word_draft(file: IO[bytes], name: str) -> Patent:
    import docx

    with open_zip(file, name, _MAX_WORD_BYTES) as archive:
        _check_size(archive.getinfo("word/document.xml").file_size, name)
        try:
            lines = list(_word_lines(docx.Document(file)))
        except (KeyError, ValueError, AttributeError, etree.XMLSyntaxError):
            raise MsabertError(f"{name} is not a readable Word file. Save it again as .docx.") from None
    return _draft(lines, name, "draft-word")


def _check_size(size: int, name: str) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise MsabertError(f"{name} is past the limit of {MAX_DOCUMENT_BYTES // 2**20} MB. Shorten it.")


def _draft(lines: list[DraftLine], name: str, format: str) -> Patent:
    sections = split_sections(lines)
    if not sections:
        raise MsabertError(
            f"{name} has no recognisable section. Put text under headings such as Title, Abstract, "
            "Claims and Description, each on a line of its own."
        )
    title, abstract, claims, description = sections
    return Patent(
        id=patent_id(stem(name)) or stem(name),
        title=title,
        abstract=abstract,
        claims=claims,
        description=description,
        format=format,
        source=name,
    )


def _text_lines(text: str, markdown: bool) -> list[DraftLine]:
    lines: list[DraftLine] = []
    after_text = False
    for line in (" ".join(raw.split()) for raw in text.splitlines()):
        if not line or _UNDERLINE.fullmatch(line):
            if after_text and line[:1] in ("=", "-") and lines[-1].apart and len(lines[-1].text) < 200:
                lines[-1] = DraftLine(lines[-1].text, level=1 if line[0] == "=" else 2)
            after_text = False
            continue
        hashes = re.match(r"#{1,6}(?![#\d])", line)
        line = line.strip("# ") if hashes else line
        for pattern, replacement in _MARKDOWN if markdown else ():
            line = pattern.sub(replacement, line)
        if line := " ".join(line.split()):
            lines.append(
                DraftLine(line, level=len(hashes[0]) if hashes else None, apart=not after_text)
            )
        after_text = bool(line) and not hashes
    return lines


def _word_lines(document: Any) -> Iterator[DraftLine]:
    """Tracked insertions count, and tracked deletions do not."""
    styles = {style.style_id: (style.name or "").lower() for style in document.styles}
    body = document.element.body
    etree.strip_elements(body, f"{_W}del", f"{_W}moveFrom", f"{_W}txbxContent", _FALLBACK)
    for paragraph in body.iter(f"{_W}p"):
        style = styles.get(paragraph.style, "")
        heading = re.fullmatch(r"title|heading (\d)", style)
        depth = paragraph.xpath("w:pPr/w:numPr[w:numId/@w:val!='0']/w:ilvl/@w:val")
        listed = depth == ["0"] or (not depth and style == "list number")
        parts = paragraph.iter("{*}t", *_WORD_SIGNS)
        text = "".join(_WORD_SIGNS.get(part.tag) or part.text or "" for part in parts)
        for line in filter(None, (" ".join(raw.split()) for raw in text.split("\n"))):
            yield DraftLine(line, level=int(heading[1] or 0) if heading else None, listed=listed)
            listed = False
