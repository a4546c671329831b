"""Needs only torch and transformers, with random weights, so that it also runs on a bare GPU host."""

import copy

import numpy as np
import pytest
import torch
from transformers import BertConfig, BertModel, RobertaConfig, RobertaModel

from msabert.errors import MsabertError
from msabert.pipeline.embedding.encoder import SHORTEST_SHARE, Encoder, average_windows, next_batch

SMALL = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 96}
# With the usual weights of 0.02 the layers change next to nothing, and even a lost GELU would pass.
SMALL["initializer_range"] = 0.15
CHUNKS = [np.random.default_rng(n).integers(5, 900, n) for n in (100, 3, 98, 100, 33, 97, 64)]
GPU = pytest.param("cuda", marks=pytest.mark.gpu)


def small_model(kind="bert"):
    torch.manual_seed(0)
    if kind == "roberta":
        return RobertaModel(RobertaConfig(vocab_size=900, **SMALL)).eval()
    return BertModel(BertConfig(vocab_size=900, **SMALL)).eval()


def lowest_cosine(model, device, compiled=False):
    encoder = Encoder(copy.deepcopy(model), model.config.pad_token_id, torch.device(device), compiled)
    rows, _ = encoder.encode(CHUNKS, window=1)
    with torch.no_grad():
        exact = torch.cat([model(torch.tensor(chunk)[None])[0][0] for chunk in CHUNKS])
    return torch.cosine_similarity(torch.tensor(rows).float(), exact).min()


@pytest.mark.parametrize("device", ["cpu", GPU])
@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_the_fast_path_keeps_a_cosine_of_0_999_to_float32(kind, device):
    assert lowest_cosine(small_model(kind), device) > 0.999


@pytest.mark.gpu
def test_the_compiled_path_keeps_a_cosine_of_0_999_to_float32():
    assert lowest_cosine(small_model(), "cuda", compiled=True) > 0.999


def test_a_window_is_the_mean_of_its_real_tokens():
    hidden = torch.tensor([[1.0, 2, 3, 4, 5], [2, 4, 9, float("nan"), 7]])[:, :, None]
    mask = torch.tensor([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]], dtype=torch.bool)
    assert average_windows(hidden, mask, 2)[:, :, 0].tolist() == [[1.5, 3.5, 5], [3, 9, 0]]


@pytest.mark.parametrize("device", SHORTEST_SHARE)
def test_batches_keep_the_budget_and_hold_next_to_no_padding(device):
    lengths = np.sort(np.random.default_rng(0).integers(5, 513, 2000))[::-1]
    done = padded = 0
    while done < len(lengths):
        count = next_batch(lengths[done:], 4096, SHORTEST_SHARE[device])
        assert count * lengths[done] <= 4096
        done, padded = done + count, padded + count * lengths[done]
    assert padded < 1.03 * lengths.sum()


def short_of_memory(limit):
    model = small_model()

    def refuse(module, args, kwargs):
        if kwargs["input_ids"].numel() > limit:
            raise torch.OutOfMemoryError("injected")

    model.register_forward_pre_hook(refuse, with_kwargs=True)
    return Encoder(model, 0, torch.device("cpu"))


def test_out_of_memory_halves_the_batch_and_goes_on():
    expected, _ = Encoder(small_model(), 0, torch.device("cpu")).encode(CHUNKS, 8)
    encoder = short_of_memory(150)
    np.testing.assert_allclose(encoder.encode(CHUNKS, 8)[0], expected, atol=2e-3)
    assert encoder.budget == 100


def test_a_chunk_that_never_fits_is_an_error():
    with pytest.raises(MsabertError, match="does not fit"):
        short_of_memory(50).encode(CHUNKS, 8)


@pytest.mark.gpu
def test_a_real_shortage_of_gpu_memory_is_survived():
    encoder = Encoder(BertModel(BertConfig(num_hidden_layers=2)), 0, torch.device("cuda"))
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + (400 << 20)
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        rows, _ = encoder.encode([np.full(512, 1000)] * 256, 32)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert encoder.budget < 65536
    assert rows.shape == (256 * 16, 768)
