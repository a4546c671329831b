"""The fields of a front page, by the numbers in brackets that all offices print: the INID codes."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from msabert.pipeline.sources.drafts.pdf_pages import Page, Words, text_of
from msabert.pipeline.sources.drafts.published.layout import (
    block_from,
    columns_of,
    head_of,
    lines_of,
    runs_of,
    texts_of,
)

Office = Literal["US", "EP", "WO"]
COVER_PAGES = 2
"""How many pages may stand before the front page. Until 1971, all US drawings did."""
COUNT = re.compile(r"\b(\d{1,4}) ?C[lI1]aims?(?:[,.] ?(?:\d+|No) ?Draw|\.?$|\. \(C)")
_OFFICES: dict[Office, re.Pattern[str]] = {
    "WO": re.compile(r"(?i)COOPERATIONTREATY|International(?:FilingDate|PatentClassification)"),
    "EP": re.compile(r"EUROPEANPATENT(?:APP|SPEC)|EUROPÄISCHEPATENT(?:ANM|SCH)|DEBREVETEUROP"),
    "US": re.compile(r"UnitedStates|PatentApplicationPublication|(?:Patent|Pub\.)N(?:o\.|umber):"),
}
_MARK = re.compile(r"(?:[^\w\s(\[] ?)?[(\[] ?(\d\d|\*) ?[)\]] ?")
_BROKEN_MARK = re.compile(r"(?:\W{0,3}(?:\d\d?[1lJ]?)?\W{0,2} )?")
# Where recognition has lost a mark, the label after it still shows the field. "" is any other field.
_LABELS = {
    "21": r"Appl?\W{1,2}No\b",
    "22": r"(?:PCT )?Filed ?:",
    "30": r"Foreign Application Priority",
    "51": r"[Ii]nt\W{1,2}(?:C[lLIi1]?\b|\(:)",
    "52": r"U\W{1,2}S\W{1,2}C[lLIi1]?\b(?!\W*154)",
    "57": r"ABSTRACT\b(?! OF)",
    "60": r"Related U\W{1,2}S\W{1,2}App",
    "71": r"Applicants? ?:",
    "73": r"Assignees? ?:",
    "": r"Inventors? ?:|Not\w*(?: \w+)? ?: Subj|Notice ?:"
    r"|Field of (?:Class|Search)|References Cited|Prior Publication Data"
    r"|Publication Classification|(?:Primary|Assistant) Examiner|Attorney, Agent|OTHER PUBLICATIONS"
    r"|(?:U\W*S\W*|FOREIGN )PATENT DOCUMENTS|Published:|Remarks:|Declarations? under",
}
_LABEL = re.compile("|".join(f"({pattern})" for pattern in _LABELS.values()))
_CONTINUED = re.compile(r"(?i)[(\[]Cont(?:inued|\.)")
_PROSE = re.compile(r"(?:\b[a-z]+,? ){3}")
_NUMBER = re.compile(r"\d[\dO]{2}[,.] ?[\dO]{3}|\d[\dO]{6}")
_OLD_HEAD = re.compile(r"(?i)UnitedStatesPatent.*Patented|Patented.*UnitedStatesPatent")
_OLD_LAST = re.compile(r"\b\d+ C[lI1]aims?\b")


@dataclass
class Front:
    office: Office
    head: str
    """What stands above the fields: the bar code's text, the number and perhaps the date."""
    body_from: int
    """The first page after the front matter."""
    fields: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The lines of each, by its code."""
    claims: int | None = None
    """How many the page says that there are."""
    columns: list[list[Words]] = field(default_factory=list)
    """In the layout of before 1971, the description starts on the front page."""

    def text(self, *codes: str) -> str:
        return " ".join(line for code in codes for line in self.fields.get(code, ()))


def find_front(pages: list[Page]) -> Front | None:
    for place, page in enumerate(pages):
        if place <= COVER_PAGES and (front := _front(pages, place)):
            return front
        if any(word.text == "Patented" for word in page.words[:60]) and (front := _old(page, place)):
            return front
    return None


def _front(pages: list[Page], place: int) -> Front | None:
    lines = lines_of(pages[place].words)
    texts = texts_of(lines)
    top = "".join("".join(texts[:14]).split())
    signs = [
        (found.start(), office) for office, sign in _OFFICES.items() if (found := sign.search(top))
    ]
    if not signs or sum(map(bool, map(_opening, texts))) < 3:
        return None
    if (office := min(signs)[1]) != "US":
        front = _international(office, pages, place, lines, texts)
    elif not _NUMBER.search((front := _american(pages, place, lines, texts)).head):
        return None
    return front if front.text("54") and front.text("21", "22", "51", "57") else None


def _opening(text: str) -> tuple[str, str] | None:
    """The field that a line opens, and the line without its mark."""
    if mark := _MARK.match(text):
        return mark[1], text[mark.end() :]
    start = len(broken[0]) if (broken := _BROKEN_MARK.match(text)) else 0
    if label := _LABEL.match(text, start):
        return list(_LABELS)[(label.lastindex or 1) - 1], text[start:]
    return None


def _read_columns(front: Front, columns: Iterable[list[Words]], code: str = "") -> None:
    """A field ends at the next, or at a wide gap. A column goes on with the last field before it."""
    for column in columns:
        target = front.fields[code]
        left, base = column[0][0][1:3] if column else (0.0, 0.0)
        for line, text in zip(column, texts_of(column), strict=True):
            gap, base = base - line[0].base, line[0].base
            in_abstract = target is front.fields["57"] and any(map(_PROSE.search, target[:4]))
            opening = _opening(text)
            if count := COUNT.search(text):
                front.claims, target, code = int(count[1]), [], "" if code == "57" else code
            # An abstract may itself start a line with a number in brackets.
            elif opening and not (in_abstract and gap < 12 and opening[1][:1].islower()):
                code, text = opening
                target = front.fields[code]
            elif _CONTINUED.match(text):
                front.fields["continued"].append(code)
                target = []
            elif in_abstract:
                # A formula is a picture inside the abstract, and a drawing lies after its end.
                is_next = (
                    gap < 17 and abs(line[0].left - left) < 20 and re.search(r"[a-z]{2}|\.$", text)
                )
                if not (is_next or (not target[-1].endswith(".") and _PROSE.search(text))):
                    target = [] if target[-1].endswith(".") and gap > 12 else target
                    continue
            elif gap > (36 if len(target) < 3 else 20):
                target = []
            left = line[0].left
            if text:
                target.append(text)


def _american(pages: list[Page], place: int, lines: list[Words], texts: list[str]) -> Front:
    """Two columns, and below them perhaps a drawing. The title is the first field."""
    dated = [n + 1 for n, text in enumerate(texts[:8]) if re.search(r"[,.] ?(?:19|20)\d\d\W*$", text)]
    marked = [n for n, text in enumerate(texts[:12]) if re.match(r"\W{0,4}54", text)]
    is_whole = bool(marked and _MARK.match(texts[marked[0]]))
    start = min(dated[:1] + marked[:1]) if is_whole else next(iter(marked + dated), 0)
    front = Front("US", "\n".join(texts[:start]), place + 1)
    last = max(n for n, t in enumerate(texts) if _opening(t) or _PROSE.search(t) or COUNT.search(t))
    words = [word for line in lines[start : last + 8] for word in line]
    _read_columns(front, columns_of(words, pages[place]), "" if is_whole else "54")
    if title := front.fields["54"]:
        title[0] = title[0] if is_whole else re.sub(r"^\W{0,4}(?:\d\d?[1lJ]?)?\W{0,2} ", "", title[0])
        # It is in capitals, and so ends before the next field even if that has lost its mark and label.
        title[1:] = takewhile(lambda text: not re.search(r"[A-Z][a-z]{3}.*[,:]", text), title[1:])
    for page in pages[place + 1 :]:
        head = [line for line in head_of(page) if re.match(r"Page ?\d", text_of(line))]
        if not head:
            break
        words = [word for word in page.words if word.base < head[0][0].base - 5]
        goes_on = front.body_from == place + 1 and "57" in front.fields["continued"]
        _read_columns(front, columns_of(words, page), "57" if goes_on else "")
        front.body_from += 1
    return front


def _international(
    office: Office, pages: list[Page], place: int, lines: list[Words], texts: list[str]
) -> Front:
    """Two columns, except for the title and the abstract, which lie across them or beside a drawing."""
    start = next((n for n, text in enumerate(texts) if re.search(r"\(51\)|Classification:", text)), 6)
    # Type of several sizes stands side by side here, so the file's order is surer than the baselines.
    head = {word for line in lines[:start] for word in line}
    front = Front(office, text_of([word for word in pages[place].words if word in head]), place + 1)
    for page in pages[place : place + 3]:
        if page is not pages[place]:
            lines, start = lines_of(page.words), 1
            texts = texts_of(lines)
            if not _goes_on(front, texts):
                break
            front.body_from += 1
        # The EPO prints the number up the left margin.
        margin = min((line[0].left for line in lines if _MARK.match(line[0].text)), default=0) - 6
        words = [word for line in lines[start:] for word in line if word.left > margin]
        taken = {*_title(front, words), *_abstract(front, words)}
        right = [
            w.left for w in words if w.text[0] == "(" and _MARK.fullmatch(w.text) and w not in taken
        ]
        gutter = (
            min((x for x in right if x > 0.45 * (page.left + page.right)), default=_middle(words)) - 4
        )
        rest = [word for word in words if word not in taken]
        sides = [w for w in rest if w.left < gutter], [w for w in rest if w.left >= gutter]
        _read_columns(front, map(lines_of, sides))
        front.fields["continued"] = list(filter(_CONTINUED.search, texts))
    return front


def _goes_on(front: Front, texts: list[str]) -> bool:
    """Whether a page with these lines is more of the front page."""
    if any(re.match(r"(?:\d+ )?(?:Description|Beschreibung)\b", text) for text in texts[:4]):
        return False
    marked = any(re.match(r"\(57\) Ab|\(8[14]\) Des|Published:", text) for text in texts)
    return marked or bool(front.fields["continued"])


def _middle(words: Words) -> float:
    return (min((w.left for w in words), default=0) + max((w.right for w in words), default=0)) / 2


def _first_line(front: Front, words: Words, code: str, label: str) -> Words:
    """From a field's mark, or else WIPO's label, to the end of that line."""
    signs = (f"({code})", label) if front.office == "WO" else f"({code})"
    mark = next((word for word in words if word.text.startswith(signs)), None)
    beside = (w for w in words if mark and abs(w.base - mark.base) < 4 and w.left >= mark.left)
    return sorted(beside, key=lambda word: word.left)


def _title(front: Front, words: Words) -> Words:
    """A European grant has three titles, and WIPO prints a second one in French."""
    if front.fields["54"] or not (first := _first_line(front, words, "54", "Title")):
        return []
    block = block_from(first, words)
    titles: list[list[str]] = [[]]
    for place, text in enumerate(texts_of(block)):
        is_label = block[place][0].left > first[0].left + 40 or not re.search(r"[^\W\d]{2}", text)
        if place and (_MARK.match(text) or is_label):
            del block[place:]
            break
        if place and block[place - 1][0].base - block[place][0].base > 15:
            titles.append([])
        titles[-1].append(re.sub(r"^(?:\(54\) ?)?(?:Tit[lr]e ?: ?)?", "", text))
    # The language of the proceedings comes first, and then German, English and French.
    english = 1 if "EUROPÄISCHE" in front.head else 2 if "BREVET" in front.head else 0
    front.fields["54"] = titles[english if len(titles) == 3 else 0]
    return [word for line in block for word in line]


def _abstract(front: Front, words: Words) -> Words:
    first = _first_line(front, words, "57", "Abstract")
    if begun := front.text("57"):
        first = [] if begun.endswith(".") else _first_prose(words)
    if not first:
        return []
    if front.office == "WO":
        runs = runs_of(first)
        block = block_from([w for run in runs if len(run) > 2 or run is runs[0] for w in run], words)
    else:
        # The EPO sets it in two columns, in the left one alone, or across the page.
        block, middle = block_from(first, words), _middle(words)
        if not any(w.left < middle + 3 and w.right > middle - 3 for line in block for w in line):
            own = [word for line in block for word in line]
            block = lines_of([w for w in own if w.left < middle])
            block += lines_of([w for w in own if w.left >= middle])
    texts = texts_of(block)
    rest = takewhile(lambda text: not (text.startswith("(57)") or _CONTINUED.match(text)), texts[1:])
    front.fields["57"] += [re.sub(r"^\(57\) ?", "", texts[0]), *rest]
    return [word for line in block for word in line]


def _first_prose(words: Words) -> Words:
    """The line with which an abstract goes on. WIPO's own phrases are no such line."""
    phrases = re.compile(
        r"otherwise indicated|protection av|time limit|(?:Rule|Art\.) \d|^[—(]|\bas to\b"
    )
    lines = (line for line in lines_of(words) if not phrases.search(text_of(line)))
    return next((line for line in lines if _PROSE.search(text_of(line))), [])


def _old(page: Page, place: int) -> Front | None:
    """Until 1971 a US patent had no front page, but a few lines at the top of its first column."""
    head = head_of(page)
    if not _OLD_HEAD.search(re.sub(r"\s", "", " ".join(map(text_of, head)))):
        return None
    base = min(word.base for line in head for word in line if word.text in ("Patented", "United"))
    left, right = columns_of([word for word in page.words if word.base < base - 5], page)
    texts = texts_of(left)
    end = next((n + 1 for n, text in enumerate(texts[:30]) if _OLD_LAST.search(text)), 0)
    title = [n for n, text in enumerate(texts[:end]) if re.fullmatch(r"[^a-z]*[A-Z]{3}[^a-z]*", text)]
    title = [n for count, n in enumerate(title) if n == title[0] + count]
    if not title:
        return None
    front = Front("US", "\n".join([*texts_of(head), *texts[: title[0]]]), place + 1)
    facts = "\n".join(texts[title[-1] + 1 : end])
    front.claims = int(_OLD_LAST.findall(texts[end - 1])[0].split()[0])
    front.fields["54"] = [texts[n] for n in title]
    for code, pattern in (
        ("22", r"(?s).*(?:[Ff]iled|[Aa]pplication)\s(.{10,22}),?\s+Ser"),
        ("51", r"Int\. C\w?\. (.*)"),
        ("73", r"(?s)assignors?\b.*?\bto\s(.*?(?:, Inc\.|(?=,)))"),
    ):
        front.fields[code] = found[1].split("\n") if (found := re.search(pattern, facts)) else []
    heading = next((n for n in range(end, len(texts))[:3] if "ABSTRACT" in texts[n]), None)
    if heading is not None:
        later = range(heading + 2, len(texts))
        gaps = (n for n in later if texts[n].isupper() or left[n - 1][0].base - left[n][0].base > 16)
        front.fields["57"] = texts[heading + 1 : (end := next(gaps, len(texts)))]
    front.columns = [left[end:], [line for line in right if len(text_of(line)) > 2]]
    return front
