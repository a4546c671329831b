"""Which weeks an update owes: every listed one that is not finished as it now stands."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import cast

from msabert.notices import MsabertError, Remedy, say
from msabert.pipeline.sources.portal.bulk import FIRST_XML, Week, list_weeks
from msabert.pipeline.sources.portal.client import Portal
from msabert.pipeline.sources.portal.plan import Plan, Planner, week_key
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.patents.sources import read_manifest, read_source, source_order
from msabert.storage.patents.weekly import FinishedWeek, read_state, write_state


@dataclass(frozen=True)
class NewWeek:
    day: date
    file: str
    ids: list[str]
    given: bool = False
    """Whether it came from the user's files."""


def given_weeks(
    dataset: Dataset, sources: list[str], runs: list[str], watch: list[str]
) -> list[NewWeek]:
    """The days of these sources that are not finished. A day has all the folder's patents of it."""
    state, catalogue = read_state(dataset), read_catalogue(dataset)
    write_state(dataset, state.model_copy(update={"runs": runs}))
    days = catalogue.frame(["id", "publication_date"]).groupby("publication_date")["id"]
    records = (source for source in catalogue.sources if source.key in sources)
    given = {id for record in records for s in record.shards for id in read_manifest(dataset, s).ids}
    weeks = [
        NewWeek(cast(date, day), fingerprint(sorted(ids), watch), list(ids), given=True)
        for day, ids in days
        if not given.isdisjoint(ids)
    ]
    finished = {day: (week.file, week.runs) for day, week in state.given.items()}
    return [week for week in weeks if finished.get(week.day) != (week.file, runs)]


def due_weeks(portal: Portal, dataset: Dataset, since: date | None, runs: list[str]) -> list[Week]:
    """Remember `since` and `runs` at once, so that a failed first update is made good by the next.

    The whole span is listed each time: that is how a late week and a revised one are found.
    """
    state = read_state(dataset)
    since = since or state.since
    weeks = list_weeks(portal, since or FIRST_XML, max(since or date.min, date.today() + timedelta(1)))
    if not since:
        if not weeks:
            raise MsabertError("The portal lists no weekly file of grants. Check USPTO_API_URL.")
        since = max(weeks)
        say(
            f"Starting with the latest week, {since}.",
            Remedy("Give {since} to start earlier.", since="DATE"),
        )
    state = state.model_copy(update={"since": since, "runs": runs or state.runs})
    dataset.save()
    write_state(dataset, state)
    finished = {day: (week.file, week.runs) for day, week in state.weeks.items()}
    added = set(source_order(dataset).keys)

    def is_due(week: Week) -> bool:
        repaired = week_key(week) in added and not read_source(dataset, week_key(week))
        return repaired or finished.get(week.day) != (week.name, state.runs)

    return [week for week in weeks.values() if week.day >= since and is_due(week)]


def plan_week(planner: Planner, week: Week) -> Plan:
    if planner.text == "granted":
        return Plan(whole_weeks=[week])
    return planner.granted((week.day, week.day))


def finish_week(dataset: Dataset, week: NewWeek) -> None:
    state, kind = read_state(dataset), "given" if week.given else "weeks"
    finished = FinishedWeek(file=week.file, runs=state.runs, patents=len(week.ids))
    weeks = dict(sorted((getattr(state, kind) | {week.day: finished}).items()))
    write_state(dataset, state.model_copy(update={kind: weeks}))
