import pytest

from msabert.pipeline.encoders.words import Term
from msabert.pipeline.lexicon.phrases import count_phrases, joined, noun_phrases


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        ("A first heating coil mounted on the wall.", "heating coil|coil|wall", "first|coil mounted"),
        ("Said hot-air duct 12 comprises a lid", "hot-air duct|lid", "duct 12|duct comprises"),
        ("The fan blows cold air.", "fan", "blows cold|cold air"),
    ],
)
def test_noun_phrases_follow_an_article(text, wanted, unwanted):
    found = set(noun_phrases(text))
    assert set(wanted.split("|")) <= found and found.isdisjoint(unwanted.split("|"))


def test_a_phrase_counts_once_for_a_patent_in_any_of_its_forms():
    found = count_phrases({"US1": "A lid. The lid. The lids.", "US2": "A lid. A pot."})
    assert [(p.text, p.patents, p.example) for p in found] == [("lid", 2, "US1"), ("pot", 1, "US2")]


def test_or_speaks_for_a_synonym_and_and_against():
    texts = ["A fan or blower. The fan or blower.", "A blower or fan", "Fans and a heating coil"]
    votes = joined(texts, Term("fan"))
    assert (votes["blower",], votes["heat", "coil"], votes["motor",]) == (2, -1, 0)
