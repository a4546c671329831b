"""The five architectures, up to the document vector."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from msabert.pipeline.models.batch import Batch, MicroBatcher
from msabert.pipeline.models.layers import AttentivePooling, Residual, SequenceEncoder, masked_mean
from msabert.settings.training import TRAITS, Model
from msabert.storage.runs.recipe import Recipe


class Reading(NamedTuple):
    """What a body makes of some patents."""

    vectors: np.ndarray
    weights: np.ndarray
    features: np.ndarray
    """What the output layer reads: the vector, and the CPC section if it is an input."""

    @classmethod
    def join(cls, readings: Iterable["Reading"]) -> "Reading":
        return cls(*map(np.concatenate, zip(*readings, strict=True)))


class Body(nn.Module):
    centre: Tensor
    spread: Tensor
    fade: Tensor
    """As for `Batch.means`, in the mean that the residual layer reads."""

    def __init__(self, model: Model, recipe: Recipe, width: int) -> None:
        super().__init__()
        self.model, self.recipe, self.width = model, recipe, width
        parts, recurrent = TRAITS[model].parts, TRAITS[model].recurrent
        self.register_buffer("centre", torch.zeros(parts, width))
        self.register_buffer("spread", torch.ones(parts, width))
        self.register_buffer("fade", torch.zeros(1))
        layered = recurrent and recipe.gru_layers
        self.grus = nn.ModuleList(
            SequenceEncoder(width, recipe) for _ in range(parts if layered else 0)
        )
        self.size = 2 * recipe.gru_size if layered else width
        self.residual = None
        if recurrent and recipe.residual_size:
            self.residual = Residual(width, recipe, len(self.grus))
            self.size = recipe.residual_size
        self.attention = AttentivePooling(self.size) if TRAITS[model].attentive else None

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The document vectors (patents, size) and the weights of their parts (patents, parts)."""
        lengths = batch.lengths.to(self.centre.device, non_blocking=True)
        steps = [self._steps(batch, part, length) for part, length in enumerate(lengths.T)]
        parts = list(zip(steps, lengths.T, strict=True))
        read = [
            gru(self._variational_dropout(rows), length)
            for gru, (rows, length) in zip(self.grus, parts, strict=False)
        ]
        if read and not self.residual:
            sections = torch.stack(read, 1)  # (patents, parts, size)
        else:
            fade = self.fade if self.residual else 0.0
            means = torch.stack([masked_mean(rows, length, fade) for rows, length in parts], 1)
            sections = self.residual(means, read) if self.residual else means
        present = lengths > 0
        if self.training and self.recipe.section_dropout:
            kept = present & (
                torch.rand_like(present, dtype=torch.float) >= self.recipe.section_dropout
            )
            present = torch.where(kept.any(1, keepdim=True), kept, present)
        if self.attention:
            return self.attention(sections, present)
        weights = present / present.sum(1, keepdim=True).clamp(min=1)
        return (weights[..., None] * sections).sum(1), weights

    @torch.no_grad()
    def read(self, batch: Batch, cpc: np.ndarray) -> Reading:
        self.eval()
        # cuDNN's default TF32 would make a GPU's scores differ from a CPU's in the third digit.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            found = self._micro_batcher.run(batch, lambda pieces: [self(piece) for _, piece in pieces])
        vectors, weights = (torch.cat(parts).cpu().numpy() for parts in zip(*found, strict=True))
        return Reading(
            vectors, weights, np.hstack([vectors, cpc]) if self.recipe.cpc_input else vectors
        )

    @cached_property
    def _micro_batcher(self) -> MicroBatcher:
        return MicroBatcher(self.centre.device, self.recipe, self.width)

    def _variational_dropout(self, steps: Tensor) -> Tensor:
        """Dropout of the same features at every step, which a mean over the steps cannot undo."""
        if not (self.training and self.recipe.dropout):
            return steps
        return steps * functional.dropout(torch.ones_like(steps[0]), self.recipe.dropout)

    def _steps(self, batch: Batch, part: int, lengths: Tensor) -> Tensor:
        """(steps, patents, width). Past its length a patent holds other rows, which nothing reads."""
        rows = batch.rows[part].to(self.centre.device, non_blocking=True)
        if not len(rows):
            return self.centre.new_zeros(1, len(batch), self.width)
        time = torch.arange(int(batch.lengths[:, part].max()), device=rows.device)[:, None]
        index = (lengths.cumsum(0) - lengths + time).clamp(max=len(rows) - 1)
        steps = rows.index_select(0, index.ravel()).float().view(*index.shape, -1)
        return steps.sub_(self.centre[part]).div_(self.spread[part])
