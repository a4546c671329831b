"""The five architectures, up to the document vector, and their layers."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from msabert.pipeline.models.parts.batch import Batch, MicroBatcher
from msabert.settings.training import TRAITS, Model
from msabert.storage.runs.records import Recipe

LONGEST_PIECE = 65_535
"""The most steps that cuDNN's GRU takes in one call."""


def masked_mean(steps: Tensor, lengths: Tensor, fade: Tensor | float = 0.0) -> Tensor:
    """(steps, patents, width) to (patents, width), over each patent's first `lengths` steps."""
    time = torch.arange(len(steps), device=steps.device)[:, None]
    weights = ((time < lengths) / (1 + fade * time)).to(steps.dtype)
    return (steps * weights[..., None]).sum(0) / weights.sum(0).clamp(min=1)[:, None]


class SequenceEncoder(nn.Module):
    """A bidirectional GRU that no padding reaches.

    Each direction is a GRU of its own, and the backward one reads every sequence reversed within
    its length. Packed sequences give the same result, but on a CPU their backward pass takes time
    quadratic in the length.
    """

    def __init__(self, width: int, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        inputs = [width] + [2 * recipe.gru_size] * (recipe.gru_layers - 1)
        self.forwards = nn.ModuleList(nn.GRU(size, recipe.gru_size) for size in inputs)
        self.backwards = nn.ModuleList(nn.GRU(size, recipe.gru_size) for size in inputs)

    def forward(self, steps: Tensor, lengths: Tensor) -> Tensor:
        """(steps, patents, width) to (patents, 2 * size)."""
        patents = torch.arange(len(lengths), device=steps.device)
        time = torch.arange(len(steps), device=steps.device)[:, None]
        mirror = (
            torch.where(time < lengths, lengths - 1 - time, time) * len(lengths) + patents
        ).ravel()

        def reverse(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, mirror).view_as(values)

        for layer, (ahead, behind) in enumerate(zip(self.forwards, self.backwards, strict=True)):
            if layer:
                steps = functional.dropout(steps, self.recipe.gru_dropout, self.training)
            steps = torch.cat([_outputs(ahead, steps), reverse(_outputs(behind, reverse(steps)))], -1)
        if self.recipe.gru_reduction == "mean":
            return masked_mean(steps, lengths)
        last = steps[(lengths - 1).clamp(min=0), patents]
        if self.recipe.gru_reduction == "last":
            return last
        size = self.recipe.gru_size
        return torch.cat([last[:, :size], steps[0, :, size:]], -1)


def _outputs(gru: nn.Module, steps: Tensor) -> Tensor:
    outputs, state = [], None
    for piece in steps.split(LONGEST_PIECE):
        output, state = gru(piece, state)
        outputs.append(output)
    return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


class Residual(nn.Module):
    """One layer reads every section's mean row, and each section's GRU adds a correction to it.

    The corrections start at zero, so that a GRU counts only as far as training finds it useful.
    """

    def __init__(self, width: int, recipe: Recipe, grus: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(recipe.dropout)
        self.shared = nn.Linear(width, recipe.residual_size)
        self.corrections = nn.Parameter(torch.zeros(grus, 2 * recipe.gru_size, recipe.residual_size))

    def forward(self, means: Tensor, read: list[Tensor]) -> Tensor:
        """Mean rows (patents, parts, width) and each GRU's vectors, to (patents, parts, size)."""
        hidden = self.shared(self.dropout(means))
        if read:
            hidden = hidden + (self.dropout(torch.stack(read)) @ self.corrections).transpose(0, 1)
        return functional.gelu(hidden)


class AttentivePooling(nn.Module):
    """z = tanh(W c + b), a = softmax(z · u), and the result is sum(a z)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, width)
        self.context = nn.Parameter(torch.empty(width).uniform_(-(width**-0.5), width**-0.5))

    def forward(self, sections: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """(patents, sections, width) to vectors (patents, width) and weights (patents, sections)."""
        z = torch.tanh(self.project(sections))
        weights = (z @ self.context).masked_fill(~present, torch.finfo(z.dtype).min).softmax(1)
        return (weights[..., None] * z).sum(1), weights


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
