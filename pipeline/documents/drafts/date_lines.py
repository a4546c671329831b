"""The lines in which a draft gives its own dates, such as `Priority date: 2012-03-15`."""

import re
from datetime import date

from msabert.notices import warn
from msabert.pipeline.documents.columns.values import parse_date
from msabert.pipeline.documents.drafts.headings import DraftLine

COVER_LINES = 20
"""Only among the first lines is a bare `Filed:` the draft's own, and not that of a cited patent."""
_LINE = re.compile(
    r"(?:(?:earliest|effective|claimed|us) )?"
    r"(?:(?:date of )?(?P<kind>priority|filing|publication|filed|published)(?P<date> date)?)"
    r"(?: claimed)?(?: ?[:=–—-] ?| |$)(?P<value>.{0,100})",
    re.IGNORECASE,
)
_KINDS = {"filed": "filing", "published": "publication"}
_REMARK = re.compile(r" ?[(;\[].*|\.$")


def take_dates(lines: list[DraftLine], name: str) -> tuple[list[DraftLine], dict[str, date]]:
    """The other lines, and the dates by a `Patent`'s field. Of several, the earliest counts."""
    dates: dict[str, date] = {}
    taken: set[int] = set()
    for place, line in enumerate(lines):
        found = _LINE.fullmatch(line.text.strip("*_ "))
        if not found or (line.text[0].islower() and not line.apart and ":" not in line.text):
            continue
        named = found["date"] or line.text.lower().startswith("date of")
        if not named and place >= COVER_LINES:
            continue
        # In a table, or under a heading, the date has a line of its own.
        below = not found["value"] and place + 1 < len(lines)
        value = _REMARK.sub("", lines[place + 1].text if below else found["value"]).strip("*_ ")
        # Five digits would be read as a spreadsheet's count of days.
        if len(value) > 5 and (day := parse_date(value, None, name, past=True)):
            kind = found["kind"].lower()
            field = f"{_KINDS.get(kind, kind)}_date"
            dates[field] = min(day, dates.get(field, day))
            taken |= {place, place + below}
        elif named and ":" in line.text and re.search(r"\d", value):
            warn(f"{name}: found no date in {line.text[:60]!r}. Write it as YYYY-MM-DD.")
    return [line for place, line in enumerate(lines) if place not in taken], dates
