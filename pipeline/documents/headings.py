"""Sorting a draft's lines into the four sections, by the headings that patents usually have."""

import re
from dataclasses import dataclass

from msabert.pipeline.documents.claims_text import one_claim_a_line
from msabert.storage.patents import SECTIONS, Sections

_OF = r"(?: of(?: the)?(?: present)? (?:invention|disclosure|application))?"
_PATTERNS = {
    "title": rf"(?:invention )?title{_OF}",
    "abstract": rf"abstract{_OF}",
    "claims": r"(?:(?:patent|the|listing of(?: the)?) )?claims?|claims? set|(?:i|we|i/we) claim"
    r"|what (?:is claimed|(?:i|we) claim)(?: is)?|the invention claimed is|it is claimed",
    "description": rf"(?:description|specification|disclosure|technical field|field|background(?: art)?"
    rf"|(?:brief )?summary|prior art|related art){_OF}|(?:brief |detailed )description(?: of [\w ()]+)?"
    r"|description of [\w ()]{0,40}(?:drawings?|figures?|embodiments?|art)|best mode[\w ]*"
    r"|(?:cross[- ]references? to )?related applications?(?:\(s\))?",
}
_HEADINGS = {section: re.compile(pattern) for section, pattern in _PATTERNS.items()}
_ORNAMENT = re.compile(r"^(?:\(?\d{1,2}(?:\.\d)*[.)]?|[ivx]{1,4}[.)]|[a-h][.)]) |[*_\[\]【】]")
_PARAGRAPH_NUMBER = re.compile(r"^\[\d{3,5}\] ?")


@dataclass(frozen=True, slots=True)
class DraftLine:
    text: str
    level: int | None = None
    """Set where the file marks the line as a heading."""
    apart: bool = True
    """False where the line may be the wrapped rest of the one before."""
    listed: bool = False
    """Numbered by Word, which keeps the number out of the text."""


def split_sections(lines: list[DraftLine]) -> Sections | None:
    """None if no usual heading has text under it."""
    parts: dict[str, list[DraftLine]] = {name: [] for name in ("front", *SECTIONS)}
    section, level, recognised = "front", None, False
    for line in lines:
        heading = _heading(line)
        if heading:
            section, level = heading[0], line.level
            if heading[1]:
                parts[section].append(DraftLine(heading[1]))
                recognised = True
            elif section == "description" and _name(line.text) not in ("description", "specification"):
                parts[section].append(DraftLine(line.text, level=1))
            continue
        ends = level is not None and line.level is not None and line.level <= level
        if ends and (section != "title" or parts["title"]):
            section = "description"
        elif section == "title" and parts["title"] and (line.apart or ":" in line.text):
            section = "front"
        parts[section].append(line)
        recognised |= section != "front"
    if not recognised:
        return None
    front = _paragraphs(parts["front"])
    title = " ".join(line.text for line in parts["title"])
    if not title and parts["front"]:
        first = next((line for line in parts["front"] if line.level is not None), parts["front"][0])
        # The USPTO's own limit for a title
        if len(first.text) <= 500:
            title, front = first.text, _paragraphs([x for x in parts["front"] if x is not first])
    return (
        title,
        "\n".join(_paragraphs(parts["abstract"])),
        one_claim_a_line(_numbered(parts["claims"])),
        "\n".join(front + _paragraphs(parts["description"])),
    )


def _name(text: str) -> str:
    return _ORNAMENT.sub("", text.casefold()).strip(" .:")


def _heading(line: DraftLine) -> tuple[str, str] | None:
    """The section that a line opens, and the text after `Abstract:` on that same line."""
    # The end of a wrapped sentence, such as "claims.", is no heading.
    wrapped = line.text[0].islower() or (line.text.endswith(".") and not line.text.isupper())
    if wrapped and not line.apart and line.level is None and ":" not in line.text[:12]:
        return None
    label, _, rest = line.text.partition(":")
    name = _name(label) if len(label) < 100 else ""
    section = next((s for s, pattern in _HEADINGS.items() if pattern.fullmatch(name)), None)
    return (section, rest.strip("*_ ")) if section else None


def _paragraphs(lines: list[DraftLine]) -> list[str]:
    paragraphs: list[list[str]] = []
    goes_on = False
    for line in lines:
        text = _PARAGRAPH_NUMBER.sub("", line.text)
        if goes_on and not line.apart and text == line.text:
            paragraphs[-1].append(text)
        elif text:
            paragraphs.append([text])
        goes_on = bool(text) and line.level is None and not text.endswith((".", "!", "?"))
    return list(map(" ".join, paragraphs))


def _numbered(lines: list[DraftLine]) -> list[str]:
    """Supply the numbers that Word counts itself, or that Markdown allows to be all `1.`"""
    repeated = sum(line.text.startswith("1. ") for line in lines) > 1
    repeated &= not any(line.text.startswith("2. ") for line in lines)
    texts, count = [], 0
    for line in lines:
        starts = line.listed or (repeated and line.text.startswith("1. "))
        count += starts
        texts.append(f"{count}. {line.text.removeprefix('1. ')}" if starts else line.text)
    return texts
