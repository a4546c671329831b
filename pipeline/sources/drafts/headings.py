"""Sorting a draft's lines into the four sections, by the headings that patents usually have."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from msabert.notices import warn
from msabert.patent.claims_text import CANCELLED, claim_number, parse_claims
from msabert.patent.record import SECTIONS, Sections

_OF = r"(?: of(?: the)?(?: present)? (?:invention|disclosure|application))?"
_PATTERNS = {
    "title": rf"(?:invention )?title{_OF}",
    "abstract": rf"abstract{_OF}",
    "claims": r"(?:(?:patent|the|listing of(?: the)?|set of) )?claims?|claims? (?:set|listing)"
    r"|(?:i|we|i/we) claim|what (?:is claimed|(?:i|we) claim)(?: is)?|the invention claimed is"
    r"|it is claimed|amendments? to the claims",
    "description": rf"(?:description|specification|disclosure|technical field|field|background(?: art)?"
    rf"|(?:brief )?summary|prior art|related art){_OF}|(?:brief |detailed )description(?: of [\w ()]+)?"
    r"|description of [\w ()]{0,40}(?:drawings?|figures?|embodiments?|art)|best mode[\w ]*"
    r"|(?:cross[- ]references? to )?related applications?(?:\(s\))?",
}
_HEADINGS = {section: re.compile(pattern) for section, pattern in _PATTERNS.items()}
_ORNAMENT = re.compile(
    r"^(?:\(?\d{1,2}(?:\.\d)*[.)]?|[ivx]{1,4}[.)]|[a-h][.)]|(?:part|section) \w{1,4}[.:]?(?: [-–—])?) "
    r"|[*_\[\]【】]"
)
# Colons that do not part a heading from its text
_INNER_COLON = re.compile(r"(?i)^(?:part|section) \w{1,4}: |(?<=\()[^():]{0,60}:[^()]{0,60}(?=\)$)")
# A dash that does the work of a colon. A few words after "Abstract" are only a remark.
_DASH = re.compile(r"(?i)^(title[\w ]{0,20}?|abstract(?=(?:\S* ){5}))(?: [-–—] |—)")
# Words that leave a heading's meaning as it is: a remark after it, or one of these before or after it
_QUALIFIER = (
    r"(?:draft|proposed|preliminary|provisional|amended|revised|final|current|new|sample|example"
    r"|exemplary|illustrative|representative|suggested|informal|independent|dependent|method|system"
    r"|apparatus|device|patent|technical|us|and|section|as filed|as amended|v(?:ersion )?\d[\d.]*)"
)
_EXTRA_WORDS = re.compile(rf" ?\(.*| [-–—/] .*|—.*|, .*|^(?:{_QUALIFIER} )+|(?: {_QUALIFIER})+$")
_COVER_WORD = (
    r"(?:u\.? ?s\.?|united|states|uspto|in|the|and|of|for|a|patent|trademark|office|letters|non-?|pct"
    r"|provisional|utility|design|international|application|draft|specification|invention|disclosure"
    r"|form|cover|sheet|page|confidential|privileged|attorney|client|work|product|complete|document)"
)
_COVER = re.compile(rf"(?:{_COVER_WORD}\b[\s.,:&/–—-]*+)++(?:\([^()]*+\)|under .*)?", re.IGNORECASE)
_COVER_BEFORE_TITLE = re.compile(
    r"(.{0,80}?(?:application|draft|patent))(?::| [-–—]) (.+)", re.IGNORECASE
)
_FORM_LINE = re.compile(
    r"(?:(?:first |named )*inventor|applicant|assignee|author|(?:filing )?date|filed|status|version"
    r"|keyword|word count|prepared (?:by|for)|entity)s?(?:\(s\))?(?: \w+)? ?:"
    r"|(?:attorney |atty\.? )?docket\b|(?:application|serial|customer) (?:no\b|number)",
    re.IGNORECASE,
)
_CLAIM_LIKE = re.compile(r"(?i)\b(?:compris|consist|wherein|characteri[sz]ed|claim \d)")
_JOINING = re.compile(r"(?i)\b(?:an?|the|of|for|and|or|with|in|to|by|that|is|having|using)$")
_JOINED = re.compile(r"(?i)(?:for|and|or|of|with|in|to|by|that|having|using|comprising)\b")
_CLAIM_RANGE = re.compile(r"(?i)(?:\w+ ){0,3}\(?claims (\d+) ?(?:[-–—,&]|to|through|and) ?\d+\)?(.*)")
_NAMED_CLAIM = re.compile(r"(?i)((?:\w+ )?claim \d+)(?:[.:]| ?[-–—]) ?(?!(?:an?|the) )(\S.*)")
_PARAGRAPH_NUMBER = re.compile(r"^\[\d{3,5}\] ?")


class ListLevel(NamedTuple):
    """How Word numbers a paragraph. It keeps the number itself out of the text."""

    depth: str
    pattern: str
    start: int


@dataclass(frozen=True, slots=True)
class DraftLine:
    text: str
    level: int | None = None
    """Set where the file marks the line as a heading."""
    apart: bool = True
    """False where the line may be the wrapped rest of the one before."""
    listed: ListLevel | None = None


def split_sections(lines: list[DraftLine], name: str) -> Sections | None:
    """None if no usual heading has text under it."""
    lines = _with_claims_heading(lines)
    parts: dict[str, list[DraftLine]] = {name: [] for name in ("front", *SECTIONS)}
    section, level, recognised = "front", None, False
    cells = _false_claims_headings(lines)
    for place, (line, after) in enumerate(zip(lines, [*lines[1:], None], strict=False)):
        among_claims = section == "claims" and re.search(r"(?i)claims? \d", line.text[:40])
        heading = None if among_claims or place in cells else _heading(line)
        if among_claims and after:
            if _heads_a_range(line, after):
                continue
            line = _without_label(line, after)
        if section == "front" and _is_cover(line, heading, after):
            continue
        if heading and heading[0] == "title" and parts["title"]:
            heading = None
        if heading:
            # A heading among the claims, such as "Dependent claims", leaves their level as it is.
            level = level if section == heading[0] == "claims" else line.level
            section = heading[0]
            if heading[1]:
                parts[section].append(DraftLine(heading[1]))
                recognised = True
            elif section == "description" and _name(line.text) not in ("description", "specification"):
                parts[section].append(DraftLine(line.text, level=1))
            continue
        if section in ("abstract", "claims") and _is_unknown_heading(line, parts[section]):
            if section == "claims" and after and _goes_on(parts["claims"], after):
                continue
            section, line = "description", DraftLine(line.text, level=1)
        ends = level is not None and line.level is not None and line.level <= level
        ends &= not (
            section == "claims"
            and re.search(r"(?i)claim \d", line.text)
            and bool(claim_number(line.text))
        )
        if ends and (section != "title" or parts["title"]):
            section = "description"
        elif section == "title" and parts["title"]:
            ended = line.apart and not _title_has_second_paragraph(parts["title"][-1], line)
            section = "front" if ended or ":" in line.text else section
        parts[section].append(line)
        recognised |= section != "front"
    if not recognised:
        return None
    title, front = " ".join(line.text for line in parts["title"]), parts["front"]
    if not title:
        title, front = _first_line(front)
    return (
        title,
        "\n".join(paragraphs_of(parts["abstract"])),
        claims_of(parts["claims"], parts["description"], name),
        "\n".join(paragraphs_of(front) + paragraphs_of(parts["description"])),
    )


def claims_of(lines: list[DraftLine], description: list[DraftLine], name: str) -> str:
    """Says how many it read, and where it stopped, if there may be more."""
    found = parse_claims(_numbered(lines), [line.apart for line in lines])
    count, due = len(found.claims), found.claims[-1].last + 1 if found.claims else 0
    later = (
        line.text
        for line in description
        if claim_number(line.text) == due and _CLAIM_LIKE.search(line.text)
    )
    if stop := next(later, found.stopped_at.strip("* ")):
        warn(
            f"{name}: read {count:,} claim{'s' if count != 1 else ''}, and stopped at {stop[:60]!r}.",
            topic="claims",
        )
    elif count > 1 and not found.claims[0].mark:
        warn(
            f"{name}: read {count:,} claims by their full stops, as they have no numbers. Number them.",
            topic="claims",
        )
    return str(found)


def _with_claims_heading(lines: list[DraftLine]) -> list[DraftLine]:
    """Claims without a heading are known by their wording, at the top or where claim 1 is cited."""
    sections = [heading[0] for line in lines if (heading := _heading(line))]
    if "claims" in sections:
        return lines
    cited = next((n for n, line in enumerate(lines) if re.search(r"(?i)\w claim 1\b", line.text)), -1)
    for place, line in reversed(list(enumerate(lines[: max(cited + 1, 2)]))):
        start = " ".join(each.text for each in lines[place : place + 3])
        numbered = claim_number(line.text) == 1 or (
            line.listed and not (place and lines[place - 1].listed)
        )
        bare = not (place or sections) and re.match(r"An? [^.]{0,200}\b(?:compris|consist)", start)
        if bare or (numbered and _CLAIM_LIKE.search(start) and (cited >= 0 or not sections)):
            return [*lines[:place], DraftLine("Claims"), *lines[place:]]
    return lines


def _false_claims_headings(lines: list[DraftLine]) -> set[int]:
    """Where `Claims` heads no claim, as in a table's cell, while elsewhere it does."""
    headings = [(place, found) for place, line in enumerate(lines) if (found := _heading(line))]
    ends = [*(place for place, _ in headings[1:]), len(lines)]
    has_claims = {
        place: bool(rest)
        or any(_may_open_claim(line) for line in lines[place + 1 : min(end, place + 6)])
        for (place, (section, rest)), end in zip(headings, ends, strict=False)
        if section == "claims"
    }
    if not any(has_claims.values()):
        return set()
    # One that leads straight to another, such as "We claim:", is a heading all the same.
    return {place for place, has in has_claims.items() if not has and place + 1 not in has_claims}


def _may_open_claim(line: DraftLine) -> bool:
    numbered = not line.text.isdigit() and claim_number(line.text)
    return bool(line.listed or numbered or _CLAIM_LIKE.search(line.text))


def _heads_a_range(line: DraftLine, after: DraftLine) -> bool:
    """Such as `Claims 9-13: Materials`, above claim 9."""
    found = _CLAIM_RANGE.fullmatch(line.text)
    if not found or CANCELLED.match(found[2]) or not (line.apart or line.level is not None):
        return False
    return bool(after.listed or claim_number(after.text) == int(found[1]) or after.text[:3] == "1. ")


def _without_label(line: DraftLine, after: DraftLine) -> DraftLine:
    """`Claim 2: Method Claim` as `Claim 2`, if the claim's own words start on the next line."""
    found = _NAMED_CLAIM.fullmatch(line.text)
    if not found or CANCELLED.match(found[2]) or not _is_short(DraftLine(found[2])):
        return line
    opens = after.text[0].isupper() and not claim_number(after.text) and after.level is None
    is_label = line.level is not None or (re.match(r"(?:An?|The) ", after.text) and found[2][-1] != ":")
    return replace(line, text=found[1]) if opens and is_label else line


def _name(text: str) -> str:
    return _ORNAMENT.sub("", text.casefold()).strip(" .:")


def _heading(line: DraftLine) -> tuple[str, str] | None:
    """The section that a line opens, and the text after `Abstract:` on that same line."""
    # The end of a wrapped sentence, such as "claims.", is no heading.
    sentence = line.text[0].islower() or (line.text.endswith(".") and not line.text.isupper())
    if sentence and not line.apart and line.level is None and ":" not in line.text[:12]:
        return None
    label, _, rest = _INNER_COLON.sub("", _DASH.sub(r"\1: ", line.text)).partition(":")
    names = [_name(label)] if len(label) < 100 else []
    if names and (line.level is not None or label.isupper() or (line.apart and (rest or not sentence))):
        # After a comma, only a line that is surely a heading has a mere remark.
        bare = _EXTRA_WORDS.sub("", _EXTRA_WORDS.sub("", names[0]))
        sure = line.level is not None or label.partition(",")[0].isupper() or "," not in label
        names += [bare] if sure and bare != "claim" else []
    section = next((s for n in names for s, pattern in _HEADINGS.items() if pattern.fullmatch(n)), None)
    return (section, rest.strip("*_ ")) if section else None


def _is_short(line: DraftLine) -> bool:
    """Whether a line reads as a heading or a title does."""
    text = line.text
    return len(text) < 100 and len(text.split()) <= 10 and not text.endswith((".", ";", ",", "!", "?"))


def _is_cover(line: DraftLine, heading: tuple[str, str] | None, after: DraftLine | None) -> bool:
    """A line that says what kind of paper this is. `Specification` may also head the description."""
    if len(line.text) > 120 or not _COVER.fullmatch(line.text.strip("*_[] ")):
        return False
    return not heading or (not heading[1] and after is not None and _is_short(after))


def _is_unknown_heading(line: DraftLine, before: list[DraftLine]) -> bool:
    """A heading by its form, after the abstract or a claim has come to its end."""
    if not before or claim_number(line.text) or line.listed:
        return False
    ended = before[-1].text.rstrip("\"”')").endswith(".")
    start = _ORNAMENT.sub("", line.text[:20])[:1]
    looks = _is_short(line) and start.isupper() and (line.apart or line.text.isupper())
    return ended and (line.level is not None or looks or bool(_FORM_LINE.match(line.text)))


def _goes_on(claims: list[DraftLine], line: DraftLine) -> bool:
    """Whether the claims go on with this line, so that the heading before it only groups them."""
    listed = line.listed is not None and line.listed[:2] == (claims[0].listed or ())[:2]
    return listed or (claim_number(line.text) or 0) > 1


def _first_line(front: list[DraftLine]) -> tuple[str, list[DraftLine]]:
    """The title among the lines above the first heading, and the rest of them."""
    places = [place for place, line in enumerate(front) if not _FORM_LINE.match(line.text)]
    start = next(
        (place for place in places if front[place].level is not None), min(places, default=None)
    )
    # The USPTO's own limit for a title
    if start is None or len(front[start].text) > 500:
        return "", front
    end = start + 1
    while end in places[:9] and _title_goes_on(*front[end - 1 : end + 1]):
        end += 1
    title = " ".join(line.text for line in front[start:end])
    found = _COVER_BEFORE_TITLE.fullmatch(title)
    return found[2] if found and _COVER.fullmatch(found[1]) else title, front[:start] + front[end:]


def _title_has_second_paragraph(before: DraftLine, line: DraftLine) -> bool:
    """It shows by a word that joins the two, by capitals throughout, or by Word's style Title."""
    if before.text.endswith(".") or line.text.endswith(".") or len(line.text) > 200:
        return False
    if re.match(r"(?i)by\b", line.text) or ":" in line.text or _COVER.fullmatch(line.text):
        return False
    joined = _JOINING.search(before.text) or _JOINED.match(line.text)
    capitals = before.text.isupper() and line.text.isupper() and len(before.text) >= 35
    return before.level == line.level and bool(joined or capitals or line.level == 0)


def _title_goes_on(before: DraftLine, line: DraftLine) -> bool:
    if line.apart:
        return _title_has_second_paragraph(before, line)
    if before.level is not None or before.text.endswith(".") or re.match(r"(?i)by\b", line.text):
        return False
    if before.text.isupper() or line.text.endswith("."):
        return before.text.isupper() and line.text.isupper()
    return (
        bool(_JOINING.search(before.text))
        or line.text[0].islower()
        or (len(before.text) >= 35 and "," not in line.text)
    )


def paragraphs_of(lines: list[DraftLine]) -> list[str]:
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
    first = next((line.listed for line in lines if line.listed), None)
    texts: list[str] = []
    count = first.start - 1 if first else 0
    for line in lines:
        typed = claim_number(line.text)
        # A dependent claim may be set deeper than the first. So may a part, but in mid-sentence.
        listed = first and line.listed and (line.listed[:2] == first[:2] or texts[-1].endswith("."))
        if (listed and not typed) or (repeated and line.text.startswith("1. ")):
            count += 1
            texts.append(f"{count}. {line.text.removeprefix('1. ')}")
        else:
            count += typed == count + 1
            texts.append(line.text)
    return texts
