"""Tasks that draw a cohort and join labels, and publish their reports."""

from msabert.notices import say
from msabert.settings.labels import CohortSettings, LabelSettings
from msabert.storage.base.dataset import Dataset
from msabert.tasks.artifacts import publish
from msabert.tasks.policy import stage_task


@stage_task("draw cohort")
def draw_cohort(dataset: Dataset, settings: CohortSettings) -> int:
    from msabert.pipeline.labels.sources import select_cohort
    from msabert.pipeline.views.labels import report_text

    cohort, info = select_cohort(dataset, settings)
    _publish(dataset, "cohort", report_text(info.report))
    return len(cohort)


@stage_task("join labels")
def join_labels(dataset: Dataset, settings: LabelSettings) -> list[str]:
    from msabert.pipeline.labels.build import build_labels
    from msabert.pipeline.views.labels import report_text

    info = build_labels(dataset, settings).info
    _publish(dataset, "join-report", report_text(info.report, info.tasks))
    return [task.name for task in info.tasks]


def _publish(dataset: Dataset, key: str, text: str) -> None:
    say(text)
    # As an indented block, text quoted from the user's files cannot become markup.
    publish(dataset, key, "\n".join("    " + line for line in text.splitlines()))
