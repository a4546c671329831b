import hashlib
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msabert.notices import MsabertError
from msabert.patent.record import Patent, Skipped
from msabert.storage.base import fingerprints
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.patents import sources as patents
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.patents.changes import add_sources
from msabert.storage.patents.sources import write_source
from tests.datasets import random_patents, store_patents


def titles(path):
    """As a user reads them, with plain pandas."""
    frame = pd.read_parquet(path / "patents")
    assert frame["id"].is_unique
    return dict(zip(frame["id"], frame["title"], strict=True))


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 2), st.sets(st.sampled_from("abcd"), min_size=1)), min_size=1))
def test_the_later_revision_wins_else_the_source_added_last(tmp_path_factory, sources):
    path, best = tmp_path_factory.mktemp("data"), {}
    for number, (revision, ids) in enumerate(sources[:5]):
        dataset = store_patents(path, [Patent(id=i, title=str(number)) for i in sorted(ids)], revision)
        for patent in ids:
            best[patent] = max(best.get(patent, (0, 0)), (revision, number))
    expected = {patent: str(number) for patent, (_, number) in best.items()}
    assert titles(path) == expected
    assert {p.id: p.title for p in read_catalogue(dataset).patents()} == expected


def test_as_filed_never_reads_granted_text_and_can_be_undone(tmp_path):
    granted = [Patent(id=i, title="granted", variant="granted") for i in ("US1", "US2")]
    store_patents(tmp_path, granted)
    dataset = store_patents(tmp_path, [replace(granted[0], title="filed", variant="as-filed")])
    catalogue = add_sources(dataset, [], "as-filed")
    assert titles(tmp_path) == {"US1": "filed"}
    assert catalogue.left_out == {"no as-filed text": 1, "other copy of a held patent": 1}
    add_sources(dataset, [], "granted")
    assert titles(tmp_path) == {"US1": "granted", "US2": "granted"}


def test_a_source_is_cut_into_bounded_shards_and_counts_what_it_skips(tmp_path, monkeypatch):
    monkeypatch.setattr(patents, "SHARD_PATENTS", 4)
    documents = [*random_patents(10), Skipped(document="US5", reason="broken")]
    record = write_source(Dataset.at(tmp_path), "key", "file", documents)
    assert (len(record.shards), record.patents, record.reasons) == (3, 10, {"broken": 1})


def test_a_source_that_was_not_read_to_its_end_does_not_count(tmp_path, monkeypatch):
    monkeypatch.setattr(patents, "SHARD_PATENTS", 2)
    dataset = Dataset.at(tmp_path)

    def cut_short():
        yield from random_patents(5)
        raise MsabertError("truncated")

    with pytest.raises(MsabertError):
        write_source(dataset, "key", "file", cut_short())
    assert len(add_sources(dataset, ["key"])) == 0


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "dataset.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(MsabertError, match="format version 99"):
        Dataset.at(tmp_path).require()


@settings(max_examples=25)
@given(st.lists(st.text("abé1", min_size=1, max_size=3), min_size=1, unique=True), st.data())
def test_positions_lead_back_to_the_same_patents_in_any_order(tmp_path_factory, ids, data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(patents, "SHARD_PATENTS", 3)
        dataset = store_patents(tmp_path_factory.mktemp("data"), [Patent(i, title=i * 2) for i in ids])
    catalogue, chosen = read_catalogue(dataset), data.draw(st.lists(st.sampled_from(ids)))
    assert catalogue.find([*chosen, "absent"]).tolist() == [*map(sorted(ids).index, chosen), -1]
    assert catalogue.table(["title"], chosen)["title"].to_pylist() == [i * 2 for i in chosen]
    assert [patent.id for patent in catalogue.patents(chosen)] == [i for i in ids if i in chosen]


@given(st.lists(st.text("0123456789abcdef", min_size=32, max_size=32), max_size=7))
def test_an_array_of_hashes_has_the_fingerprint_that_its_list_had_in_version_1(hashes):
    released = hashlib.sha256(json.dumps(["task", hashes]).encode()).hexdigest()[:24]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fingerprints, "PIECE_TEXTS", 3)
        assert fingerprint("task", np.array(hashes, "S32")) == released


@pytest.mark.parametrize("wanted", ["", "abd", "dba", "ddxa", "x"])
def test_ids_are_found_in_any_order_and_number(tmp_path, wanted):
    catalogue = read_catalogue(store_patents(tmp_path, [Patent(id=i, title=i) for i in "dab"]))
    for ids in (list(wanted), pd.Series(list(wanted))):
        assert catalogue.find(ids).tolist() == ["abd".find(id) for id in wanted]


@given(st.lists(st.text()))
def test_a_text_in_pieces_has_the_fingerprint_of_the_whole(pieces):
    assert fingerprint(1, iter(pieces), "z") == fingerprint(1, "".join(pieces), "z")
