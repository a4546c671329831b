"""A published document's number. Each place that prints it has a vote, and the year must fit."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date

import numpy as np

from msabert.notices import warn
from msabert.patent.numbers import foreign_number, patent_id
from msabert.pipeline.sources.drafts.published.front import Office
from msabert.pipeline.sources.files import stem

_YEARS = (1836, 1911, 1935, 1961, 1976, 1991, 1999, 2006, 2011, 2015, 2018, 2021, 2024)
"""The years of US patent 1, of 1,000,000, and so on by millions."""
_SLACK = 3
_KIND = r"(?P<kind>[ABEPS][\dlI]?)?"
# These see a line without its spaces. The second US form is the bar code's.
_FORMS = {
    "US": (
        rf"(?<![\d,.])(?P<number>20\d\d/\d{{7}}|(?:RE|PP|D|Des\.|Re\.)\d{{1,3}}(?:[,.]\d{{3}}){{1,2}}"
        rf"|\d\d?[,.]\d{{3}}[,.]\d{{3}}){_KIND}",
        r"US(?P<number>0?20\d{9}|0\d{8}|0+(?:RE|PP|D)\d{5,7})(?P<kind>[ABEPS][\dlI]?)",
    ),
    "EP": (rf"(?:EP|number:)(?P<number>0{{0,2}}\d{{7}}){_KIND}",),
    "WO": (rf"W[O0](?P<number>20\d\d/\d{{6}}|\d\d/\d{{5,6}}){_KIND}",),
}
_ZERO = re.compile(r"(?<=US)O+|(?<=[\d/,])O+")


def checked_number(
    office: Office, head: str, running: Iterable[str], published: date | None, name: str
) -> tuple[str, str | None]:
    """The id and the kind code, from the front page's head and the other pages' running heads."""
    front = _readings(office, head)
    readings = front + [reading for text in running for reading in _readings(office, text)]
    votes = Counter(number for number, _ in readings)
    ranked = sorted(votes, key=lambda number: (_fits(number, published), votes[number]), reverse=True)
    if not ranked:
        own = stem(name)
        number = patent_id(own) or ("".join(found) if (found := foreign_number(own)) else own)
        warn(f"{name}: the text does not give the document's number, so its id is {number}.")
        return number, None
    best, others = ranked[0], ranked[1:]
    rivals = [n for n in others if _fits(n, published) and 2 * votes[n] > votes[best]]
    if published and not _fits(best, published):
        warn(
            f"{name}: the number reads {best}, which does not fit the year {published.year}. Check it."
        )
    elif rivals:
        warn(f"{name}: the number reads {best}, but also {' and '.join(rivals)}. Check it.")
    elif front and best not in dict(front):
        warn(
            f"{name}: the front page reads {front[0][0]}. The other pages have {best}, which is taken."
        )
    kinds = Counter(kind for number, kind in readings if number == best and kind)
    kind = max(kinds, key=lambda kind: (len(kind), kinds[kind]), default=None)
    return (best if office == "US" else best + (kind or "")), kind


def _readings(office: Office, text: str) -> list[tuple[str, str]]:
    found = []
    # A year or a sheet's number must not run into the number after it.
    text = re.sub(r"(?<=[,.] \d{4}) |Sheet ?\d+ ?of ?\d+", "|", text)
    text = _ZERO.sub(lambda zeros: "0" * len(zeros[0]), text.replace(" ", ""))
    for form in _FORMS[office]:
        for match in re.finditer(form, text):
            if office == "US":
                number = patent_id("US" + match["number"].lstrip("0"))
            else:
                digits = match["number"].replace("/", "")
                number = office + (digits[-7:] if office == "EP" else digits)
            if number:
                found.append((number, re.sub("[lI]", "1", match["kind"] or "")))
    return found


def _fits(number: str, published: date | None) -> bool:
    office, digits = number[:2], number[2:]
    if not published or office == "EP" or not digits.isdigit():
        return True
    if office == "WO":
        return digits.startswith(str(published.year)[-4 if len(digits) == 10 else -2 :])
    if len(digits) == 11:
        return digits.startswith(str(published.year))
    millions = int(digits) / 1e6
    beyond = 3 * max(0, millions - len(_YEARS) + 1)
    year = np.interp(millions, range(len(_YEARS)), _YEARS) + beyond
    return bool(abs(year - published.year) <= (_SLACK if millions > 3 else 10 * _SLACK))
