"""Settings of `fetch-outcomes`."""

from typing import Self

from pydantic import field_validator, model_validator

from msabert.settings.base import FlowSettings, option


class OutcomesChoice(FlowSettings):
    outcomes: str | None = option(
        None, "The folder with the USPTO's citation and fee tables.", "saved", "path"
    )

    @field_validator("outcomes")
    @classmethod
    def _local(cls, path: str | None) -> str | None:
        if path is not None and (not path or "://" in path):
            raise ValueError("name a folder on this machine")
        return path


class FetchOutcomesSettings(OutcomesChoice):
    dry_run: bool = option(False, "Print the plan and stop.")

    @model_validator(mode="after")
    def _has_folder(self) -> Self:
        if self.outcomes is None:
            raise ValueError("Say where the tables go: --outcomes DIR.")
        return self


class BuildOutcomesSettings(OutcomesChoice):
    """What `build-dataset` adds."""

    fetch_outcomes: bool = option(False, "First download the USPTO's tables into `--outcomes`.")

    @model_validator(mode="after")
    def _has_folder(self) -> Self:
        if self.fetch_outcomes and self.outcomes is None:
            raise ValueError("--fetch-outcomes needs a folder for the tables: --outcomes DIR.")
        return self
