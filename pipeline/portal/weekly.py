"""Which weeks an update owes: every listed one that is not finished as it now stands."""

from datetime import date, timedelta

from msabert.errors import MsabertError
from msabert.notices import say
from msabert.pipeline.portal.bulk import FIRST_XML, Week, list_weeks
from msabert.pipeline.portal.client import Portal
from msabert.pipeline.portal.plan import Plan, Planner, week_key
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import source_order
from msabert.storage.patents.patents import read_source
from msabert.storage.patents.weekly import FinishedWeek, WeeklyState, read_state, write_state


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
        say(f"Starting with the latest week, {since}. Give --since DATE to start earlier.")
    state = WeeklyState(since=since, runs=runs or state.runs, weeks=state.weeks)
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


def finish_week(dataset: Dataset, week: Week, patents: int) -> None:
    state = read_state(dataset)
    finished = FinishedWeek(file=week.name, runs=state.runs, patents=patents)
    weeks = dict(sorted((state.weeks | {week.day: finished}).items()))
    write_state(dataset, state.model_copy(update={"weeks": weeks}))
