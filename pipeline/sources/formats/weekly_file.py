"""A USPTO full-text file: any number of documents end to end, recognised by their content."""

import re
from collections.abc import Iterator
from dataclasses import replace
from html.entities import html5
from itertools import islice
from typing import IO

from lxml import etree

from msabert.patent.numbers import patent_id
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.sources.formats.aps import read_aps
from msabert.pipeline.sources.formats.record import (
    MAX_DOCUMENT_BYTES,
    UnreadableError,
    require_within_limit,
)
from msabert.pipeline.sources.formats.tagged import read_st32, read_xml1, read_xml4, sgml_as_xml

_ENTITY = re.compile(rb"&(?:([A-Za-z][\w.]{0,30});|(?!#))")
# ISO 8879's Greek letters, such as `&agr;` and `&Dgr;`, in the alphabet's order. HTML lacks them.
_ISO_GREEK = "a b g d e z ee th i k l m n x o p r sf s t u ph kh ps oh"

MAX_TAGS = 3_000_000
"""The tree takes up to 300 bytes a tag, so this bounds memory where the size in bytes does not."""
HEAD_BYTES = 2**20
"""How far the first tag may lie: a DOCTYPE lists every drawing of its document."""

_READERS = {
    "us-patent-grant": read_xml4,
    "us-patent-application": read_xml4,
    "PATDOC": read_st32,
    "patent-application-publication": read_xml1,
}
_SEQUENCES = "sequence-cwu"
_TAG = re.compile(rb"<!--.*?(?:-->|\Z)|<([A-Za-z][\w.:-]*)", re.DOTALL)
_DECLARATION = re.compile(rb"<\?xml\s[^>]{0,200}>")
_NUMBER = re.compile(rb"(?:<doc-number>|<B110><DNUM><PDAT>|\nWKU  )(\w{11}(?=<)|\w{0,8})")
_APS = re.compile(rb"HHHHHT|PATN\s")


def root_tag(head: bytes) -> str | None:
    """The first element of markup; None for anything that does not begin as markup."""
    found = _root(head) if _trimmed(head).startswith(b"<") else None
    return found[1].decode() if found else None


def is_uspto(head: bytes) -> bool:
    return bool(_APS.match(_trimmed(head))) or root_tag(head) in (*_READERS, _SEQUENCES)


def read_weekly(head: bytes, rest: IO[bytes], source: str) -> Iterator[Patent | Skipped]:
    """The documents of a file whose `head` passed `is_uspto`. One at a time is in memory."""
    head = _trimmed(head)
    documents: Iterator[tuple[bytes, bool]]
    if _APS.match(head):
        # The first piece is the week's header, or empty.
        read, documents = _read_text, islice(_split(b"\n\n" + head, rest, b"\nPATN"), 1, None)
    else:
        opening = re.match(rb"<\?xml\s|<!DOCTYPE\s", head, re.IGNORECASE)
        marker = opening[0] if opening else f"<{root_tag(head)}".encode()
        read, documents = _read_markup, _split(head, rest, marker)
    for place, (content, whole) in enumerate(documents, 1):
        try:
            yield replace(read(content, whole), source=source)
        except UnreadableError as error:
            number = _NUMBER.search(content, 0, HEAD_BYTES)
            identity = patent_id("US" + number[1].decode("latin-1")) if number else None
            where = f"document {place} of {source}"
            detail = f"{where}: {error.detail}" if error.detail else where
            yield Skipped(document=identity or f"{source}#{place}", reason=error.reason, detail=detail)


def _trimmed(head: bytes) -> bytes:
    return head.removeprefix(b"\xef\xbb\xbf").lstrip()


def _root(content: bytes) -> re.Match[bytes] | None:
    return next((found for found in _TAG.finditer(content, 0, HEAD_BYTES) if found[1]), None)


def _split(head: bytes, rest: IO[bytes], marker: bytes) -> Iterator[tuple[bytes, bool]]:
    """Each document, and whether it is whole: of one past the limit only the head is kept."""
    buffer, searched, whole = bytearray(head), 1, True
    while True:
        while (end := buffer.find(marker, searched)) >= 0:
            yield bytes(memoryview(buffer)[:end]), whole and end <= MAX_DOCUMENT_BYTES
            del buffer[:end]
            searched, whole = 1, True
        block = rest.read(2**18)
        if not block:
            yield bytes(buffer), whole and len(buffer) <= MAX_DOCUMENT_BYTES
            return
        if len(buffer) > MAX_DOCUMENT_BYTES + len(marker):
            del buffer[HEAD_BYTES : -len(marker)]
            whole = False
        searched = max(1, len(buffer) - len(marker))
        buffer += block


def _read_text(content: bytes, whole: bool) -> Patent:
    require_within_limit(whole)
    return read_aps(content.decode("latin-1"))


def _read_markup(content: bytes, whole: bool) -> Patent:
    found = _root(content)
    if not found:
        raise UnreadableError("malformed XML", "it has no element")
    tag = found[1].decode()
    if tag == _SEQUENCES:
        raise UnreadableError("sequence listing")
    if tag not in _READERS:
        raise UnreadableError("not a patent document", f"its root is <{tag[:40]}>")
    require_within_limit(whole)
    if len(content) > MAX_TAGS and content.count(b"<") > MAX_TAGS:
        raise UnreadableError("too large", f"the limit is {MAX_TAGS:,} tags")
    # The DOCTYPE is cut off, so the parser never sees an entity or an address that it could follow.
    declaration = _DECLARATION.match(content)
    body = content[found.start() : content.rfind(b">") + 1]
    if _READERS[tag] is not read_xml4:
        body = with_characters(body)
    if declaration:
        body = declaration[0] + body
    elif tag == "PATDOC":
        body = sgml_as_xml(body)
    parser = etree.XMLParser(resolve_entities=False, no_network=True, collect_ids=False)
    try:
        return _READERS[tag](etree.fromstring(body, parser))
    except etree.XMLSyntaxError as error:
        raise UnreadableError("malformed XML", " ".join(error.msg.split())[:200]) from None


def with_characters(content: bytes) -> bytes:
    """Each named entity as a numeric one, and U+FFFD for an unknown name. A stray `&` is escaped."""
    return _ENTITY.sub(lambda found: _references(found[1].decode() if found[1] else "amp"), content)


def _references(name: str) -> bytes:
    name = name.removeprefix("b.")
    text = html5.get(f"{name};") or _GREEK.get(name, "\N{REPLACEMENT CHARACTER}")
    return b"".join(b"&#%d;" % ord(character) for character in text)


def _greek() -> dict[str, str]:
    first = ord("α")
    small = {name: chr(first + place) for place, name in enumerate(_ISO_GREEK.split())}
    capital = {name.upper(): letter.upper() for name, letter in small.items()}
    return {f"{name}gr": letter for name, letter in (small | capital).items()}


_GREEK = _greek()
