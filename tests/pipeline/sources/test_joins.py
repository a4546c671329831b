import logging

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msabert.pipeline.sources.read import file_groups, read_together
from msabert.pipeline.sources.tables import grids as delimited
from msabert.pipeline.sources.tables.sieve import Sieve
from msabert.pipeline.sources.tables.table_reader import open_table
from tests.user_files import table

CLAIMS = [[f"{7100000 + p}", n, f"{n + 1}. Claim of {p}."] for p in range(2) for n in range(11)]
PATENTS = [["patent_id", "patent_title"], ["7100000", "Loom"], ["7100001", "Reed"], ["H7", "Flare"]]


def read(folder, wanted=None, **tables):
    for name, rows in tables.items():
        (folder / f"{name}.tsv").write_bytes(table(rows, "csv", "\t"))
    groups = file_groups([str(folder / f"{name}.tsv") for name in tables], {})
    return [document for group in groups for document in read_together(group, wanted)]


@settings(max_examples=10)
@given(st.permutations(CLAIMS))
def test_sections_claims_codes_and_dates_are_joined_whatever_the_order_of_rows(
    tmp_path_factory, claims
):
    loom, reed, flare = read(
        tmp_path_factory.getbasetemp(),
        patents=PATENTS,
        abstracts=[["patent_id", "patent_abstract"], ["7100001", "It beats."]],
        claims=[["patent_id", "claim_sequence", "claim_text"], *claims],
        filings=[["patent_id", "filing_date"], ["7100000", "2004-05-06"], ["7100009", "2004-05-07"]],
        codes=[
            ["patent_id", "cpc_sequence", "cpc_group"],
            [7100000, 1, "D03J1/00"],
            [7100000, 0, "D03D1/00"],
        ],
    )
    assert (loom.title, loom.cpc, loom.filing_date.year) == ("Loom", ("D03D1/00", "D03J1/00"), 2004)
    assert loom.claims.split("\n") == [f"{n}. Claim of 0." for n in range(1, 12)]
    assert (reed.abstract, flare.id, flare.claims) == ("It beats.", "USH7", "")


def test_a_row_per_claim_needs_no_column_of_claim_numbers(tmp_path):
    rows = [
        ["id", "title", "claim", "owner"],
        ["x", "Loom", "2. Of steel.", ""],
        ["x", "Loom", "1. A loom.", "A"],
    ]
    (patent,) = read(tmp_path, claims=rows)
    assert (patent.claims, patent.cells["owner"]) == ("1. A loom.\n2. Of steel.", "A")


def test_two_sets_of_claims_under_one_id_are_never_mixed(tmp_path):
    rows = [["id", "claims"], ["x", "1. A loom."], ["x", "1. A reed."]]
    assert [patent.claims for patent in read(tmp_path, claims=rows)] == ["1. A loom.", "1. A reed."]


def test_rows_that_disagree_are_one_patent_only_under_a_patents_number(tmp_path, caplog):
    first = [["id", "title", "abstract"], ["1", "Loom", "It weaves."], ["7100000", "Reed", "It beats."]]
    second = [["id", "title", "claims"], ["1", "Pump", "A pump."], ["7100000", "Comb", "A comb."]]
    first += [[id, "Saw", "It cuts."] for id in "23"]
    second += [[id, "Saw", "A saw."] for id in "23"]
    assert [patent.sections[:3] for patent in read(tmp_path, a=first, b=second)] == [
        ("Loom", "It weaves.", ""),
        ("Pump", "", "A pump."),
        ("Comb", "It beats.", "A comb."),
        *[("Saw", "It cuts.", "A saw.")] * 2,
    ]
    assert "the later one counts: US7100000 (title)" in caplog.text


def test_tables_with_the_same_sections_stay_apart(tmp_path):
    assert len(read(tmp_path, a=PATENTS, b=PATENTS)) == 6


def test_the_rows_of_patents_that_were_not_asked_for_are_counted(tmp_path, caplog):
    caplog.set_level(logging.INFO, "msabert")
    claims = [["patent_id", "claim_sequence", "claim_text"], *CLAIMS]
    (patent,) = read(tmp_path, {"US7100001"}, patents=PATENTS, claims=claims)
    assert (patent.title, patent.claims.count("\n")) == ("Reed", 10)
    assert "claims.tsv: left out 11 rows" in caplog.text


SPELLINGS = [
    "{}",
    "0{}",
    "US{}B2",
    "US-{}-A1",
    "{}.0",
    "US {:,} B1",
    "EP1000; US{}",
    "case-{}",
    "",
    "D{}",
]
NUMBERS = st.sampled_from([7100000, 7100001, 7100002, 2019000777, 20190000777, 20190000778])
NOTES = st.sampled_from(["plain", "plain", "plain", "a,b", 'two\n7100000,"lines"', ""])


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@settings(max_examples=25)
@given(rows=st.lists(st.tuples(st.sampled_from(SPELLINGS), NUMBERS, NOTES), max_size=40))
def test_the_sieve_loses_no_wanted_row_and_counts_the_others(tmp_path_factory, ending, rows):
    wanted = {"US7100000", "US20190000777", "case-7100002", "USD7100001"}
    cells = [["id", "note"], *[["7100009", "top"]] * 60, *([s.format(n), note] for s, n, note in rows)]
    (path := tmp_path_factory.getbasetemp() / f"sifted.{ending}").write_bytes(table(cells, ending))
    with pytest.MonkeyPatch.context() as patch, open_table(str(path)) as opened:
        patch.setattr(delimited, "BLOCK", 50)
        every, some = list(opened.rows()), list(opened.rows(sieve := Sieve(wanted)))
    expected = [(row.place, row.cells) for row in every if row.id in wanted]
    assert [(row.place, row.cells) for row in some if row.id in wanted] == expected
    assert len(some) + sieve.dropped == len(every) > len(some)
