"""`update-weekly`: fetch the weeks that are due, embed, score and index them, and watch them."""

from datetime import date

from msabert.flows.embedding import ensure_embedded
from msabert.flows.fetch import carry_out, fetch_patents, raise_failures
from msabert.flows.index import ensure_indexed
from msabert.flows.labels import build_labels
from msabert.flows.runtime.fan_out import fan_out
from msabert.flows.runtime.stage import run_stage, stage
from msabert.notices import MsabertError, Remedy, say, warn
from msabert.patent.record import warn_by_reason
from msabert.pipeline.sources.ingest import file_sources
from msabert.pipeline.sources.portal.client import Portal
from msabert.pipeline.sources.portal.plan import Planner
from msabert.pipeline.sources.portal.weekly import (
    NewWeek,
    due_weeks,
    finish_week,
    given_weeks,
    plan_week,
)
from msabert.pipeline.sources.read import examine, expand
from msabert.settings.fetch import WeeklySettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.index.index import read_info
from msabert.storage.patents.sources import source_order
from msabert.storage.patents.weekly import read_state
from msabert.storage.runs.runs import open_run
from msabert.tasks.artifacts import publish
from msabert.tasks.patents import score_week, watch_weeks


@stage("update-weekly", writes=True)
def update_weekly(dataset: Dataset, settings: WeeklySettings) -> list[str]:
    """Returns the publication dates that it finished."""
    runs = settings.run or read_state(dataset).runs
    specs = {spec.key: spec for spec in (open_run(run).config.embedding for run in runs) if spec}
    expand(settings.watch)
    due, failures = (_from_files if settings.files else _from_portal)(dataset, settings, runs)
    dataset.save({"watch": settings.watch})
    if due:
        for spec in specs.values():
            ensure_embedded(dataset, settings, spec.stream, spec)
        if runs:
            calls = [{"day": w.day, "ids": w.ids, "dataset": dataset, "runs": runs} for w in due]
            fan_out(
                score_week, calls, settings, title="Scoring", total=len(calls), unit="weeks", gpu=True
            )
        else:
            ensure_embedded(dataset, settings, "sections")
            say("Nothing is scored.", Remedy("For scores, give {run}."))
        run_stage(build_labels, settings)
    if (index := read_info(dataset)) or (due and settings.watch):
        ensure_indexed(dataset, settings, index.embedding if index else None)
    if due and settings.watch:
        call = {"dataset": dataset, "days": [week.day for week in due], "paths": settings.watch}
        [found] = fan_out(watch_weeks, [call], settings, title="Watching", total=len(due), unit="weeks")
        for name, text in found:
            publish(dataset, f"watch-{name}", text)
    for week in due:
        finish_week(dataset, week)
    raise_failures(failures)
    return [str(week.day) for week in due]


def _from_portal(
    dataset: Dataset, settings: WeeklySettings, runs: list[str]
) -> tuple[list[NewWeek], list[BaseException]]:
    planner = Planner(Portal(), dataset, source_order(dataset).text)
    since = date.fromisoformat(settings.since) if settings.since else None
    due, fetched, failures = due_weeks(planner.portal, dataset, since, runs), [], []
    say(f"Weeks due: {', '.join(str(week.day) for week in due)}." if due else "No new week.")
    for week in due:
        outcome = carry_out(planner, plan_week(planner, week), settings)
        warn_by_reason("Did not get", outcome.missing)
        failures += outcome.failures
        if outcome.ids and not outcome.failures:
            fetched.append(NewWeek(week.day, week.name, outcome.ids))
        else:
            warn(f"The week of {week.day} is not complete; the next update tries it again.")
    return fetched, failures


def _from_files(
    dataset: Dataset, settings: WeeklySettings, runs: list[str]
) -> tuple[list[NewWeek], list[BaseException]]:
    paths = expand(settings.files)
    if other := [path for path in paths if not examine(path, {})[0]]:
        raise MsabertError(
            f"{other[0]} is no USPTO full text.",
            Remedy("Add it with {command}.", command="build-dataset"),
        )
    run_stage(fetch_patents, settings)
    sources = file_sources(dataset, paths, {}, None)
    due = given_weeks(dataset, [source.key for source in sources], runs, settings.watch)
    say(f"New weeks: {', '.join(str(week.day) for week in due)}." if due else "No new week.")
    return due, []
