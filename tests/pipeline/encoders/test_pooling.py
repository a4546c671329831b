"""Other people's encoders, beside sentence-transformers itself."""

import json
import shutil

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from benchmarks.plain import embed_dataset
from msabert import Encoder, MsabertError
from msabert.patent.record import Patent
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.encoders.pooling import Pooling
from msabert.pipeline.encoders.vectors import load_pooler, unit
from msabert.pipeline.search import build as vectors
from msabert.pipeline.search.build import is_current, update_index
from msabert.pipeline.search.searcher import Searcher
from msabert.settings.embedding import EmbeddingChoice
from msabert.storage.index.index import require_info
from tests.datasets import store_patents
from tests.token_tables import small_teacher

TEXTS = ["A drug tablet for the patient.", "radio radio antenna", "Valve 12; engine wall"]
PATENTS = [Patent(f"US{9_000_000 + n}", abstract=text) for n, text in enumerate(TEXTS)]
PROMPTS = {"query": "query: ", "document": "passage: "}


def saved(folder, mode, dense=False, include_prompt=True, **options):
    parts = [modules.Transformer(small_teacher()), modules.Pooling(32, mode, include_prompt)]
    peer = SentenceTransformer(modules=parts + [modules.Dense(32, 8)] * dense, **options)
    peer.save(str(folder), create_model_card=False)
    return peer


def searcher(path, encoder):
    dataset, spec = store_patents(path, PATENTS), choose_spec(EmbeddingChoice(encoder=str(encoder)))
    embed_dataset(dataset, spec)
    update_index(dataset, spec)
    return Searcher(dataset, require_info(dataset))


@pytest.mark.parametrize(
    ("mode", "dense"), [("cls", False), ("mean", True), ("max", False), ("lasttoken", True)]
)
def test_vectors_and_the_index_point_as_the_makers_do(tmp_path, mode, dense):
    expected = unit(saved(tmp_path / "model", mode, dense).encode(TEXTS))
    np.testing.assert_allclose(Encoder.load(tmp_path / "model").vectors(TEXTS), expected, atol=2e-3)
    index = searcher(tmp_path / "data", tmp_path / "model").index
    np.testing.assert_allclose(index.vectors(), expected, atol=2e-3)


@pytest.mark.parametrize("include_prompt", [True, False])
def test_documents_and_queries_each_take_their_prompt(tmp_path, include_prompt):
    peer = saved(tmp_path / "model", "mean", include_prompt=include_prompt, prompts=PROMPTS)
    found = searcher(tmp_path / "data", tmp_path / "model")
    np.testing.assert_allclose(found.index.vectors(), unit(peer.encode_document(TEXTS)), atol=2e-3)
    for entries in (found.embed(PATENTS), [found.stored(patent.id) for patent in PATENTS]):
        np.testing.assert_allclose(
            [e.vector for e in entries], unit(peer.encode_query(TEXTS)), atol=2e-3
        )


def test_e5_gets_the_prompts_that_its_files_do_not_state(tmp_path):
    saved(tmp_path / "e5-small-v2", "mean")
    pooling = load_pooler(EmbeddingChoice(encoder=str(tmp_path / "e5-small-v2"))).pooling
    assert pooling.prompts == ("", "query: ", "passage: ")


def test_an_index_of_plain_means_keeps_them(tmp_path, monkeypatch):
    saved(tmp_path / "model", "cls")
    with monkeypatch.context() as earlier:
        earlier.setattr(vectors, "own_pooling", lambda spec: Pooling())
        old = searcher(tmp_path / "data", tmp_path / "model")
    assert is_current(old.dataset, old.info.embedding)
    queries = Searcher(old.dataset, old.info).embed(PATENTS)
    np.testing.assert_allclose([query.vector for query in queries], old.index.vectors(), atol=2e-3)


def configured(folder, change):
    shutil.copytree(small_teacher(), folder)
    config = change(json.loads((folder / "config.json").read_text()))
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def test_googles_own_files_name_no_type_of_model_and_load(tmp_path):
    lacking = ("model_type", "architectures")
    folder = configured(tmp_path / "m", lambda c: {k: v for k, v in c.items() if k not in lacking})
    tokens = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    (folder / "vocab.txt").write_text("\n".join(sorted(tokens, key=tokens.get)))
    for file in folder.glob("tokenizer*"):
        file.unlink()
    expected = Encoder.load(small_teacher()).vectors(TEXTS)
    np.testing.assert_array_equal(Encoder.load(folder).vectors(TEXTS), expected)


@pytest.mark.parametrize("change", [{"is_decoder": True}, {"model_type": "llama"}])
def test_a_causal_model_is_refused(tmp_path, change):
    with pytest.raises(MsabertError, match="causal"):
        Encoder.load(configured(tmp_path / "m", lambda config: config | change))
