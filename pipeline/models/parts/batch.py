"""What a model reads of some patents: a few parts each, and a part is a sequence of rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from msabert.notices import MsabertError, Remedy, warn
from msabert.settings.training import TRAITS, Model
from msabert.storage.embeddings.embeddings import DocumentRows
from msabert.storage.embeddings.tokens import places_within
from msabert.storage.runs.records import Recipe

T = TypeVar("T")
CPU_ACTIVATION_BYTES = 1_500_000_000


@dataclass(frozen=True)
class Batch:
    rows: tuple[Tensor, ...]
    """For each part, the rows of all patents end to end: (rows, width)."""
    lengths: Tensor
    """(patents, parts), always on the CPU."""

    @classmethod
    def of(cls, model: Model, documents: Sequence[DocumentRows]) -> "Batch":
        if not TRAITS[model].embeds:
            return cls((), torch.zeros(len(documents), 0))
        parts = [document.cls if TRAITS[model].reads_cls else document.parts for document in documents]
        lengths = torch.tensor([[len(part) for part in patent] for patent in parts])
        if TRAITS[model].parts == 1:
            joined = np.concatenate([part for patent in parts for part in patent])
            return cls((torch.from_numpy(joined),), lengths.sum(1, keepdim=True))
        return cls(
            tuple(torch.from_numpy(np.concatenate(p)) for p in zip(*parts, strict=True)), lengths
        )

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def padded_rows(self) -> int:
        return len(self) * int(self.lengths.amax(0).sum())

    def slice(self, start: int, stop: int) -> "Batch":
        first, last = self.lengths[:start].sum(0).tolist(), self.lengths[:stop].sum(0).tolist()
        rows = tuple(part[a:b] for part, a, b in zip(self.rows, first, last, strict=True))
        return Batch(rows, self.lengths[start:stop])

    def means(self, fade: float = 0.0) -> np.ndarray:
        """(patents, parts, width); zeros for a missing part. Row n weighs 1 / (1 + n * fade)."""
        means = []
        for rows, lengths in zip(self.rows, self.lengths.T, strict=True):
            numbers = places_within(lengths.numpy())[1]
            weights = torch.from_numpy(1 / (1 + fade * numbers)).float()[:, None]
            sums, totals = (
                torch.segment_reduce(values, "sum", lengths=lengths.contiguous(), initial=0)
                for values in (rows * weights, weights)
            )
            means.append(sums / totals.clamp(min=1))
        return torch.stack(means, 1).numpy()


class MicroBatcher:
    """Cuts batches into pieces that fit in memory. Out of GPU memory, it halves them and goes on."""

    def __init__(self, device: torch.device, recipe: Recipe, width: int) -> None:
        # A GRU keeps about twelve floats a unit, direction and step for the backward pass.
        row_bytes = 4 * (4 * width + 24 * recipe.gru_layers * recipe.gru_size)
        self.limit = CPU_ACTIVATION_BYTES // row_bytes if device.type == "cpu" else 2**62

    def run(self, batch: Batch, work: Callable[[Iterator[tuple[slice, Batch]]], T]) -> T:
        """Call `work` on the pieces, and again from the start whenever they prove too large."""
        while True:
            pieces = list(self._pieces(batch, 0, len(batch)))
            try:
                return work(iter(pieces))
            except torch.OutOfMemoryError:
                divisible = [piece.padded_rows for _, piece in pieces if len(piece) > 1]
            if not divisible:
                raise MsabertError(
                    "One patent alone does not fit in the GPU's memory.",
                    Remedy("Take a larger {window}, or a smaller {max_tokens} or {gru_size}."),
                )
            self.limit = max(divisible) // 2
            torch.cuda.empty_cache()
            warn("Out of GPU memory: going on with half as many patents at a time.")

    def _pieces(self, batch: Batch, start: int, stop: int) -> Iterator[tuple[slice, Batch]]:
        piece = batch.slice(start, stop)
        if len(piece) == 1 or piece.padded_rows <= self.limit:
            yield slice(start, stop), piece
        else:
            yield from self._pieces(batch, start, (start + stop) // 2)
            yield from self._pieces(batch, (start + stop) // 2, stop)
