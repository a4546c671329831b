"""The one parser of claims: from typed, wrapped or exported lines to a claim on each line.

Any line that starts with a number may start a claim. Each gets points for what stands before and
after the number, and the parser takes the sequence of lines with the most points.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

_RANGE = r"(\d{1,4})(?:[.)]? ?(?:[-–—]{1,2}|to|through) ?(\d{1,4}))?"
_MARK = re.compile(
    rf"\[?(?:claims?:? ?)?{_RANGE}(?: ?([.):\]])(?!\d)\.?|$|(?= ?\((?:cancel|delet)))", re.I
)
_HEADING = re.compile(
    r"(?:(?:(?:In)?[Dd]ependent|(?:IN)?DEPENDENT|New|Proposed) (?i:claim)|Claim|CLAIM) "
    r"(?:No\. ?|#)?(\d{1,4})"
    r"(?: ?\((?![Cc]ancel)[^()]{0,60}\))?(?:[.:]| [-–—]|$)"
)
# A number after the end of a sentence, where an export has run its claims together
_RUN_ON = re.compile(rf"(?<=[.):|])(?<!(?i:fig|.no)[.:]) (?={_RANGE} ?\. ?[A-Z(])")
_LEAD_IN = re.compile(r"(?:what|the invention|i claim|we claim)\b.{0,60}:|claims?:?", re.I)
_STATUS = re.compile(
    r"[(\[](?:original|new|withdrawn|not entered|(?:(?:currently|previously|once|twice) )?"
    r"(?:amended|presented|added))(?:\W{1,3}(?:currently amended|new))?[)\]]:? ?",
    re.I,
)
CANCELLED = re.compile(r"\W*(?:\d+\W*)?(?:cancell?ed|deleted|cancel(?=\W*$))\b", re.I)
_ENDED = re.compile(r"\.[\"”’')\]]*$|\((?:cancel|delet)\w*\)$", re.I)
_DANGLING = re.compile(
    r"(?:\b(?:figs?|nos?|eq|approx|ex)\.|[,:;=<>-]|\b(?:claims?|of|to|and|or|about|than|is|at|in|by|"
    r"least|most|from|between|through|figures?|formula|step|table))$",
    re.I,
)
_CLOSING = re.compile(
    r"(?:remarks(?:\W+(?:and )?arguments)?|conclusions?)\W*$"
    r"|(?:respectfully|sincerely|dated?:|signed\b)|/[^/]{2,60}/$|(?:\* ?){3,}$",
    re.I,
)
_GROUPING = re.compile(r"(?:group|set|category|invention) [IVX\dA-D]+\b|.{0,40}\bclaims\b", re.I)
_DELETED = re.compile(r"\[\[[^][]*+\]\]|(?<!~)~~[^~]++~~(?!~)")
NEXT, GAP, BACK = 2.5, -1.5, -2.5
"""Points for a number that is due, that skips some, and that repeats or goes back."""
LOOKBACK = 40


@dataclass(frozen=True)
class ClaimLine:
    """One claim, or one range of cancelled ones."""

    mark: str
    """The number as it is written; empty if there is none."""
    first: int
    last: int
    text: str

    def __str__(self) -> str:
        return f"{self.mark}{self.text}".strip()


@dataclass(frozen=True)
class ClaimList:
    claims: list[ClaimLine]
    stopped_at: str = ""
    """The line from which the rest was taken for remarks or a signature."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.claims))


def tidy_lines(text: str) -> list[str]:
    """Without empty lines, and with single spaces."""
    return [line for raw in text.splitlines() if (line := " ".join(raw.split()))]


def without_deletions(text: str) -> str:
    """An amendment puts what it deletes in double brackets. Markdown strikes through with tildes."""
    if not _DELETED.search(text):
        return text
    marked = _DELETED.sub(lambda found: "\0" + "\n\0" * found[0].count("\n"), text)
    marked = re.sub(r"(?m)(?<![ \0])[ \0]*\0(?=[ ,;.:]|$)|^\0[ \0]*", "", marked)
    return marked.replace("\0", "")


def claim_number(line: str) -> int | None:
    found = _HEADING.match(line) or _MARK.match(line)
    return int(found[1]) if found else None


def one_claim_a_line(lines: Iterable[str]) -> str:
    return str(parse_claims(list(lines)))


def parse_claims(lines: Sequence[str], apart: Sequence[bool] = ()) -> ClaimList:
    """`apart` says of each line, where that is known, whether it starts a paragraph."""
    if _DELETED.search(text := "\n".join(line.replace("\n", " ") for line in lines)):
        left = [line.strip() for line in without_deletions(text).split("\n")]
        lines, apart = list(filter(None, left)), list(compress(apart, left))
    parted = [(piece, n > 0 or (bool(apart) and apart[at])) for at, n, piece in _parted(lines)]
    texts, gaps = [text for text, _ in parted], [gap for _, gap in parted]
    if not (starts := _starts(texts, gaps if apart else None)):
        return ClaimList(_unnumbered(texts))
    lead = [] if _introduces(texts[: starts[0]]) else _unnumbered(texts[: starts[0]])
    claims = []
    for start, stop in pairwise([*starts, len(texts)]):
        claim = _marked(texts[start])
        assert claim
        own = [claim.text, *texts[start + 1 : stop]]
        end, closed = _end(own, gaps[start:stop] if apart else [False] * len(own))
        text = " ".join(filter(None, own[:end]))
        claims.append(
            ClaimLine(
                claim.mark,
                claim.first,
                claim.last,
                _STATUS.sub("", text, 1) if _STATUS.match(text) else text,
            )
        )
        if closed:
            return ClaimList(lead + claims, own[end])
    return ClaimList(lead + claims)


def _marked(line: str) -> ClaimLine | None:
    if (found := _HEADING.match(line)) and not (found[0][-1] in ".:" and _MARK.match(line)):
        return ClaimLine(f"{found[1]}. ", int(found[1]), int(found[1]), line[found.end() :].strip())
    if found := _MARK.match(line):
        text = line[found.end() :].strip()
        mark = line[: len(line) - len(text)] + (" " if not text else "")
        return ClaimLine(mark, int(found[1]), int(found[2] or found[1]), text)
    return None


def _introduces(lines: Sequence[str]) -> bool:
    """Whether what stands before the first number is no claim."""
    return not any(
        re.match(r"(?:An?|The) .{0,200}\b(?:compris|consist|wherein|having)", line) for line in lines
    )


def _starts(lines: Sequence[str], apart: Sequence[bool] | None) -> list[int]:
    found = {at: claim for at, line in enumerate(lines) if (claim := _marked(line)) and claim.first}
    places = list(found)
    spaced = apart is not None and sum(apart[at] for at in places[1:]) > max(0, len(places) - 2) / 3
    best: dict[int, tuple[float, int | None]] = {}
    for index, at in enumerate(places):
        claim, before = found[at], lines[at - 1] if at else "."
        points = _opening(claim, lines[at], " ".join(lines[at : at + 2]))
        points += (2 if apart[at] else -2) if apart and spaced and at else 0
        ending: float = (
            -5 if _DANGLING.search(before[-12:]) else 2 if _ENDED.search(before[-20:]) else -2
        )
        leads = index < LOOKBACK and _introduces(lines[:at]) and not claim.text[:1].islower()
        ending += 1.5 * before.endswith(":")  # A formula may have followed, as a picture.
        options: list[tuple[float, int | None]] = [
            ((2 if leads else ending) + NEXT * (claim.first == 1) - 4 * bool(index), None)
        ]
        for other in places[max(0, index - LOOKBACK) : index]:
            step = claim.first - found[other].last
            unlike = claim.mark.strip()[-1] != found[other].mark.strip()[-1] and ending < 0
            order = NEXT if step == 1 else GAP if step > 1 else BACK
            options.append((best[other][0] + ending + order - 3 * unlike, other))
        score, previous = max(options, key=lambda option: option[0])
        best[at] = score + points, previous
    last = max(best, key=lambda at: best[at][0], default=None)
    starts: list[int] = []
    while last is not None and (starts or best[last][0] > 0):
        starts.append(last)
        last = best[last][1]
    return starts[::-1]


def _opening(claim: ClaimLine, line: str, start: str) -> float:
    """Points for what follows the number."""
    if CANCELLED.match(claim.text) or _STATUS.match(claim.text):
        return 6
    if not claim.text:
        return 3 if _HEADING.match(line) and not line.endswith(".") else -1
    if claim.text[0].islower() or claim.text[0] in ",;":
        return -3
    refers = re.search(r"\bclaims? ?\d", start[len(claim.mark) : 200], re.I)
    return (1.5 if re.match(r"(?:An?|The)\b", claim.text) else 0.5) + 2 * bool(refers)


def _end(lines: Sequence[str], apart: Sequence[bool]) -> tuple[int, bool]:
    """How many of these lines are the claim's own, and whether all claims end there."""
    for at in range(1, len(lines)):
        before, line = lines[at - 1], lines[at]
        if not _ENDED.search(before[-20:]) or _DANGLING.search(before[-12:]):
            continue
        if _CLOSING.match(line):
            return at, True
        heading = len(lines) - at <= 2 and line[0].isupper() and not re.search(r"[.;,]$", lines[-1])
        if heading and (apart[at] or line.isupper() or _GROUPING.match(line)):
            return at, False
    return len(lines), False


def _unnumbered(lines: Sequence[str]) -> list[ClaimLine]:
    """A claim ends with a full stop, unless the next line plainly goes on."""
    claims: list[list[str]] = []
    for line in lines:
        if claims and (line[0].islower() or not _ENDED.search(claims[-1][-1][-20:])):
            claims[-1].append(line)
        elif not _LEAD_IN.fullmatch(line):
            claims.append([line])
    return [ClaimLine("", n, n, " ".join(claim)) for n, claim in enumerate(claims, 1)]


def _parted(lines: Iterable[str]) -> Iterator[tuple[int, int, str]]:
    """Cut a line where the very next claim starts inside it. Gives the line, the piece and its text."""
    last = 0
    for at, line in enumerate(lines):
        if found := _MARK.match(line):
            last = max(last, int(found[2] or found[1]))
        start = count = 0
        for found in _RUN_ON.finditer(line):
            if int(found[1]) == last + 1 and (line[found.start() - 1] != ":" or not last):
                yield at, count, line[start : found.start()].rstrip("| ")
                start, last, count = found.end(), int(found[2] or found[1]), count + 1
        yield at, count, line[start:]
