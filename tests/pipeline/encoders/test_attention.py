import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from msabert.pipeline.encoders.transformer import cpu
from msabert.pipeline.encoders.transformer import cpu as attention


@given(st.lists(st.integers(1, 20), min_size=1, max_size=4), st.integers(1, 3), st.integers(1, 2000))
def test_any_block_size_gives_torchs_attention(lengths, heads, block):
    tokens = max(lengths)
    query, key, value = torch.randn(3, len(lengths), heads, tokens, 8, generator=torch.manual_seed(0))
    mask = (torch.arange(tokens) < torch.tensor(lengths)[:, None])[:, None, None]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attention, "BLOCK_SCORES", block)
        for given_mask in (None, mask, mask.expand(-1, -1, tokens, -1)):
            expected = functional.scaled_dot_product_attention(query, key, value, given_mask, scale=0.3)
            found = attention.blocked_attention(query, key, value, given_mask, 0.3)
            torch.testing.assert_close(found, expected)


def test_auto_keeps_float32_for_a_short_window(monkeypatch):
    monkeypatch.delenv("MSABERT_PRECISION", raising=False)
    monkeypatch.setattr(cpu, "has_bfloat16", lambda: True)
    assert [cpu.choose_precision("auto", window) for window in (1, 32)] == [
        torch.float32,
        torch.bfloat16,
    ]
    assert cpu.choose_precision("bfloat16", 1) == torch.bfloat16
