from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msabert.pipeline.encoders import conventions as chunking
from msabert.pipeline.encoders.conventions import Conventions, lay_out
from msabert.storage.embeddings.tokens import Sequences

BERT = Conventions(max_length=512, width=8, start=[101], suffix=[102], pad=0, section_tokens={})
MARKED = Conventions(128, 8, [2], [3], 0, {"title": 5, "abstract": 5, "claims": 6, "description": 7})


def tokens(*lengths):
    return Sequences.of([np.arange(n, dtype=np.int32) + 1000 * (i + 1) for i, n in enumerate(lengths)])


def cut(ids, stream, rules):
    """The chunks of each part."""
    layout = lay_out(ids.lengths, stream, rules)
    chunks = iter(chunking.cut(ids, layout, rules))
    return [[next(chunks) for _ in range(count)] for count in layout.counts.ravel()]


def chunk_spans(length, size, overlap):
    layout = lay_out(
        np.array([length, 0, 0, 0]), "sections", Conventions(size, 8, [], [], 0, {}, overlap)
    )
    return list(zip(layout.starts, layout.starts + layout.sizes, strict=True))


def test_the_worked_example_of_the_thesis_gives_29_rows():
    sizes = [end - start for start, end in chunk_spans(23, size=8, overlap=2)]
    assert sizes == [8, 8, 8, 5]
    assert sum(sizes) == 29


@given(st.integers(0, 400), st.integers(2, 40), st.data())
def test_spans_cover_every_token_and_each_adds_a_new_one(length, size, data):
    overlap = data.draw(st.integers(0, size // 2))
    spans = chunk_spans(length, size, overlap)
    assert {token for span in spans for token in range(*span)} == set(range(length))
    assert all(0 < end - start <= size for start, end in spans)
    for (_, end), (start, later_end) in pairwise(spans):
        assert end - start == overlap
        assert later_end > end


def test_a_chunk_is_512_with_its_special_tokens_and_shares_50_with_the_next():
    first, second = cut(tokens(0, 0, 0, 600), "sections", BERT)[3]
    assert (len(first), first[0], first[-1]) == (512, 101, 102)
    assert list(first[-51:-1]) == list(second[1:51])
    assert len(second) == 600 - 460 + 2


def test_a_missing_section_has_no_chunk():
    assert [len(part) for part in cut(tokens(3, 0, 5, 0), "sections", BERT)] == [1, 0, 1, 0]


def test_joined_streams_read_the_sections_in_order():
    [[chunk]] = cut(tokens(2, 1, 0, 1), "joined", BERT)
    assert list(chunk) == [101, 1000, 1001, 2000, 4000, 102]
    assert [len(chunk) for chunk in cut(tokens(9, 200, 900, 900), "first512", BERT)[0]] == [512]


def test_every_chunk_gets_the_token_of_its_section():
    parts = cut(tokens(4, 4, 200, 4), "sections", MARKED)
    assert [[list(chunk[:2]) for chunk in part] for part in parts] == [
        [[2, 5]],
        [[2, 5]],
        [[2, 6], [2, 6]],
        [[2, 7]],
    ]
    assert len(parts[2][0]) == 128


@pytest.mark.parametrize("stream", ["sections", "joined", "first512"])
@given(st.lists(st.integers(0, 700), min_size=8, max_size=8))
def test_the_layout_foretells_each_chunk_whatever_patent_stands_before(stream, lengths):
    ids = tokens(*lengths)
    together = [list(chunk) for part in cut(ids, stream, MARKED) for chunk in part]
    alone = [
        list(c) for n in (0, 4) for part in cut(ids.between(n, n + 4), stream, MARKED) for c in part
    ]
    assert together == alone
    assert lay_out(ids.lengths, stream, MARKED).lengths.tolist() == list(map(len, together))
