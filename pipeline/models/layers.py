"""The thesis's layers, a bidirectional GRU and attentive pooling, and a residual path between them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from msabert.storage.runs.recipe import Recipe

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
