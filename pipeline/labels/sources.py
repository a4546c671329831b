"""The sources of labels, other than the documents' own codes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd

from msabert.pipeline.labels.label_source import Found
from msabert.pipeline.labels.oecd.cohort import triadic_cohort
from msabert.pipeline.labels.oecd.oecd import oecd_labels
from msabert.pipeline.labels.oecd.quality import INDICATORS
from msabert.pipeline.labels.user.user import user_labels
from msabert.pipeline.labels.uspto.cohort import us_cohort
from msabert.pipeline.labels.uspto.labels import PERCENTILE, TASKS, us_labels
from msabert.settings.labels import CohortSettings, LabelSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.cohort import CohortInfo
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
