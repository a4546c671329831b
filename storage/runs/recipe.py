"""The recipe that a run stores. It is apart from the flags, whose defaults may change."""

from typing import Any

from pydantic import ConfigDict

from msabert.settings.training import RecipeSettings
from msabert.storage.base.records import Record


class Recipe(Record):
    """`RecipeSettings` says what each field means.

    A field with a default came after format version 1. Its default here describes the runs that
    lack it, and never changes. An unknown field marks a run from a later release.
    """

    model_config = ConfigDict(extra="forbid")

    gru_layers: int
    gru_size: int
    gru_reduction: str
    gru_dropout: float
    residual_size: int
    standardise: bool
    dropout: float
    section_dropout: float
    cpc_input: bool
    subclasses: bool
    reuse_sections: bool
    blend: bool
    optimizer: str
    learning_rate: float
    weight_decay: float
    batch_size: int
    epochs: int
    patience: int
    averaging: bool
    select_by: str
    kernel: bool = False
    networks: int = 1

    @classmethod
    def of(cls, settings: RecipeSettings) -> "Recipe":
        return cls(**settings.model_dump(include=set(cls.model_fields)))

    def identity(self, usual: "RecipeSettings | Recipe") -> dict[str, Any]:
        """What tells two runs apart. A later field counts only where it differs from `usual`."""
        fields = type(self).model_fields
        return {
            name: value
            for name, value in self.model_dump().items()
            if fields[name].is_required() or value != getattr(usual, name)
        }
