"""Zarr itself is the reference for what our writer stores and our reader returns."""

import tempfile
from unittest import mock

import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

from msabert.notices import DamagedError
from msabert.storage.base.folder import Folder
from msabert.storage.embeddings import embeddings as quantising
from msabert.storage.embeddings import zarr_shards
from msabert.storage.embeddings.embeddings import EmbeddingSpec, EmbeddingStore
from msabert.storage.embeddings.reader import EmbeddingReader
from msabert.storage.embeddings.tokens import EncoderRef, TokenShard
from msabert.storage.patents.catalogue import read_catalogue
from tests.datasets import random_patents, store_patents

PATENTS = random_patents(3)
IDS = [patent.id for patent in PATENTS]


def written(place, counts, dtype="float16", chunk_bytes=100, cuts=()):
    """The catalogue, the spec, the shard's Zarr group, and the rows that the writer was given."""
    catalogue = read_catalogue(store_patents(place, PATENTS))
    choice = {"max_tokens": 0, "window": 1, "dtype": dtype, "stream": "sections", "width": 8}
    spec = EmbeddingSpec(encoder=EncoderRef(name="none", revision="0"), **choice)
    store, counts = EmbeddingStore(catalogue.dataset, spec), np.reshape(counts, (3, 4))
    texts = catalogue.text_hashes[catalogue.positions(IDS)].astype(str).tolist()
    shard = TokenShard(name="0" * 24, texts=texts, sha256="", ids=IDS, lengths=[])
    rows = np.random.default_rng(0).normal(size=(counts.sum(), 8)).astype(np.float16)
    with mock.patch.object(zarr_shards, "CHUNK_BYTES", chunk_bytes):
        writer = zarr_shards.ShardWriter(store, shard, counts, counts)
    for block in np.split(rows, sorted(cuts)):
        writer.append(block, -block)
    writer.finish()
    return catalogue, spec, store.folder / f"{shard.name}.zarr", rows


@settings(max_examples=20)
@given(
    st.lists(st.integers(0, 9), min_size=12, max_size=12),
    st.sampled_from(["float16", "int8"]),
    st.integers(40, 600),
    st.lists(st.integers(0, 60), max_size=4),
)
def test_rows_come_back_whatever_the_chunks_and_blocks(counts, dtype, chunk_bytes, cuts):
    with tempfile.TemporaryDirectory() as place:
        catalogue, spec, folder, rows = written(place, counts, dtype, chunk_bytes, cuts)
        group = zarr.open_group(folder.url, mode="r")
        np.testing.assert_array_equal(group["cls"][:], -rows)
        stored = group["rows"][:]
        stored = quantising.restore(stored, group["scales"][:]) if dtype == "int8" else stored
        np.testing.assert_allclose(stored, rows, atol=0.02 * (dtype == "int8"))
        for memory in (0, None):
            reader = EmbeddingReader(catalogue, spec, memory)
            for documents in (reader.read(IDS), reader.read(IDS[::-1])[::-1]):
                parts = [part for document in documents for part in document.parts]
                assert list(map(len, parts)) == counts
                np.testing.assert_array_equal(np.vstack(parts), stored)
                np.testing.assert_array_equal(np.vstack([c for d in documents for c in d.cls]), -rows)


@pytest.mark.parametrize("kept", [None, 0, 32])
def test_a_chunk_that_is_lost_or_cut_after_its_check_is_an_error(tmp_path, kept):
    catalogue, spec, folder, _ = written(tmp_path, [5] * 12)
    reader = EmbeddingReader(catalogue, spec, memory=0)
    reader.read(IDS)
    if kept is None:
        folder.remove("rows/c/1/0")
    else:
        folder.write_bytes("rows/c/1/0", folder.read_bytes("rows/c/1/0")[:kept])
    with pytest.raises(DamagedError, match="rows/c/1/0"):
        reader.read(IDS)


def test_a_patent_is_read_again_without_its_neighbours(tmp_path, monkeypatch):
    catalogue, spec, *_ = written(tmp_path, [5] * 12, chunk_bytes=10_000)
    reader, sizes, read = EmbeddingReader(catalogue, spec, memory=0), [], Folder.read_range
    reader.read(IDS)

    def counting(*args, **options):
        sizes.append(len(content := read(*args, **options)))
        return content

    monkeypatch.setattr(Folder, "read_range", counting)
    reader.read(IDS[1:2])
    assert sizes == [4 * 5 * 8 * 2] * 2  # Its rows, and its [CLS] rows.
