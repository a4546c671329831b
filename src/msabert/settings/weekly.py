"""Settings of `update-weekly`."""

from pydantic import field_validator

from msabert.settings.base import option
from msabert.settings.embedding import EmbeddingChoice
from msabert.settings.fetch import parse_period


class WeeklySettings(EmbeddingChoice):
    run: list[str] = option([], "A run folder that scores each week; remembered for later.", "path")
    since: str | None = option(
        None, "The first grant date to take in; remembered (at first: the latest published week)."
    )

    @field_validator("since")
    @classmethod
    def _valid_day(cls, text: str | None) -> str | None:
        return None if text is None else str(parse_period(text)[0])
