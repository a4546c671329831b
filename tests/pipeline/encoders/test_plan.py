import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
import zarr
from transformers import AutoModel, AutoTokenizer

from benchmarks.plain import embed_dataset
from msabert.notices import MsabertError
from msabert.patent.record import Patent
from msabert.pipeline.encoders import shards
from msabert.pipeline.encoders.embedder import Embedder
from msabert.pipeline.encoders.plan import choose_spec, plan_embedding, split_tokenizing
from msabert.pipeline.encoders.shards import embed_shards
from msabert.pipeline.encoders.tokenizing import plan_tokens, tokenize_shards
from msabert.pipeline.encoders.transformer.masked import Masked, load_masked_model
from msabert.settings.embedding import EmbeddingChoice
from msabert.storage.embeddings import zarr_shards
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.embeddings.reader import EmbeddingReader
from msabert.storage.patents import sources as patent_store
from msabert.storage.patents.catalogue import read_catalogue
from tests.datasets import random_patents, store_patents
from tests.folders import contents

PATENTS = [*random_patents(3, description=700), Patent(id="draft", abstract="A valve.")]


@pytest.fixture
def spec(tiny_encoder):
    return lambda **choice: choose_spec(EmbeddingChoice(encoder=tiny_encoder, **choice))


def stored(dataset, spec, patents, memory=None):
    return EmbeddingReader(read_catalogue(dataset), spec, memory).read([p.id for p in patents])


@cache
def plain_encoder(name):
    return AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)


def plain_states(name, text):
    """The last hidden states of each chunk, by transformers alone and one chunk at a time."""
    tokenizer, model = plain_encoder(name)
    ids = tokenizer(text, add_special_tokens=False)["input_ids"]
    chunks = [ids[:510], ids[460:]] if len(ids) > 510 else [ids]
    with torch.no_grad():
        return [model(torch.tensor([[101, *chunk, 102]]))[0][0].numpy() for chunk in chunks]


@pytest.mark.parametrize("window", [1, 32, 512])
def test_stored_rows_match_a_plain_forward_pass(tmp_path, tiny_encoder, spec, window):
    dataset = store_patents(tmp_path, PATENTS)
    embed_dataset(dataset, spec(window=window))
    [document] = stored(dataset, spec(window=window), PATENTS[1:2])
    for text, rows, cls in zip(PATENTS[1].sections, document.parts, document.cls, strict=True):
        states = plain_states(tiny_encoder, text)
        means = [s[i : i + window].mean(0) for s in states for i in range(0, len(s), window)]
        np.testing.assert_allclose(rows, means, rtol=2e-3, atol=2e-3)
        np.testing.assert_allclose(cls, [s[0] for s in states], rtol=2e-3, atol=2e-3)


def test_int8_rows_keep_a_cosine_of_0_999(tmp_path, tiny_encoder, spec):
    dataset = store_patents(tmp_path, PATENTS)
    embed_dataset(dataset, spec(window=1, dtype="int8"))
    rows = stored(dataset, spec(window=1, dtype="int8"), PATENTS[:1])[0].parts[3]
    exact = torch.tensor(np.concatenate(plain_states(tiny_encoder, PATENTS[0].description)))
    assert torch.cosine_similarity(torch.tensor(rows).float(), exact).min() > 0.999


def test_a_patents_rows_do_not_depend_on_its_batch(spec):
    patents = random_patents(30)
    together = Embedder(spec()).embed([patent.sections for patent in patents])
    for patent, document in list(zip(patents, together, strict=True))[::6]:
        [alone] = Embedder(spec()).embed([patent.sections])
        np.testing.assert_allclose(np.vstack(alone.parts), np.vstack(document.parts), 2e-3, 1e-3)


@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_streamed_and_held_rows_are_those_of_the_embedder(tmp_path, spec, monkeypatch, dtype):
    monkeypatch.setattr(shards, "BLOCK_VALUES", 90_000)
    monkeypatch.setattr(zarr_shards, "CHUNK_BYTES", 50_000)
    dataset, chosen = store_patents(tmp_path, PATENTS), spec(window=1, dtype=dtype)
    embed_dataset(dataset, chosen)
    direct = Embedder(chosen).embed([patent.sections for patent in PATENTS])
    for memory in (0, None):
        for found, expected in zip(stored(dataset, chosen, PATENTS, memory), direct, strict=True):
            assert list(map(len, found.parts)) == list(map(len, expected.parts))
            np.testing.assert_allclose(np.vstack(found.parts), np.vstack(expected.parts), atol=0.08)
    assert [len(part) for part in direct[-1].parts] == [0, 5, 0, 0]


def test_only_new_text_is_embedded(tmp_path, spec):
    first = random_patents(4)
    dataset = store_patents(tmp_path, first)
    assert embed_dataset(dataset, spec()).patents == 4
    assert embed_dataset(dataset, spec()).patents == 0
    copy, changed = replace(first[0], id="US1"), replace(first[1], title="Another title")
    store_patents(tmp_path, [copy, changed, first[2], *random_patents(1, first=50)])
    assert embed_dataset(dataset, spec()).patents == 2
    [expected] = Embedder(spec()).embed([changed.sections])
    np.testing.assert_allclose(
        stored(dataset, spec(), [changed])[0].parts[0], expected.parts[0], 2e-3, 1e-3
    )
    assert embed_dataset(dataset, spec(window=8)).patents == 6
    assert embed_dataset(dataset, spec()).patents == 0


def test_the_plan_foretells_the_size_and_plain_zarr_opens_the_shard(tmp_path, spec):
    dataset = store_patents(tmp_path, PATENTS)
    plan, store = embed_dataset(dataset, spec(window=1)), EmbeddingStore(dataset, spec(window=1))
    [shard] = store.shards()
    assert shard.size == pytest.approx(plan.size, rel=0.02)
    group = zarr.open_group(store.folder.at(f"{shard.name}.zarr"), mode="r")
    assert group["rows"].shape == (plan.tokens, 128)
    assert list(np.diff(group["offsets"][group.attrs["ids"].index("draft")])) == [0, 5, 0, 0]


def test_a_stage_whose_input_is_missing_says_what_to_run(tmp_path, spec):
    dataset = store_patents(tmp_path, PATENTS)
    with pytest.raises(MsabertError, match="msabert tokenize"):
        plan_embedding(read_catalogue(dataset), spec())
    with pytest.raises(MsabertError, match="msabert embed"):
        stored(dataset, spec(), PATENTS)


def test_tokenizing_during_embedding_stores_the_same(tmp_path, spec, monkeypatch):
    monkeypatch.setattr(patent_store, "SHARD_PATENTS", 2)
    before, during = (store_patents(tmp_path / name, random_patents(16)) for name in "ab")
    exact = embed_dataset(before, spec())
    now, later = split_tokenizing(plan_tokens(read_catalogue(during), spec().tokens), overlap=True)
    assert (len(now), len(later)) == (3, 5)
    tokenize_shards(during, spec().tokens, now)
    plan = plan_embedding(read_catalogue(during), spec(), later)
    assert (plan.patents, plan.estimated, exact.estimated) == (16, True, False)
    assert plan.tokens == pytest.approx(exact.tokens, rel=0.1)
    embed_shards(during, spec(), plan.shards)
    assert contents(tmp_path / "b") == contents(tmp_path / "a")


def test_a_set_in_float32_is_extended_in_bfloat16(tmp_path, spec, caplog):
    caplog.set_level("INFO", "msabert")
    embed_dataset(store_patents(tmp_path, PATENTS[:2]), spec(), precision="float32")
    assert "on the CPU" in caplog.text
    assert "in float32" in caplog.text
    dataset = store_patents(tmp_path, PATENTS[2:])
    assert embed_dataset(dataset, spec(), precision="bfloat16").patents == 2
    assert "in bfloat16" in caplog.text
    exact = Embedder(spec(), "float32").embed([patent.sections for patent in PATENTS[2:]])
    found, expected = (
        torch.tensor(np.vstack([part for document in each for part in document.parts])).float()
        for each in (stored(dataset, spec(), PATENTS[2:]), exact)
    )
    assert not torch.equal(found, expected)
    assert torch.cosine_similarity(found, expected).min() > 0.999


def test_the_variable_also_sets_the_precision_of_masked_words(tiny_encoder, monkeypatch):
    def probabilities(precision):
        monkeypatch.setenv("MSABERT_PRECISION", precision)
        model = load_masked_model(tiny_encoder)
        ids = model.tokenizer("The [MASK] opens to let water flow.")["input_ids"]
        return next(model.predict([Masked(ids, [2])])).exp()

    assert 0 < (probabilities("bfloat16") - probabilities("float32")).abs().max() < 0.01


def test_a_set_is_found_without_importing_torch(tiny_encoder):
    script = f"""
import sys
from msabert.pipeline.encoders.plan import EmbeddingChoice, choose_spec
print(choose_spec(EmbeddingChoice(encoder="{tiny_encoder}")).width, "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "128 False\n"
