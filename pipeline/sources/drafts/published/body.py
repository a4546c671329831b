"""The description and the claims on the pages after the front page."""

import re
from bisect import bisect_left
from itertools import pairwise, takewhile

from msabert.notices import warn
from msabert.pipeline.sources.drafts.headings import DraftLine
from msabert.pipeline.sources.drafts.mending import tidied
from msabert.pipeline.sources.drafts.pdf import draft_lines, text_alone
from msabert.pipeline.sources.drafts.pdf_pages import Page, text_of
from msabert.pipeline.sources.drafts.published.front import Front
from msabert.pipeline.sources.drafts.published.layout import (
    column_lines,
    columns_of,
    head_of,
    lines_of,
)

# These see a page's start without its spaces.
_SHEET = re.compile(r"Sheet\d+of\d|Sheets-Sheet|^U\.S\.Patent[A-Z]|^PatentApplicationPublication")
_ANNEX = re.compile(
    r"CERTIFICATEOFCORRECTION|REEXAMINATIONCERTIFICATE|REVIEWCERTIFICATE|SEARCHREPORT|RECHERCHENBERICHT"
    r"|RAPPORTDERECHERCHE|CLASSIFICATIONOFSUBJECT|REFERENCESCITEDINTHE|INDERBESCHREIBUNGAUFGEF"
    r"|RÉFÉRENCESCITÉES"
)
_HEAD_WORDS = re.compile(r"\b(?:[JFMASOND][a-z]{2,8}\W*\d|US|EP|RE|PP|Page)")
_SMALL_WORDS = {"the", "of", "a", "and", "to", "is", "in", "der", "die", "und", "de", "la", "le"}
_PARAGRAPH = re.compile(r"^[\[(1]? ?(0\d{3}) ?[\])1J] ?(?=\D|$)")
_LEAD_IN = re.compile(
    r"(?:what\b.{0,40}\bclaim|(?:the )?(?:invention|embodiments)\b.{0,90}\bclaimed|(?:I|we|I/we) claim"
    r"|(?:that which|it) is claimed|having\b.{0,80}\bclaim|the following is claimed).{0,130}$"
    r"|(?:the |patent )?c ?l ?a ?i ?m ?s?\W*$",
    re.IGNORECASE,
)
_OTHER_LANGUAGE = re.compile(r"(?:Patentansprüche|Ansprüche|Revendications)\b", re.IGNORECASE)
_AFTER_CLAIMS = re.compile(
    r"(?:AMENDED CLAIMS|Amended claims|ABSTRACT|Abstract$|References Cited|REFERENCES CITED"
    r"|UNITED STATES PATENTS|SEQUENCE LISTING|STATEMENT UNDER|Patentansprüche|Revendications"
    r"|Claims for the following)"
)
_STARS = re.compile(r"(?:(?:^| )(?:[^\w\s]{1,2}|[a-z8]|ck|sk|xk)){3,}$")
_NUMBERED = re.compile(
    r"\W{0,2}(?:(?:Claim|CLAIM) ?)?(\d{1,3}|[Il](?=\. An? ))(?:\.? ?[-–—] ?(\d{1,3}))? ?"
    r"(?:[.,:)\]]{1,2} ?['‘]?(?=[A-Z(]|\d-?[A-Za-z(])|[.\]]$| (?=(?:An?|The?)\b|\((?i:cancel)))"
)
_ARTICLE = re.compile(r"An? |The |In |\((?i:cancel)")
_LEADS_ON = re.compile(r"(?i)(?:[:;]|\b(?:claims?|figs?\.|of|to|and|or))$")
_UNNUMBERED = re.compile(r"(?:[\W\dIlOHJS]{0,6}?[\W\d] ?)??(?=(?:An?|The) )")
_REFERENCE = re.compile(r"(?i)\bclaims?\b")


def body_lines(front: Front, pages: list[Page]) -> tuple[list[DraftLine], list[str]]:
    """The text in reading order, and each page's running head. Drawings and annexes are left out."""
    parts = [list(column_lines(column)) for column in front.columns]
    heads, single = list[str](), list[Page]()
    for page in pages[front.body_from :]:
        top, started = head_of(page), bool(parts or single)
        first_words = "".join([word.text for word in page.words[:40]])
        starts = [first_words, *("".join([word.text for word in line]) for line in top)]
        if started and any(map(_ANNEX.search, starts)):
            break
        head = list(takewhile(lambda line: _is_head(text_of(line)), top))
        is_sheet = any(map(_SHEET.search, starts))
        if top and (head or is_sheet or starts[1].startswith("WO")):
            heads.append(text_of(top[0]))
        if is_sheet or not (started or _is_prose(page, bool(head) or front.office != "US")):
            continue
        # The EPO numbers the columns, where it has two.
        if front.office == "US" or (front.office == "EP" and head and head[0][0].text.isdigit()):
            parts, single = parts + _single_column(single), []
            below = min((word.base for line in head for word in line), default=page.top)
            foot = page.bottom + (50 if front.office == "EP" else 0)
            words = [word for word in page.words if foot < word.base < below]
            parts += (list(column_lines(column)) for column in columns_of(words, page))
        else:
            single.append(page)
    parts += _single_column(single)
    lines = (line for part in parts for line in part)
    return [_with_paragraph_mark(line) if "0" in line.text[:3] else line for line in lines], heads


def _single_column(pages: list[Page]) -> list[list[DraftLine]]:
    lines = list(draft_lines(text_alone(pages, [lines_of(page.words) for page in pages])))
    texts = tidied("\n".join([line.text for line in lines])).split("\n")
    rows = zip(texts, lines, strict=False)
    return [[DraftLine(text, None, line.apart) for text, line in rows]] if lines else []


def _is_head(text: str) -> bool:
    """The document's number and date, or the numbers of the page or its columns."""
    rest = re.findall("[A-Za-z]{3,}", _HEAD_WORDS.sub("", text))
    return not rest or (len(rest) < 2 and bool(re.match(r"US ?\w{1,4} ?[,./] ?\w{3}", text)))


def _is_prose(page: Page, has_head: bool) -> bool:
    """A flowchart has sentences too, but few of them."""
    small = sum(word.text in _SMALL_WORDS for word in page.words)
    return small > max(2 if has_head else 60, len(page.words) / 25)


def _with_paragraph_mark(line: DraftLine) -> DraftLine:
    """Recognition takes the brackets of [0050] for other signs."""
    text = _PARAGRAPH.sub(r"[\1] ", line.text).strip()
    return line if text == line.text else DraftLine(text)


def parted(body: list[DraftLine], name: str) -> tuple[list[DraftLine], list[DraftLine]]:
    """The description's lines, and the claims with a line for each."""
    if not (found := _claims_start(body)):
        return body, []
    heading, start = found
    # A grant in German or French has its English claims after its own.
    earlier = (n for n in range(heading) if body[n].text[0] in "PAR" and _is_foreign_heading(body[n]))
    ends = (n for n in range(start + 1, len(body)) if _AFTER_CLAIMS.match(body[n].text))
    lines = body[start : (end := next(ends, len(body)))]
    if end < len(body) and body[end].text.lower().startswith("amended"):
        warn(f"{name} also has amended claims. Those as filed are read.", topic="claims")
    return body[: next(earlier, heading)], _claims(lines, name)


def _is_foreign_heading(line: DraftLine) -> bool:
    return bool(_OTHER_LANGUAGE.fullmatch(line.text.strip(" :")))


def _claims_start(body: list[DraftLine]) -> tuple[int, int] | None:
    """Where the words that introduce the claims start, and where the first claim does."""
    texts = list(takewhile(lambda t: t[:14].lower() != "amended claims", (line.text for line in body)))
    led: dict[int, int] = {}
    for place, text in enumerate(texts):
        is_lead = not text[0].islower() and (_LEAD_IN.match(text) or _OTHER_LANGUAGE.fullmatch(text))
        if is_lead and (start := _first_after(texts, place)):
            led.setdefault(start, place)
    english = [start for start, place in led.items() if not _is_foreign_heading(body[place])]
    if starts := english[-1:] or list(led):
        return led[starts[0]], starts[0]
    # Without such words, a numbered list is taken for claims only if it reads like them.
    firsts = [n for n, text in enumerate(texts) if _is_first(text) and not text.isupper()]
    firsts = [n for n in firsts if _ARTICLE.search(texts[n][:16])] or firsts
    if firsts and re.search(r"(?i)compris|consist|cancel|claim", " ".join(texts[firsts[-1] :][:60])):
        return firsts[-1], firsts[-1]
    return None


def _first_after(texts: list[str], lead: int) -> int | None:
    """The first claim comes within a few lines. Without its number, it must come right after them."""
    for start in range(lead + 1, min(lead + 5, len(texts))):
        before, text = texts[start - 1], texts[start]
        follows = before.endswith(":") or (start == lead + 1 and len(before) < 25 and before[-1] != ".")
        opens = _UNNUMBERED.match(text) or re.match(r"\W*\d{1,3}\W+[A-Za-z]", text)
        if _is_first(text) or (follows and opens and not _LEAD_IN.match(text)):
            return start
    return None


def _is_first(text: str) -> bool:
    return bool(found := _NUMBERED.match(text)) and _number(found) == 1


def _number(mark: re.Match[str] | None) -> int:
    return 0 if not mark else int(mark[1]) if mark[1].isdigit() else 1


def _claims(lines: list[DraftLine], name: str) -> list[DraftLine]:
    texts = [line.text for line in lines]
    starts, supplied = _numbered_starts(texts)
    if supplied and len(starts) > len(supplied):
        numbers = ", ".join(map(str, supplied))
        warn(
            f"{name}: these claims' numbers are not legible, and follow from their order: {numbers}.",
            topic="claims",
        )
    places = sorted({0, *starts})
    places.append(_end(texts, places[-1]))
    claims = [" ".join([starts.get(a, texts[a]), *texts[a + 1 : b]]) for a, b in pairwise(places)]
    if stars := _STARS.search(claims[-1], max(0, len(claims[-1]) - 60)):
        claims[-1] = claims[-1][: stars.start()].rstrip(".") + "."
    return list(map(DraftLine, claims))


def _numbered_starts(texts: list[str]) -> tuple[dict[int, str], list[int]]:
    """Each claim's first line by its place, and the numbers that had to be supplied.

    A lost or misread number is supplied only where just as many claims lie in the gap.
    """
    marks = {n: mark for n, text in enumerate(texts) if (mark := _NUMBERED.match(text))}
    for n, mark in list(marks.items()):
        # A claim's numbered steps, and a reference that was wrapped, start no claim.
        rest = " ".join(texts[n : n + 2])[mark.end() :]
        is_claim = _ARTICLE.match(rest) and (_REFERENCE.search(rest) or mark[0].strip()[-1] == ".")
        if n and _LEADS_ON.search(texts[n - 1][-12:]) and not is_claim:
            del marks[n]
    sure = _rising({n: _number(mark) for n, mark in marks.items() if _number(mark)})
    starts, supplied = {n: _with_mark(marks[n]) for n in sure}, []
    for before, after in pairwise([-1, *sure, len(texts)]):
        due = int(marks[before][2] or _number(marks[before])) + 1 if before >= 0 else 1
        between = [n for n in range(before + 1, after) if n == 0 or _opens_claim(texts, n)]
        if after == len(texts):
            between = [n for n in between if n == 0 or _REFERENCE.search(" ".join(texts[n : n + 2]))]
        elif len(between) != _number(marks[after]) - due:
            starts |= {n: _with_mark(marks[n]) for n in between if n in marks}
            continue
        for number, n in enumerate(between, due):
            remains = marks.get(n) or _UNNUMBERED.match(texts[n]) or re.match(r"[\W\d]*", texts[n])
            starts[n] = f"{number}. {texts[n][remains.end() if remains else 0 :]}"
            supplied.append(number)
    return starts, supplied


def _with_mark(mark: re.Match[str]) -> str:
    """The line, with its number written in the usual way."""
    return f"{_number(mark)}{'-' + mark[2] if mark[2] else ''}. {mark.string[mark.end() :]}"


def _opens_claim(texts: list[str], place: int) -> bool:
    """A number or an article with a capital, where the line before does not lead up to it."""
    if not (_UNNUMBERED.match(texts[place]) or _NUMBERED.match(texts[place])):
        return False
    return not (
        _LEADS_ON.search(texts[place - 1][-12:]) or re.fullmatch(r"\W*\d+\W*", texts[place - 1])
    )


def _rising(numbers: dict[int, int]) -> list[int]:
    """The places of the longest series of rising numbers. Of two equal numbers, the first counts."""
    tails: list[int] = []
    series: list[list[int]] = []
    for place, number in numbers.items():
        length = bisect_left(tails, number)
        if tails[length : length + 1] != [number]:
            tails[length : length + 1] = [number]
            series[length : length + 1] = [[*(series[length - 1] if length else ()), place]]
    return series[-1] if series else []


def _end(texts: list[str], last: int) -> int:
    """The last claim is one sentence. Stars, a list of references or a drawing's labels may follow."""
    for place in range(last + 1, len(texts)):
        ended = re.search(
            r"(?i)(?<!fig)(?<!figs)(?<! no)(?<!\bwt)(?<!^\d)(?<!^\d\d)\.$", texts[place - 1]
        )
        if ended and not re.match(r"[a-z]{3}|[\d(]\S* [a-z]{2}|\d+\.$", texts[place]):
            rest = " ".join(texts[place : place + 30])
            return len(texts) if re.search(r"(?i)\w claim \d", rest) else place
    return len(texts)
