"""`fetch-outcomes`: download the USPTO's tables of citations, fees and grants."""

from pathlib import Path

from msabert.flows.runtime.stage import stage
from msabert.notices import say
from msabert.pipeline.sources.patentsview.table_files import FRONT_PAGE, TABLES
from msabert.pipeline.sources.portal.archive import Archive
from msabert.pipeline.sources.portal.client import Portal, has_key
from msabert.pipeline.sources.portal.uspto_tables import fetch_tables
from msabert.settings.fetch import FetchOutcomesSettings, FetchSettings, OriginChoice
from msabert.storage.base.dataset import Dataset


@stage("fetch-outcomes")
def fetch_outcomes(dataset: Dataset, settings: FetchOutcomesSettings) -> list[str]:
    """Returns the names of the files that it downloaded or, in a dry run, would download."""
    tables = dict.fromkeys([*TABLES, *(FRONT_PAGE if reads_tables(settings) else ())])
    names = fetch_tables(origin_of(settings), Path(str(settings.outcomes)), settings.dry_run, [*tables])
    if not settings.dry_run:
        say(f"Downloaded {len(names)} tables into {settings.outcomes}.")
    return names


def origin_name(settings: OriginChoice) -> str:
    return settings.origin or ("portal" if has_key() and not settings.record else "archive")


def origin_of(settings: OriginChoice) -> Portal | Archive:
    return Portal() if origin_name(settings) == "portal" else Archive(settings.records)


def reads_tables(settings: FetchSettings | FetchOutcomesSettings) -> bool:
    """Whether patents that are asked for by number or date come from the tables."""
    keyless = origin_name(settings) == "archive" or not has_key()
    return settings.route == "tables" or bool(keyless and settings.outcomes and not settings.route)
