import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msabert.notices import MsabertError
from msabert.patent.numbers import patent_id
from msabert.pipeline.labels.numbers import patent_ids
from msabert.pipeline.labels.oecd import reader as oecd_reader
from msabert.pipeline.labels.oecd.reader import OecdTable
from msabert.pipeline.labels.oecd.triadic import CORE, MEMBERS
from msabert.pipeline.sources import blocks
from tests import oecd


def read(folder, content, layout=MEMBERS):
    path = folder / "202501_table.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return oecd_reader.read_rows(OecdTable((str(path),), "202501"), layout)


def pairs(found):
    return sorted(tuple(row.values()) for row in found.table.to_pylist())


@given(st.lists(st.text("a\"|\\é ,'", max_size=8), min_size=1, max_size=6), st.booleans())
def test_no_title_swallows_or_shifts_a_row(tmp_path_factory, titles, title_first):
    form = "{2}|{0}|{1}" if title_first else "{0}|{1}|{2}"
    lines = [("family_id", "uspto_nbr", "title"), *((n, oecd.us(n), t) for n, t in enumerate(titles))]
    found = read(tmp_path_factory.getbasetemp(), "\n".join(form.format(*line) for line in lines))
    assert pairs(found) == [(oecd.us(n), str(n)) for n in range(len(titles))]
    assert not found.notes


@pytest.mark.parametrize(
    "content",
    [
        b'\xef\xbb\xbf"FAMILY_ID"|"USPTO_NBR"|"TITLE"\r\n"7"|"US07861317"|"Caf\xe9"\r\n\r\n||\r\n',
        b"Triadic families\n\nuspto_nbr\tfamily_id\n US 7,861,317 B2 \t7",
        b"family_id;uspto_nbr;title\r7.0;7861317;a;b\r",
    ],
)
def test_a_table_saved_another_way_reads_the_same(tmp_path, content):
    found = read(tmp_path, content)
    assert pairs(found) == [("US7861317", "7")] and not found.notes


def test_unreadable_lines_are_counted_and_shown_across_blocks(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 50)
    lines = [oecd.member(n, oecd.us(n)) for n in range(30)]
    lines[4:4] = ["the rest of a title", "99|USX|1|Title"]
    found = read(tmp_path, "\n".join([oecd.MEMBERS, *lines]))
    assert len(found.table) == 30
    for text in (found.notes[0], caplog.text):
        assert "2 unreadable lines" in text and "the rest of a title" in text and "USX" in text


def test_a_grant_date_that_is_no_date_is_neither_a_grant_nor_none(tmp_path):
    lines = [oecd.CORE, *map(oecd.family, range(9))]
    found = read(tmp_path, "\n".join([*lines, "9|||20140301|pending|", "10||||NULL|"]), CORE)
    grants = dict(
        zip(*found.table.select(["family_id", "epo_grant"]).to_pydict().values(), strict=True)
    )
    assert "9" not in grants and grants["10"] is None
    assert "'pending' in epo_grant" in found.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "family_id|uspto_grant|epo_grant\n1||\n",
            r"table.txt has no jpo_grant column \(found: family_id, ",
        ),
        ("", "found: nothing"),
        (oecd.CORE + "\n", "no readable rows"),
        (oecd.CORE + "|EPO_grant\n", "two epo_grant columns"),
        (oecd.CORE + "\n1||||0|0\n2||||1|0\n", "'0' in epo_grant"),
    ],
)
def test_an_unexpected_table_names_the_cause(tmp_path, content, message):
    with pytest.raises(MsabertError, match=message):
        read(tmp_path, content, CORE)


@given(st.lists(st.from_regex(r"US(D|RE| )?0{0,2}(20)?[0-9]{1,9}(B2|A1)?", fullmatch=True), min_size=1))
def test_a_column_of_numbers_reads_like_each_number_alone(numbers):
    assert patent_ids(pa.chunked_array([numbers])).to_pylist() == list(map(patent_id, numbers))
