"""The flows that choose a cohort and build the labels."""

from msabert.flows.runtime.stage import stage
from msabert.settings.labels import CohortSettings, LabelSettings
from msabert.storage.base.dataset import Dataset
from msabert.tasks import patents


@stage("select-cohort", writes=True)
def select_cohort(dataset: Dataset, settings: CohortSettings) -> int:
    """Returns how many patents were chosen."""
    return patents.draw_cohort(dataset, settings)


@stage("build-labels", writes=True)
def build_labels(dataset: Dataset, settings: LabelSettings) -> list[str]:
    """Returns the names of the tasks."""
    return patents.join_labels(dataset, settings)
