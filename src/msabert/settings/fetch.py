"""Settings of `fetch-patents`."""

import calendar
import re
from datetime import date
from typing import Literal, Self

from pydantic import field_validator, model_validator

from msabert.notices import MsabertError, Remedy
from msabert.settings.base import FlowSettings, Forcible, option
from msabert.settings.documents import ColumnSettings
from msabert.settings.embedding import EmbeddingChoice

RECORDS = {"tables": 15783125, "claims": 15062183, "summary": 15062198, "description": 15062212}
"""The archive's records of the edition that ends with 2024."""
_PERIOD = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?|(\d{4})(\d\d)(\d\d)")


class OutcomesChoice(FlowSettings):
    outcomes: str | None = option(
        None, "The folder with PatentsView's tables and the USPTO's fee events.", "saved", "path"
    )

    @field_validator("outcomes")
    @classmethod
    def _local(cls, path: str | None) -> str | None:
        if path is not None and (not path or "://" in path):
            raise ValueError("name a folder on this machine")
        return path


class CodeChoice(OutcomesChoice):
    cpc: list[str] = option(
        [], "Choose only patents with this CPC code, such as H01M or H01M4/13. Needs `--outcomes`."
    )

    @field_validator("cpc")
    @classmethod
    def _valid_codes(cls, texts: list[str]) -> list[str]:
        codes = ["".join(code.split()).upper() for text in texts for code in re.split("[,;]", text)]
        if not all(re.fullmatch(r"[A-HY](\d\d([A-Z](\d{1,4}(/\d{2,6})?)?)?)?", c) for c in codes):
            raise ValueError("write a CPC code or its start, as in H, H01, H01M, H01M4 or H01M4/13")
        return codes


class OriginChoice(OutcomesChoice):
    origin: Literal["portal", "archive"] | None = option(
        None, "Where the tables come from (default: the portal with a key, and the archive without)."
    )
    record: list[str] = option(
        [],
        "The archive's record for another edition, as KIND=NUMBER. The kinds are `tables`, `claims`, "
        "`summary` and `description`.",
        "saved",
    )

    @field_validator("record")
    @classmethod
    def _valid_records(cls, texts: list[str]) -> list[str]:
        if not all(re.fullmatch(rf"({'|'.join(RECORDS)})=[0-9]{{1,12}}", text) for text in texts):
            raise ValueError(f"write a record as in tables=15783125, for one of {', '.join(RECORDS)}")
        return texts

    @property
    def records(self) -> dict[str, int]:
        return {kind: int(number) for kind, number in (text.split("=") for text in self.record)}


class FetchOutcomesSettings(OriginChoice):
    route: Literal["api", "bulk", "tables"] | None = option(
        None, "How patents will be fetched. `tables`, the default without a key, adds their text."
    )
    dry_run: bool = option(False, "Print the plan and stop.")

    @model_validator(mode="after")
    def _has_folder(self) -> Self:
        if self.outcomes is None:
            raise MsabertError("Say where the tables go.", Remedy("Give {outcomes}.", outcomes="DIR"))
        return self


class BuildOutcomesSettings(OriginChoice):
    """What `build-dataset` adds."""

    fetch_outcomes: bool = option(False, "First download the USPTO's tables into `--outcomes`.")

    @model_validator(mode="after")
    def _has_folder(self) -> Self:
        if self.fetch_outcomes and self.outcomes is None:
            raise MsabertError("The tables need a folder.", Remedy("Give {outcomes}.", outcomes="DIR"))
        return self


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


class WeeklySettings(EmbeddingChoice):
    files: list[str] = option(
        [], "Weekly files of grants or applications that you downloaded. Needs no key.", "path"
    )
    watch: list[str] = option(
        [],
        "A draft or a file of seeds: list each week's close patents. Remembered; '' forgets.",
        "saved",
        "path",
    )
    run: list[str] = option([], "A run folder that scores each week; remembered for later.", "path")
    since: str | None = option(
        None, "The first grant date to take in; remembered (at first: the latest published week)."
    )

    @field_validator("watch")
    @classmethod
    def _named_files(cls, paths: list[str]) -> list[str]:
        return [path for path in dict.fromkeys(paths) if path]

    @field_validator("since")
    @classmethod
    def _valid_day(cls, text: str | None) -> str | None:
        return None if text is None else str(parse_period(text)[0])
