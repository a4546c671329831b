"""A table as LaTeX that needs only `booktabs`, and fits the page of a default `article`."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from msabert.terminal import one_line

PAGE = 345.0
"""The text's width. All lengths are in points."""
PADDING = 4
TEXT_WIDTHS = (150.0, 100.0, 70.0)
"""At which a column of text is wrapped: the widest that takes the fewest panels."""
PAGE_LINES = 36
_BREAK = r" \\ "
_WIDTHS = (
    dict.fromkeys(" .,:;'!|()[]-fijlrst", 3.7)
    | dict.fromkeys("0123456789acegoz_$/*?", 4.7)
    | dict.fromkeys("bdhknpquvxy", 5.2)
    | dict.fromkeys("MW→—Æ", 9.6)
)
"""Upper bounds for Computer Modern at 9 points."""
_OTHER_WIDTH = 7.8
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "*": "{*}", "±": r"$\pm$", "²": "$^2$"}
    | {"→": r"$\rightarrow$", "↓": r"$\downarrow$", "†": r"$\dagger$"}
)


def tabulars(lines: Sequence[Sequence[str]], numeric: Sequence[bool], note: str) -> str:
    """`lines` starts with the headings. A table that is too wide or too long is cut into panels."""
    layouts = (
        [_column(texts, is_number, width) for *texts, is_number in zip(*lines, numeric, strict=True)]
        for width in TEXT_WIDTHS
    )
    columns = min(layouts, key=lambda layout: len(_panels(layout, numeric)))
    parts = [rf"\begingroup\small\setlength{{\tabcolsep}}{{{PADDING}pt}}"]
    for panel in _panels(columns, numeric):
        kinds = "".join("lr"[numeric[n]] for n in panel)
        heading, *rows = zip(*(columns[n] for n in panel), strict=True)
        for some in _pages(rows):
            parts += [rf"\noindent\begin{{tabular}}{{{kinds}}}", r"\toprule", _row(heading, kinds, "b")]
            parts += [r"\midrule", *(_row(row, kinds, "t") for row in some), r"\bottomrule"]
            parts.append(r"\end{tabular}\par\smallskip")
    if words := _wrapped(note, PAGE):
        parts += [r"\footnotesize\raggedright\noindent", *map(_latex, words), r"\par"]
    return "\n".join([*parts, r"\endgroup", ""])


Lines = list[str]


def _column(texts: Sequence[str], numeric: bool, width: float) -> list[Lines]:
    """Its heading and cells. No heading is wider than its cells or its longest word need."""
    cells = [_wrapped(text, max(TEXT_WIDTHS) if numeric else width) for text in texts[1:]]
    needed = max(map(_width, [*texts[0].split(), *(line for cell in cells for line in cell), ""]))
    return [_wrapped(texts[0], min(max(needed, 42), max(TEXT_WIDTHS))), *cells]


def _panels(columns: Sequence[list[Lines]], numeric: Sequence[bool]) -> list[list[int]]:
    """The columns of each. All repeat the first, and the second if that too is text and fits."""
    widths = [2 * PADDING + max((_width(t) for cell in c for t in cell), default=0) for c in columns]
    both = len(widths) > 1 and not numeric[1] and sum(widths[:2]) + max(widths) <= PAGE
    panels = [list(names := range(1 + both))]
    for column in range(len(names), len(columns)):
        ends = takewhile(
            lambda n: columns[n][0][:1] and "95%" in columns[n][0][0], range(column + 1, len(columns))
        )
        whole = [column, *ends]  # A figure stays with its interval.
        if len(panels[-1]) > len(names) and sum(widths[n] for n in [*panels[-1], *whole]) > PAGE:
            panels.append(list(names))
        panels[-1].append(column)
    return panels


def _pages(rows: Sequence[Sequence[Lines]]) -> Iterator[Sequence[Sequence[Lines]]]:
    start = height = 0
    for number, row in enumerate(rows):
        own = max(1, *map(len, row))
        if height and height + own > PAGE_LINES:
            yield rows[start:number]
            start, height = number, 0
        height += own
    yield rows[start:]


def _row(cells: Sequence[Lines], kinds: str, align: str) -> str:
    def stacked(lines: Lines, kind: str) -> str:
        text = _BREAK.join(map(_latex, lines))
        return (
            rf"\begin{{tabular}}[{align}]{{@{{}}{kind}@{{}}}}{text}\end{{tabular}}"
            if lines[1:]
            else text
        )

    return " & ".join(map(stacked, cells, kinds)) + r" \\"


def _wrapped(text: str, width: float) -> Lines:
    """Breaks at spaces, in a word that is too long after a hyphen or underscore, and else anywhere."""
    pieces = [f"{word} " for word in one_line(text).split()]
    for pattern in (r"[^-_]+[-_ ]*|[-_ ]+", r". ?"):
        pieces = [
            part
            for p in pieces
            for part in (re.findall(pattern, p) if _width(p.strip()) > width else [p])
        ]
    lines: Lines = []
    for piece in pieces:
        if lines and _width((lines[-1] + piece).strip()) <= width:
            lines[-1] += piece
        else:
            lines.append(piece)
    return [line.strip() for line in lines]


def _width(text: str) -> float:
    """A leading hyphen is set as a minus."""
    return sum(_WIDTHS.get(letter, _OTHER_WIDTH) for letter in re.sub(r"(?<!\S)-", "+", text))


def _latex(text: str) -> str:
    """Letters that pdfLaTeX has no font for become question marks."""
    escaped = re.sub(r"(?<!\S)-(?=\d)", "$-$", one_line(text).translate(_LATEX))
    return re.sub("[^ -~\u00c0-\u00cf\u00d1-\u00dd\u00df-\u00ef\u00f1-\u00fd“”‘’–—°]", "?", escaped)
