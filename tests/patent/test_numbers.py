import pytest
from hypothesis import given
from hypothesis import strategies as st

from msabert.patent.numbers import application_number, patent_id

SPELLINGS = {
    "US7861515": "US 7,861,515 B2|us07861515b2|US-7861515-B2|7861515|7.861.515|7861515.0|7 861 515"
    "|U.S. Pat. No. 7,861,515|US‑7861515‑B2|US7861515(B2)|US7861515B2 (1).pdf|7.861515E+06"
    "|https://patents.google.com/patent/US7861515B2/en?oq=US9000001"
    "|https://worldwide.espacenet.com/publicationDetails/biblio?CC=US&NR=7861515B2",
    "USD701016": "D701,016|D0701016|USD701016S1|Des. 701,016|US D701016 S",
    "USRE49257": "RE49,257 E|RE049257|Re. 49,257",
    "USPP18398": "PP018398|US PP18,398 P3",
    "USH2140": "H0002140",
    "US20230067653": "US 2023/0067653 A1|20230067653|US2023067653A1|US-2023-0067653-A1",
}


@pytest.mark.parametrize("expected", SPELLINGS)
def test_every_spelling_gives_the_same_id(expected):
    assert {patent_id(text) for text in SPELLINGS[expected].split("|")} == {expected}


@pytest.mark.parametrize(
    "text",
    [
        *("EP 3857543 B1", "DE102019123456", "CN1234567", "WO2020/123456", "TW1234567", "PT1234567"),
        *("17/248,024", "US 201715458258 A", "2.023E+10", "42", "D4", "US0", ""),
        *("1.06002E+07", "https://patentscope.wipo.int/search/en/detail.jsf?docId=US10600203"),
    ],
)
def test_what_is_no_us_patent_number_gives_none(text):
    assert patent_id(text) is None


@given(st.integers(1_000_000, 13_000_000), st.sampled_from(["{}", "US {:,} B1", "us{:08d}b2"]))
def test_a_number_survives_any_dress_and_a_second_reading(number, dress):
    assert patent_id(dress.format(number)) == patent_id(f"US{number}") == f"US{number}"


@pytest.mark.parametrize(
    "text", ["15/458,258", "15458258", "US 201715458258 A", "US15/458258", "2017US-15458258"]
)
def test_application_numbers_are_eight_digits(text):
    assert application_number(text) == "15458258"
