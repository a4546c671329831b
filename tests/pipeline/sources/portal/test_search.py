import json
from dataclasses import replace
from datetime import date, timedelta

import jsonschema
import pytest
import requests
import yaml

from msabert.pipeline.sources.portal import search
from msabert.pipeline.sources.portal.bulk import current_weeks, list_weeks
from msabert.pipeline.sources.portal.client import Portal
from tests.portal import KEY
from tests.portal_catalogue import NO_MATCH
from tests.portal_documents import Grant, weekly_grants

pytest_plugins = ["tests.portal_fixtures"]
DAY = date(2023, 1, 3)


@pytest.fixture
def recorded(shared):
    return lambda name: json.loads((shared / "uspto/odp" / f"{name}.json").read_text())


def listed(answer):
    return answer["bulkDataProductBag"][0]["productFileBag"]["fileDataBag"]


def assert_shaped_like(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        for name, value in ours.items():
            assert_shaped_like(value, theirs[name])
    elif isinstance(ours, list):
        assert_shaped_like(ours[0], theirs[0])


def test_a_recorded_hit_gives_both_files_and_the_cpc(recorded):
    hit = search.parse_hit(recorded("search_hit")["patentFileWrapperDataBag"][0])
    assert (hit.grant.id, hit.grant.day) == ("US11646472", date(2023, 5, 9))
    assert (hit.publication.id, hit.publication.day) == ("US20210210819", date(2021, 7, 8))
    assert hit.grant.url.endswith("/PTGRXML-SPLT/2023/ipg230509/17248024_11646472.xml")
    assert len(hit.cpc) == 20 and hit.cpc[0] == "H01M50/46"
    assert {"H01M4/13", "H01M2004/027"} < set(hit.cpc)


def test_the_recorded_listings_give_one_file_a_week_in_its_highest_revision(recorded):
    assert len(current_weeks(listed(recorded("product_PTGRXML")))) == 2
    files = listed(recorded("product_PTGRXML_all"))
    weeks = current_weeks(files)
    assert len(weeks) == len({f["fileDataFromDate"] for f in files if f["fileTypeText"] == "Data"})
    assert weeks[date(2026, 1, 6)].name == "ipg260106_r2.zip"
    assert weeks[date(2023, 5, 9)].name == "ipg230509_r1.zip"
    assert weeks[date(2002, 1, 1)].name == "pg020101.zip"


def test_the_stand_in_answers_as_the_portal_was_recorded_to(portal, recorded):
    portal.publish([Grant("11646472", date(2023, 5, 9), published=date(2021, 7, 8))])

    def get(path, **params):
        return requests.get(portal.url + path, params, headers={"X-API-KEY": KEY})

    hit, theirs = (
        get(search.PATH, q="applicationMetaData.patentNumber:11646472"),
        recorded("search_hit"),
    )
    assert_shaped_like(hit.json(), theirs)
    assert_shaped_like(hit.json(), recorded("search_hit_post"))
    ours, theirs = (
        answer["patentFileWrapperDataBag"][0]["grantDocumentMetaData"]["fileLocationURI"]
        for answer in (hit.json(), theirs)
    )
    assert ours.split("/api/v1")[1].split("/")[:-1] == theirs.split("/api/v1")[1].split("/")[:-1]
    assert_shaped_like(get("/datasets/products/PTGRXML").json(), recorded("product_PTGRXML"))
    assert get(search.PATH, q="applicationMetaData.patentNumber:1").status_code == 404
    assert NO_MATCH.keys() == recorded("no_match_404").keys()


def test_requests_follow_the_published_schema_and_name_their_fields(portal, shared, monkeypatch):
    spec = yaml.load((shared / "uspto/odp/odp-common-base.yaml").read_text(), yaml.CSafeLoader)
    bodies, answer = [], portal.catalogue.search
    monkeypatch.setattr(portal.catalogue, "search", lambda body: bodies.append(body) or answer(body))
    search.find_numbers(Portal(), ["US11000000", "US20210210819"])
    search.newest_grants(Portal())
    list(search.find_granted(Portal(), (DAY, DAY)))
    schema = spec["components"]["schemas"]["PatentSearchRequest"]
    assert len(bodies) == 4
    for body in bodies:
        jsonschema.validate(body, {**schema, "components": spec["components"]})
        assert {"fields", "pagination"} <= body.keys() <= schema["properties"].keys()


def test_more_than_ten_thousand_matches_are_split_by_date_and_one_day_by_filing_date(portal):
    grants = weekly_grants(DAY, 1, 10_050, own_file=False)
    grants = [replace(g, filed=date(2015, 1, 1) + timedelta(n % 2000)) for n, g in enumerate(grants)]
    grants.append(Grant("11020000", date(2023, 1, 10)))
    portal.publish(grants)
    hits = search.find_granted(Portal(), (DAY, date(2023, 1, 10)))
    assert sorted(hit.grant.id for hit in hits) == [grant.id for grant in grants]


def test_an_answer_that_is_too_large_is_asked_for_in_smaller_pages(portal):
    portal.publish(weekly_grants(DAY, 1, 70))
    portal.catalogue.largest_page = 30
    assert len({hit.grant.id for hit in search.find_granted(Portal(), (DAY, DAY))}) == 70


def test_a_listing_is_paged_and_spans_the_change_from_aps_to_xml(portal):
    portal.publish(weekly_grants(date(2001, 12, 11), 7, 1, 6_330_000))
    portal.catalogue.listing_page = 2
    weeks = list_weeks(Portal(), date(2001, 12, 20), date(2002, 1, 15))
    assert [week.name for week in weeks.values()] == [
        "pftaps20011225_wk52.zip",
        "ipg020101.zip",
        "ipg020108.zip",
        "ipg020115.zip",
    ]
