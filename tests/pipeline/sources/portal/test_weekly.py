from datetime import date

import pytest

from msabert.pipeline.sources.portal.client import Portal
from msabert.pipeline.sources.portal.collect import collect
from msabert.pipeline.sources.portal.plan import Planner, week_key
from msabert.pipeline.sources.portal.weekly import NewWeek, due_weeks, finish_week, plan_week
from msabert.storage.base.dataset import Dataset
from tests.portal_documents import weekly_grants

pytest_plugins = ["tests.portal_fixtures"]
DAY = date(2023, 1, 3)
GRANTS = weekly_grants(DAY, 4, 1, published=date(2021, 7, 8))


@pytest.fixture
def dataset(tmp_path):
    return Dataset.at(tmp_path / "data")


def update(dataset, since=None, runs=()):
    weeks = due_weeks(Portal(), dataset, since, list(runs))
    for week in weeks:
        finish_week(dataset, NewWeek(week.day, week.name, ["US1"]))
    return [week.name for week in weeks]


def test_a_first_update_starts_at_the_latest_week(portal, dataset):
    portal.publish(GRANTS[:3])
    assert update(dataset) == ["ipg230117.zip"]
    assert update(dataset) == []


def test_a_late_week_and_a_revised_one_become_due(portal, dataset):
    portal.publish([GRANTS[0], GRANTS[2]])
    assert update(dataset, DAY) == ["ipg230103.zip", "ipg230117.zip"]
    portal.publish([GRANTS[1]])
    portal.publish([GRANTS[0]], revision=1)
    assert update(dataset) == ["ipg230103_r1.zip", "ipg230110.zip"]


def test_the_start_and_the_runs_outlive_a_failed_update_and_other_runs_score_again(portal, dataset):
    portal.publish(GRANTS[:2])
    due_weeks(Portal(), dataset, DAY, ["a"])
    assert len(update(dataset)) == 2
    assert update(dataset, runs=["a"]) == []
    assert len(update(dataset, runs=["a", "b"])) == 2


def test_a_week_dropped_by_repair_is_due_again(portal, dataset):
    portal.publish(GRANTS[:1])
    (week,) = due_weeks(Portal(), dataset, DAY, [])
    collect(Portal(), dataset, plan_week(Planner(Portal(), dataset), week), "granted")
    finish_week(dataset, NewWeek(week.day, week.name, ["US1"]))
    assert update(dataset) == []
    dataset.parsed.remove(f"sources/{week_key(week)}.json")
    assert update(dataset) == [week.name]


def test_a_folder_of_as_filed_text_gets_the_weeks_applications(portal, dataset):
    portal.publish(GRANTS)
    (week,) = due_weeks(Portal(), dataset, None, [])
    plan = plan_week(Planner(Portal(), dataset, "as-filed"), week)
    assert collect(Portal(), dataset, plan, "as-filed").ids == [GRANTS[-1].id]
    assert list(portal.granted) == ["15000003_20210000003.xml"]
