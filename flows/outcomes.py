"""`fetch-outcomes`: download the USPTO's tables of citations, fees and grants."""

from pathlib import Path

from msabert.flows.runtime.stage import stage
from msabert.notices import say
from msabert.pipeline.portal.client import Portal
from msabert.pipeline.portal.uspto_tables import fetch_tables
from msabert.settings.outcomes import FetchOutcomesSettings
from msabert.storage.base.dataset import Dataset


@stage("fetch-outcomes")
def fetch_outcomes(dataset: Dataset, settings: FetchOutcomesSettings) -> list[str]:
    """Returns the names of the files that it downloaded or, in a dry run, would download."""
    names = fetch_tables(Portal(), Path(str(settings.outcomes)), settings.dry_run)
    if not settings.dry_run:
        say(f"Downloaded {len(names)} tables into {settings.outcomes}.")
    return names
