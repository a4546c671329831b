from collections import Counter

import pytest

from msabert.patent.fields import Field
from msabert.pipeline.encoders.words import MaskedPassage, Term, inflections
from msabert.pipeline.lexicon.synonyms import Synonym, boolean_query, find_synonyms


@pytest.mark.parametrize(
    ("term", "forms", "others"),
    [
        ("cell", "cell cells", "cellar cello"),
        ("priming", "prime primed primes", "primer primary"),
        ("batteries", "battery", "batter"),
        ("tooth", "teeth toothed", "tool"),
        ("lenses", "lens", "lend"),
        ("gas", "gases", "gap"),
        ("matrix", "matrices", "mattress"),
        ("media", "medium", "median"),
    ],
)
def test_inflections_are_told_from_other_words(term, forms, others):
    assert inflections([term], f"{forms} {others}".split()) == set(forms.split())


def test_the_list_has_no_pieces_stop_words_or_forms_of_the_term(model, reference):
    passage = MaskedPassage("he drove the ", " to the city .")
    raw = model.tokenizer.convert_ids_to_tokens(
        reference("he drove the [MASK] to the city .")[0].topk(200)[1]
    )
    assert {"car", "cars"} <= set(raw)
    words = [synonym.word for synonym in find_synonyms(model, Term("cars"), [passage], 48, 100)]
    assert len(words) == 100
    assert all(word.isalpha() for word in words)
    assert not {"car", "cars", "the", "one", "other"} & set(words)
    assert not {"road", "roads"} <= set(words)


def test_a_words_probability_adds_up_its_singular_and_plural(model, reference):
    found = find_synonyms(
        model, Term("car"), [MaskedPassage("he drove the ", " to the city .")], 48, 100
    )
    expected = reference("he drove the [MASK] to the city .")[0][model.encode("road roads")].sum()
    assert {s.word: s.probability for s in found}["road"] == pytest.approx(float(expected), rel=1e-3)


def test_a_count_is_the_abstracts_that_have_the_word_in_their_best_ten(model):
    passages = [
        MaskedPassage("he drove the ", " to the city .", patent="US1"),
        MaskedPassage("he drove the ", " to the town .", patent="US2"),
        MaskedPassage("she sang a ", " on the album .", patent="US3"),
    ]
    alone = {p.patent: find_synonyms(model, Term("thing"), [p], 48, 100) for p in passages}
    assert [len(found) for found in alone.values()] == [10, 10, 10]
    together = find_synonyms(model, Term("thing"), passages, 48, 100)
    counts = Counter(synonym.word for found in alone.values() for synonym in found)
    assert {synonym.word: synonym.count for synonym in together} == counts
    assert [synonym.count for synonym in together] == sorted(counts.values(), reverse=True)
    assert {synonym.word: synonym.example for synonym in together}["song"] == "US3"


def test_the_query_quotes_phrases_and_operators():
    found = [Synonym(word, 1, 0.1, None) for word in ("battery", "near")]
    query = boolean_query(Term("fuel cell"), found, Field("H01M"))
    assert query == '("fuel cell" OR battery OR "near") AND CPC=H01M'
