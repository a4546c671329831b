"""Tasks of `update-weekly`."""

from datetime import date

from msabert.notices import advance, say
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.weekly import write_week_scores
from msabert.tasks.policy import stage_task


@stage_task("score the week of {day}")
def score_week(dataset: Dataset, day: date, ids: list[str], runs: list[str]) -> None:
    from msabert.pipeline.models.scoring.batch import score_patents

    path = write_week_scores(dataset, day, score_patents(dataset, ids, runs))
    say(f"Scored the {len(ids):,} patents of {day}: {path}")
    advance()


@stage_task("watch the new weeks")
def watch_weeks(dataset: Dataset, days: list[date], paths: list[str]) -> list[tuple[str, str]]:
    """For each week and file, the file's short name and what was found, as Markdown."""
    from msabert.pipeline.actions.watching import watch_names, watch_week
    from msabert.pipeline.search.session import open_searcher

    searcher, found = open_searcher(dataset), []
    for day in days:
        found += [(n, watch_week(searcher, path, n, day)) for path, n in watch_names(paths).items()]
        advance()
    return found
