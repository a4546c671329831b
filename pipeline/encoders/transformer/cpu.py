"""A frozen model as a CPU runs it best: its precision, its linear layers, and a batch on each core."""

import os
import platform
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar, get_args

import torch
from torch import Tensor, nn

from msabert.notices import MsabertError
from msabert.settings.embedding import Precision

NAME = "msabert_blocked"
BLOCK_SCORES = 2**20
"""So many scores are computed at once, which keeps them in the cache."""
HIDDEN = -1e30

T = TypeVar("T")
R = TypeVar("R")
TYPICAL_ROWS = 1024
# A kernel is compiled for each batch size, and the 1,024 that are kept by default take 600 MB.
# Batches come sorted by length, so a few are enough. These are read at oneDNN's first use.
KERNEL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64", "LRU_CACHE_CAPACITY": "64"}
LEAST_ROUNDED_WINDOW = 16
"""bfloat16 can turn a single token's vector far. A mean of fewer tokens would show it."""
MOST_BATCHES_AT_ONCE = 16
"""Each takes memory, and a share of the one Python interpreter."""


def choose_precision(choice: Precision, window: int = LEAST_ROUNDED_WINDOW) -> torch.dtype:
    """`auto` follows MSABERT_PRECISION if that is set, and else the processor and the window."""
    name = (os.environ.get("MSABERT_PRECISION") or "auto").lower() if choice == "auto" else choice
    if name not in get_args(Precision):
        raise MsabertError(f"MSABERT_PRECISION is {name}. Set it to auto, float32 or bfloat16.")
    half = has_bfloat16() and window >= LEAST_ROUNDED_WINDOW if name == "auto" else name == "bfloat16"
    return torch.bfloat16 if half else torch.float32


def has_bfloat16() -> bool:
    """Other processors emulate it, which is slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def speed_up(model: nn.Module, precision: torch.dtype) -> nn.Module:
    """Prepare a float32 transformers model in place. It can no longer be trained or moved.

    In bfloat16 only the matrix products are rounded. The sums between layers and the normalisation
    stay in float32, which keeps the errors of the layers from adding up.
    """
    if _can_use_onednn(precision):
        _use_onednn(model, precision)
    if precision != torch.float32:
        if not torch.cpu.get_capabilities().get("amx_bf16"):  # With AMX, torch's own kernel uses it.
            use_blocked_attention(model)
        model.forward = partial(_mixed, model.forward, precision)
    return model


def side_by_side(work: Callable[[T], R], batches: Sequence[T]) -> Generator[R, None, None]:
    """The result of each batch, in order, with torch's threads shared out among several batches.

    Threads that share one batch wait for each other after every operation, so that one core which
    another program is using holds up all of them.
    """
    threads = torch.get_num_threads()
    each = -(-threads // max(1, min(MOST_BATCHES_AT_ONCE, len(batches))))
    if threads // each == 1:
        yield from map(work, batches)
        return
    pool = ThreadPoolExecutor(threads // each, initializer=_limit_threads, initargs=(each,))
    try:
        yield from pool.map(work, batches)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # Threads that start later take the number that was set last.


def _limit_threads(count: int) -> None:
    torch.get_num_threads()  # A thread's first call takes the process's number, so it must come first.
    torch.set_num_threads(count)


def _mixed(forward: Callable[..., Any], precision: torch.dtype, *args: Any, **options: Any) -> Any:
    with torch.autocast("cpu", precision):
        output = forward(*args, **options)
    output.last_hidden_state = output.last_hidden_state.float()
    return output


def _can_use_onednn(precision: torch.dtype) -> bool:
    if os.environ.get("MSABERT_PLAIN_TORCH") or platform.machine() not in ("x86_64", "AMD64"):
        return False
    enough = precision == torch.float32 or torch.backends.cpu.get_cpu_capability() == "AVX512"
    return enough and torch.backends.mkldnn.is_available()


def _use_onednn(model: nn.Module, precision: torch.dtype) -> None:
    """Run the linear layers through oneDNN, with weights laid out once and GELU fused in.

    torch otherwise hands float32 products to MKL, which leaves AVX-512 unused on AMD processors.
    These operators are private, and torch has no public ones without a compiler. pyproject.toml
    therefore bounds torch's version, and MSABERT_PLAIN_TORCH=1 turns them off.
    """
    for name, capacity in KERNEL_CACHES.items():
        os.environ.setdefault(name, capacity)
    fused = set()
    for module in list(model.modules()):
        activation = getattr(module, "intermediate_act_fn", None)
        dense = getattr(module, "dense", None)
        if type(activation).__name__ == "GELUActivation" and isinstance(dense, nn.Linear):
            module.intermediate_act_fn = nn.Identity()
            fused.add(dense)
        if type(module) is nn.Linear:
            weight = module.weight.detach().to(precision)
            weight = torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_ROWS)
            module.forward = partial(_linear, weight, module.bias, module in fused)  # type: ignore[method-assign]


def _linear(
    weight: torch.Tensor, bias: torch.Tensor | None, gelu: bool, inputs: torch.Tensor
) -> torch.Tensor:
    operation, algorithm = ("gelu", "none") if gelu else ("none", "")
    inputs = inputs.to(weight.dtype)
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, operation, [], algorithm)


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
