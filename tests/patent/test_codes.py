import pytest

from msabert.patent.codes import exported_symbols, fullest, printed_symbols, symbol, symbols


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


@pytest.mark.parametrize(
    ("cell", "codes"),
    [
        ("D03D 49; B65H 5", "D03D49 B65H5"),
        ("d03d, C07C 249", "D03D C07C249"),
        ("D03D-0049/04 | D03D-049/04* | D03D000404", "D03D49/04 D03D49/04 D03D4/04"),
        ("H01M0010052500;;H01M001000", "H01M10/0525 H01M"),
        ("H01L-021/02/365", "H01L21/02365"),
        ("D03D49/04 (2013.01) G10L2015/025 (EP,US)", "D03D49/04 G10L2015/025"),
        ("['D03D4904', 'H05B368']", "D03D H05B"),
    ],
)
def test_an_export_gives_as_much_of_each_code_as_is_certain(cell, codes):
    assert exported_symbols(cell) == (codes.split(), [])


def test_what_is_no_code_is_handed_back():
    assert exported_symbols("139/1R; D03D; F03-E01") == (["D03D"], ["139/1R", "F03-E01"])


def test_a_short_code_gives_its_place_to_a_fuller_one():
    assert fullest(["D03D", "B65H5", "D03D49/04", "D03D51"]) == ("D03D49/04", "B65H5", "D03D51")


@pytest.mark.parametrize(
    ("text", "page", "codes"),
    [
        ("GO6N 3/08 (2013.01); AOIB 69/00", "", ("G06N3/08", "A01B69/00")),
        ("HOLM 2/00, H01j 29/70", "", ("H01M2/00", "H01J29/70")),
        ("G06O 30/02", "G06Q 10/02", ("G06Q30/02",)),
        ("G06O 30/02", "", ()),
        ("G06X 30/02", "", ()),
        ("G06F 37015", "", ()),
    ],
)
def test_a_recognised_code_is_mended_if_one_reading_fits_and_else_named(text, page, codes):
    assert printed_symbols(text, page) == (codes, [] if codes else [text])
