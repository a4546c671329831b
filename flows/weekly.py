"""`update-weekly`: fetch the weeks that are due, embed and score them, refresh labels and index."""

from datetime import date

from msabert.flows.embedding import ensure_embedded
from msabert.flows.fetch import carry_out, raise_failures
from msabert.flows.index import ensure_indexed
from msabert.flows.labels import build_labels
from msabert.flows.runtime.cluster import fan_out
from msabert.flows.runtime.stage import run_stage, stage
from msabert.notices import say, warn
from msabert.pipeline.documents.tables.summary import warn_by_reason
from msabert.pipeline.portal.bulk import Week
from msabert.pipeline.portal.client import Portal
from msabert.pipeline.portal.plan import Planner
from msabert.pipeline.portal.weekly import due_weeks, finish_week, plan_week
from msabert.settings.weekly import WeeklySettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.index.index import read_info
from msabert.storage.patents.catalogue import source_order
from msabert.storage.patents.weekly import read_state
from msabert.storage.runs.runs import open_run
from msabert.tasks.weekly import score_week


@stage("update-weekly", writes=True)
def update_weekly(dataset: Dataset, settings: WeeklySettings) -> list[str]:
    """Returns the grant dates that it finished."""
    runs = settings.run or read_state(dataset).runs
    specs = {spec.key: spec for spec in (open_run(run).config.embedding for run in runs) if spec}
    planner = Planner(Portal(), dataset, source_order(dataset).text)
    since = date.fromisoformat(settings.since) if settings.since else None
    due = due_weeks(planner.portal, dataset, since, runs)
    say(f"Weeks due: {', '.join(str(week.day) for week in due)}." if due else "No new week.")

    fetched: dict[Week, list[str]] = {}
    failures: list[BaseException] = []
    for week in due:
        outcome = carry_out(planner, plan_week(planner, week), settings)
        warn_by_reason("Did not get", outcome.missing)
        failures += outcome.failures
        if outcome.ids and not outcome.failures:
            fetched[week] = outcome.ids
        else:
            warn(f"The week of {week.day} is not complete; the next update tries it again.")

    if fetched:
        for spec in specs.values():
            ensure_embedded(dataset, settings, spec.stream, spec)
        if runs:
            shared = {"dataset": dataset, "runs": runs}
            calls = [{"day": week.day, "ids": ids, **shared} for week, ids in fetched.items()]
            fan_out(
                score_week, calls, settings, title="Scoring", total=len(calls), unit="weeks", gpu=True
            )
        else:
            ensure_embedded(dataset, settings, "sections")
            say("Nothing is scored, because no --run has been given.")
        run_stage(build_labels, settings)
    for week, ids in fetched.items():
        finish_week(dataset, week, len(ids))
    if index := read_info(dataset):
        ensure_indexed(dataset, settings, index.embedding)
    raise_failures(failures)
    return [str(week.day) for week in fetched]
