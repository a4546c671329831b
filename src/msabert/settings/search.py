"""Settings of `build-index`, `search`, `landscape`, `owners` and `novelty`."""

from msabert.settings.base import REQUIRED, Forcible, OnData, Settings, option
from msabert.settings.documents import ColumnSettings
from msabert.settings.embedding import EmbeddingChoice, PrecisionSettings

MIN_POOL = 50
_TABLE = "a .csv, .xlsx, .parquet, .jsonl or .dta table. `-` prints JSON Lines"


class IndexSettings(Forcible, EmbeddingChoice):
    pass


class FilterOptions(Settings):
    cpc: list[str] = option([], "Only patents under this CPC code or prefix; repeat it for more.")
    before: str | None = option(None, "Only patents published before this date.")
    after: str | None = option(None, "Only patents published on or after this date.")
    owner: list[str] = option([], "Only patents of this owner; repeat it for more.")


class AliasSettings(Settings):
    aliases: str | None = option(
        None,
        "A table of `name` and `owner`, for subsidiaries and old names. The data folder remembers "
        "it; `none` forgets it.",
    )


class SearchOptions(FilterOptions):
    top: int = option(10, "Patents listed for each query or claim.", ge=1, le=1000)
    before: str | None = option(
        None,
        "The cut-off: a date, each query's `priority`, `filing` or `publication` date, or `none` "
        "(default: the first of these three that the query has).",
    )
    by_claim: bool = option(
        False, "Search for each independent claim, and match the elements of all claims."
    )


class LandscapeOptions(FilterOptions):
    top: int | None = option(
        None,
        "List this many patents beside the seeds (default: those above the suggested cut).",
        ge=1,
        le=100_000,
    )


class LandscapeSettings(PrecisionSettings, ColumnSettings, AliasSettings, LandscapeOptions, OnData):
    seeds: list[str] = option(REQUIRED, "A file of numbers or documents that belong.", "path")
    exclude: list[str] = option([], "A file of numbers or documents that do not belong.", "path")
    out: str | None = option(None, f"Write {_TABLE}.", "path")
    explain: str | None = option(None, "Write a page with years, owners, topics and a map.", "path")


class SearchSettings(PrecisionSettings, ColumnSettings, AliasSettings, SearchOptions, OnData):
    files: list[str] = option(
        [], "Drafts, tables or USPTO files: anything that `parse` reads.", "positional"
    )
    text: str | None = option(
        None, "Search for this text, whose quoted words must occur; with --by-claim, it is a claim."
    )
    patent: list[str] = option([], "Search for a patent of the folder, by its id.")
    out: str | None = option(None, f"Write {_TABLE}.", "path")
    explain: str | None = option(
        None, "Write the hits and claim charts as an .html page, or the charts as .docx.", "path"
    )


class OwnerSettings(AliasSettings, FilterOptions, OnData):
    owner: list[str] = option(
        [], "Rank the others by how close they are to this owner. Two are compared."
    )
    out: str | None = option(None, f"Write {_TABLE}.", "path")
    explain: str | None = option(None, "Write a page to mail.", "path")


class NoveltySettings(OnData):
    out: str = option(REQUIRED, f"Write {_TABLE}.", "path")
    min_pool: int = option(MIN_POOL, "Give no novelty with fewer earlier patents than this.", ge=10)
