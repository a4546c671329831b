"""Settings of `update-weekly`."""

from pydantic import field_validator

from msabert.settings.base import option
from msabert.settings.embedding import EmbeddingChoice
from msabert.settings.fetch import parse_period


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
