"""Settings of `fetch-patents`."""

from typing import Literal

from msabert.settings.base import FlowSettings, option


class FetchSettings(FlowSettings):
    files: list[str] = option([], "A file, a glob, or a folder of USPTO files.", "path")
    patents: str | None = option(None, "A list or table of patent numbers to fetch.", "path")
    granted: str | None = option(None, "Fetch all grants of FROM..TO, as in 2023-01-01..2023-01-31.")
    route: Literal["api", "bulk"] | None = option(None, "How to fetch (default: the cheaper way).")
    text: Literal["granted", "as-filed"] = option(
        "granted", "Read a grant as granted, or its published application.", "saved"
    )
    dry_run: bool = option(False, "Print the plan and stop.")
