import logging
import threading

import pytest
import requests

from msabert.pipeline.search.build import update_index
from msabert.storage.base.dataset import Dataset
from msabert.web import guards, jobs, workbench
from tests.folders import contents, wait_for
from tests.scored_runs import trained
from tests.serving import data_folder, serving

SECRET = "zanzibarite"
DRAFT = {
    "title": f"A {SECRET} valve",
    "abstract": f"The {SECRET} wall has a fiber.",
    "claims": "1. A wall.",
}
TABLE = f"id,title,filing date\nA1,A {SECRET} valve,{SECRET}\nA2,A wall,2020-01-01\n"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return data_folder(tmp_path_factory.mktemp("web") / "data", [trained()])


@pytest.fixture(scope="module")
def site(data):
    with serving(data) as address:
        yield address


def post(site, path, name="", **body):
    return requests.post(
        site + path, headers={"Origin": site, "X-File-Name": name}, timeout=120, **body
    )


def finished(site, job):
    wait_for(lambda: post(site, job).json().get("ended", True))
    return post(site, job).json()


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("GET", {"Host": "other.example"}),
        ("GET", {"Host": "localhost.other.example"}),
        ("GET", {"Origin": "http://other.example"}),
        ("POST", {}),
        ("POST", {"Origin": "null"}),
        ("POST", {"Origin": "http://127.0.0.1:1"}),
        ("POST", {"Host": "other.example", "Origin": "http://other.example"}),
    ],
)
def test_another_host_or_origin_is_refused(site, method, headers):
    assert (
        requests.request(method, f"{site}/search", headers=headers, json={"text": "wall"}).status_code
        == 403
    )


@pytest.mark.parametrize("path", ["/", "/search", "/patent?id=none", "/portfolios/none", "/none"])
def test_every_answer_has_a_strict_policy_and_is_not_cached(site, path):
    headers = requests.get(site + path).headers
    policy = headers["Content-Security-Policy"]
    assert (
        "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    )
    assert headers["Cache-Control"] == "no-store"


def test_a_draft_reaches_neither_the_data_folder_nor_a_log(site, data, caplog, capfd, monkeypatch):
    caplog.set_level(logging.INFO)
    before = contents(data)
    assert "no claims" in post(site, "/read", f"{SECRET}.md", data="# Abstract\nA wall.").text
    for step in ("answers", "closest", "passages", "claims", "terms"):
        assert post(site, f"/draft/{step}", json=DRAFT).json()["html"]
    job = post(site, "/read", f"{SECRET}.csv", data=TABLE).json()["job"]
    assert finished(site, job)["done"] == 2
    assert f"{SECRET}.csv" in requests.get(site + job).text  # Its unreadable date is a warning.
    monkeypatch.setattr(workbench, "answers", lambda *_: int(SECRET))
    assert post(site, "/draft/answers", json=DRAFT).status_code == 500
    assert "ValueError" in caplog.text and SECRET not in caplog.text + "".join(capfd.readouterr())
    assert contents(data) == before


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/read", {"data": b"%PDF-1.4 cut"}, "damaged PDF"),
        ("/read", {"data": b""}, "is empty"),
        ("/read", {"data": b"x" * 2001}, "takes files of up to"),
        ("/read", {"data": iter([b"x" * 1500] * 2)}, "takes files of up to"),
        ("/draft/answers", {"json": {}}, "The draft is empty"),
        ("/draft/answers", {"data": "["}, "Invalid JSON"),
        ("/draft/closest", {"json": DRAFT | {"before": "soon"}}, "is no date"),
        ("/search", {"json": {"text": "wall", "cpc": "' OR 1"}}, "CPC"),
        ("/search", {"json": {"text": "US7000001"}}, "has no patent"),
        ("/portfolios/none", {}, "no longer held"),
    ],
)
def test_bad_input_gets_its_cause(site, monkeypatch, path, body, cause):
    monkeypatch.setattr(guards, "MOST_UPLOAD_BYTES", 2000)
    answer = post(site, path, "a.pdf", **body)
    assert answer.status_code == 400 and cause in answer.json()["error"]


def test_too_many_rows_are_refused(site, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_ROWS", 1)
    assert (
        "takes up to 1 doc"
        in finished(site, post(site, "/read", "a.csv", data=TABLE).json()["job"])["error"]
    )


def test_a_long_job_blocks_no_other_request_and_a_stop_keeps_what_is_scored(site, monkeypatch):
    go_on, add = threading.Event(), jobs.Portfolio.add
    monkeypatch.setattr(jobs.Portfolio, "add", lambda *given: (add(*given), go_on.wait(60)))
    rows = "".join(f"A{n},A wall {n}\n" for n in range(500))
    job = post(site, "/read", "a.csv", data=f"id,title\n{rows}").json()["job"]
    wait_for(lambda: post(site, job).json()["done"])
    assert "chance" in post(site, "/draft/answers", json=DRAFT).json()["html"]
    assert not post(site, job).json()["ended"]
    post(site, f"{job}/stop")
    go_on.set()
    assert finished(site, job)["done"] == 64
    assert "Stopped after 64 of 500" in requests.get(site + job).text


def test_without_a_run_it_searches_and_says_how_to_score(tmp_path):
    with serving(data_folder(tmp_path / "data")) as site:
        assert "msabert train" in requests.get(site).text
        assert "US9" in post(site, "/draft/closest", json=DRAFT).json()["html"]
        assert "msabert train" in post(site, "/read", "a.csv", data=TABLE).json()["error"]


def test_without_an_index_it_scores_and_takes_up_one_that_is_built_later(tmp_path):
    with serving(data := data_folder(tmp_path / "data", [trained()], indexed=False)) as site:
        assert "msabert build-index" in requests.get(site).text
        assert "chance" in post(site, "/draft/answers", json=DRAFT).json()["html"]
        update_index(Dataset.at(data), trained().config.embedding)
        assert "US9" in post(site, "/search", json={"text": "wall"}).json()["html"]
