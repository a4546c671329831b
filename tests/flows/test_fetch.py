import subprocess
import sys
from dataclasses import replace
from datetime import date, timedelta

import pandas as pd
import pytest

from msabert.pipeline.synthetic.sample import write_sample
from tests.portal import KEY
from tests.portal_documents import Grant, grant_xml, weekly_grants

pytest_plugins = ["tests.portal_fixtures"]
DAY = date(2023, 1, 3)
HURRIED = """
import sys
from msabert.cli.main import run
from msabert.pipeline.sources.portal import client
from tests.portal import Clock
clock = Clock()
client.time, client.sleep = clock.time, clock.sleep
sys.exit(run(sys.argv[1:]))
"""


def stored(data, table="patents"):
    return sorted(pd.read_parquet(data / table, columns=["id"])["id"])


def test_good_files_are_kept_when_another_fails_and_skipped_documents_are_named(msabert, tmp_path):
    good, broken = Grant("11000001", DAY), Grant("11000002", DAY, broken=True)
    (tmp_path / "week.xml").write_bytes(grant_xml(good) + grant_xml(broken))
    (tmp_path / "page.xml").write_text("<html><body>Not found</body></html>")
    result = msabert("fetch-patents", "--data", tmp_path / "data", "--files", tmp_path / "*.xml")
    assert result.code == 1 and "page.xml" in result.err.splitlines()[-1]
    assert "Skipped 1, malformed XML: US11000002" in result.err
    assert stored(tmp_path / "data") == ["US11000001"]
    assert "keeping the patents held" in msabert("fetch-patents", "--data", tmp_path / "data").err


def test_a_fetch_with_no_source_or_no_patent_is_an_error(msabert, tmp_path):
    result = msabert("fetch-patents", "--data", tmp_path / "data")
    assert result.code == 1 and "Give --files" in result.err
    (tmp_path / "one.xml").write_bytes(grant_xml(Grant("11000002", DAY, broken=True)))
    result = msabert("fetch-patents", "--data", tmp_path / "data", "--files", tmp_path / "one.xml")
    assert result.code == 1 and "No patent could be read" in result.err


def test_a_list_is_planned_then_fetched_and_the_rest_is_listed(msabert, portal, tmp_path):
    portal.publish(weekly_grants(DAY, 1, 3))
    data, numbers = tmp_path / "data", tmp_path / "numbers.txt"
    numbers.write_text("US 11,000,001 B2\nus11000002b2\nUS11000077\nEP1234567A1\n")
    result = msabert("fetch-patents", "--data", data, "--patents", numbers, "--dry-run")
    assert result.code == 0 and "Plan: 1 download requests" in result.err
    assert not data.exists() and not portal.granted
    result = msabert("fetch-patents", "--data", data, "--patents", numbers)
    assert result.code == 0 and "not-found.csv" in result.err
    assert stored(data) == ["US11000001", "US11000002"]
    missing = pd.read_csv(data / "not-found.csv", index_col="id")["reason"].to_dict()
    assert missing == {"EP1234567A1": "not a US number", "US11000077": "not found"}


def test_without_a_source_the_cohort_is_fetched(msabert, portal, tmp_path):
    data, oecd = tmp_path / "data", write_sample(tmp_path / "sample", patents=80).oecd
    assert msabert("select-cohort", "--data", data, "--oecd", oecd, "--sample", 12).code == 0
    cohort = stored(data, "cohort.parquet")
    portal.publish([Grant(patent[2:], DAY) for patent in [*cohort, "US11999999"]])
    assert msabert("fetch-patents", "--data", data).code == 0
    assert stored(data) == cohort and len(cohort) == 12
    rows = "".join(f"{patent[2:]}\tLoom\n" for patent in (cohort[0], "US7100000"))
    (table := tmp_path / "g_patent.tsv").write_text("patent_id\tpatent_title\n" + rows)
    assert (
        "The cohort chose 1 patents" in msabert("fetch-patents", "--data", data, "--files", table).err
    )
    assert stored(data) == cohort


@pytest.mark.slow
@pytest.mark.parametrize("route", ["api", "bulk"])
def test_a_build_survives_every_fault_and_a_kill(
    msabert, portal, tiny_encoder, tmp_path, request, route
):
    grants = weekly_grants(DAY, 1, 10_020, cpc_in_document=False)
    grants = [replace(g, filed=date(2015, 1, 1) + timedelta(n % 2000)) for n, g in enumerate(grants)]
    grants += weekly_grants(date(2023, 1, 10), 1, 5, 11_020_000)
    portal.publish(grants)
    troubled, killed = {
        "api": ("15000003_11000003.xml", "15000300_11000300.xml"),
        "bulk": ("ipg230103.zip", "ipg230110.zip"),
    }[route]
    portal.faults.update({"search": [429, 500], troubled: [429, 500, "cut"], killed: ["hang"]})
    data = tmp_path / "data"
    if route == "api":
        # Search still lists every grant, but holding most of them spares 9,700 single downloads.
        held = (replace(grant, cpc_in_document=True) for grant in grants[320:10_020])
        (tmp_path / "held.xml").write_bytes(b"".join(map(grant_xml, held)))
        assert msabert("fetch-patents", "--data", data, "--files", tmp_path / "held.xml").code == 0
    build = ["build-dataset", "--data", str(data), "--granted", "2023-01-01..2023-01-10"]
    build += ["--route", route, "--encoder", tiny_encoder, "--max-tokens", "16"]

    with subprocess.Popen(
        [sys.executable, "-c", HURRIED, *build], cwd=request.config.rootpath
    ) as first:
        while not portal.hanging.wait(1):
            assert first.poll() is None
        first.kill()
    result = msabert(*build)

    assert result.code == 0, result.err
    assert stored(data) == stored(data, "labels.parquet") == [grant.id for grant in grants]
    assert set(pd.read_parquet(data / "patents")["cpc_source"]) == {"api", "document"}
    assert "Embedded 10,025 patents" in result.err and KEY not in result.err
    assert not any(portal.faults.values()) and set(portal.delivered.values()) == {1}
    assert msabert("verify", "--data", data).code == 0


def test_a_list_chooses_among_joined_tables_whose_columns_are_remembered(msabert, tmp_path):
    (tmp_path / "patents.tsv").write_text("patent_id\tname\n7100000\tLoom\n7100001\tReed\n")
    (tmp_path / "claims.tsv").write_text("patent_id\tclaim_text\n7100000\t1. A.\n7100000\t2. B.\n")
    (tmp_path / "list.txt").write_text("7100000\n7100005\n")
    fetch = ["fetch-patents", "--data", tmp_path / "data", "--files", tmp_path / "*.tsv"]
    fetch += ["--patents", tmp_path / "list.txt"]
    assert "1, not in the tables: US7100005" in msabert(*fetch, "--column", "title=name").err
    assert "held already: 2" in msabert(*fetch).err
    held = pd.read_parquet(tmp_path / "data/patents", columns=["id", "title", "claims"])
    assert held.to_numpy().tolist() == [["US7100000", "Loom", "1. A.\n2. B."]]


@pytest.mark.parametrize("route", ["api", "bulk"])
def test_force_reads_the_downloads_again_and_downloads_nothing(msabert, portal, tmp_path, route):
    portal.publish(weekly_grants(date(2023, 1, 3), 1, 4))
    fetching, shards = ["fetch-patents", "--data", tmp_path / "data", "--granted", "2023-01-03"], []
    for flags in ([], ["--force"]):
        assert "holds 4 patents" in msabert(*fetching, "--route", route, *flags).err
        shards.append({path.name for path in tmp_path.glob("data/patents/*.parquet")})
    assert shards[0].isdisjoint(shards[1]) and set(portal.delivered.values()) == {1}
