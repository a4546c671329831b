"""A transformers model as a GPU runs it best: half precision, and attention that never stalls."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

T = TypeVar("T")
BATCHES_AHEAD = 4
"""How many batches a GPU is given before the results of the first are waited for."""
ATTENTION = "msabert_sdpa"
FULL_BATCH = (128, 512)
"""Chunks and tokens of the batch in which most of a long section is embedded."""
ANY_SHAPE = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def to_half(model: Any, device: torch.device, precision: torch.dtype = torch.float16) -> Any:
    """Rotary frequencies stay in float32: rounded, they turn a chunk's last tokens by a wrong angle."""
    exact = {name: buffer for name, buffer in model.named_buffers() if "inv_freq" in name}
    model.to(device, precision)
    for name, buffer in exact.items():
        owner, _, attribute = name.rpartition(".")
        setattr(model.get_submodule(owner), attribute, buffer.to(device))
    return model


def steady_attention(model: Any) -> None:
    """Take out the two stalls of transformers' `sdpa` attention. Other kinds are left as they are.

    It waits for the device in each batch, to see whether the mask hides anything. And on recent
    cards torch picks cuDNN's kernel, which is planned anew for each shape of batch.
    """
    from transformers import AttentionInterface, AttentionMaskInterface

    attend, make_mask = AttentionInterface()["sdpa"], AttentionMaskInterface()["sdpa"]

    def attention(module: Any, query: Any, key: Any, value: Any, mask: Any, **options: Any) -> Any:
        worth_a_plan = mask is None and (query.shape[0], query.shape[2]) == FULL_BATCH
        with sdpa_kernel([SDPBackend.CUDNN_ATTENTION, *ANY_SHAPE] if worth_a_plan else ANY_SHAPE):
            return attend(module, query, key, value, mask, **options)

    def mask(**options: Any) -> Any:
        if options.get("attention_mask") is not None:
            options["allow_is_bidirectional_skip"] = False
        return make_mask(**options)

    if model.config._attn_implementation == "sdpa":
        AttentionInterface.register(ATTENTION, attention)
        AttentionMaskInterface.register(ATTENTION, mask)
        model.set_attn_implementation(ATTENTION)


@torch.inference_mode()
def queued(
    copies: torch.cuda.Stream, work: Callable[[T], list[torch.Tensor]], batches: Sequence[T]
) -> Generator[list[torch.Tensor], None, None]:
    """Each batch's results, copied to the host on the stream `copies` while later batches run."""
    running: deque[tuple[list[torch.Tensor], torch.Event]] = deque()
    for number, batch in enumerate(batches, 1):
        results = work(batch)
        copies.wait_stream(torch.cuda.current_stream(copies.device))
        with torch.cuda.stream(copies):
            on_host = [result.to("cpu", non_blocking=True) for result in results]
        for result in results:
            result.record_stream(copies)
        running.append((on_host, copies.record_event()))
        while len(running) > (BATCHES_AHEAD if number < len(batches) else 0):
            on_host, arrived = running.popleft()
            arrived.synchronize()
            yield on_host
