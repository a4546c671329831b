"""The five architectures, up to the document vector."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from msabert.pipeline.models.batch import Batch, part_count
from msabert.pipeline.models.layers import AttentivePooling, SequenceEncoder, masked_mean
from msabert.settings.training import Model, Recipe


class PartEncoder(nn.Module):
    """One part's rows to a vector: the GRU's, the mean row, or a layer over both."""

    def __init__(self, width: int, recipe: Recipe) -> None:
        super().__init__()
        self.dropout = recipe.dropout
        self.gru = SequenceEncoder(width, recipe) if recipe.gru_layers else None
        recurrent = 2 * recipe.gru_size if recipe.gru_layers else 0
        self.join = nn.Linear(recurrent + width, recipe.residual_size) if recipe.residual_size else None
        self.size = recipe.residual_size or recurrent or width

    def forward(self, steps: Tensor, lengths: Tensor) -> Tensor:
        vectors = [self.gru(steps, lengths)] if self.gru else []
        if self.join or not self.gru:
            vectors.append(masked_mean(steps, lengths))
        vector = torch.cat(vectors, -1)
        if not self.join:
            return vector
        return functional.gelu(self.join(functional.dropout(vector, self.dropout, self.training)))


class Body(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, model: Model, recipe: Recipe, width: int) -> None:
        super().__init__()
        self.model, self.recipe, self.width = model, recipe, width
        parts = part_count(model)
        self.register_buffer("centre", torch.zeros(parts, width))
        self.register_buffer("spread", torch.ones(parts, width))
        if model in ("bert", "cls"):
            recipe = recipe.model_copy(update={"gru_layers": 0, "residual_size": 0})
        encoders = [PartEncoder(width, recipe) for _ in range(parts)]
        self.parts = nn.ModuleList(encoders)
        self.size = encoders[0].size
        self.attention = AttentivePooling(self.size) if model == "msabert" else None

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The document vectors (patents, size) and the weights of their parts (patents, parts)."""
        lengths = batch.lengths.to(self.centre.device, non_blocking=True)
        vectors = [
            encoder(self._steps(batch, part, lengths[:, part]), lengths[:, part])
            for part, encoder in enumerate(self.parts)
        ]
        sections = torch.stack(vectors, 1)  # (patents, parts, size)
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

    def _steps(self, batch: Batch, part: int, lengths: Tensor) -> Tensor:
        """(steps, patents, width). Past its length a patent holds other rows, which nothing reads."""
        rows = batch.rows[part].to(self.centre.device, non_blocking=True)
        if not len(rows):
            return self.centre.new_zeros(1, len(batch), self.width)
        time = torch.arange(int(batch.lengths[:, part].max()), device=rows.device)[:, None]
        index = (lengths.cumsum(0) - lengths + time).clamp(max=len(rows) - 1)
        steps = rows.index_select(0, index.ravel()).float().view(*index.shape, -1)
        return steps.sub_(self.centre[part]).div_(self.spread[part])
