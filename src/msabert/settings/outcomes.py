"""Settings of `fetch-outcomes`."""

import re
from typing import Literal, Self

from pydantic import field_validator, model_validator

from msabert.notices import MsabertError, Remedy
from msabert.settings.base import FlowSettings, option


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
