"""The lines of a Word file, with what Word knows of their headings and automatic numbers."""

import re
from collections.abc import Iterator
from typing import IO, Any

from lxml import etree

from msabert.errors import MsabertError
from msabert.pipeline.documents.archives import open_zip
from msabert.pipeline.documents.drafts.headings import DraftLine, ListLevel
from msabert.pipeline.documents.files import check_size

MAX_WORD_BYTES = 2**29
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_SIGNS = {f"{_W}tab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_STYLE_DEPTH = 20


def word_lines(file: IO[bytes], name: str) -> list[DraftLine]:
    import docx

    with open_zip(file, name, MAX_WORD_BYTES) as archive:
        check_size(archive.getinfo("word/document.xml").file_size, name)
    try:
        return list(_lines(docx.Document(file)))
    except Exception:  # On a damaged file, the library raises errors of every kind.
        raise MsabertError(f"{name} is not a readable Word file. Save it again as .docx.") from None


def _lines(document: Any) -> Iterator[DraftLine]:
    """Tracked insertions count, and tracked deletions do not."""
    styles = _by(document.styles.element, "style", "styleId")
    numbering = _Numbering(document)
    body = document.element.body
    etree.strip_elements(body, f"{_W}del", f"{_W}moveFrom", f"{_W}txbxContent", _FALLBACK)
    for paragraph in body.iter(f"{_W}p"):
        inherited = _style_chain(styles, paragraph.style)
        style = (_value(inherited[:1], "name") or "").lower()
        if re.fullmatch(r"toc \d", style):
            continue
        heading = re.fullmatch(r"title|heading (\d)", style)
        listed = numbering.level(paragraph, inherited)
        parts = paragraph.iter("{*}t", *_SIGNS)
        text = "".join(_SIGNS.get(part.tag) or part.text or "" for part in parts)
        for line in filter(None, (" ".join(raw.split()) for raw in text.split("\n"))):
            yield DraftLine(line, level=int(heading[1] or 0) if heading else None, listed=listed)
            listed = None


class _Numbering:
    def __init__(self, document: Any) -> None:
        related = (link for link in document.part.rels.values() if link.reltype.endswith("/numbering"))
        root = next((link.target_part.element for link in related), etree.Element("none"))
        self._lists = _by(root, "num", "numId")
        self._designs = _by(root, "abstractNum", "abstractNumId")

    def level(self, paragraph: Any, styles: list[Any]) -> ListLevel | None:
        """None unless the paragraph is numbered as a claim may be: not by a bullet, (a) or [0001]."""
        if any(
            re.search("AUTONUM|LISTNUM", code.text or "") for code in paragraph.iter(f"{_W}instrText")
        ):
            return ListLevel("field", "", 1)
        key = _value([paragraph, *styles], "pPr/numPr/numId")
        if key in (None, "0"):
            return None
        instance = self._lists.get(key)
        design = self._designs.get(_value([instance], "abstractNumId"))
        levels = _by(design, "lvl", "ilvl")
        # A level may name the style that it serves, in place of the style naming the level.
        by_style = (d for d, level in levels.items() if _value([level], "pStyle") == paragraph.style)
        depth = _value([paragraph, *styles], "pPr/numPr/ilvl") or (
            paragraph.style and next(by_style, "")
        )
        override = _by(instance, "lvlOverride", "ilvl").get(depth := depth or "0")
        definitions = [None if override is None else override.find(f"{_W}lvl"), levels.get(depth)]
        pattern = _value(definitions, "lvlText") or ""
        counts = (_value(definitions, "numFmt") or "decimal") == "decimal"
        if not counts or re.match(r"\[0*%", pattern):
            return None
        start = _value([override], "startOverride") or _value(definitions, "start") or ""
        return ListLevel(depth, pattern, int(start) if re.fullmatch("[1-9][0-9]{0,3}", start) else 1)


def _by(parent: Any, tag: str, key: str) -> dict[Any, Any]:
    return (
        {}
        if parent is None
        else {child.get(_W + key): child for child in parent.iterchildren(_W + tag)}
    )


def _value(elements: list[Any], path: str) -> str | None:
    """The first that any of the elements has."""
    steps = "/".join(_W + step for step in path.split("/"))
    found = (element.find(steps) for element in elements if element is not None)
    return next((element.get(f"{_W}val") for element in found if element is not None), None)


def _style_chain(styles: dict[Any, Any], key: str | None) -> list[Any]:
    chain: list[Any] = []
    while key and key in styles and len(chain) < _STYLE_DEPTH:
        chain.append(styles[key])
        key = _value(chain[-1:], "basedOn")
    return chain
