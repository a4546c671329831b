"""Chunks through the frozen encoder: batches by token budget, windows averaged on the device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from msabert.errors import MsabertError
from msabert.notices import advance, warn
from msabert.pipeline.embedding.cpu import speed_up
from msabert.pipeline.text.chunking import row_count

# A CPU is fastest when a batch stays in its caches, a GPU when a batch fills it.
TOKEN_BUDGET = {"cpu": 1024, "cuda": 65536}
SHORTEST_SHARE = {"cpu": 0.95, "cuda": 0.85}
"""How short a chunk may be beside the longest of its batch."""


@dataclass(frozen=True)
class _Running:
    """A batch whose results may still be on their way from the device."""

    members: np.ndarray
    rows: torch.Tensor  # (chunks, windows, width)
    cls: torch.Tensor  # (chunks, width)
    arrived: Any


def next_batch(lengths: np.ndarray, budget: int, shortest_share: float) -> int:
    """How many of the chunks, longest first, make the next batch."""
    fitting = lengths[: max(1, budget // int(lengths[0]))]
    return int((fitting >= lengths[0] * shortest_share).sum())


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
    def __init__(self, model: Any, pad: int, device: torch.device, compiled: bool = False) -> None:
        self.device, self.pad = device, pad
        self.width: int = model.config.hidden_size
        self.budget = TOKEN_BUDGET[device.type]
        self._on_gpu = device.type == "cuda"
        model = model.eval().requires_grad_(False)
        if getattr(model, "pooler", None) is not None and "bert" in model.config.model_type:
            model.pooler = None
        self.model = model.to(device, torch.float16 if self._on_gpu else torch.float32)
        # Compiled for two shapes only, with and without a mask, both of any size.
        self._forward = torch.compile(self.model, dynamic=True) if compiled else speed_up(self.model)
        self._copies = torch.cuda.Stream(device) if self._on_gpu else None

    def encode(self, chunks: Sequence[np.ndarray], window: int) -> tuple[np.ndarray, np.ndarray]:
        """All chunks' rows laid end to end, and their [CLS] rows, as float16 in the order given."""
        lengths = np.array([len(chunk) for chunk in chunks], np.int64)
        offsets = np.concatenate([[0], row_count(lengths, window).cumsum()])
        rows = np.empty((offsets[-1], self.width), np.float16)
        cls = np.empty((len(chunks), self.width), np.float16)

        def collect(batch: _Running) -> None:
            if batch.arrived:
                batch.arrived.synchronize()
            cls[batch.members] = batch.cls.numpy()
            for member, values in zip(batch.members, batch.rows.numpy(), strict=True):
                start, end = offsets[member : member + 2]
                rows[start:end] = values[: end - start]
            advance(int(lengths[batch.members].sum()))

        order = np.argsort(-lengths, kind="stable")
        ordered, done, previous = lengths[order], 0, None
        while done < len(order):
            count = next_batch(ordered[done:], self.budget, SHORTEST_SHARE[self.device.type])
            try:
                running = self._start(chunks, order[done : done + count], window)
            except torch.OutOfMemoryError:
                self._halve(count, int(ordered[done]))
                continue
            if previous:  # Collected only now, so that the device never waits for the host.
                collect(previous)
            previous, done = running, done + count
        if previous:
            collect(previous)
        if not np.isfinite(cls).all() or not np.isfinite(rows[:, 0]).all():
            raise MsabertError("The encoder's output overflows float16. Choose another encoder.")
        return rows, cls

    @torch.inference_mode()
    def _start(self, chunks: Sequence[np.ndarray], members: np.ndarray, window: int) -> _Running:
        lengths = np.array([len(chunks[member]) for member in members])
        real = np.arange(lengths[0]) < lengths[:, None]
        ids = np.full(real.shape, self.pad, np.int64)
        ids[real] = np.concatenate([chunks[member] for member in members])
        # Without a mask, attention takes its fastest kernel.
        mask = None if real.all() else self._send(real)
        hidden = self._forward(input_ids=self._send(ids), attention_mask=mask)[0]
        results = [average_windows(hidden, mask, window).half(), hidden[:, 0].half().contiguous()]
        if self._copies is None:
            return _Running(members, results[0], results[1], None)
        self._copies.wait_stream(torch.cuda.current_stream(self.device))
        with torch.cuda.stream(self._copies):
            rows, cls = (result.to("cpu", non_blocking=True) for result in results)
        for result in results:
            result.record_stream(self._copies)
        return _Running(members, rows, cls, self._copies.record_event())

    def _send(self, values: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(values)
        return tensor.pin_memory().to(self.device, non_blocking=True) if self._on_gpu else tensor

    def _halve(self, count: int, length: int) -> None:
        if count == 1:
            raise MsabertError("One chunk does not fit in the GPU's memory. Choose a smaller encoder.")
        self.budget = count // 2 * length
        warn(f"Out of GPU memory: going on with batches of {self.budget:,} tokens.")
