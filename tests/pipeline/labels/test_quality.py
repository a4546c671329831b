import pytest

from msabert.notices import MsabertError
from tests.oecd import column, held, labelled, left, us, write_oecd


def test_indicators_become_tasks_and_an_empty_one_stays_unknown(tmp_path):
    oecd = write_oecd(tmp_path, quality=["1|US08000000|2010|12|.25|0.3", "2|US8000001|2010|0||"])
    labels = labelled(held(tmp_path, 3), oecd=oecd)
    assert column(labels, labels.task("quality").column) == {us(0): 0.25}
    assert column(labels, "fwd_cits5") == {us(0): 12, us(1): 0}
    assert labels.task("fwd_cits5").log and not labels.task("quality_index_6").log
    assert left(labels, "Quality") == {"not in the table": 1, "no index": 1}
    assert labels.frame["acceptance"].isna().all()


def test_an_indicators_kind_can_be_overridden(tmp_path):
    oecd = write_oecd(tmp_path, quality=[f"1|{us(0)}|2010|12|0.25|0.3"])
    kinds = ["fwd-cits5=regression", "quality_index_6=skip"]
    labels = labelled(held(tmp_path, 1), oecd=oecd, label_kind=kinds)
    assert not labels.task("fwd_cits5").log and column(labels, "quality_index_6") == {}


def test_repeated_rows_keep_the_values_on_which_they_agree(tmp_path):
    rows = [f"1|{us(n)}|2010|3|{index}|" for n, index in [(0, 0.5), (0, "0.50"), (1, 0.1), (1, 0.2)]]
    labels = labelled(held(tmp_path, 2), oecd=write_oecd(tmp_path, quality=rows))
    assert column(labels, "quality_index_4") == {us(0): 0.5}
    assert column(labels, "fwd_cits5") == {us(0): 3, us(1): 3}
    assert left(labels, "Quality") == {"repeated rows that disagree": 1}


@pytest.mark.parametrize(
    ("row", "message"),
    [("1|US7000001|2010|3|0.5|", "US7000001.*US8000000"), ("1|US8000000|2010|3|250|", "0 to 1")],
)
def test_an_unexpected_table_is_refused(tmp_path, row, message):
    with pytest.raises(MsabertError, match=message):
        labelled(held(tmp_path, 1), oecd=write_oecd(tmp_path, quality=[row]))


def test_decimal_commas_are_read_and_a_bad_optional_value_costs_only_itself(tmp_path, caplog):
    oecd = write_oecd(tmp_path, quality=[f"1|{us(0)}|2010|many|0,25|0,5"])
    labels = labelled(held(tmp_path, 1), oecd=oecd)
    assert column(labels, "quality_index_4") == {us(0): 0.25} and column(labels, "fwd_cits5") == {}
    assert "'many' in fwd_cits5" in caplog.text
