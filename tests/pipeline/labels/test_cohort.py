import pytest

from msabert.notices import MsabertError
from msabert.pipeline.labels.sources import select_cohort
from msabert.settings.labels import CohortSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import read_cohort
from tests.datasets import store_patents
from tests.oecd import family, labelled, member, patent, us, write_oecd


@pytest.fixture
def choose(tmp_path):
    """Patents 0 to 99 are eligible, and every fifth of them is of class 0."""
    core = [family(n, epo=n % 5 > 0) for n in range(100)]
    core += [family(100, year=2000), family(101, year=2018), family(102, us=False)]
    members = [*(member(n, us(n)) for n in range(103)), member(1, "US2011113777")]
    oecd = write_oecd(tmp_path, core=core, members=members)

    def chosen(**settings):
        dataset = Dataset.at(tmp_path / "data")
        select_cohort(dataset, CohortSettings(oecd=oecd, **settings))
        return read_cohort(dataset)

    return chosen


def test_only_decided_grants_from_2001_on_are_eligible(choose, caplog):
    assert list(choose(sample=500)["id"]) == [us(n) for n in range(100)]
    assert "only 100 patents, not 500" in caplog.text
    assert list(choose(sample=5, filing_years="1990..2000")["id"]) == [us(100)]


def test_a_seed_fixes_the_sample_and_a_larger_one_holds_the_smaller(choose):
    small = set(choose(sample=10)["id"])
    assert len(small) == 10 and small < set(choose(sample=30)["id"])
    assert small != set(choose(sample=10, seed=1)["id"])


def test_a_balanced_cohort_stays_balanced_and_passes_on_the_populations_rate(choose, tmp_path):
    cohort = choose(sample=60, balanced=True)
    assert cohort["acceptance"].value_counts().to_dict() == {0: 20, 1: 20}
    dataset = store_patents(tmp_path / "data", (patent(n, id=p) for n, p in enumerate(cohort["id"])))
    labels = labelled(dataset, oecd=str(tmp_path))
    assert labels.task("acceptance").population_rate == 0.8
    assert list(labels.frame["acceptance"]) == list(cohort["acceptance"])
    choose(sample=60)
    assert labelled(dataset, oecd=str(tmp_path)).task("acceptance").population_rate is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "--sample"),
        ({"sample": 4, "filing_years": "2003..2004"}, "filed after 2004"),
        ({"sample": 4, "balanced": True, "rule": "arts"}, "only one class"),
    ],
)
def test_a_cohort_that_cannot_be_drawn_says_why(choose, settings, message):
    with pytest.raises(MsabertError, match=message):
        choose(**settings)
