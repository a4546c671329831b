from itertools import product

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msabert.notices import MsabertError
from msabert.pipeline.labels.oecd.reader import find_tables
from msabert.pipeline.labels.oecd.triadic import acceptance_labels, read_triadic
from msabert.settings.labels import Years
from msabert.storage.labels.labels import read_labels
from tests.datasets import store_patents
from tests.oecd import column, family, held, labelled, left, member, notes, patent, us, write_oecd

GRANTS = list(product((True, False), repeat=3))


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("thesis", [1, 0, 0, 0, None, None, None, None]),
        ("arts", [1, None, None, 0, None, None, None, None]),
    ],
)
def test_every_combination_of_grants_gets_its_label(tmp_path, rule, expected):
    core = [family(n, *grants) for n, grants in enumerate(GRANTS)]
    oecd = write_oecd(tmp_path, core=core, members=[member(n, us(n)) for n in range(8)])
    labels = labelled(held(tmp_path, 9), oecd=oecd, rule=rule)
    assert [column(labels, "acceptance").get(us(n)) for n in range(9)] == [*expected, None]
    assert left(labels, "Triadic")["in no triadic family"] == 1
    assert left(labels, "Triadic")["family without a US grant"] == 4


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from(GRANTS), st.integers(2014, 2019)), min_size=1, max_size=8),
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 12)), max_size=20),
    st.sampled_from(["thesis", "arts"]),
)
def test_labels_agree_with_a_plain_join(tmp_path_factory, families, pairs, rule):
    pairs = [(0, 0), *pairs]
    expected = {}
    for n in range(10):
        own = [families[f] for f, p in pairs if p == n and f < len(families)]
        classes = {
            "no grant"
            if not u
            else 1
            if e and j
            else 0
            if rule == "thesis" or not (e or j)
            else "mixed"
            for (u, e, j), _ in own
        }
        if classes in ({0}, {1}) and max(year for _, year in own) <= 2017:
            expected[us(n)] = classes.pop()

    folder = write_oecd(
        tmp_path_factory.mktemp("oecd"),
        core=[family(n, *grants, year=year) for n, (grants, year) in enumerate(families)],
        members=[member(f, f"US0{8_000_000 + p}" if f % 2 else us(p)) for f, p in pairs],
    )
    filed = pd.Series(index=[us(n) for n in range(10)], dtype="Int64")
    joined = acceptance_labels(read_triadic(find_tables(folder), filed.index), filed, rule, Years())
    assert joined.frame["acceptance"].dropna().to_dict() == expected
    assert sum(sum(step.left.values()) for step in joined.join.steps) == 10 - len(expected)


@pytest.mark.parametrize(
    ("years", "kept"), [(None, [0, 1]), ("2017..", [1]), ("..2018", [0, 1, 2]), ("1999", [0])]
)
def test_recent_filings_are_left_out_of_acceptance_and_quality(tmp_path, caplog, years, kept):
    filings = list(enumerate((1999, 2017, 2018)))
    oecd = write_oecd(
        tmp_path,
        core=[family(n, year=year) for n, year in filings],
        members=[member(n, us(n)) for n, _ in filings],
        quality=[f"1|{us(n)}|{year}|4|0.5|0.5" for n, year in filings],
    )
    labels = labelled(held(tmp_path, 3), oecd=oecd, filing_years=years)
    for name in ("acceptance", "quality_index_4", "fwd_cits5"):
        assert list(column(labels, name)) == [us(n) for n in kept]
    assert ("pending" in caplog.text) == (2 in kept)


def test_a_pre_grant_number_joins_its_family_but_gets_no_label(tmp_path):
    dataset = store_patents(tmp_path / "data", [patent(0), patent(1, id="US20110113777")])
    oecd = write_oecd(
        tmp_path,
        core=[family(5)],
        members=[member(5, us(0)), member(5, "US2011113777")],
        quality=["1|US2011113777|2010|4|0.5|0.5"],
    )
    labels = labelled(dataset, oecd=oecd)
    assert column(labels, "acceptance") == {us(0): 1}
    assert column(labels, "quality_index_4") == {}
    assert list(labels.frame["family_id"]) == ["5", "5"] and labels.frame["group"].nunique() == 1


def test_a_patent_in_two_families_links_both_and_is_labelled_if_they_agree(tmp_path):
    core = [family(1), family(2), family(3, jpo=False)]
    members = [member(f, us(n)) for f, n in [(1, 0), (2, 0), (2, 1), (3, 1), (3, 2)]]
    labels = labelled(held(tmp_path, 3), oecd=write_oecd(tmp_path, core=core, members=members))
    assert column(labels, "acceptance") == {us(0): 1, us(2): 0}
    assert left(labels, "Triadic") == {"in families that disagree": 1}
    assert labels.frame["group"].nunique() == 1
    assert "2 patents are in more than one family" in notes(labels)


def test_grant_rates_cover_all_families_by_year(tmp_path):
    core = [family(1), family(2, epo=False), family(3, epo=False, jpo=False, year=2022)]
    oecd = write_oecd(tmp_path, core=core, members=[member(1, us(0))])
    report = labelled(held(tmp_path, 1), oecd=oecd).info.report
    rates = [(r.year, r.families, r.uspto, r.epo, r.jpo) for r in report.grant_rates]
    assert rates == [(2010, 2, 1, 0.5, 1), (2022, 1, 1, 0, 0)] and report.last_year == 2017


def test_a_patent_without_codes_takes_its_familys_cpc_and_then_its_ipc(tmp_path):
    patents = [
        patent(0),
        patent(1, cpc=()),
        patent(2, cpc=()),
        patent(3, cpc=("Y02E10/50",), ipc=("F03D1/00",)),
    ]
    oecd = write_oecd(
        tmp_path, core=[family(n) for n in range(4)], members=[member(n, us(n)) for n in range(4)]
    )
    codes = ["0|A01B1/00", "1|Y02E10/50", "1|Y02E10/52", "1|A61K 9/00", "1|C12N 9/22", "1|C07K14/47"]
    (tmp_path / "202501_TPF_CPC.txt").write_text("\n".join(["family_id|CPC", *codes]))
    (tmp_path / "202501_TPF_IPC.txt").write_text("family_id|IPC\n1|G06F015/00\n2|B65D001/00\n")
    labels = labelled(store_patents(tmp_path / "data", patents), oecd=oecd)
    assert list(labels.frame["cpc_subclass"]) == ["H01M", "C07K", "B65D", "F03D"]
    assert list(labels.frame["cpc_section"]) == list("HCBF")


def test_a_join_that_matches_nothing_shows_both_sides_and_keeps_the_earlier_labels(tmp_path):
    dataset = held(tmp_path, 3)
    labelled(dataset, oecd=write_oecd(tmp_path / "a", core=[family(1)], members=[member(1, us(0))]))
    other = write_oecd(tmp_path / "b", core=[family(1)], members=[member(1, "US07000001")])
    with pytest.raises(MsabertError, match=r"TPF_USPTO.*US07000001.*US8000000"):
        labelled(dataset, oecd=other)
    assert column(read_labels(dataset), "acceptance") == {us(0): 1}


def test_an_office_without_any_grant_is_pointed_out(tmp_path, caplog):
    oecd = write_oecd(tmp_path, core=[family(1, jpo=False)], members=[member(1, us(0))])
    labelled(held(tmp_path, 1), oecd=oecd)
    assert "has a date in jpo_grant" in caplog.text


def test_tables_without_a_common_family_are_refused(tmp_path):
    oecd = write_oecd(tmp_path, core=[family(41)], members=[member(52, us(0))])
    with pytest.raises(MsabertError, match=r"\(52\).*\(41\)"):
        labelled(held(tmp_path, 1), oecd=oecd)
