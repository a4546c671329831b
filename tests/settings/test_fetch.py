from datetime import date

import pytest

from msabert.notices import MsabertError
from msabert.settings.fetch import FetchSettings, parse_span
from msabert.settings.resolve import validate


@pytest.mark.parametrize(
    "text", ["2024-02-01..2024-02-29", "2024-02", "20240201..20240229", "2024/2/1 .. 2024-2"]
)
def test_spellings_of_one_span_agree(text):
    assert parse_span(text) == (date(2024, 2, 1), date(2024, 2, 29))


@pytest.mark.parametrize(
    "text", ["01/02/2024..03/02/2024", "2024..2023", "2023-02-30", "1960..1970", ""]
)
def test_an_ambiguous_or_impossible_span_is_refused(text):
    with pytest.raises(MsabertError, match="--granted"):
        validate(FetchSettings, {"granted": text})
