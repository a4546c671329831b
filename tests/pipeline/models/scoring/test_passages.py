from hypothesis import given
from hypothesis import strategies as st

from msabert.pipeline.models.scoring.explanation import split_passages


def test_passages_end_at_sentences_and_lines_but_not_at_abbreviations():
    text = "A valve is in FIG. 2 of the sheet. It opens at once, then shuts\n2. The valve of claim 1."
    assert [text[slice(*span)] for span in split_passages(text, 0, len(text), 12)] == [
        "A valve is in FIG. 2 of the sheet. ",
        "It opens at once, then shuts\n",
        "2. The valve of claim 1.",
    ]


@given(st.text("ab .;\n", max_size=300), st.integers(0, 20), st.integers(2, 30))
def test_passages_cover_the_text_without_gaps_and_have_bounded_length(text, start, size):
    spans = split_passages(text, start, len(text), size)
    assert "".join(text[a:b] for a, b in spans) == text[start:]
    assert all(0 < b - a <= 4.5 * size for a, b in spans)
