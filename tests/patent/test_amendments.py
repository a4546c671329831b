import pytest

from msabert.patent.amendments import Charted, chart_changes, marked_claims
from msabert.patent.claims import Claim, numbered_claims

POT = Charted(1, ["A", "B"], [("A pot", ["A", "B"]), ("a wall of tin", ["A"]), ("a glass lid", [])])
LOOM = Charted(2, ["C"], [("A loom with a shuttle", ["C"])])


def test_a_claim_is_known_by_its_text_and_not_by_its_number():
    assert chart_changes([POT, LOOM], [Charted(1, LOOM.patents, LOOM.elements)]) == (
        [["It was claim 2."]],
        ["The earlier claim 1 is no longer charted: “A pot; a wall of tin; a glass lid”."],
    )
    assert chart_changes([POT], [Charted(1, LOOM.patents, LOOM.elements)])[0] == [
        ["No claim of the earlier chart is like it."]
    ]


def test_a_match_is_lost_or_gained_only_in_a_patent_that_both_charts_have():
    elements = [
        ("A pot", ["A", "D"]),
        ("a wall of spun tin", []),
        ("a glass lid", ["A"]),
        ("a cork", []),
    ]
    [lines], _ = chart_changes([POT], [Charted(1, ["D", "A"], elements)])
    assert lines == [
        "New in the chart: D.",
        "B matched before, and was not matched again. It may lie outside the dates.",
        "Element [1] also matches well in D.",
        "Element [2] is reworded.",
        "Element [2] lost its match in A.",
        "Element [3] gained a match in A.",
        "Element [4] is new. It matches well in none of these patents.",
    ]


def test_a_claim_that_is_narrowed_at_length_is_still_the_same_claim():
    text = "A loom with a shuttle driven by two linear motors under closed loop control of its speed"
    [lines], gone = chart_changes([LOOM], [Charted(2, ["C"], [(text, [])])])
    assert (lines, gone) == (["Element [1] is reworded.", "Element [1] lost its match in C."], [])


def test_changes_are_marked_word_by_word():
    first = "1. A loom with a shuttle.\n2. A pot with a tin wall."
    assert marked_claims(first, "1. (Canceled)\n3. A pot with a [[tin]] glass wall.") == [
        [
            ("deleted", "2."),
            ("inserted", "3."),
            ("same", " A pot with a"),
            ("deleted", " tin"),
            ("inserted", " glass"),
            ("same", " wall."),
        ],
        [("deleted", "1. A loom with a shuttle.")],
    ]


@pytest.mark.parametrize(
    ("typed", "live"),
    [
        ("1. A pot with a [[handle]]housing.", "A pot with a housing."),
        ("1. A pot [[of tin]], with a ~~red~~ lid [[and\na\nknob]].", "A pot, with a lid."),
        ("[[2]]1. A pot.", "A pot."),
        ("1. 2-[[4-(methyl)phenyl]amino]ethanol.", "2-[[4-(methyl)phenyl]amino]ethanol."),
    ],
)
def test_what_an_amendment_deletes_is_not_read(typed, live):
    assert [(c.number, c.text.replace(" .", ".")) for c in numbered_claims(typed)] == [(1, live)]


@pytest.mark.parametrize(
    ("text", "added"),
    [
        ("The pot of claim 1, further comprising a lid.", ["a lid"]),
        ("The pot of claim 1 or 2, further comprising: a lid; and a knob.", ["a lid", "a knob"]),
        (
            "A pot as in any preceding claim, characterised in that it is red.",
            ["characterised in that it is red"],
        ),
        ("The pot of claim 1.", []),
    ],
)
def test_a_dependent_claim_adds_what_follows_its_reference(text, added):
    assert Claim(3, text).added_elements == added
