"""The lines of a Word file, with what Word knows of their headings and automatic numbers."""

import re
from collections.abc import Iterator
from typing import IO, Any

from lxml import etree

from msabert.notices import MsabertError
from msabert.patent.claims_text import without_deletions
from msabert.pipeline.sources.archives import check_parts, open_zip
from msabert.pipeline.sources.drafts.headings import DraftLine, ListLevel

MAX_WORD_BYTES = 2**28
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_SIGNS = {f"{_W}tab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_STYLE_DEPTH = 20
_RAISED, _STRUCK = "\x01", "\x02"
_POWER = re.compile(rf"(?<=\d){_RAISED}(?=[-−–+]?\d)")
_SYMBOL = dict(
    zip(
        b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
        b"\xa2\xa3\xa5\xae\xb3\xb4\xb8\xb9\xbb\xd6\xd7\xe5",
        "αβχδεφγηιϕκλµνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ′≤∞→≥×÷≠≈√·∑",
        strict=True,
    )
)


def word_lines(file: IO[bytes], name: str) -> list[DraftLine]:
    import docx

    with open_zip(file, name, MAX_WORD_BYTES) as archive:
        check_parts(archive, name, archive.infolist())
    try:
        return list(_lines(docx.Document(file)))
    except Exception:  # On a damaged file, the library raises errors of every kind.
        raise MsabertError(f"{name} is not a readable Word file. Save it again as .docx.") from None


def _lines(document: Any) -> Iterator[DraftLine]:
    """Tracked insertions count, and tracked deletions and struck-through text do not."""
    styles = _by(document.styles.element, "style", "styleId")
    numbering = _Numbering(document)
    body = document.element.body
    etree.strip_elements(body, f"{_W}del", f"{_W}moveFrom", f"{_W}txbxContent", _FALLBACK)
    for paragraph in filter(len, body.iter(f"{_W}p")):
        inherited = _style_chain(styles, paragraph.style)
        style = (_value(inherited[:1], "name") or "").lower()
        if re.fullmatch(r"toc \d", style):
            continue
        heading = re.fullmatch(r"title|heading (\d)", style)
        listed = numbering.level(paragraph, inherited)
        text = _POWER.sub("^", "".join(_texts(paragraph, styles))).replace(_RAISED, "")
        live = without_deletions(text.replace(_STRUCK, "[[]]"))
        # Word still counts a numbered paragraph whose text is all struck through.
        text = "(Canceled)" if listed and live != text and not re.search(r"\w", live) else live
        for line in filter(None, (" ".join(raw.split()) for raw in text.split("\n"))):
            yield DraftLine(line, level=int(heading[1] or 0) if heading else None, listed=listed)
            listed = None


def _texts(paragraph: Any, styles: dict[Any, Any]) -> Iterator[str]:
    """Without hidden text. Word stores a sign of the Symbol font as the Latin letter in its place."""
    raised = False
    for part in paragraph.iter("{*}t", f"{_W}sym", *_SIGNS):
        run, text = part.getparent(), _SIGNS.get(part.tag) or part.text or ""
        formats = [run, *_style_chain(styles, _value([run], "rPr/rStyle"))]
        if _is_on(formats, "vanish"):
            continue
        if _is_on(formats, "strike") or _is_on(formats, "dstrike"):
            yield _STRUCK
            continue
        fonts = run.find(f"{_W}rPr/{_W}rFonts")
        font = None if fonts is None else fonts.get(f"{_W}ascii")
        if part.tag == f"{_W}sym":
            font, text = part.get(f"{_W}font"), chr(int(part.get(f"{_W}char"), 16))
        if font == "Symbol":
            text = "".join(_SYMBOL.get(ord(sign) % 256, chr(ord(sign) % 256)) for sign in text)
        before, raised = raised, _value(formats, "rPr/vertAlign") == "superscript"
        yield _RAISED * (raised and not before) + re.sub("[\uf000-\uf0ff]", " ", text)


def _is_on(formats: list[Any], name: str) -> bool:
    found = next((v for f in formats if (v := f.find(f"{_W}rPr/{_W}{name}")) is not None), None)
    return found is not None and found.get(f"{_W}val") not in ("0", "false", "off")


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
