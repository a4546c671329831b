import re
from dataclasses import replace
from datetime import date

import pytest

from msabert.notices import MsabertError
from msabert.pipeline.sources.portal.client import Portal
from msabert.pipeline.sources.portal.collect import collect, fetch_documents
from msabert.pipeline.sources.portal.plan import Planner
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import read_catalogue
from tests.portal_documents import Grant, weekly_grants

pytest_plugins = ["tests.portal_fixtures"]
DAY = date(2023, 1, 3)
JANUARY = (date(2023, 1, 1), date(2023, 1, 31))
PUBLISHED = date(2021, 7, 8)


@pytest.fixture
def dataset(tmp_path):
    return Dataset.at(tmp_path / "data")


def plan_for(dataset, asked, **choices):
    planner = Planner(Portal(), dataset, **choices)
    return planner.granted(asked) if isinstance(asked, tuple) else planner.numbers(asked)


def fetch(dataset, asked, **choices):
    plan = plan_for(dataset, asked, **choices)
    return collect(Portal(), dataset, plan, choices.get("text", "granted"))


def held(dataset):
    return dict(sorted((patent.id, patent) for patent in read_catalogue(dataset).patents()))


def ids(grants):
    return [grant.id for grant in grants]


@pytest.mark.parametrize(("route", "ending"), [("api", ".xml"), ("bulk", ".zip")])
@pytest.mark.parametrize("by_date", [True, False])
def test_either_route_gives_each_patent_once_and_downloads_nothing_twice(
    portal, dataset, route, ending, by_date
):
    portal.publish(grants := weekly_grants(DAY, 2, 3))
    for _ in range(2):
        outcome = fetch(dataset, JANUARY if by_date else ids(grants), route=route)
        assert outcome.ids == list(held(dataset)) == ids(grants)
    assert {name[-4:] for name in portal.granted} == {ending}
    assert set(portal.granted.values()) == {1}
    assert not read_catalogue(dataset).left_out


def test_each_week_takes_its_cheaper_route_and_the_plan_says_so_beforehand(portal, dataset):
    portal.publish(grants := weekly_grants(DAY, 2, 80))
    for file in portal.catalogue.listings["PTGRXML"].values():
        file["fileSize"] = 150_000_000
    asked = ids(grants[:60] + grants[-2:])
    plan = plan_for(dataset, asked)
    assert re.search(r"3 download requests \(1 weekly.* 2 single.* 15\d\.\d MB", plan.describe(dataset))
    assert not portal.granted and not dataset.root.exists()
    collect(Portal(), dataset, plan, "granted")
    assert list(held(dataset)) == asked
    assert sorted(name[-4:] for name in portal.granted) == [".xml", ".xml", ".zip"]


def test_single_files_share_shards_whose_names_an_interruption_does_not_change(portal, tmp_path):
    portal.publish(grants := weekly_grants(DAY, 1, 260))
    smooth, broken = Dataset.at(tmp_path / "a"), Dataset.at(tmp_path / "b")
    portal.faults["15000255_11000255.xml"] = [500] * 8
    with pytest.raises(MsabertError, match="HTTP 500"):
        fetch(broken, ids(grants), route="api")
    assert len(held(broken)) == 250
    fetch(broken, ids(grants), route="api")
    assert set(portal.delivered.values()) == {1}
    for name in (broken.raw / "documents").names():
        (smooth.raw / "documents").link(name, broken.raw.at(f"documents/{name}"))
    fetch(smooth, ids(grants), route="api")
    assert smooth.patents.names() == broken.patents.names()
    assert sorted(len(rows) for _, rows in read_catalogue(broken).by_shard()) == [10, 250]


@pytest.mark.parametrize("route", ["api", "bulk"])
def test_a_source_removed_by_repair_is_read_again_from_raw(portal, dataset, route):
    portal.publish(grants := weekly_grants(DAY, 1, 3))
    fetch(dataset, JANUARY, route=route)
    (source,) = read_catalogue(dataset).sources
    for name in (
        f"sources/{source.key}.json",
        f"{source.shards[0]}.json",
        f"{source.shards[0]}.parquet",
    ):
        dataset.parsed.remove(name)
    fetch(dataset, JANUARY, route=route)
    assert list(held(dataset)) == ids(grants) and set(portal.granted.values()) == {1}


def test_only_the_highest_revision_is_fetched_and_it_replaces_the_text(portal, dataset):
    portal.publish(grants := weekly_grants(DAY, 1, 2))
    fetch(dataset, JANUARY)
    for revision in (1, 2):
        portal.publish([replace(grant, wording=f"revision {revision}") for grant in grants], revision)
    fetch(dataset, JANUARY)
    assert list(portal.granted) == ["ipg230103.zip", "ipg230103_r2.zip"]
    assert ["revision 2" in patent.abstract for patent in held(dataset).values()] == [True, True]


@pytest.mark.parametrize("route", ["api", "bulk"])
def test_cpc_comes_from_the_document_else_the_api_else_the_ipc(portal, dataset, route):
    bare = {"cpc_in_document": False}
    portal.publish(
        [Grant("9000001", DAY), Grant("9000002", DAY, **bare), Grant("9000003", DAY, cpc="", **bare)]
    )
    fetch(dataset, JANUARY, route=route)
    assert [(patent.cpc_source, patent.cpc) for patent in held(dataset).values()][:2] == [
        ("document", ("H01M4/13",)),
        ("api", ("H01M4/13", "Y02E60/10")),
    ]
    assert held(dataset)["US9000003"].cpc_source == "ipc"


@pytest.mark.parametrize("route", ["api", "bulk"])
def test_as_filed_text_stands_under_the_grants_id_and_classes(portal, dataset, route):
    portal.publish(grants := [Grant("11000001", DAY, published=PUBLISHED), Grant("11000002", DAY)])
    fetch(dataset, ids(grants))
    outcome = fetch(dataset, ids(grants), text="as-filed", route=route)
    (patent,) = held(dataset).values()
    assert (patent.id, patent.cpc[0], patent.variant) == ("US11000001", "H01M4/13", "as-filed")
    assert "as filed" in patent.abstract
    assert [(m.document, m.reason) for m in outcome.missing] == [
        ("US11000002", "no published application")
    ]
    portal.requests.clear()
    fetch(dataset, ids(grants))
    assert "as granted" in held(dataset)["US11000001"].abstract and not portal.requests


def test_designs_and_publications_are_found_by_number(portal, dataset):
    portal.publish([Grant("D701016", DAY), Grant("11000001", DAY, published=PUBLISHED)])
    fetch(dataset, ["USD701016", "US20210000001"], route="api")
    assert list(held(dataset)) == ["US20210000001", "USD701016"]


def test_a_patent_without_a_file_of_its_own_comes_from_its_week(portal, dataset):
    portal.publish(grants := [Grant("11000001", DAY, own_file=False), Grant("11000002", JANUARY[1])])
    del portal.catalogue.files["15000002_11000002.xml"]
    assert len(fetch(dataset, ids(grants), route="api").missing) == 2
    assert fetch(dataset, ids(grants)).ids == ids(grants)


def test_a_broken_document_is_named_and_counted_once(portal, dataset):
    portal.publish(grants := [Grant("11000001", DAY), Grant("11000002", DAY, broken=True)])
    for _ in range(3):
        outcome = fetch(dataset, ids(grants), route="api")
        assert [(m.document, m.reason) for m in outcome.missing] == [("US11000002", "malformed XML")]
    assert read_catalogue(dataset).left_out == {"malformed XML": 1}


def test_a_week_at_its_yearly_cap_does_not_hold_up_the_others(portal, dataset):
    portal.publish(grants := weekly_grants(DAY, 2, 2))
    portal.granted["ipg230103.zip"] = 20
    outcome = fetch(dataset, JANUARY)
    assert outcome.ids == ids(grants[2:])
    assert "ipg230103.zip 20 times in a year" in str(*outcome.failures)


def test_an_outage_stops_the_fetch_after_three_files(portal, dataset):
    portal.publish(weekly_grants(DAY, 5, 1))
    for name in portal.catalogue.files:
        portal.faults[name] = ["html"] * 5
    with pytest.raises(MsabertError, match="HTML page"):
        fetch(dataset, JANUARY)
    assert len(portal.granted) == 3


def test_early_filings_are_found_by_narrowing_within_the_plans_bound(portal, dataset):
    grants = weekly_grants(date(1980, 1, 1), 100, 5, 4_180_000, filed=date(1978, 1, 1))
    withdrawn = grants.pop(182)
    portal.publish([*grants, Grant("11000000", DAY)])
    asked = ids([grants[181], withdrawn, grants[412]])
    assert [m.document for m in fetch(dataset, asked, route="api").missing] == asked
    plan = plan_for(dataset, asked)
    bound = int(re.search(r"at most (\d+) more weekly files", plan.describe(dataset))[1])
    outcome = collect(Portal(), dataset, plan, "granted")
    assert list(held(dataset)) == [asked[0], asked[2]]
    assert [(m.document, m.reason) for m in outcome.missing] == [(withdrawn.id, "not found")]
    # Bisecting 101 weeks takes 7 steps, and the first is shared.
    assert portal.granted.total() <= 13 <= bound <= 27
    before = portal.granted.total()
    assert fetch(dataset, [grants[180].id, withdrawn.id]).ids == [grants[180].id]
    assert portal.granted.total() == before


def test_neighbours_in_search_place_an_early_filing_without_bisection(portal, dataset):
    grants = weekly_grants(date(2005, 1, 4), 30, 6, 6_840_000, filed=date(2002, 1, 1))
    grants[44] = replace(grants[44], filed=date(1999, 10, 6))
    portal.publish(grants)
    assert fetch(dataset, [grants[44].id]).ids == [grants[44].id]
    assert list(portal.granted) == ["ipg050222.zip"]


def test_a_number_beyond_the_newest_costs_one_week_at_most(portal, dataset):
    portal.publish(weekly_grants(DAY, 20, 6))
    assert [m.reason for m in fetch(dataset, ["US13999999"]).missing] == ["not found"]
    assert list(portal.granted) == ["ipg230516.zip"]


def test_a_lookup_answers_in_the_order_asked_and_is_cached(portal):
    portal.publish(weekly_grants(DAY, 1, 3))
    second, absent, first = fetch_documents(["US11000002", "US11000009", "US11000001"], "granted")
    assert (second.id, absent.document, first.id) == ("US11000002", "US11000009", "US11000001")
    portal.requests.clear()
    assert list(fetch_documents(["US11000001"], "granted")) == [first] and not portal.requests


def test_a_fetch_that_gets_nothing_leaves_the_folders_text_as_it_was(portal, dataset):
    portal.publish(grants := weekly_grants(DAY, 1, 2))
    fetch(dataset, ids(grants))
    assert not fetch(dataset, ids(grants), text="as-filed").ids
    assert list(held(dataset)) == ids(grants)
