from itertools import pairwise

import pytest

from msabert.notices import MsabertError
from msabert.pipeline.lexicon.completion import complete_text
from msabert.settings.lexicon import CompleteSettings


@pytest.mark.parametrize("text", ["the valve is closed by a spring", "The valve is shut.", "a " * 900])
def test_alternatives_differ_reach_their_length_and_do_not_loop(model, text):
    found = complete_text(model, CompleteSettings(text=text, words=14, alternatives=3))
    continuations = [completion.continuation.lower().split() for completion in found]
    assert len({words[0] for words in continuations}) == 3
    for words in continuations:
        assert all(map(str.isalpha, words))
        assert len(set(pairwise(words))) == 13
        assert len(set(words)) >= 7
    scores = [completion.log_probability for completion in found]
    assert scores == sorted(scores, reverse=True)


def test_it_goes_on_where_a_lone_mask_would_be_a_full_stop(model, reference):
    text = "the valve is closed"
    assert model.tokenizer.decode(reference(f"{text} [MASK]")[0].argmax()) == "."
    [best] = complete_text(model, CompleteSettings(text=text, words=5, alternatives=1))
    assert [word.isalpha() for word in best.continuation.split()] == [True] * 5


def test_the_next_word_follows_from_the_text(model):
    settings = CompleteSettings(text="he lives in the united", words=1, alternatives=1)
    assert [found.continuation for found in complete_text(model, settings)] == ["states"]


def test_empty_text_is_refused(model):
    with pytest.raises(MsabertError, match="some text"):
        complete_text(model, CompleteSettings(text=" \n"))
