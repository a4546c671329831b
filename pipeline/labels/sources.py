"""The sources of labels and of cohorts, other than the documents' own codes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd

from msabert.notices import MsabertError, Remedy, say, warn
from msabert.pipeline.labels.label_source import Found
from msabert.pipeline.labels.oecd.oecd import oecd_labels, triadic_cohort
from msabert.pipeline.labels.oecd.quality import INDICATORS
from msabert.pipeline.labels.user.user import user_labels
from msabert.pipeline.labels.uspto.labels import PERCENTILE, TASKS, us_cohort, us_labels
from msabert.settings.labels import CohortSettings, LabelSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import CohortInfo, write_cohort
from msabert.storage.patents.catalogue import Catalogue


class LabelSource(NamedTuple):
    read: Callable[[Catalogue, pd.DataFrame, LabelSettings], Found]
    columns: Sequence[str] = ()
    """Of its tasks, the most wanted first."""
    cohort: Callable[[Dataset, CohortSettings, int], tuple[pd.DataFrame, CohortInfo]] | None = None


SOURCES = {
    "oecd": LabelSource(oecd_labels, ["acceptance", *INDICATORS], triadic_cohort),
    "outcomes": LabelSource(us_labels, [task.column for task in (PERCENTILE, *TASKS)], us_cohort),
    "labels": LabelSource(user_labels),
}
"""By the setting that names each one's files."""


def select_cohort(dataset: Dataset, settings: CohortSettings) -> tuple[pd.DataFrame, CohortInfo]:
    """A seeded sample of the labelled grants. With one seed, a larger sample holds the smaller."""
    source = settings.draw_from or ("oecd" if settings.oecd and not settings.cpc else "outcomes")
    if settings.cpc and (source == "oecd" or settings.outcomes is None):
        raise MsabertError(
            "Codes are drawn from the USPTO's tables.",
            Remedy("Name those with {outcomes}.", outcomes="DIR"),
        )
    if getattr(settings, source) is None or settings.sample is None:
        tables = f"{{{source}}}" if settings.draw_from else "{oecd} or {outcomes}"
        raise MsabertError(
            "A cohort needs tables and a size.", Remedy(f"Give {tables}, and {{sample}}.")
        )
    if source == "oecd" and settings.outcomes and not settings.draw_from:
        say(
            "Drawing from the OECD's tables.",
            Remedy("For the USPTO's, give {draw_from}.", draw_from="outcomes"),
        )
    draw_cohort = SOURCES[source].cohort
    assert draw_cohort
    cohort, info = draw_cohort(dataset, settings, settings.sample)
    if len(cohort) < settings.sample:
        kind = "balanced cohort" if settings.balanced else "cohort"
        warn(f"The tables allow a {kind} of only {len(cohort):,} patents, not {settings.sample:,}.")
    cohort = cohort.sort_index().reset_index()
    write_cohort(dataset, cohort, info)
    return cohort, info
