import json
import sys
from dataclasses import replace
from datetime import date, timedelta

import pytest

from msabert import open_dataset
from msabert.pipeline.search.build import IndexUpdate, is_current, update_index
from msabert.pipeline.search.searcher import Searcher
from msabert.storage.base.dataset import Dataset
from msabert.storage.index import writer as index_writer
from msabert.storage.index.index import require_info
from msabert.storage.index.table import Filter
from msabert.storage.index.writer import IndexWriter
from tests.folders import finish, start
from tests.indexes import KETTLE, dated_patents, embedded, indexed


def status(command, data):
    return json.loads(command("status", "--data", data, "--json").out)


def test_an_update_adds_what_is_new_and_follows_revised_text_and_dates(tmp_path, command):
    assert indexed(tmp_path, [KETTLE, *dated_patents(8)]) == IndexUpdate(9, 0, 9)
    data = open_dataset(tmp_path)
    assert data.search(text="foam kettle")["id"][0] == KETTLE.id
    loom = replace(KETTLE, title="Loom", abstract="A shuttle loom.", claims="")
    redated = replace(dated_patents(8)[1], publication_date=date(1990, 1, 1))
    dataset, spec = embedded(tmp_path, [loom, redated, *dated_patents(2, 8)])
    assert "behind" in command("status", "--data", tmp_path).out
    stale = command("search", "--data", tmp_path, "--text", "loom")
    assert (stale.code, stale.err.count("The index is behind")) == (0, 1)

    assert update_index(dataset, spec) == IndexUpdate(4, 2, 11)
    assert is_current(dataset, spec)
    hits = data.search(text="shuttle loom", top=100)
    assert (hits["title"][0], len(hits), hits["id"].nunique()) == ("Loom", 11, 11)
    assert list(data.search(text="valve", before="1995-01-01")["id"]) == [redated.id]
    found = status(command, tmp_path)
    assert (found["index"]["patents"], found["index"]["current"]) == (11, True)
    assert (found["foreign_files"], command("verify", "--data", tmp_path).code) == ([], 0)


@pytest.mark.parametrize("step", ["_update_lookups", "_statistics"])
@pytest.mark.parametrize("held", [0, 5])
def test_a_broken_off_update_is_unseen_and_is_taken_up(tmp_path, command, monkeypatch, step, held):
    if held:
        indexed(tmp_path, dated_patents(held))
    dataset, spec = embedded(tmp_path, [KETTLE, *dated_patents(3, 5)])
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(IndexWriter, step, lambda *_: sys.exit())
        update_index(dataset, spec)
    assert command("verify", "--data", tmp_path).code == 0
    meanwhile = command("search", "--data", tmp_path, "--text", "kettle")
    assert ("Searched 5 patents" in meanwhile.out) if held else ("no search index" in meanwhile.err)
    assert update_index(dataset, spec) == IndexUpdate(0, 0, held + 4)
    assert open_dataset(tmp_path).search(text="foam kettle")["id"][0] == KETTLE.id


@pytest.mark.parametrize("pattern", ["index.json", "*.parquet", "*/data/*", "*/_versions/*.manifest"])
def test_damage_is_found_and_repair_lets_the_index_be_made_again(tmp_path, command, pattern):
    dataset, spec = embedded(tmp_path, [KETTLE, *dated_patents(3)])
    update_index(dataset, spec)
    path = min((tmp_path / "index").glob(pattern))
    path.write_bytes(path.read_bytes()[:-9])
    searched = command("search", "--data", tmp_path, "--text", "kettle")
    assert (searched.code, "verify --repair" in searched.err.splitlines()[-1]) == (1, True)
    assert str(path) in command("verify", "--data", tmp_path).out
    command("verify", "--data", tmp_path, "--repair")
    assert update_index(dataset, spec) == IndexUpdate(4, 0, 4)
    assert command("verify", "--data", tmp_path).code == 0


def test_old_versions_are_cleared_away_but_never_a_strangers_file(tmp_path, command, monkeypatch):
    monkeypatch.setattr(index_writer, "GRACE", timedelta(0, 0.05))
    for n in range(4):
        indexed(tmp_path, dated_patents(2, 2 * n))
    assert not list(tmp_path.glob("index/*/_transactions/0-*"))
    folders = [path for path in tmp_path.glob("index/**/") if path.is_dir()]
    strangers = [folder / "mine.lance" for folder in folders]
    for path in strangers:
        path.write_text("mine")
    for n in (4, 5):
        indexed(tmp_path, dated_patents(2, 2 * n))
    assert indexed(tmp_path, dated_patents(1, 12), window=8) == IndexUpdate(13, 0, 13)
    assert [path.read_text() for path in strangers] == ["mine"] * len(folders)
    assert len(status(command, tmp_path)["foreign_files"]) == len(folders)
    assert len({path.parent for path in tmp_path.glob("index/*/_versions/*.manifest")}) == 1
    assert command("verify", "--data", tmp_path).code == 0


def test_the_approximate_index_filters_first_and_takes_new_patents(tmp_path, monkeypatch, command):
    monkeypatch.setattr(index_writer, "EXACT_PATENTS", 200)
    monkeypatch.setattr("msabert.pipeline.search.novelty.EXACT_POOL", 200)
    indexed(tmp_path, dated_patents(300))
    indexed(tmp_path, [replace(KETTLE, filing_date=date(2020, 1, 1))])
    searcher = Searcher(dataset := Dataset.at(tmp_path), require_info(dataset))
    assert (searcher.info.clustered, status(command, tmp_path)["foreign_files"]) == (300, [])
    kettle = searcher.stored(KETTLE.id)
    assert searcher.index.by_vector(kettle.vector, Filter(), 1)["id"].to_pylist() == [KETTLE.id]
    early = searcher.index.by_vector(kettle.vector, Filter(date(2001, 1, 1).toordinal()), 50)
    assert sorted(early["id"].to_pylist()) == [f"US900000{n}" for n in (1, 2, 3, 4, 5, 6, 8, 9)]
    sampled = searcher.novelty.measure(kettle)
    monkeypatch.undo()
    exact = Searcher(dataset, searcher.info).novelty.measure(kettle)
    assert (sampled.distance, sampled.earlier) == (
        pytest.approx(exact.distance, abs=0.02),
        exact.earlier,
    )


def test_other_commands_do_not_load_the_engine():
    program = "import sys, msabert.cli.status, msabert.api; print('lancedb' in sys.modules)"
    assert finish(start("-c", program, program=[sys.executable])) == "False\n"
