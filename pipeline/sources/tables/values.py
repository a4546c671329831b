"""Numbers and dates in a user's column. The column decides what one cell leaves open."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache

from msabert.notices import MsabertError

_MISSING = re.compile(
    r"[-–—?]*|n/?a|n\.a\.|<na>|na[nt]|null|\\n|#(?:n/a|div/0!|value!|ref!|num!|name\?)"
)
_NUMBER = {
    point: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|\d+)(?:[{point}]\d*)?|[{point}]\d+)"
        r"(?:[eE][-+]?\d{1,2})?",
        re.ASCII,
    )
    for point, group in (".,", ",.")
}
_SIGNS = str.maketrans("−\u00a0\u202f’０１２３４５６７８９．，", "-  '0123456789.,", "$€£¥")
_TIME = re.compile(r"(?:T|,? )\d\d?:\d\d.*")
_SLASHED = re.compile(r"(\d\d?)([/-])(\d\d?)\2(\d\d|\d{4})", re.ASCII)
_PATTERNS = (
    "%Y %m %d",
    *(
        f"{start} {year}"
        for start in ("%d %m", "%d %b", "%d %B", "%b %d", "%B %d")
        for year in ("%Y", "%y")
    ),
)


def is_missing(text: str | None) -> bool:
    """Empty, or one of the ways to write "not known", such as `N/A` or `#DIV/0!`."""
    return text is None or (len(text) < 9 and bool(_MISSING.fullmatch(text.strip().casefold())))


def parse_numbers(
    cells: Iterable[str | None], where: str, kind: str | None = None
) -> list[float | None] | None:
    """The column's numbers, or None if any cell is something else. `12%` is 0.12.

    `where` names the file and column. `kind` is its `table_kind`: only beside
    semicolons is `1.234` in doubt, while `1,234` always is.
    """
    cells = list(cells)
    distinct = list(dict.fromkeys(cells))
    texts = [None if t is None or is_missing(t) else t.translate(_SIGNS).strip() for t in distinct]
    readings = {point: found for point in ".," if (found := _numbers(texts, point)) is not None}
    if len(readings) == 2:
        for text, dotted, other in zip(texts, readings["."], readings[","], strict=True):
            if text and dotted != other and (kind == ";" or "," in text):
                raise MsabertError(
                    f"{where}: {text!r} may be {dotted:g} or {other:g}. Write numbers without "
                    "thousands separators, in a file with commas between cells, or in xlsx."
                )
    for reading in readings.values():
        return list(map(dict(zip(distinct, reading, strict=True)).get, cells))
    return None


def parse_dates(
    cells: Sequence[str | None], where: str, past: bool = False
) -> list[date | None] | None:
    """The column's dates, or None if any cell is something else."""
    texts = [text for text in dict.fromkeys(cells) if text and not is_missing(text)]
    order, days = day_comes_first(texts), {}
    for text in texts:
        if not (day := parse_date(text, order, where, past)):
            return None
        days[text] = day
    return [days.get(text or "") for text in cells]


def day_comes_first(cells: Iterable[str | None]) -> bool | None:
    """What dates such as 25/03/2020 show of a column; None if none does, or they disagree."""
    shown = set()
    for text in filter(None, cells):
        found = _SLASHED.fullmatch(_TIME.sub("", text[:64]))
        if found and max(int(found[1]), int(found[3])) > 12:
            shown.add(int(found[1]) > 12)
    return shown.pop() if len(shown) == 1 else None


def parse_date(text: str, day_first: bool | None, where: str, past: bool = False) -> date | None:
    """One date, or None if the text is none. With dots the day comes first.

    With `past`, a year of two digits never lies in the future.
    """
    text = _TIME.sub("", text[:64].strip())
    if found := _SLASHED.fullmatch(text):
        first, second = int(found[1]), int(found[3])
        if max(first, second) > 12 or first == second:
            day_first = first > 12
        if day_first is None:
            raise MsabertError(
                f"{where}: {text!r} may be day/month or month/day. Write dates as YYYY-MM-DD."
            )
        text = f"{first}.{second}.{found[4]}" if day_first else f"{second}.{first}.{found[4]}"
    if re.fullmatch(r"[2-5][0-9]{4}", text):
        # A spreadsheet's count of days
        return date(1899, 12, 30) + timedelta(int(text))
    day, short_year = _spelt_date(text)
    return century_before(day) if day and past and short_year and day > date.today() else day


def century_before(day: date) -> date:
    # 1900 had no 29 February.
    return day.replace(year=day.year - 100, day=day.day - (day == date(2000, 2, 29)))


@lru_cache(maxsize=2**15)
def _spelt_date(text: str) -> tuple[date | None, bool]:
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text)
    text = re.sub("[年月]", " ", text).removesuffix("日")
    text = re.sub(r"(?:(?<=\d)(?:st|nd|rd|th)|(?<=Sep)t)?[-/.,\s]+", " ", text)
    for pattern in _PATTERNS:
        with suppress(ValueError):
            return datetime.strptime(text, pattern).date(), pattern.endswith("%y")
    return None, False


def _numbers(texts: list[str | None], point: str) -> list[float | None] | None:
    plain = str.maketrans(point, ".", " '" + ",."[point == ","])
    values: list[float | None] = []
    for text in texts:
        if text is None:
            values.append(None)
            continue
        digits = text.removesuffix("%").rstrip()
        if len(digits) > 64 or not _NUMBER[point].fullmatch(digits):
            return None
        values.append(float(digits.translate(plain)) / (100 if text.endswith("%") else 1))
    return values
