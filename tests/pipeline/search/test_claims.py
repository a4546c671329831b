import pytest
from hypothesis import given
from hypothesis import strategies as st

from msabert.patent.claims import Claim, independent_claims
from msabert.patent.record import Patent
from msabert.pipeline.search.passages import passages_of


@pytest.mark.parametrize(
    ("claims", "numbers"),
    [
        ("1. A pot.\n2. The pot of claim 1.\n3. A lid.\n4. A lid as in Claims 1 to 3.", [1, 3]),
        ("1-20. (canceled)\n21. (New) A pot.\n22. A pot according to any preceding claim.", [21]),
        ("1. A pot of 2. 5 litres. 2. The pot of claim 1. 3. A lid.", [1, 3]),
        ("Claim 1: A pot.\nClaim 2: The pot of claim no. 1.", [1]),
        ("A pot comprising:\na wall;\na lid.\nThe pot of claim 1.\nA lid.", [1, 3]),
        ("1. A method of paying an insurance claim.\n2. Cancellation means for noise.", [1, 2]),
        ("", []),
    ],
)
def test_independent_claims_refer_to_no_other(claims, numbers):
    assert [claim.number for claim in independent_claims(claims)] == numbers


@pytest.mark.parametrize(
    ("text", "elements"),
    [
        (
            "A pot, comprising: (a) a wall of tin, lead or zinc; and (b) a lid, wherein the lid locks.",
            ["A pot, comprising", "a wall of tin, lead or zinc", "a lid", "wherein the lid locks"],
        ),
        (
            "A pot comprising a wall of tin, a lid, and means for locking the lid.",
            ["A pot comprising", "a wall of tin", "a lid", "means for locking the lid"],
        ),
        ("A mix of tin and lead at 1:3 by weight.", ["A mix of tin and lead at 1:3 by weight"]),
        ("A pot, wherein: it is red; or it is blue.", ["A pot", "it is red", "it is blue"]),
    ],
)
def test_a_claim_is_split_into_its_elements(text, elements):
    assert Claim(1, text).elements == elements


@given(st.lists(st.sampled_from(["lid", "Pot.", "rim;", "wall,", "\n"]), max_size=300))
def test_passages_hold_every_word_once_and_are_short(words):
    passages = passages_of(Patent("US1", description=" ".join(words)))
    assert " ".join(p.text for p in passages).split() == " ".join(words).split()
    assert all(len(p.text.split()) <= 70 for p in passages)
