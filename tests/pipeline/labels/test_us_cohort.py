import pytest

from msabert.notices import MsabertError
from msabert.pipeline.labels.sources import select_cohort
from msabert.pipeline.labels.uspto import join as us_join
from msabert.settings.labels import CohortSettings
from msabert.settings.resolve import validate
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import read_cohort
from tests.us_tables import write_all


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """The join is stored in several parts, as that of the real tables is."""
    folder = tmp_path_factory.mktemp("cohort")
    dataset, tables = Dataset.at(folder / "data"), str(write_all(folder / "tables"))

    def draw(**flags):
        info = select_cohort(
            dataset, validate(CohortSettings, {"outcomes": tables, "sample": 99} | flags)
        )[1]
        return {patent[2:] for patent in read_cohort(dataset)["id"]}, info.report.joins[0].steps

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(us_join, "GROUP_ROWS", 5)
        draw()
    return draw


def test_all_utility_grants_with_a_rank_can_be_drawn_and_the_rest_is_counted(drawn):
    cohort, steps = drawn()
    assert cohort == {"7900000", "8000001", "8000002", "8000003", "8000004", "8000006", "8000007"}
    assert [step.kept for step in steps] == [14, 14, 7, 7]
    assert steps[2].left == {"withdrawn": 1, "too recent, or unknown": 6}


def test_a_seed_fixes_the_sample_and_a_larger_one_holds_it(drawn):
    three, five = drawn(sample=3)[0], drawn(sample=5)[0]
    assert len(three) == 3 and three < five and three == drawn(sample=3)[0]
    assert any(drawn(sample=3, seed=seed)[0] != three for seed in (1, 2))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"filing_years": "..2008"}, "7900000"),
        ({"cpc": "H01M"}, "8000001 8000002 8000003 8000006"),
        ({"cpc": "H01M4"}, "8000001 8000002 8000006"),
        ({"cpc": ["h01m 4/13", "A"]}, "8000001 8000006"),
    ],
)
def test_years_and_codes_narrow_the_cohort(drawn, flags, expected):
    assert drawn(**flags)[0] == set(expected.split())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"filing_years": "2018..2020"}, "No patent can be drawn .*too recent"),
        ({"cpc": "batteries"}, "write a CPC code"),
        ({"cpc": "H", "sample": None}, "--sample N"),
        ({"cpc": "H", "outcomes": None, "oecd": "oecd"}, "--outcomes DIR"),
        ({"draw_from": "oecd"}, "--oecd"),
        ({"balanced": True}, "Only the OECD"),
    ],
)
def test_a_cohort_that_cannot_be_drawn_says_why(drawn, flags, message):
    with pytest.raises(MsabertError, match=message):
        drawn(**flags)


def test_without_citation_tables_the_cohort_is_of_patents_with_a_renewal_label(drawn, tmp_path):
    for path in write_all(tmp_path).glob("*g_*"):
        path.unlink()
    with pytest.raises(MsabertError, match=r"lacks g_cpc_current.*--cpc needs"):
        drawn(outcomes=str(tmp_path), cpc="H")
    assert drawn(outcomes=str(tmp_path))[0] == {"7900000", "8000001", "8000002", "8000003", "8000006"}
