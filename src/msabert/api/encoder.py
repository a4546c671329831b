"""Turn texts into vectors."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

import numpy as np

from msabert.api.locations import Location, url_of
from msabert.notices import MsabertError

if TYPE_CHECKING:
    from msabert.pipeline.encoders.vectors import Pooler


class Encoder:
    """Turns texts into vectors. Make one with `load`."""

    def __init__(self, _pooler: "Pooler") -> None:
        self._pooler = _pooler

    @classmethod
    def load(cls, name: Location, *, layer: int = -1) -> Self:
        """Load a transformer or a token table by its name or folder."""
        from msabert.pipeline.encoders.vectors import load_pooler
        from msabert.settings.embedding import EmbeddingChoice
        from msabert.settings.resolve import validate

        return cls(load_pooler(validate(EmbeddingChoice, {"encoder": url_of(name), "layer": layer})))

    def vectors(self, texts: Iterable[str]) -> np.ndarray:
        """A row of length 1 for each text, pooled as the encoder's makers do."""
        texts = [texts] if isinstance(texts, str) else texts
        vectors = self._pooler.of_texts([text if isinstance(text, str) else "" for text in texts])
        if not (found := vectors.any(1)).all():
            raise MsabertError(
                f"Item {found.argmin()} is empty or no text, so it has no vector. Leave it out."
            )
        return vectors
