import pytest

from msabert.pipeline.formats.codes import symbol, symbols


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("h01m 4/13", "H01M4/13"),
        ("H01M   4/13 (2013.01)", "H01M4/13"),
        ("H01M0004130000", "H01M4/13"),
        ("G06F0015000000", "G06F15/00"),
        ("H01M0010052500", "H01M10/0525"),
        ("G06F015/00", "G06F15/00"),
        ("A45F  504", "A45F5/04"),
        ("H01L 21302", "H01L21/302"),
        ("C07C24900", "C07C249/00"),
        ("G10L2015/025", "G10L2015/025"),
        ("H01M/13", None),
        ("1402", None),
    ],
)
def test_symbols_lose_their_padding(text, expected):
    assert symbol(text) == expected


def test_a_list_keeps_its_order_without_repeats():
    assert symbols(["B01D 1/00", "junk", "A01B1/00", "B01D001/00"]) == ("B01D1/00", "A01B1/00")
