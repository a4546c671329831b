"""Attention in bfloat16 on a CPU, where plain matrix products beat torch's fused kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

NAME = "msabert_blocked"
BLOCK_SCORES = 2**20
"""So many scores are computed at once, which keeps them in the cache."""
HIDDEN = -1e30


def use_blocked_attention(model: Any) -> None:
    """In place of transformers' `sdpa` attention. Other kinds are left as they are."""
    from transformers import AttentionInterface, AttentionMaskInterface

    if model.config._attn_implementation == "sdpa":
        AttentionInterface.register(NAME, partial(_attend, AttentionInterface()["sdpa"]))
        AttentionMaskInterface.register(NAME, AttentionMaskInterface()["sdpa"])
        model.set_attn_implementation(NAME)


def blocked_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float
) -> Tensor:
    """All are (chunks, heads, tokens, size), and `mask` is true for the keys that a query may see."""
    chunks, heads, tokens, _ = query.shape
    queries, keys, values = (part.to(value.dtype).flatten(0, 1) for part in (query, key, value))
    hidden = None if mask is None else (~mask[:, 0] * HIDDEN).to(value.dtype).expand(chunks, -1, -1)
    step, owners = max(1, BLOCK_SCORES // tokens**2), torch.arange(len(values)) // heads
    room = values.new_empty(min(step, len(values)), tokens, tokens)
    result = torch.empty_like(values)
    for start in range(0, len(values), step):
        rows, weights = slice(start, start + step), room[: len(values) - start]
        weights.baddbmm_(queries[rows], keys[rows].mT, beta=0, alpha=scale)
        if hidden is not None:
            weights += hidden[owners[rows]]
        torch.bmm(torch.softmax(weights, -1, out=weights), values[rows], out=result[rows])
    return result.view(value.shape)


def _attend(
    fused: Callable[..., Any], module: Any, query: Any, key: Any, value: Any, mask: Any, **options: Any
) -> Any:
    plain = not getattr(module, "is_causal", True) and options.get("position_bias") is None
    if plain and query.shape == key.shape and (mask is None or mask.dtype == torch.bool):
        scale = options.get("scaling") or query.shape[-1] ** -0.5
        return blocked_attention(query, key, value, mask, scale).transpose(1, 2).contiguous(), None
    return fused(module, query, key, value, mask, **options)
