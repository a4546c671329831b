import shutil

import numpy as np
import pytest

from benchmarks.plain import embed_dataset
from msabert.notices import DamagedError
from msabert.pipeline.encoders.plan import choose_spec
from msabert.settings.embedding import EmbeddingChoice
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.reader import EmbeddingReader
from msabert.storage.patents.catalogue import read_catalogue
from tests.datasets import random_patents, store_patents

SOURCES = [random_patents(3), random_patents(3, first=3)]
IDS = [patent.id for source in SOURCES for patent in source]


def alter(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


HARMS = {
    "missing": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-7]),
    "altered": alter,
}


def build(path, spec):
    for source in SOURCES:
        dataset = store_patents(path, source)
    return embed_dataset(dataset, spec).patents


def rows(path, spec, memory=None):
    documents = EmbeddingReader(read_catalogue(Dataset.at(path)), spec, memory).read(IDS)
    return np.vstack([part for document in documents for part in document.parts + document.cls])


@pytest.fixture(scope="module", params=["float16", "int8"])
def original(request, tmp_path_factory, tiny_encoder):
    spec = choose_spec(EmbeddingChoice(encoder=tiny_encoder, dtype=request.param))
    build(path := tmp_path_factory.mktemp("whole"), spec)
    return path, spec


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("file", ["rows/c/0/0", "cls/c/0/0", "offsets/c/0/0", "rows/zarr.json"])
def test_a_damaged_chunk_is_an_error_and_repair_remakes_its_shard(
    original, tmp_path, command, harm, file
):
    whole, spec = original
    path = shutil.copytree(whole, tmp_path / "data")
    HARMS[harm](min(path.glob(f"embeddings/*/*.zarr/{file}")))
    for memory in (0, None):
        with pytest.raises(DamagedError):
            rows(path, spec, memory)
    found = command("verify", "--data", path)
    assert found.code == 1
    assert file in found.out
    assert command("verify", "--data", path, "--repair").code == 0
    assert build(path, spec) == 3
    np.testing.assert_array_equal(rows(path, spec), rows(whole, spec))
    assert command("verify", "--data", path).code == 0


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(
    "pattern", ["parsed/*.parquet", "parsed/*-00000.json", "patents/*.parquet", "tokens/*/*.parquet"]
)
def test_damage_before_the_embeddings_is_repaired_without_embedding(
    original, tmp_path, command, harm, pattern
):
    whole, spec = original
    path = shutil.copytree(whole, tmp_path / "data")
    HARMS[harm](min(path.glob(pattern)))
    assert command("verify", "--data", path).code == 1
    assert command("verify", "--data", path, "--repair").code == 0
    assert build(path, spec) == 0
    assert command("verify", "--data", path).code == 0
    np.testing.assert_array_equal(rows(path, spec), rows(whole, spec))


def test_a_dropped_source_is_warned_of_until_it_is_forgotten(original, tmp_path, command, caplog):
    path = shutil.copytree(original[0], tmp_path / "data")
    alter(min(path.glob("parsed/*.parquet")))
    for warned in (True, False):
        caplog.clear()
        command("verify", "--data", path, "--repair")
        assert len(read_catalogue(Dataset.at(path)).require()) == 3
        assert ("Fetch them again" in caplog.text) == warned
