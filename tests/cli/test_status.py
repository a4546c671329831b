import json
import re
from datetime import date

import pytest

from benchmarks.plain import embed_dataset
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.actions.status import folder_status, recount
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.training.train import train
from msabert.settings.embedding import EmbeddingChoice
from msabert.settings.labels import LabelSettings
from msabert.settings.training import TrainSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder
from msabert.storage.patents.changes import add_sources, drop_sources
from msabert.storage.patents.sources import counted_sources, write_source
from msabert.storage.upkeep import counts
from tests.datasets import random_patents, store_patents
from tests.token_tables import small_table


def test_status_shows_how_full_each_field_is_and_what_was_dropped(tmp_path, command):
    old = {
        "format": "aps",
        "publication_date": date(1980, 1, 1),
        "cpc_source": "ipc",
        "cpc": ("A01B1/00",),
    }
    documents = [
        Patent(id="US1", title="a", abstract="b", **old),
        Patent(id="US2", title="c", **old),
        Patent(
            id="US3", title="d", format="xml-4.7", publication_date=date(2023, 1, 3), cpc=("A01B1/00",)
        ),
        Skipped(document="US4", reason="sequence listing"),
    ]
    write_source(Dataset.at(tmp_path), "key", "file", documents)
    add_sources(Dataset.at(tmp_path), ["key"])
    found = json.loads(command("status", "--data", tmp_path, "--json").out)
    assert (found["patents"], found["dropped"]) == (3, {"sequence listing": 1})
    assert [
        (fill["year"], fill["format"], fill["fields"]["abstract"], fill["fields"]["cpc"])
        for fill in found["fill"]
    ] == [(1980, "aps", 0.5, 0), (2023, "xml-4.7", 0, 1)]
    assert "dropped 1, sequence listing: US4" in command("status", "--data", tmp_path).out


@pytest.fixture
def built(tmp_path):
    dataset = store_patents(tmp_path, random_patents(40))
    build_labels(dataset, LabelSettings())
    embed_dataset(dataset, choose_spec(EmbeddingChoice(encoder=small_table())))
    train(dataset, TrainSettings(task=["cpc-section"], model="tf-idf"), None)
    return dataset


def refuse_patents(patch):
    def guarded(read):
        def reading(folder, name, *others, **keywords):
            assert not re.search(
                r"/(parsed|patents|tokens/.*|embeddings/.*)/[0-9a-f]{24}", folder.at(name)
            )
            return read(folder, name, *others, **keywords)

        return reading

    for method in ("open", "read_bytes", "read_range"):
        patch.setattr(Folder, method, guarded(getattr(Folder, method)))


def test_kept_counts_spare_every_shard_and_are_never_shown_once_outdated(built, tmp_path, monkeypatch):
    def drop(pattern):
        return lambda: next(tmp_path.glob(pattern)).unlink()

    shown = []
    for change in (
        lambda: None,
        lambda: store_patents(tmp_path, random_patents(9, first=40)),
        lambda: build_labels(built, LabelSettings()),
        drop("embeddings/*/[0-9a-f]*.json"),
        drop("tokens/*/[0-9a-f]*.json"),
        lambda: train(built, TrainSettings(task=["cpc-subclass"], model="tf-idf"), None),
        lambda: drop_sources(built, counted_sources(built)[1:]),
        lambda: (tmp_path / counts.FILE).write_text("{"),
    ):
        change()
        first = folder_status(built)
        (tmp_path / counts.FILE).unlink(missing_ok=True)
        assert first == folder_status(built)
        recount(built)
        with monkeypatch.context() as patch:
            refuse_patents(patch)
            assert folder_status(built) == first
        shown.append((first.patents, [run.data_changed for run in first.runs]))
    assert shown[:3] == [(40, [False]), (49, [False]), (49, [True])]


def test_a_stage_and_a_removal_leave_the_counts(built, msabert, monkeypatch):
    for line in ("build-labels", f"remove --run {folder_status(built).runs[0].name} --yes"):
        assert msabert(*line.split(), "--data", built).code == 0
        with monkeypatch.context() as patch:
            refuse_patents(patch)
            assert folder_status(built).patents == 40


def test_a_part_may_be_a_link_to_another_disk(tmp_path):
    dataset = store_patents(tmp_path / "data", random_patents(3))
    before = folder_status(dataset)
    (tmp_path / "data/parsed").rename(tmp_path / "elsewhere")
    (tmp_path / "data/parsed").symlink_to(tmp_path / "elsewhere")
    assert folder_status(dataset) == before and before.bytes["parsed"]
