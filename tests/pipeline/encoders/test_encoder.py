"""Needs only torch and transformers, with random weights, so that it also runs on a bare GPU host."""

import copy
import threading
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModel

from msabert.notices import MsabertError
from msabert.pipeline.encoders.transformer import cpu
from msabert.pipeline.encoders.transformer import encoder as gpu
from msabert.pipeline.encoders.transformer.encoder import (
    TOKEN_BUDGET,
    Encoder,
    average_windows,
    batch_ends,
)

SMALL = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 96}
# With the usual weights of 0.02 the layers change next to nothing, and even a lost GELU would pass.
SMALL |= {"initializer_range": 0.15, "vocab_size": 900, "pad_token_id": 1}
KINDS = ["bert", "roberta", "mpnet", "modernbert"]
CHUNKS = [np.random.default_rng(n).integers(5, 900, n) for n in (100, 3, 98, 100, 33, 97, 64)]
CPU, CUDA = torch.device("cpu"), torch.device("cuda")


def small_model(kind="bert"):
    torch.manual_seed(0)
    return AutoModel.from_config(AutoConfig.for_model(kind, **SMALL)).eval()


def lowest_cosine(model, device, chunks=CHUNKS, **options):
    rows, _ = Encoder(copy.deepcopy(model), 1, device, **options).encode(chunks, window=1)
    with torch.no_grad():
        exact = torch.cat([model(torch.tensor(chunk)[None])[0][0] for chunk in chunks])
    return torch.cosine_similarity(torch.tensor(rows).float(), exact).min()


@pytest.fixture
def four_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("plain", ["", "1"])
def test_a_cpu_keeps_a_cosine_of_0_999_in_either_precision(kind, plain, monkeypatch, four_threads):
    monkeypatch.setenv("MSABERT_PLAIN_TORCH", plain)
    exact, rounded = (
        lowest_cosine(small_model(kind), CPU, precision=p) for p in (torch.float32, torch.bfloat16)
    )
    assert exact > 0.999_999 > rounded > 0.999


@pytest.mark.gpu
@pytest.mark.parametrize("kind", KINDS)
def test_a_gpu_keeps_a_cosine_of_0_999_to_float32(kind):
    full = list(np.random.default_rng(0).integers(5, 900, (300, 500)))
    assert lowest_cosine(small_model(kind), CUDA, full + CHUNKS) > 0.999


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["bert", "roberta", "modernbert"])
def test_no_batch_waits_for_the_gpu(kind):
    encoder = Encoder(small_model(kind), 1, CUDA)
    torch.cuda.set_sync_debug_mode("error")
    try:
        rows, _ = encoder.encode([np.full(512, 7)] * 128 + CHUNKS, 512)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(rows) == 128 + len(CHUNKS)


@pytest.mark.parametrize("kind", ["bert", "roberta", "modernbert"])
def test_the_gpus_attention_never_reads_the_mask_on_the_host(kind):
    """Tensors on the `meta` device have no values, so whatever would wait for a GPU fails on them."""
    model, ids = small_model(kind), torch.tensor(CHUNKS[0]).expand(2, -1)
    mask = torch.arange(100) < torch.tensor([[100], [60]])
    expected = model(ids, mask)[0]
    gpu.steady_attention(model)
    torch.testing.assert_close(model(ids, mask)[0][mask], expected[mask])
    assert model.to("meta")(ids.to("meta"), mask.to("meta"))[0].shape == expected.shape


def test_a_gpu_is_given_more_batches_before_the_first_is_waited_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "current_stream", mock.Mock())
    monkeypatch.setattr(torch.cuda, "stream", mock.MagicMock())
    copies, started, at_wait = mock.Mock(), [], []
    copies.record_event().synchronize = lambda: at_wait.append(len(started))

    def work(number):
        started.append(number)
        return [mock.Mock(to=mock.Mock(return_value=number))]

    assert list(gpu.queued(copies, work, range(7))) == [[number] for number in range(7)]
    assert at_wait == [5, 6, 7, 7, 7, 7, 7]


def test_half_precision_leaves_rotary_frequencies_exact():
    model = small_model("modernbert")
    before = {name: buffer.clone() for name, buffer in model.named_buffers()}
    after = dict(gpu.to_half(model, CPU).named_buffers())
    assert before and model.dtype == torch.float16
    torch.testing.assert_close(after, before, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("choice", "variable", "native", "expected"),
    [
        ("auto", "", True, torch.bfloat16),
        ("auto", "", False, torch.float32),
        ("auto", "Float32", True, torch.float32),
        ("bfloat16", "float32", False, torch.bfloat16),
        ("float32", "", True, torch.float32),
    ],
)
def test_the_flag_beats_the_variable_and_that_the_processor(
    monkeypatch, choice, variable, native, expected
):
    assert {"avx512_bf16", "bf16"} & torch.cpu.get_capabilities().keys()  # x86's name, or Arm's.
    monkeypatch.setenv("MSABERT_PRECISION", variable)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert cpu.choose_precision(choice) == expected


def test_an_unknown_precision_is_refused(monkeypatch):
    monkeypatch.setenv("MSABERT_PRECISION", "bf16")
    with pytest.raises(MsabertError, match="MSABERT_PRECISION is bf16"):
        cpu.choose_precision("auto")


@pytest.mark.parametrize(("batches", "threads"), [(1, 4), (2, 2), (4, 1)])
def test_batches_run_at_once_and_share_the_threads(four_threads, batches, threads):
    together = threading.Barrier(batches, timeout=60)

    def work(number):
        together.wait()
        return number, torch.get_num_threads()

    assert list(cpu.side_by_side(work, range(batches))) == [(n, threads) for n in range(batches)]
    later = []
    (thread := threading.Thread(target=lambda: later.append(torch.get_num_threads()))).start()
    thread.join()
    assert later == [torch.get_num_threads()] == [4]


def test_a_window_is_the_mean_of_its_real_tokens():
    hidden = torch.tensor([[1.0, 2, 3, 4, 5], [2, 4, 9, float("nan"), 7]])[:, :, None]
    mask = torch.tensor([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]], dtype=torch.bool)
    assert average_windows(hidden, mask, 2)[:, :, 0].tolist() == [[1.5, 3.5, 5], [3, 9, 0]]


@given(
    st.lists(st.integers(1, 512), min_size=1), st.integers(1, 9000), st.sampled_from(["cpu", "cuda"])
)
def test_batches_hold_every_chunk_once_and_keep_the_budget(lengths, budget, device):
    lengths = np.array(sorted(lengths, reverse=True))
    *batches, rest = np.split(lengths, batch_ends(lengths, budget, device))
    assert not len(rest)
    assert all(len(batch) == 1 or len(batch) * batch[0] <= budget for batch in batches)


@pytest.mark.parametrize("device", TOKEN_BUDGET)
def test_a_shards_batches_are_well_filled_and_hold_next_to_no_padding(device):
    lengths = np.r_[[512] * 2500, np.sort(np.random.default_rng(0).integers(5, 513, 1000))[::-1]]
    batches = np.split(lengths, batch_ends(lengths, TOKEN_BUDGET[device], device)[:-1])
    assert sum(len(batch) * batch[0] for batch in batches) < 1.03 * lengths.sum()
    assert lengths.sum() / len(batches) > TOKEN_BUDGET[device] / 2


def short_of_memory(limit):
    model = small_model()

    def refuse(module, args, kwargs):
        if kwargs["input_ids"].numel() > limit:
            raise torch.OutOfMemoryError("injected")

    model.register_forward_pre_hook(refuse, with_kwargs=True)
    return Encoder(model, 1, CPU)


def test_out_of_memory_halves_the_batch_and_goes_on():
    expected, _ = Encoder(small_model(), 1, CPU).encode(CHUNKS, 8)
    encoder = short_of_memory(150)
    np.testing.assert_allclose(encoder.encode(CHUNKS, 8)[0], expected, atol=2e-3)
    assert 100 <= encoder.budget <= 150


def test_a_chunk_that_never_fits_is_an_error():
    with pytest.raises(MsabertError, match="does not fit"):
        short_of_memory(50).encode(CHUNKS, 8)


def test_an_overflow_in_any_dimension_is_an_error():
    model = small_model()
    model.encoder.layer[-1].output.LayerNorm.bias.data[17] = 1e5
    with pytest.raises(MsabertError, match="overflows"):
        Encoder(model, 1, CPU).encode(CHUNKS, 8)


def test_no_chunks_give_no_rows():
    assert [found.shape for found in Encoder(small_model(), 1, CPU).encode([], 8)] == [(0, 64)] * 2


@pytest.mark.gpu
def test_a_real_shortage_of_gpu_memory_is_survived():
    encoder = Encoder(AutoModel.from_config(AutoConfig.for_model("bert", num_hidden_layers=2)), 0, CUDA)
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + (400 << 20)
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        rows, _ = encoder.encode([np.full(512, 1000)] * 256, 32)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert encoder.budget < 65536
    assert rows.shape == (256 * 16, 768)


def test_an_overflow_in_float16_is_tried_again_in_bfloat16(caplog):
    model = small_model()
    layer = model.encoder.layer[0]
    layer.intermediate.dense.weight.data *= 2**15
    layer.output.dense.weight.data /= 2**8
    encoder = Encoder(small_model(), 1, CPU)
    encoder.model, encoder.precision = gpu.to_half(model, CPU), torch.float16
    assert np.isfinite(encoder.encode(CHUNKS, 32)[0]).all()
    assert encoder.precision == torch.bfloat16 and "overflows in float16" in caplog.text
