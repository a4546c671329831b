"""A full disk or a kill at each write of a build in turn."""

import errno
import itertools
import threading
import time
from pathlib import Path

import pytest

from benchmarks.plain import embed_dataset, ingest_file
from msabert.pipeline.encoders import shards
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.encoders.transformer.encoder import Encoder
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.synthetic.sample import write_sample
from msabert.settings.embedding import EmbeddingChoice
from msabert.settings.labels import LabelSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.zarr_shards import ShardWriter
from msabert.storage.patents import sources as patents
from msabert.storage.patents.changes import add_sources
from msabert.storage.upkeep.locks import building
from msabert.storage.upkeep.status import check_folder
from tests.folders import contents, wait_for


class Killed(BaseException):
    pass


@pytest.fixture
def build(tmp_path, tiny_encoder, monkeypatch):
    monkeypatch.setattr(patents, "SHARD_PATENTS", 5)
    files = write_sample(tmp_path / "sample", patents=10).files
    spec = choose_spec(EmbeddingChoice(encoder=tiny_encoder, max_tokens=8))

    def run(path):
        with building(dataset := Dataset.at(path)):
            add_sources(dataset, [ingest_file(dataset, str(files)).key])
            build_labels(dataset, LabelSettings())
            return embed_dataset(dataset, spec).patents

    return run


@pytest.mark.parametrize(
    "fault", [OSError(errno.ENOSPC, "No space left on device"), Killed()], ids=repr
)
@pytest.mark.parametrize("every", [7, pytest.param(1, marks=pytest.mark.slow)])
def test_after_a_fault_at_any_write_the_rerun_ends_as_an_undisturbed_run(
    tmp_path, build, monkeypatch, fault, every
):
    build(tmp_path / "undisturbed")
    rename = Path.replace
    for allowed in itertools.count(0, every):
        path, writes = tmp_path / str(allowed), itertools.count()

        def failing(partial, target, writes=writes, allowed=allowed):
            if next(writes) < allowed:
                return rename(partial, target)
            if isinstance(fault, Killed):  # A killed writer leaves its half-written file behind.
                rename(partial, f"{partial}"[:-32] + "0" * 32)
            raise fault

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", failing)
            try:
                build(path)
                break
            except type(fault):
                pass
        assert check_folder(Dataset.at(path)).damage == []
        finished = len(list(path.glob("embeddings/*/[!_]*.json")))
        assert build(path) == 10 - 5 * finished
        assert contents(path) == contents(tmp_path / "undisturbed")
    assert allowed > 30


@pytest.fixture
def encoded(monkeypatch):
    """How many chunks each call of the encoder has been given."""
    encode, counts = Encoder.encode, []

    def counting(self, chunks, window):
        counts.append(len(chunks))
        return encode(self, chunks, window)

    monkeypatch.setattr(Encoder, "encode", counting)
    return counts


@pytest.mark.parametrize("block_values", [1_000, shards.BLOCK_VALUES])
def test_however_slow_the_disk_a_kill_finds_one_shard_begun_and_unfinished(
    tmp_path, build, encoded, monkeypatch, block_values
):
    monkeypatch.setattr(shards, "BLOCK_VALUES", block_values)
    finish, at_finish = ShardWriter.finish, []

    def slow(self):
        time.sleep(0.2)
        finish(self)
        at_finish.append(sum(encoded))

    monkeypatch.setattr(ShardWriter, "finish", slow)
    build(tmp_path / "data")
    assert at_finish == [5 * 4, 10 * 4]  # One chunk a section, and five patents a shard.


def test_most_of_a_shard_is_written_while_its_end_is_encoded(tmp_path, build, encoded, monkeypatch):
    append, written = ShardWriter.append, []

    def overtaken(self, rows, cls):
        if not written:
            wait_for(lambda: len(encoded) == 2)
        written.append(len(cls))
        append(self, rows, cls)

    monkeypatch.setattr(ShardWriter, "append", overtaken)
    build(tmp_path / "data")
    assert written == [16, 4, 16, 4]


def test_a_second_build_waits_for_the_first(tmp_path, build, caplog):
    caplog.set_level("INFO", "msabert")
    second = threading.Thread(target=build, args=[tmp_path / "data"])
    with building(Dataset.at(tmp_path / "data")):
        second.start()
        wait_for(lambda: "Waiting" in caplog.text)
        assert contents(tmp_path / "data") == {}
    second.join()
    assert build(tmp_path / "data") == 0
