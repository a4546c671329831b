"""The search box and the seeds take the spellings that lists and tables do."""

import pytest
import requests

from tests.scored_runs import PATENTS
from tests.serving import TOKEN, data_folder, serving

TWO = [
    "US9000002 US9000003",
    "9,000,002 and 9,000,003",
    "US 9,000,002 B2\nUS-9000003-B1",
    "https://patents.google.com/patent/US9000002B2/en; US9000003.pdf",
]


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    with serving(data_folder(tmp_path_factory.mktemp("numbers") / "data")) as site:
        cookies = requests.get(f"{site}/?token={TOKEN}", allow_redirects=False).cookies.get_dict()
        options = {"headers": {"Origin": site}, "cookies": cookies, "timeout": 120}
        yield lambda path, **form: requests.post(site + path, json=form, **options).json()


@pytest.mark.parametrize("text", TWO)
def test_two_numbers_show_both_patents(post, text):
    answer = post("/search", text=text)
    assert answer["title"] == "Search: US9000002, US9000003"
    assert all(patent.abstract[:50] in answer["html"] for patent in PATENTS[2:4])


@pytest.mark.parametrize("other", ["US7000001", "EP 1 000 000 A1", "US90x0003"])
def test_a_number_that_is_not_shown_is_named(post, other):
    answer = post("/search", text=f"US9000002, {other}")
    assert answer["title"] == "Search: US9000002" and f"has no patent {other}" in answer["html"]


def test_words_are_searched_as_words_whatever_numbers_they_hold(post):
    assert "You searched for" in post("/search", text="a wall, at 10,000 rpm")["html"]
    assert "To see US9000002" in post("/search", text="US9000002 but with a wall")["html"]


@pytest.mark.parametrize("text", TWO)
def test_seeds_are_read_alike(post, text):
    expected = post("/landscape", seeds="US9000002\nUS9000003")["html"]
    assert post("/landscape", seeds=text)["html"] == expected


@pytest.mark.parametrize(
    "text",
    [
        "US9000002, US9000003, US9000004 and US9000005",
        "US 9000002 US 9000003\nUS9000004 A valve, with a wall\n9,000,005 - A pump",
        "US9000002, EP 1 000 000 A1, US9000003\nDE 1234567 US9000004 US9000005",
    ],
)
def test_no_pasted_seed_is_lost(post, text):
    answer = post("/landscape", seeds=text)
    held = [entry for entry in answer["lists"]["seeds"] if entry.startswith("US")]
    assert held == [f"US900000{n}" for n in range(2, 6)] and "From 4 seeds" in answer["html"]
    assert ("EP 1 000 000 A1" in answer["html"]) == ("EP" in text)
