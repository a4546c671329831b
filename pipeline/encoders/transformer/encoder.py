"""Load a transformer, and pass chunks through it: batches by token budget, windows averaged."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from copy import deepcopy
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np
import torch
from safetensors import SafetensorError
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from msabert.notices import MsabertError, advance, warn
from msabert.pipeline.encoders.conventions import conventions, load_config, row_count
from msabert.pipeline.encoders.encoder_files import encoder_folder, unloadable
from msabert.pipeline.encoders.transformer import cpu
from msabert.pipeline.encoders.transformer.device import pick_device, say_device
from msabert.storage.embeddings.tokens import EncoderRef, Sequences

T = TypeVar("T")
BATCHES_AHEAD = 4
"""How many batches a GPU is given before the results of the first are waited for."""
ATTENTION = "msabert_sdpa"
FULL_BATCH = (128, 512)
"""Chunks and tokens of the batch in which most of a long section is embedded."""
ANY_SHAPE = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


# A CPU is fastest when a batch stays in its caches, a GPU when a batch fills it.
TOKEN_BUDGET = {"cpu": 1024, "cuda": 65536}
SHORTEST_SHARE = 0.95
"""On a CPU, how short a chunk may be beside the longest of its batch."""
PADDING_TOKENS = 2048
"""On a GPU, the padding that costs about as much as one batch more."""

Chunks = Sequences | Sequence[np.ndarray]


def average_windows(hidden: torch.Tensor, mask: torch.Tensor | None, window: int) -> torch.Tensor:
    """(chunks, tokens, width) to (chunks, windows, width); padding counts for nothing."""
    chunks, tokens, width = hidden.shape
    window = min(window, tokens)
    if window == 1:
        return hidden
    if mask is None:
        mask = torch.ones(chunks, tokens, dtype=torch.bool, device=hidden.device)
    else:
        hidden = hidden.masked_fill(~mask[:, :, None], 0)
    if spare := -tokens % window:
        hidden, mask = functional.pad(hidden, (0, 0, 0, spare)), functional.pad(mask, (0, spare))
    sums = hidden.reshape(chunks, -1, window, width).sum(2, dtype=torch.float32)
    return sums / mask.reshape(chunks, -1, window).sum(2, keepdim=True).clamp(min=1)


class Encoder:
    def __init__(
        self,
        model: Any,
        pad: int,
        device: torch.device,
        precision: torch.dtype = torch.float32,
    ) -> None:
        """`precision` is for a CPU. A GPU computes in float16, or bfloat16 once that overflows."""
        self.device, self.pad = device, pad
        self.width: int = model.config.hidden_size
        self.budget = TOKEN_BUDGET[device.type]
        self.model = model.eval().requires_grad_(False)
        if getattr(model, "pooler", None) is not None and "bert" in model.config.model_type:
            model.pooler = None
        self._run: Any
        if device.type == "cuda":
            self.precision, self._run = torch.float16, partial(queued, torch.cuda.Stream(device))
            steady_attention(to_half(model, device))
        else:
            self.precision, self._run = precision, cpu.side_by_side
            cpu.speed_up(model.float(), precision)

    def announce(self) -> None:
        say_device("The encoder runs", self.device, self.precision)

    def encode(self, chunks: Chunks, window: int) -> tuple[np.ndarray, np.ndarray]:
        """All chunks' rows laid end to end, and their [CLS] rows, as float16 in the order given."""
        lengths = np.array([len(chunk) for chunk in chunks], np.int64)
        offsets = np.concatenate([[0], row_count(lengths, window).cumsum()])
        rows = np.empty((offsets[-1], self.width), np.float16)
        cls = np.empty((len(chunks), self.width), np.float16)
        waiting = np.argsort(-lengths, kind="stable")
        while len(waiting):
            batches = np.split(
                waiting, batch_ends(lengths[waiting], self.budget, self.device.type)[:-1]
            )
            try:
                with closing(self._run(partial(self._forward, chunks, window), batches)) as results:
                    for members, (windows, firsts, finite) in zip(batches, results, strict=True):
                        if not finite:
                            self._widen()
                            break
                        cls[members] = firsts.numpy()
                        for member, values in zip(members.tolist(), windows.numpy(), strict=True):
                            start, end = offsets[member], offsets[member + 1]
                            rows[start:end] = values[: end - start]
                        advance(int(lengths[members].sum()))
                        waiting = waiting[len(members) :]
            except torch.OutOfMemoryError:
                self._halve(lengths[waiting])
        return rows, cls

    @torch.inference_mode()
    def _forward(self, chunks: Chunks, window: int, members: np.ndarray) -> list[torch.Tensor]:
        """Rows (chunks, windows, width), [CLS] rows (chunks, width), and whether all are finite."""
        lengths = np.array([len(chunks[member]) for member in members])
        real = np.arange(lengths[0]) < lengths[:, None]
        ids = np.full(real.shape, self.pad, np.int64)
        ids[real] = np.concatenate([chunks[member] for member in members])
        # Without a mask, attention takes its fastest kernel.
        mask = None if real.all() else self._send(real)
        hidden = self.model(input_ids=self._send(ids), attention_mask=mask)[0]
        rows, cls = average_windows(hidden, mask, window).half(), hidden[:, 0].half().contiguous()
        return [rows, cls, rows.isfinite().all() & cls.isfinite().all()]

    def _send(self, values: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(values)
        if self.device.type == "cpu":
            return tensor
        return tensor.pin_memory().to(self.device, non_blocking=True)

    def _widen(self) -> None:
        """bfloat16 has fewer digits than float16, but the range of float32."""
        if self.precision != torch.float16:
            raise MsabertError("The encoder's output overflows float16. Choose another encoder.")
        self.precision = torch.bfloat16
        to_half(self.model, self.device, self.precision)
        warn("The encoder overflows in float16: going on in bfloat16.")

    def _halve(self, lengths: np.ndarray) -> None:
        if self.budget <= lengths[0]:
            raise MsabertError("One chunk does not fit in the GPU's memory. Choose a smaller encoder.")
        self.budget = max(int(lengths[0]), min(self.budget, int(lengths.sum())) // 2)
        warn(f"Out of GPU memory: going on with batches of {self.budget:,} tokens.")


def batch_ends(lengths: np.ndarray, budget: int, device: str) -> list[int]:
    """Where each batch ends. With its padding, a batch of several chunks keeps within `budget`."""
    take, ends = _gpu_batch if device == "cuda" else _cpu_batch, [0]
    while (start := ends[-1]) < len(lengths):
        fitting = lengths[start : start + max(1, budget // int(lengths[start]))]
        ends.append(start + take(fitting, budget))
    return ends[1:]


def _cpu_batch(lengths: np.ndarray, budget: int) -> int:
    return int((lengths >= lengths[0] * SHORTEST_SHARE).sum())


def _gpu_batch(lengths: np.ndarray, budget: int) -> int:
    """Few and large batches. Many equal chunks go alone, as attention is quicker without a mask."""
    padding = (lengths[0] - lengths).cumsum()
    equal = int((padding == 0).sum())
    return equal if equal * lengths[0] >= budget // 4 else int((padding <= PADDING_TOKENS).sum())


@lru_cache(maxsize=2)
def load_transformer(ref: EncoderRef, layer: int, precision: torch.dtype) -> Encoder:
    return Encoder(load_network(ref, layer), conventions(ref).pad, pick_device(), precision)


def load_network(ref: EncoderRef, layer: int = -1) -> Any:
    """A new copy, which ends at `layer`: the layers above it would only cost time."""
    conventions(ref)
    config = deepcopy(load_config(ref))
    from transformers import AutoModel

    if layer != -1:
        config.num_hidden_layers = layer
    try:
        model, loading = AutoModel.from_pretrained(
            encoder_folder(ref),
            config=config,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise unloadable(ref, error) from None
    if untrained := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
        raise MsabertError(f"The encoder {ref.name} has no weights for {untrained[0]}. Choose another.")
    return model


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
