"""Choose which patents to fetch, from the OECD's triadic tables or the USPTO's."""

import pandas as pd

from msabert.errors import MsabertError
from msabert.notices import say, warn
from msabert.pipeline.labels.sources import SOURCES
from msabert.settings.labels import CohortSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.cohort import CohortInfo, write_cohort


def select_cohort(dataset: Dataset, settings: CohortSettings) -> tuple[pd.DataFrame, CohortInfo]:
    """A seeded sample of the labelled grants. With one seed, a larger sample holds the smaller."""
    source = settings.draw_from or ("oecd" if settings.oecd and not settings.cpc else "outcomes")
    if settings.cpc and (source == "oecd" or settings.outcomes is None):
        raise MsabertError("--cpc draws from the USPTO's tables, which `--outcomes DIR` names.")
    if getattr(settings, source) is None or settings.sample is None:
        tables = f"`--{source} DIR`" if settings.draw_from else "`--oecd DIR` or `--outcomes DIR`"
        raise MsabertError(f"A cohort needs tables, {tables}, and its size, `--sample N`.")
    if source == "oecd" and settings.outcomes and not settings.draw_from:
        say("Drawing from the OECD's tables. For the USPTO's, give `--draw-from outcomes`.")
    draw_cohort = SOURCES[source].cohort
    assert draw_cohort
    cohort, info = draw_cohort(dataset, settings, settings.sample)
    if len(cohort) < settings.sample:
        kind = "balanced cohort" if settings.balanced else "cohort"
        warn(f"The tables allow a {kind} of only {len(cohort):,} patents, not {settings.sample:,}.")
    cohort = cohort.sort_index().reset_index()
    write_cohort(dataset, cohort, info)
    return cohort, info
