import pytest

from msabert import MsabertError, open_dataset
from msabert.patent.record import Patent
from msabert.pipeline.search.build import is_current, update_index
from msabert.storage.index.index import IndexInfo
from tests.datasets import prose
from tests.indexes import KETTLE, dated_patents, embedded, indexed

LONG = "\n".join(prose(100, n) + "." for n in range(60))
LATE = Patent("US1", title="Loom", description=f"{LONG}\nThe valve is rinsed with jasmonic acid.")
PATENTS = [
    KETTLE,
    Patent("US4", abstract="A Zorbex™ whistle.", description="Whistling is a sign."),
    LATE,
    Patent("US2", title="Jasmon", abstract="Jasmons, jasmons and jasmons. An acid that is jasmoned."),
    Patent("US3", title="Wall of foam", abstract="A wall of foam, as in a foam-walled kettle."),
    *dated_patents(250),
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    indexed(path := tmp_path_factory.mktemp("data"), PATENTS)
    return open_dataset(path)


@pytest.mark.parametrize("text", ["Jasmonic", "valve rinse", '"jasmonic acid" wall'])
def test_a_rare_word_far_into_a_description_comes_first_with_its_passage(data, text):
    assert len(LONG) > 20_000
    first = data.search(text=text).iloc[0]
    assert (first["id"], first["passage_in"]) == ("US1", "description")
    assert first["passage"] == "The valve is rinsed with jasmonic acid."


def test_a_hit_shows_the_word_as_it_was_typed_if_it_has_that_too(data):
    assert data.search(text="whistling")["passage"][0] == "Whistling is a sign."


def test_a_trade_marks_sign_is_no_part_of_its_word(data):
    assert list(data.search(text='"zorbex"')["id"]) == ["US4"]


def test_a_passage_names_its_claim(data):
    assert data.search(text="bimetal switching")["passage_in"][0] == "claim 2"


def test_quoted_words_must_occur_in_that_form_and_order(data):
    assert list(data.search(text="a “Foam wall”")["id"]) == [KETTLE.id]
    assert list(data.search(text='"wall of foam" "kettle"')["id"]) == ["US3"]
    for text, limits in (('"acid jasmonic"', {}), ('"foam wall"', {"cpc": "H01M"})):
        with pytest.raises(MsabertError, match="No searched patent has “"):
            data.search(text=text, **limits)


def test_words_that_no_patent_has_are_named(data, caplog):
    data.search(text="cork valve")
    assert not caplog.text
    data.search(text="zzqxv valve")
    assert "No searched patent has “zzqxv”." in caplog.text and "No word" not in caplog.text
    assert data.search(text="zzqxv")["passage"].isna().all() and "No word matches" in caplog.text


def test_an_index_without_text_is_searched_and_the_next_build_completes_it(
    tmp_path, monkeypatch, caplog
):
    dataset, spec = embedded(tmp_path, [KETTLE, LATE, *dated_patents(5)])
    with monkeypatch.context() as patch:
        patch.setattr(IndexInfo, "VERSION", 3)
        update_index(dataset, spec)
    assert not is_current(dataset, spec)
    data = open_dataset(tmp_path)
    assert data.search(text='"carved from cork"')["passage_in"][0] == "description"
    data.search(text="rinsed")
    assert "later words of long descriptions" in caplog.text and "No word matches" in caplog.text
    assert update_index(dataset, spec).added == 7
    assert data.search(text="rinsed")["id"][0] == "US1"
