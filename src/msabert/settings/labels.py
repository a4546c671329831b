"""Settings of `select-cohort` and `build-labels`."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import field_validator, model_validator

from msabert.notices import MsabertError, Remedy
from msabert.settings.base import option
from msabert.settings.documents import ColumnSettings
from msabert.settings.fetch import CodeChoice, OutcomesChoice, parse_period

Rule = Literal["thesis", "arts"]
KINDS = ("binary", "multiclass", "regression", "log", "skip")
FORGETTABLE = ("oecd", "outcomes", "label-kind", "filing-years", "split-dates")
THESIS_SIZES = (6000, 3000, 1500)
FIRST_YEAR = 2001
"""Where a cohort starts: the portal's search knows no earlier filing."""


class Years(NamedTuple):
    """Both ends count; None is open."""

    first: int | None = None
    last: int | None = None


def parse_years(text: str) -> Years:
    found = re.fullmatch(r"(\d{4})?(\.\.|-|–)?(\d{4})?", text.replace(" ", ""))
    if not found or not found[0] or (found[3] and not found[2]):
        raise ValueError("write FROM..TO, as in 2001..2015; either year may be left out")
    first = int(found[1]) if found[1] else None
    last = int(found[3]) if found[3] else None if found[2] else first
    if first and last and first > last:
        raise ValueError("the first year lies after the last")
    return Years(first, last)


def parse_shares(text: str) -> tuple[float, float, float]:
    parts = re.split(r"\s*[/:,]\s*", text.replace("%", "").strip())
    if len(parts) != 3 or not all(re.fullmatch(r"\d*\.?\d+", p) and float(p) for p in parts):
        raise ValueError("give three positive numbers for train/validation/test, as in 70/15/15")
    train, validation, test = (round(float(p) / sum(map(float, parts)), 9) for p in parts)
    return train, validation, test


def parse_starts(text: str) -> tuple[date, date]:
    days = [parse_period(part)[0] for part in re.split(r"[,;]|\.\.", text)]
    if len(days) != 2 or days[0] >= days[1]:
        raise ValueError("give two days in order, as in 2012-01-01,2014-01-01")
    return days[0], days[1]


class TableSettings(OutcomesChoice):
    presets: ClassVar[dict[str, dict[str, Any]]] = {"thesis": {"rule": "thesis"}}

    oecd: str | None = option(
        None, "The folder with the OECD's triadic and quality tables.", "saved", "path"
    )
    rule: Rule = option(
        "thesis",
        "Class 0 of acceptance: not granted in Europe or in Japan (thesis), or in neither (arts).",
        "saved",
    )
    filing_years: str | None = option(
        None,
        "Label only filings of FROM..TO. For OECD labels TO defaults to 8 years before the edition; "
        "a cohort starts in 2001.",
        "saved",
    )
    seed: int = option(0, "Seed of the cohort and of the random split.", "saved", ge=0)

    @field_validator("filing_years")
    @classmethod
    def _valid_years(cls, text: str | None) -> str | None:
        if text is not None:
            parse_years(text)
        return text

    @property
    def years(self) -> Years:
        return parse_years(self.filing_years) if self.filing_years else Years()


class CohortSettings(TableSettings, CodeChoice):
    sample: int | None = option(
        None, "How many patents to choose from the tables (10,500 with `--preset thesis`).", ge=1
    )
    balanced: bool = option(False, "Choose as many patents of acceptance 0 as of 1.")
    draw_from: Literal["oecd", "outcomes"] | None = option(
        None, "The tables to choose from if both are known (default: the OECD's, unless `--cpc`)."
    )

    @model_validator(mode="after")
    def _codes_need_sample(self) -> Self:
        if self.cpc and not any(getattr(self, name, None) for name in ("sample", "granted", "patents")):
            raise MsabertError(
                "A CPC code narrows a cohort.",
                Remedy("Beside {cpc}, give its size: {sample}.", sample="N"),
            )
        return self

    @model_validator(mode="before")
    @classmethod
    def _thesis_sample(cls, values: dict[str, Any]) -> dict[str, Any]:
        """The preset draws a cohort only when nothing else says which patents to take."""
        chosen = any(values.get(name) for name in ("sample", "files", "patents", "granted"))
        if values.get("preset") == "thesis" and values.get("oecd") and not chosen:
            return values | {"sample": sum(THESIS_SIZES)}
        return values


class LabelSettings(ColumnSettings, TableSettings):
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "thesis": {"split": "random", "split_shares": "/".join(map(str, THESIS_SIZES))}
    }

    labels: list[str] = option(
        [], "A table of your own labels, by id. It joins those that the folder remembers.", "path"
    )
    labels_of: list[str] = option(
        [], "The table of text that `--labels` belongs to, if several use the same ids.", "path"
    )
    label_kind: list[str] = option(
        [], f"COLUMN=KIND overrides what a column becomes: {', '.join(KINDS)}.", "saved"
    )
    split: Literal["random", "time"] | None = option(
        None,
        "`time` trains on the earliest filings and tests on the latest (default: `time` if the dates "
        "span several years).",
        "saved",
    )
    split_shares: str = option("70/15/15", "Relative sizes of train/validation/test.", "saved")
    split_dates: str | None = option(
        None, "A,B: a time split whose validation starts on day A, and whose test on day B.", "saved"
    )
    resplit: bool = option(False, "Place every patent afresh, as a new folder would.")
    forget: list[str] = option(
        [],
        "Drop a remembered table of labels by its name, all of them with `labels`, or one of the "
        f"options {', '.join(FORGETTABLE)}.",
    )

    @field_validator("split_shares")
    @classmethod
    def _valid_shares(cls, text: str) -> str:
        parse_shares(text)
        return text

    @field_validator("label_kind")
    @classmethod
    def _valid_kinds(cls, entries: list[str]) -> list[str]:
        for entry in entries:
            column, _, kind = entry.rpartition("=")
            if not column.strip() or kind.strip().lower() not in KINDS:
                raise ValueError(f"write COLUMN=KIND, where KIND is one of {', '.join(KINDS)}")
        return entries

    @model_validator(mode="before")
    @classmethod
    def _forgotten(cls, values: dict[str, Any]) -> dict[str, Any]:
        names = (
            str(name).replace("-", "_") for name in values.get("forget", ()) if name in FORGETTABLE
        )
        values = values | {name: cls.model_fields[name].default for name in names}
        return values | ({"split": "time"} if values.get("split_dates") else {})

    @classmethod
    def overruled(cls, given: Mapping[str, Any]) -> set[str]:
        if given.get("split") == "random" and given.get("split_dates"):
            raise MsabertError(
                "A split at given days is not random.",
                Remedy("Leave out {split} or {split_dates}.", split="random"),
            )
        return {"split_dates"} if given.get("split") == "random" else set()

    @field_validator("split_dates")
    @classmethod
    def _valid_dates(cls, text: str | None) -> str | None:
        return text and ",".join(map(str, parse_starts(text)))

    @property
    def starts(self) -> tuple[date, date] | None:
        return parse_starts(self.split_dates) if self.split_dates else None

    @property
    def shares(self) -> tuple[float, float, float]:
        return parse_shares(self.split_shares)

    @property
    def kinds(self) -> dict[str, str]:
        pairs = (entry.rpartition("=") for entry in self.label_kind)
        return {column.strip(): kind.strip().lower() for column, _, kind in pairs}
