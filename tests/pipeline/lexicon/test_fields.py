import pytest

from msabert.notices import MsabertError
from msabert.patent.fields import Field
from msabert.patent.record import Patent
from msabert.pipeline.encoders.words import MaskedPassage, Term, passages_in
from msabert.pipeline.lexicon.samples import sample_fields
from tests.datasets import store_patents


@pytest.mark.parametrize(
    ("typed", "holds"),
    [
        *((code, True) for code in ("H", "h01", "H01M", "H01M10", "h01m 10/05", "H01M10/00", "H01M*")),
        ("H01M 0010/0525", True),
        *((code, False) for code in ("G", "H01L", "H01M1", "H01M1/00", "H01M10/06")),
    ],
)
def test_a_code_holds_what_lies_under_it_among_any_of_a_patents_symbols(typed, holds):
    assert Field.parse(typed).holds(["B60L50/60", "H01M10/0525"]) is holds


@pytest.mark.parametrize("typed", ["", "battery", "Z01M", "H1M", "H01M,H04W", "H01M/13"])
def test_what_is_no_code_is_refused(typed):
    with pytest.raises(MsabertError, match="no CPC code"):
        Field.parse(typed)


@pytest.mark.parametrize(
    ("term", "text", "sides"),
    [
        ("cell", "A cellular Cell, or cells", [("A cellular ", ", or cells")]),
        ("fuel cell", "a fuel-cell stack", [("a ", " stack")]),
        ('"fuel  cell"', "two fuel\ncells here", [("two ", " here")]),
        ("battery", "two batteries", [("two ", "")]),
        ("c++", "in C++ code", [("in ", " code")]),
        ("eye", "eye [MASK] or <mask>", [("eye ", " or eye"), ("eye eye or ", "")]),
    ],
)
def test_a_term_is_found_as_whole_words(term, text, sides):
    assert passages_in(text, Term.parse(term), "claims") == [MaskedPassage(*s, "claims") for s in sides]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    rows = [("H01M4/13", "One cell."), ("H01M4/13", "One cell."), ("H01M4/13", "Two cells.")]
    rows += [("H01M4/13", "Cellular."), ("H01M8/02", "A fuel cell.")]
    rows += [("H01L27/00", f"Memory cell {n}.") for n in range(25)]
    patents = [Patent(id=f"US{n}", abstract=text, cpc=(code,)) for n, (code, text) in enumerate(rows)]
    return store_patents(tmp_path_factory.mktemp("data"), patents)


def test_equal_abstracts_count_once_and_plurals_only_on_request(dataset):
    found = [
        sample_fields(dataset, Term("cell"), ["H01M4"], 100, plural)[0] for plural in (True, False)
    ]
    assert [sample.available for sample in found] == [2, 1]


def test_a_shortage_names_broader_codes_until_one_has_enough(dataset):
    [sample] = sample_fields(dataset, Term("cell"), ["H01M4/13"], 100, True)
    assert sample.shortage.startswith('Only 2 abstracts in H01M4/13 use "cell"')
    assert sample.shortage.endswith("H01M has 3, H01 has 28.")


def test_a_smaller_draw_is_the_start_of_a_larger_one(dataset):
    small, large = (sample_fields(dataset, Term("cell"), ["H01L"], n, True)[0] for n in (5, 100))
    assert (small.passages, small.available, small.shortage) == (large.passages[:5], 25, None)


def test_no_abstract_at_all_is_an_error_with_the_code_to_try(dataset):
    with pytest.raises(MsabertError, match=r"No abstract in H04W.*H has 28"):
        sample_fields(dataset, Term("cell"), ["H04W"], 100, True)
