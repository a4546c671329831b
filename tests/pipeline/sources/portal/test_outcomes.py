from datetime import date

import pytest

from msabert.notices import MsabertError
from msabert.pipeline.sources.portal.client import Portal
from msabert.pipeline.sources.portal.uspto_tables import fetch_tables
from msabert.pipeline.synthetic.us_tables import write_fees, write_zip
from tests.folders import contents
from tests.portal import KEY
from tests.us_tables import END, fee_lines, rewrite, write_all

pytest_plugins = ["tests.portal_fixtures"]
CITATIONS, FEES = "g_us_patent_citation.tsv.zip", "MaintFeeEvents_20210106.zip"


@pytest.fixture
def served(portal, tmp_path):
    """The nine files that are needed. The portal also lists an older fee file and another table."""
    write_fees(tmp_path / "other", date(2020, 12, 28), fee_lines())
    write_zip(tmp_path / "other/g_patent_abstract.tsv.zip", {"g_patent_abstract.tsv": "patent_id"})
    for folder in (tmp_path / "other", write_all(tmp_path / "served")):
        portal.catalogue.publish_tables(folder)
    return tmp_path / "served"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "outcomes"


def tables_in(folder):
    return {name: found for name, found in contents(folder).items() if name != "msabert-downloads.json"}


def test_the_needed_tables_are_planned_and_then_downloaded_once(portal, served, folder, caplog):
    caplog.set_level("INFO", "msabert")
    planned = fetch_tables(Portal(), folder, dry_run=True)
    assert "Plan: 9 tables" in caplog.text and not folder.exists() and not portal.granted
    assert fetch_tables(Portal(), folder) == planned
    assert fetch_tables(Portal(), folder) == []
    assert tables_in(folder) == contents(served) and portal.granted == dict.fromkeys(planned, 1)
    assert {request.key for request in portal.requests if request.host == "files"} == {None}
    assert not any(KEY.encode() in path.read_bytes() for path in folder.iterdir())


def test_faults_are_retried_and_a_file_that_stays_broken_costs_no_other(portal, served, folder):
    portal.faults.update({FEES: [429, 500, "cut"], CITATIONS: ["short"] * 2})
    with pytest.raises(MsabertError, match=f"Cannot download {CITATIONS}.*truncated"):
        fetch_tables(Portal(), folder)
    assert contents(served).items() - tables_in(folder).items() == {
        (CITATIONS, contents(served)[CITATIONS])
    }
    assert len(tables_in(folder)) == 8
    assert fetch_tables(Portal(), folder) == [CITATIONS]


def test_the_portals_yearly_cap_is_explained(portal, served, tmp_path):
    for n in range(20):
        fetch_tables(Portal(), tmp_path / str(n), tables=["MaintFeeEvents"])
    with pytest.raises(MsabertError, match=r"20 times in a year.*datasets/ptmnfee2 in a browser"):
        fetch_tables(Portal(), tmp_path / "more", tables=["MaintFeeEvents"])
    assert portal.granted[FEES] == 20


def test_a_new_release_replaces_our_files_only_once_it_is_whole(portal, served, folder):
    fetch_tables(Portal(), folder)
    before = tables_in(folder)
    (served / FEES).unlink()
    newer = write_fees(served, END.replace(day=12), fee_lines()).name
    rewrite(served, "g_us_patent_citation", lambda text: text.replace("8000002", "8000003"))
    portal.catalogue.publish_tables(served, date(2025, 3, 31))
    portal.faults.update({CITATIONS: ["short"] * 2, newer: ["short"] * 2})
    with pytest.raises(MsabertError):
        fetch_tables(Portal(), folder)
    assert tables_in(folder) == before
    assert fetch_tables(Portal(), folder) == [CITATIONS, newer]
    assert tables_in(folder) == contents(served)


def test_files_that_someone_else_wrote_or_changed_are_left(portal, served, folder, caplog):
    write_fees(folder, date(2019, 1, 7), fee_lines())
    (folder / "g_patent.tsv.zip").write_bytes((served / "g_patent.tsv.zip").read_bytes())
    assert len(fetch_tables(Portal(), folder)) == 8
    rewrite(folder, "g_us_patent_citation", lambda text: text[:300])
    before = tables_in(folder)
    portal.catalogue.publish_tables(served, date(2025, 3, 31))
    assert not {CITATIONS, "g_patent.tsv.zip"} & set(fetch_tables(Portal(), folder))
    assert tables_in(folder) == before and "MaintFeeEvents_20190108.zip" in before
    assert f"{CITATIONS} has" in caplog.text and "Move it away" in caplog.text


def test_what_the_portal_does_not_list_is_named_and_no_path_is_taken_from_it(
    portal, served, folder, caplog
):
    portal.catalogue.listings["PVGPATDIS"][CITATIONS]["fileName"] = f"../{CITATIONS}"
    with pytest.raises(MsabertError, match=f"does not list {CITATIONS}"):
        fetch_tables(Portal(), folder)
    assert not portal.granted and not (folder.parent / CITATIONS).exists()


def test_an_outage_of_the_portal_is_waited_out_too(portal, served, folder):
    portal.faults.update({"PVGPATDIS": [503] * 30, CITATIONS: [504] * 50})
    assert len(fetch_tables(Portal(), folder)) == 9 and portal.granted[CITATIONS] == 1
