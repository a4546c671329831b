import pytest

from msabert.pipeline.encoders.words import Term
from msabert.pipeline.lexicon.suggestions import Usage

PLACES = {
    (
        "cell",
        "battery",
        "storage unit",
    ): "The {0} 10 is charged by a current. We discharge each {0} in turn.",
    ("housing", "case"): "A {0} that encloses it has a lid. It lies inside the {0}, which is sealed.",
    ("tissue",): "A sample of the {0} was stained.",
}


def texts(count):
    text = " ".join(place.format(word) for words, place in PLACES.items() for word in words)
    return {f"synthetic-{n}": text for n in range(count)}


@pytest.mark.parametrize(
    ("term", "alike"),
    [
        ("cell", {"battery", "storage unit"}),
        ("Storage-Unit", {"battery", "cell"}),
        ("case", {"housing"}),
    ],
)
def test_words_and_phrases_with_the_same_neighbours_are_alike(term, alike):
    found = Usage(texts(5)).alike(Term(term))
    ranked = [phrase.text for phrase in sorted(found, key=found.get, reverse=True)]
    assert set(ranked[: len(alike) + 1]) == {" ".join(Term(term).words), *alike}
    assert "storage" not in ranked


@pytest.mark.parametrize(("count", "term"), [(3, "cell"), (5, "zebra"), (5, "cell zebra"), (5, "池")])
def test_too_few_uses_give_nothing(count, term):
    assert Usage(texts(count)).alike(Term(term)) == {}
