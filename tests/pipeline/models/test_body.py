import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from msabert.notices import MsabertError
from msabert.pipeline.models.data.corpus import Corpus
from msabert.pipeline.models.parts.batch import Batch
from msabert.pipeline.models.parts.body import Body
from msabert.pipeline.models.solvers.network import TaskNetwork, Trainer
from msabert.pipeline.models.solvers.soft_targets import SoftTargets
from msabert.settings.training import RecipeSettings
from msabert.storage.embeddings.embeddings import DocumentRows

WIDTH = 6
LENGTHS = st.lists(st.integers(0, 9), min_size=4, max_size=4).filter(any)


def document(lengths, seed=0):
    random = np.random.default_rng(seed)
    parts = tuple(random.normal(size=(n, WIDTH)).astype(np.float16) for n in lengths)
    return DocumentRows(parts, tuple(part[:1] for part in parts))


@settings(max_examples=25)
@given(
    st.sampled_from(["bert", "chunked-bert", "msabert-mean", "msabert", "cls"]),
    st.sampled_from([0, 2]),
    st.sampled_from([0, 5]),
    st.lists(LENGTHS, min_size=2, max_size=4),
)
def test_a_patent_gets_the_same_vector_alone_and_in_any_batch(model, layers, residual, lengths):
    body = Body(
        model, RecipeSettings(gru_layers=layers, gru_size=3, residual_size=residual), WIDTH
    ).eval()
    documents = [document(each, seed) for seed, each in enumerate(lengths)]
    vectors, weights = body(Batch.of(model, documents))
    for number, alone in enumerate(documents):
        torch.testing.assert_close(body(Batch.of(model, [alone]))[0][0], vectors[number])
    torch.testing.assert_close(weights.sum(1), torch.ones(len(lengths)))
    assert weights.shape[1] == 1 or torch.equal(weights == 0, torch.tensor(lengths) == 0)


def test_cls_reads_a_text_alike_in_any_section():
    body = Body("cls", RecipeSettings(), WIDTH).eval()
    vectors, _ = body(Batch.of("cls", [document([0, 3, 0, 0]), document([0, 0, 0, 3])]))
    torch.testing.assert_close(vectors[0], vectors[1])


def trainer():
    documents = [document([1, 2, 3, 4], n) for n in range(16)]
    corpus = Corpus("msabert", WIDTH, lambda ids: [documents[i] for i in ids], None)
    targets = sparse.csr_matrix(np.eye(2, dtype=np.float32)[np.arange(16) % 2])
    recipe = RecipeSettings(dropout=0, section_dropout=0, batch_size=8, gru_size=3, residual_size=4)
    return Trainer(corpus, recipe, [SoftTargets(np.arange(16), targets, np.arange(2))], 0)


def limit_memory(monkeypatch, patents):
    loss = TaskNetwork.loss

    def limited(self, batch, *rest):
        if len(batch) > patents:
            raise torch.OutOfMemoryError
        return loss(self, batch, *rest)

    monkeypatch.setattr(TaskNetwork, "loss", limited)


def test_out_of_memory_halves_the_batch_and_learns_the_same(monkeypatch, caplog):
    roomy, cramped = trainer(), trainer()
    loss = roomy.epoch(1)
    limit_memory(monkeypatch, 2)
    assert cramped.epoch(1) == pytest.approx(loss, rel=1e-5)
    assert caplog.text.count("Out of GPU memory") == 2
    torch.testing.assert_close(
        cramped.result.state_dict(), roomy.result.state_dict(), atol=1e-4, rtol=0
    )


def test_a_patent_that_never_fits_is_an_error_with_advice(monkeypatch):
    limit_memory(monkeypatch, 0)
    with pytest.raises(MsabertError, match="larger --window"):
        trainer().epoch(1)
