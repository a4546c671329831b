"""Tasks that fetch patents, draw a cohort, join labels and score a week."""

from datetime import date

from msabert.notices import advance, say
from msabert.pipeline.sources.ingest import FileSource, ingest
from msabert.pipeline.sources.portal.collect import read_downloads
from msabert.settings.labels import CohortSettings, LabelSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.weekly import write_week_scores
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


@stage_task("read {source.name}")
def read_file(dataset: Dataset, source: FileSource, wanted: str = "", force: bool = False) -> None:
    """`wanted` has an id a line: as one text, it is not searched for futures item by item."""
    ingest(dataset, source, frozenset(wanted.split()), force)
    advance()


@stage_task("read downloads {key}")
def read_download(dataset: Dataset, key: str) -> None:
    read_downloads(dataset, key)
    advance()


@stage_task("score the week of {day}")
def score_week(dataset: Dataset, day: date, ids: list[str], runs: list[str]) -> None:
    from msabert.pipeline.models.scoring.scorer import score_patents

    path = write_week_scores(dataset, day, score_patents(dataset, ids, runs))
    say(f"Scored the {len(ids):,} patents of {day}: {path}")
    advance()


@stage_task("watch the new weeks")
def watch_weeks(dataset: Dataset, days: list[date], paths: list[str]) -> list[tuple[str, str]]:
    """For each week and file, the file's short name and what was found, as Markdown."""
    from msabert.pipeline.actions.search import watch_names, watch_week
    from msabert.pipeline.search.session import open_searcher

    searcher, found = open_searcher(dataset), []
    for day in days:
        found += [(n, watch_week(searcher, path, n, day)) for path, n in watch_names(paths).items()]
        advance()
    return found
