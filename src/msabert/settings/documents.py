"""Settings of the commands that only read documents."""

from msabert.settings.base import REQUIRED, Settings, option


class ParseSettings(Settings):
    files: list[str] = option(
        REQUIRED, "USPTO files, tables or drafts; a glob; or a folder of USPTO files.", "positional"
    )
