import io
import logging
import shutil
import threading

import pandas as pd
import pytest
import requests

from msabert.notices import advance
from msabert.pipeline.actions import portfolio, search
from msabert.pipeline.search.build import update_index
from msabert.storage.base.dataset import Dataset
from msabert.web import app as jobs
from msabert.web import guards, workbench
from tests.folders import contents, wait_for
from tests.scored_runs import PATENTS, trained
from tests.serving import TOKEN, data_folder, serving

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


COOKIES, BEARER = {}, {"Authorization": f"Bearer {TOKEN}"}


def cookies(site):
    if site not in COOKIES:
        COOKIES[site] = requests.get(f"{site}/?token={TOKEN}", allow_redirects=False).cookies.get_dict()
    return COOKIES[site]


def get(site, path=""):
    return requests.get(site + path, cookies=cookies(site), timeout=120)


def post(site, path, name="", **body):
    return requests.post(
        site + path,
        headers={"Origin": site, "X-File-Name": name},
        cookies=cookies(site),
        timeout=120,
        **body,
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
        requests.request(
            method, f"{site}/search", headers=headers, cookies=cookies(site), json={"text": "wall"}
        ).status_code
        == 403
    )


@pytest.mark.parametrize("path", ["/", "/search", "/patent?id=none", "/portfolios/none", "/none"])
def test_every_answer_has_a_strict_policy_and_is_not_cached(site, path):
    headers = get(site, path).headers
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
    assert f"{SECRET}.csv" in get(site, job).text  # Its unreadable date is a warning.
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
        ("/search", {"json": {"text": "EP 1 000 000 A1"}}, "has no patent"),
        ("/search", {"json": {"text": "?"}}, "needs a word"),
        ("/search", {"json": {"text": "wall", "after": "2030-01-01"}}, "on or after 2030"),
        ("/landscape", {"json": {"seeds": "US9000001"}}, "two seeds"),
        ("/portfolios/none", {}, "no longer held"),
    ],
)
def test_bad_input_gets_its_cause(site, monkeypatch, path, body, cause):
    monkeypatch.setattr(guards, "MOST_UPLOAD_BYTES", 2000)
    answer = post(site, path, "a.pdf", **body)
    assert answer.status_code == 400 and cause in answer.json()["error"]
    assert "--" not in answer.json()["error"]


def test_a_drafts_wrong_code_is_left_out_and_the_score_stands_before_the_warning(site):
    for step in ("closest", "claims", "passages", "answers"):
        html = post(site, f"/draft/{step}", json=DRAFT | {"cpc": "x"}).json()["html"]
    shown = html.partition("<details>")[0]
    assert "chance of “winner”" in shown and "the share is about" in shown
    assert "labels.csv" not in shown and "run" not in shown and "labels.csv" in html
    assert html.index("chance of") < html.index("no CPC code")


def test_of_two_columns_with_one_name_either_can_be_chosen(site):
    table = "id,abstract,abstract\nA1,A fiber wall.,A valve.\nA2,A valve wall.,A layer.\n"
    for name in ("abstract", "abstract (2)"):
        finished(site, job := post(site, "/read", "a.csv", data=table).json()["job"])
        page = get(site, job).text
        assert "2 columns are named" in page and f'<option value="{name}"' in page
        post(site, f"{job}/columns", json={"id": "id", "abstract": name})
        assert finished(site, job)["done"] == 2


def test_too_many_rows_are_refused(site, monkeypatch):
    monkeypatch.setattr(portfolio, "MOST_ROWS", 1)
    finished(site, job := post(site, "/read", "a.csv", data=TABLE).json()["job"])
    assert "takes up to 1 doc" in get(site, job).text


def test_a_long_job_blocks_no_other_request_and_a_stop_keeps_what_is_scored(site, monkeypatch):
    go_on, add = threading.Event(), portfolio.Portfolio.add
    monkeypatch.setattr(portfolio.Portfolio, "add", lambda *given: (add(*given), go_on.wait(60)))
    rows = "".join(f"A{n},A wall {n}\n" for n in range(500))
    job = post(site, "/read", "a.csv", data=f"id,title\n{rows}").json()["job"]
    wait_for(lambda: post(site, job).json()["done"])
    assert "chance" in post(site, "/draft/answers", json=DRAFT).json()["html"]
    assert not post(site, job).json()["ended"]
    post(site, f"{job}/stop")
    go_on.set()
    assert finished(site, job)["done"] == 64
    page, workbook = get(site, job).text, post(site, f"{job}/scores.xlsx", json={"rows": [3]})
    notes = pd.read_excel(io.BytesIO(workbook.content), "Notes", header=None).to_csv()
    for text in (page, notes):
        assert "Stopped after 64 of 500" in text and "64 of 64 documents: the section" in text


def test_without_a_run_it_searches_and_says_how_to_score(tmp_path):
    with serving(data_folder(tmp_path / "data")) as site:
        assert "msabert train" in get(site).text
        assert "US9" in post(site, "/draft/closest", json=DRAFT).json()["html"]
        assert "msabert train" in post(site, "/read", "a.csv", data=TABLE).json()["error"]


def test_without_an_index_it_scores_and_takes_up_one_that_is_built_later(tmp_path):
    with serving(data := data_folder(tmp_path / "data", [trained()], indexed=False)) as site:
        assert "msabert build-index" in get(site).text
        assert "chance" in post(site, "/draft/answers", json=DRAFT).json()["html"]
        update_index(Dataset.at(data), trained().config.embedding)
        assert "US9" in post(site, "/search", json={"text": "wall"}).json()["html"]


@pytest.mark.parametrize(
    "typed", ["US 9,000,002.", "9000002", "https://patents.google.com/patent/US9000002B2/en?q=x"]
)
def test_a_typed_number_shows_that_patent(site, typed):
    answer = post(site, "/search", json={"text": typed}).json()
    assert answer["title"] == "Search: US9000002" and PATENTS[2].abstract[:50] in answer["html"]


@pytest.mark.parametrize(
    ("text", "section", "warning"),
    [
        ("A pot comprising a lid.", "claims", "found no abstract. Each section needs its heading"),
        ("1. A pot.", "claims", "all of it was taken as the claims"),
        ("Pots get lids.", "abstract", "all of it was taken as the abstract"),
    ],
)
def test_pasted_text_without_headings_is_one_section(site, text, section, warning):
    answer = post(site, "/paste", json={"text": text}).json()
    assert {name: own for name, own in answer["draft"].items() if own} == {section: text}
    assert warning in answer["html"]


def test_a_subgroup_is_called_a_prefix_and_an_unknown_address_has_a_page(site):
    assert (
        'data-code="H01M4"'
        in post(site, "/search", json={"text": "wall", "cpc": "H01M4/13"}).json()["html"]
    )
    lost = get(site, "/none")
    assert lost.status_code == 404 and "Go to the start page" in lost.text


def test_runs_and_the_report_follow_the_folder(tmp_path, monkeypatch):
    built, gather = [], workbench.gather_report
    monkeypatch.setattr(workbench, "gather_report", lambda data: built.append(1) or gather(data))
    with serving(data := data_folder(tmp_path / "data")) as site:
        assert all("No model" in get(site, "/report").text for _ in range(2))
        shutil.copytree(trained().folder.url, data / "runs/mine")
        assert "chance" in post(site, "/draft/answers", json=DRAFT).json()["html"]
        assert "No model" not in get(site, "/report").text and len(built) == 2
        shutil.copytree(trained("value").folder.url, data / "runs/mine", dirs_exist_ok=True)
        assert "Expect" in post(site, "/draft/answers", json=DRAFT).json()["html"]


def test_work_ends_when_the_browser_has_left(site, monkeypatch):
    ended = threading.Event()

    def endless(*_):
        try:
            wait_for(lambda: advance(0))
        finally:
            ended.set()

    monkeypatch.setattr(search, "typed_query", lambda *_, **__: endless())
    with pytest.raises(requests.Timeout):
        requests.post(f"{site}/search", headers=BEARER, json={"text": "wall"}, timeout=0.3)
    assert ended.wait(20)


@pytest.mark.parametrize("token", ["", "wrong", TOKEN[:-1], "é"])
def test_without_the_token_nothing_is_shown_or_done(site, token):
    job = post(site, "/read", "mine.csv", data=TABLE).json()["job"]
    ways = [
        {"params": {"token": token}},
        {"headers": {"Authorization": f"Bearer {token}".strip()}},
        {"cookies": dict.fromkeys(cookies(site), token)},
    ]
    for way in ways:
        for method, path in (("GET", "/"), ("GET", job), ("POST", job), ("POST", "/search")):
            headers = {"Origin": site} | way.get("headers", {})
            answer = requests.request(method, site + path, **way | {"headers": headers})
            assert answer.status_code == 403 and "token" in answer.text and "mine" not in answer.text


def test_the_token_becomes_a_cookie_and_leaves_the_address_and_a_script_sends_it_itself(site):
    answer = requests.get(f"{site}/patent?id=US9000001&token={TOKEN}")
    assert (answer.status_code, answer.url) == (200, f"{site}/patent?id=US9000001")
    assert "HttpOnly" in answer.history[0].headers["Set-Cookie"] and TOKEN not in answer.text
    assert requests.post(f"{site}/search", headers=BEARER, json={"text": "wall"}).status_code == 200


def test_scoring_again_replaces_its_own_portfolio_and_no_other(site):
    other, own = (post(site, "/read", name, data=TABLE).json()["job"] for name in ("a.csv", "b.csv"))
    for _ in range(jobs.KEPT_JOBS + 1):
        assert post(site, f"{own}/columns", json={"abstract": "title"}).json()["job"] == own
    assert finished(site, own)["done"] == finished(site, other)["done"] == 2
    assert get(site).text.count(own) == 1
