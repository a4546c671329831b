"""Settings of `fetch-patents`."""

import calendar
import re
from datetime import date
from typing import Literal, Self

from pydantic import field_validator, model_validator

from msabert.notices import MsabertError, Remedy
from msabert.settings.base import Forcible, option
from msabert.settings.documents import ColumnSettings
from msabert.settings.outcomes import CodeChoice, OriginChoice

_PERIOD = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?|(\d{4})(\d\d)(\d\d)")


def parse_period(text: str) -> tuple[date, date]:
    """The first and last day of a year, a month or a day."""
    if not (found := _PERIOD.fullmatch(text.strip())):
        raise ValueError("write dates with the year first, as in 2023-01-31, 2023-01 or 2023")
    parts = [int(part) for part in found.groups() if part]
    year, month, day = (*parts, 1, 1)[:3]
    first = date(year, month, day)
    ends = (date(year, 12, 31), first.replace(day=calendar.monthrange(year, month)[1]), first)
    return first, ends[len(parts) - 1]


def parse_span(text: str) -> tuple[date, date]:
    """FROM..TO, both included. Without TO it runs to today."""
    start, dots, end = text.partition("..")
    first, last = parse_period(start)
    if dots:
        last = parse_period(end)[1] if end.strip() else date.today()
    if first > last:
        raise ValueError("the first date lies after the last")
    if last.year < 1976:
        raise ValueError("the USPTO has full text only from 1976")
    return first, last


class FetchSettings(Forcible, ColumnSettings, CodeChoice, OriginChoice):
    files: list[str] = option([], "A file, a glob, or a folder of USPTO or JSON files.", "path")
    patents: str | None = option(
        None,
        "A list or table of patent numbers to fetch, or to choose from PatentsView's tables.",
        "path",
    )
    granted: str | None = option(None, "Fetch all grants of FROM..TO, as in 2023-01-01..2023-01-31.")
    route: Literal["api", "bulk", "tables"] | None = option(
        None, "How to fetch (default: the cheaper way; without a key, from the tables in `--outcomes`)."
    )
    with_text: list[Literal["claims", "description"]] = option(
        [], "A section to read from the tables beside title and abstract.", "saved"
    )
    text: Literal["granted", "as-filed"] = option(
        "granted", "Read a grant as granted, or its published application.", "saved"
    )
    dry_run: bool = option(False, "Print the plan and stop.")

    @field_validator("granted")
    @classmethod
    def _valid_span(cls, text: str | None) -> str | None:
        if text is not None:
            parse_span(text)
        return text

    @model_validator(mode="after")
    def _one_request(self) -> Self:
        if self.patents and self.granted:
            raise MsabertError(
                "A fetch takes a list or a span of days.",
                Remedy("Give {patents} or {granted}, not both. Run twice to hold both sets."),
            )
        if self.route == "tables" and not self.outcomes:
            raise MsabertError(
                "This route reads the tables in a folder.", Remedy("Give {outcomes}.", outcomes="DIR")
            )
        return self
