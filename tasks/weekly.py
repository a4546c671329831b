"""Tasks of `update-weekly`."""

from datetime import date

from msabert.notices import advance, say
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.weekly import write_week_scores
from msabert.tasks.policy import stage_task


@stage_task("score the week of {day}")
def score_week(dataset: Dataset, day: date, ids: list[str], runs: list[str]) -> None:
    from msabert.pipeline.scoring.batch import score_patents

    path = write_week_scores(dataset, day, score_patents(dataset, ids, runs))
    say(f"Scored the {len(ids):,} patents of {day}: {path}")
    advance()
