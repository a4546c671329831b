import pytest

from msabert.notices import MsabertError
from msabert.settings.flows import BuildSettings
from msabert.settings.labels import LabelSettings
from msabert.settings.resolve import remembered, resolve


def test_the_thesis_preset_draws_6000_3000_and_a_test_split_unless_patents_are_named():
    flags = {"preset": "thesis", "oecd": "/oecd"}
    settings = resolve(BuildSettings, flags, {})
    assert [round(share * settings.sample) for share in settings.shares] == [6000, 3000, 1500]
    assert resolve(BuildSettings, flags | {"files": "week.zip"}, {}).sample is None


def test_a_remembered_option_can_be_forgotten():
    saved = {"oecd": "/oecd", "label_kind": ["a=log"], "filing_years": "2001..2010"}
    kept = remembered(resolve(LabelSettings, {"forget": ["label-kind", "filing-years"]}, saved))
    assert [kept[name] for name in saved] == ["/oecd", [], None]


@pytest.mark.parametrize(
    "flags",
    [
        {"filing_years": "2015..2001"},
        {"filing_years": "20012015"},
        {"split_shares": "80/20"},
        {"split_shares": "80/20/0"},
        {"label_kind": "value=huge"},
    ],
)
def test_a_malformed_option_is_named(flags):
    with pytest.raises(MsabertError, match="--" + next(iter(flags)).replace("_", "-")):
        resolve(LabelSettings, flags, {})
