import io
import subprocess
import sys
from datetime import date
from itertools import pairwise

import pytest

from msabert.notices import MsabertError
from msabert.pipeline.sources.portal.bulk import download_document, download_week, list_weeks
from msabert.pipeline.sources.portal.client import OFFICIAL_URL, Portal
from msabert.pipeline.sources.portal.search import find_numbers
from msabert.storage.base.dataset import Dataset
from tests.portal import KEY
from tests.portal_documents import weekly_grants

pytest_plugins = ["tests.portal_fixtures"]
DAY = date(2023, 1, 3)
ZIP = "ipg230103.zip"


@pytest.fixture
def week(portal):
    portal.publish(weekly_grants(DAY, 1, 12))
    return list_weeks(Portal(), DAY, DAY)[DAY]


@pytest.fixture
def dataset(tmp_path):
    return Dataset.at(tmp_path / "data")


def gaps(times):
    return [later - earlier for earlier, later in pairwise(times)]


@pytest.mark.parametrize("key", ["", "wrong", "two\nlines"])
def test_a_missing_or_refused_key_says_how_to_get_one_without_retrying(portal, monkeypatch, key):
    monkeypatch.setenv("USPTO_API_KEY", key)
    with pytest.raises(MsabertError, match=r"data\.uspto\.gov/myodp") as error:
        find_numbers(Portal(), ["US11000000"])
    assert len(portal.requests) == (key == "wrong")
    assert not key or key not in str(error.value)


def test_a_403_after_accepted_calls_is_waited_out(portal, week):
    client = Portal()
    find_numbers(client, ["US11000000"])
    portal.faults["search"] = [403, 403]
    assert list(find_numbers(client, ["US11000001"])) == ["US11000001"]


def test_404_is_no_match(portal, week):
    assert find_numbers(Portal(), ["US9999999"]) == {}
    assert len(portal.times("search")) == 1


def test_a_429_is_followed_by_five_seconds_or_the_longer_time_asked_for(portal, week):
    portal.faults["search"] = [(429, {"Retry-After": 1}), (429, {"Retry-After": 40}), 500]
    assert find_numbers(Portal(), ["US11000000"])
    assert gaps(portal.times("search"))[:2] == [5, 40]


def test_the_pause_after_a_429_binds_the_next_client_too(portal, week):
    portal.faults["search"] = [429] * 8
    with pytest.raises(MsabertError, match="429"):
        find_numbers(Portal(), ["US11000000"])
    assert find_numbers(Portal(), ["US11000000"])
    assert min(gaps(portal.times("search"))) >= 5


def test_calls_keep_to_four_a_second_and_files_to_five_in_ten_seconds(portal, week, dataset):
    hits = find_numbers(Portal(), [f"US{11_000_000 + n}" for n in range(12)])
    for patent, hit in hits.items():
        download_document(Portal(), dataset, patent, hit.grant.url)
    files = portal.times(".xml")
    assert len(files) == 12 and min(gaps(portal.times())) == 0.25
    assert min(files[n + 5] - files[n] for n in range(7)) == 10


def test_a_clock_that_was_set_back_stalls_nothing(portal, week):
    portal.clock.now -= 86400
    before = portal.clock.now
    assert find_numbers(Portal(), ["US11000000"])
    assert portal.clock.now == before


def test_two_processes_never_have_two_requests_in_flight(portal, tmp_path, monkeypatch):
    monkeypatch.setenv("MSABERT_CACHE", str(tmp_path / "real-clock"))
    portal.latency = 0.1
    program = (
        "from msabert.pipeline.sources.portal.client import Portal\nprint(flush=True); input()\n"
        "for _ in range(3): Portal().json('/datasets/products/PTGRXML')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    children = [subprocess.Popen([sys.executable, "-c", program], **pipes) for _ in range(2)]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.write(b"\n")
    assert [child.wait(120) for child in children] == [0, 0]
    assert (len(portal.requests), portal.overlaps) == (6, 0)


@pytest.mark.parametrize("fault", [429, 500, "expired", "cut", "html", "short"])
def test_a_download_starts_afresh_after_a_fault_and_only_once(portal, week, dataset, fault):
    portal.faults[ZIP] = [fault]
    download_week(Portal(), dataset, week)
    download_week(Portal(), dataset, week)
    assert dataset.raw.read_bytes(ZIP) == portal.catalogue.files[ZIP]
    assert len(portal.times(ZIP)) == 2


def test_the_key_reaches_only_the_api_and_no_file(portal, week, dataset, tmp_path, caplog):
    portal.faults[ZIP] = ["expired"]
    download_week(Portal(), dataset, week)
    with pytest.raises(MsabertError):
        Portal().download(
            f"{portal.origin('files')}/{ZIP}", ZIP, io.BytesIO(), 10**6, lambda file: None
        )
    assert {(r.host, r.key) for r in portal.requests} == {("api", KEY), ("files", None)}
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    for secret in (KEY, "Signature"):
        assert secret.encode() not in stored and secret not in caplog.text


def test_a_link_to_the_official_api_is_sent_to_the_configured_one(portal, week, monkeypatch):
    client, file, asked = Portal(), io.BytesIO(), []
    send = client._session.send

    def loopback_only(request, **options):
        asked.append(request.url)
        assert request.url.startswith("http://127.0.0.1:")
        return send(request, **options)

    monkeypatch.setattr(client._session, "send", loopback_only)
    client.download(week.url.replace(portal.url, OFFICIAL_URL), ZIP, file, 10**6, lambda file: None)
    assert asked[0] == week.url and file.getvalue() == portal.catalogue.files[ZIP]


@pytest.mark.parametrize(("fault", "named"), [("html", "HTML page"), ("short", "truncated")])
def test_a_run_spends_two_of_a_files_yearly_downloads(portal, week, dataset, fault, named):
    portal.faults[ZIP] = [fault] * 30
    spent = []
    for _ in range(4):
        with pytest.raises(MsabertError, match=named):
            download_week(Portal(), dataset, week)
        spent.append(portal.granted[ZIP])
    assert spent == [2, 4, 6, 8]
    assert dataset.raw.names() == []


def test_a_damaged_copy_in_raw_is_replaced(portal, week, dataset):
    dataset.raw.write_bytes(ZIP, portal.catalogue.files[ZIP][:-30])
    download_week(Portal(), dataset, week)
    assert dataset.raw.read_bytes(ZIP) == portal.catalogue.files[ZIP]


def test_a_download_past_its_limit_is_refused(portal, week):
    with pytest.raises(MsabertError, match="larger than"):
        Portal().download(week.url, ZIP, io.BytesIO(), 100, lambda file: None)


def test_real_documents_pass_the_download_check_and_their_halves_do_not(portal, week, dataset, shared):
    paths = sorted((shared / "uspto/fulltext").glob("*/US*.xml"))
    assert len(paths) > 20
    for path in paths:
        portal.catalogue.files[path.name] = path.read_bytes()
        portal.faults[path.name] = ["short"]
        download_document(Portal(), dataset, path.stem, f"{portal.catalogue.files_url}/{path.name}")
        assert dataset.raw.read_bytes(f"documents/{path.stem}.xml") == path.read_bytes()
