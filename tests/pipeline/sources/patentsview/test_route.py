import shutil
from datetime import date

import pytest

from msabert.pipeline.sources import blocks
from msabert.pipeline.sources.patentsview import route
from msabert.pipeline.sources.patentsview.route import TableRoute
from msabert.pipeline.synthetic.us_tables import write_table, write_zip
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents import sources as patents
from msabert.storage.patents.catalogue import read_catalogue
from tests.archive import write_archive
from tests.datasets import store_patents
from tests.folders import contents

EVER = (date(1976, 1, 1), date(2024, 12, 31))


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return write_archive(tmp_path_factory.mktemp("tables"), 10)


def take(path, folder, wanted=EVER, sections=(), codes=()):
    missing = TableRoute(Dataset.at(path), str(folder), sections, codes, lambda _: None).take(wanted)
    return {patent.id: patent for patent in read_catalogue(Dataset.at(path)).patents()}, missing


def test_shuffled_rows_in_small_blocks_and_buckets_give_whole_patents(tables, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 700)
    monkeypatch.setitem(route.BUCKET_PATENTS, "description", 7)
    held, _ = take(tmp_path, tables[0], sections=["claims", "description"])
    assert len(held) == len(tables[1])
    for made in tables[1]:
        found = held[f"US{made.number}"]
        claims = "\n".join(f'{n + 1}. A "lid" of kind {n}.' for n in range(11))
        assert found.sections == (
            made.title,
            made.abstract,
            claims,
            f'BACKGROUND\nPipes of {made.number} leak.\nA 5" pipe.\nIt is {made.number}.',
        )
        assert found.owners == tuple(f"Synthetic firm {made.number % 5 + n}" for n in (0, 1))
        assert (found.cpc, found.filing_date) == ((f"{made.subclass}1/00",), made.filed)


def test_a_list_is_narrowed_by_codes_and_what_the_tables_lack_is_named(tables, tmp_path):
    ids, subclass = [f"US{p.number}" for p in tables[1]], tables[1][0].subclass
    held, missing = take(tmp_path, tables[0], [*ids, "US4000000", "US20200000001"], codes=[subclass])
    assert held.keys() == {f"US{p.number}" for p in tables[1] if p.subclass == subclass}
    assert [item.document for item in missing] == ["US4000000", "US20200000001"]


def test_full_text_wins_and_only_more_sections_are_read_again(tables, tmp_path):
    take(tmp_path, tables[0])
    full = patents.Patent(f"US{tables[1][0].number}", title="Full text", variant="granted")
    store_patents(tmp_path, [full])
    before = contents(tmp_path)
    take(tmp_path, tables[0])
    assert contents(tmp_path) == before
    held, _ = take(tmp_path, tables[0], sections=["claims"])
    assert len(held) == len(tables[1]) and held.pop(full.id) == full
    assert all(patent.claims for patent in held.values())


def test_a_description_that_was_read_without_its_summary_is_read_again(tables, tmp_path, caplog):
    without = shutil.copytree(tables[0], tmp_path / "t", ignore=shutil.ignore_patterns("g_brf*"))
    held, _ = take(tmp_path / "data", without, sections=["description"])
    assert "has no g_brf_sum_text" in caplog.text
    assert all(patent.description.startswith("A 5") for patent in held.values())
    held, _ = take(tmp_path / "data", tables[0], sections=["description"])
    assert all(patent.description.startswith("BACKGROUND") for patent in held.values())


@pytest.mark.parametrize("written", [0, 3])
def test_a_killed_reading_ends_as_an_undisturbed_one(tables, tmp_path, monkeypatch, written):
    monkeypatch.setitem(route.BUCKET_PATENTS, "abstract", 16)
    monkeypatch.setattr(route, "SHORT_SHARD_PATENTS", 8)
    take(tmp_path / "whole", tables[0])
    write, allowed = patents._write_shard, iter(range(written))
    with monkeypatch.context() as dying, pytest.raises(StopIteration):
        dying.setattr(patents, "_write_shard", lambda *given: (next(allowed), write(*given)))
        take(tmp_path / "killed", tables[0])
    take(tmp_path / "killed", tables[0])
    assert contents(tmp_path / "killed") == contents(tmp_path / "whole")


def test_the_unquoted_descriptions_of_2002_keep_their_quotes_and_lines(tmp_path):
    rows = [
        {"patent_id": n, "patent_date": "2002-01-01", "patent_title": "A pipe"}
        for n in ("6400001", "D450000")
    ]
    write_table(tmp_path, "g_patent", rows)
    write_table(
        tmp_path,
        "g_patent_abstract",
        [{"patent_id": "6400001", "patent_abstract": "NULL"}],
        "patent_id patent_abstract",
    )
    text = "patent_id\tdescription_text\tdescription_length\n"
    text += '6400001\t"Wide" is 5".\n1000\tbar\t9\nD450000\tRound.\t6\n'
    write_zip(tmp_path / "g_detail_desc_text_2002.tsv.zip", {"g_detail_desc_text_2002.tsv": text})
    held, _ = take(tmp_path / "data", tmp_path, sections=["description"])
    assert [(p.abstract, p.description) for p in held.values()] == [
        ("", '"Wide" is 5".\n1000 bar'),
        ("", "Round."),
    ]
