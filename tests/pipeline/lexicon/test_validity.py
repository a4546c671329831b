import pytest

from msabert.notices import MsabertError
from msabert.pipeline.encoders.words import MaskedPassage, Term
from msabert.pipeline.lexicon.validity import Share, WordRanks, expected_words, mean_ranks, readings


def test_the_papers_table_for_priming_passes_both_readings():
    """Srebrovic and Yonamine 2020."""
    codes = ["C23G", "B41J2/165"]
    table = {
        "anchoring": (0, 143.0, 14157.9),
        "bonding": (0, 66.2, 844.8),
        "subbing": (0, 2.0, 9762.8),
        "cleaning": (1, 262.5, 170.4),
        "maintenance": (1, 2293.5, 242.6),
        "recovery": (1, 1071.0, 829.0),
    }
    words = [
        WordRanks(word, codes[own], 1, dict(zip(codes, ranks, strict=True)))
        for word, (own, *ranks) in table.items()
    ]
    assert readings(words, codes) == (
        dict.fromkeys(codes, Share(3, 3)),
        dict.fromkeys(codes, Share(9, 9)),
    )


def test_a_common_word_can_pass_across_codes_and_still_win_within_the_wrong_one():
    words = [
        WordRanks("rare", "A", 1, {"A": 50, "B": 90}),
        WordRanks("common", "B", 1, {"A": 5, "B": 2}),
    ]
    across, within = readings(words, ["A", "B"])
    assert across == {"A": Share(1, 1), "B": Share(1, 1)}
    assert within == {"A": Share(0, 1), "B": Share(1, 1)}


def test_ranks_are_places_in_the_whole_vocabulary(model, reference):
    sides = [("he drove the ", " to town ."), ("a ", " opens the pipe .")]
    [valve], pieces = model.encode("valve"), model.encode("subbing")
    assert len(pieces) == 2
    whole, split = [], []
    for before, after in sides:
        one, two = reference(f"{before}[MASK]{after}")[0], reference(f"{before}[MASK] [MASK]{after}")
        whole.append(one.argsort(descending=True).tolist().index(valve) + 1)
        second = reference(f"{before}sub [MASK]{after}")[0, pieces[1]]
        split.append(int((one > two[0, pieces[0]] * second).sum()) + 1)
    ranks = mean_ranks(model, [MaskedPassage(*side) for side in sides], [[valve], pieces], 48)
    assert ranks == pytest.approx([sum(whole) / 2, sum(split) / 2], abs=1)


def test_expected_words_are_read_as_people_type_them():
    typed = ["battery, fuel cell,", "sector;carrier"]
    assert expected_words(Term("cell"), typed) == [["battery", "fuel cell"], ["sector", "carrier"]]


@pytest.mark.parametrize("typed", [["unit", "Unit"], ["cell", "unit"], ["unit", " , "]])
def test_lists_that_cannot_tell_the_codes_apart_are_refused(typed):
    with pytest.raises(MsabertError):
        expected_words(Term("cell"), typed)
