from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from msabert.notices import MsabertError
from msabert.pipeline.sources.tables.values import parse_dates, parse_numbers


@pytest.mark.parametrize(
    ("cells", "kind", "numbers"),
    [
        (["1,5", "1.234", None, "n/a"], ";", [1.5, 1234, None, None]),
        (["1,234", "0.5", "−2e3"], ",", [1234, 0.5, -2000]),
        (["1.234", "7"], ",", [1.234, 7]),
        (["0,125", "1 234,5"], ";", [0.125, 1234.5]),
        (["12%", "$1,000,000"], ",", [0.12, 1e6]),
        (["１２．５", "#DIV/0!"], ",", [12.5, None]),
        (["1", "high"], ",", None),
        (["inf"], ",", None),
    ],
)
def test_the_column_decides_what_its_separators_mean(cells, kind, numbers):
    assert parse_numbers(cells, "here", kind) == numbers


@pytest.mark.parametrize(("cell", "kind"), [("1,234", ","), ("1.234", ";")])
def test_a_number_with_two_readings_is_refused(cell, kind):
    with pytest.raises(MsabertError, match=f"here: '{cell}' may be"):
        parse_numbers(["7", cell], "here", kind)


@given(
    st.dates(date(1976, 1, 1), date(2060, 1, 1)),
    st.sampled_from(
        [
            "%Y-%m-%d",
            "%Y%m%d",
            "%d.%m.%Y",
            "%d/%m/%Y",
            "%m/%d/%y",
            "%b %d, %Y",
            "%d-%b-%y",
            "%FT10:00:00Z",
        ]
    ),
)
def test_dates_are_read_in_the_order_that_their_column_shows(day, pattern):
    days = [day, date(2020, 3, 25)]
    assert parse_dates([d.strftime(pattern) for d in days], "here") == days


def test_dates_with_two_readings_are_refused_and_other_text_is_no_date():
    with pytest.raises(MsabertError, match="day/month or month/day"):
        parse_dates(["01/02/2024", "03/03/2024"], "here")
    assert parse_dates(["2024-02-30"], "here") is None
