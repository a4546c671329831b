"""Turn texts into vectors."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from msabert.api import Location, url_of
from msabert.notices import MsabertError
from msabert.pipeline.encoders.vectors import Pooler, load_pooler
from msabert.settings.embedding import EmbeddingChoice
from msabert.settings.resolve import validate


class Encoder(TransformerMixin, BaseEstimator):
    """Turns texts into vectors. It is a scikit-learn transformer that needs no fitting."""

    def __init__(self, name: Location, layer: int = -1) -> None:
        self.name, self.layer = name, layer

    @classmethod
    def load(cls, name: Location, *, layer: int = -1) -> Self:
        """Load a transformer or a token table by its name or folder."""
        return cls(name, layer).fit(())

    def vectors(self, texts: Iterable[str]) -> np.ndarray:
        """A row of length 1 for each text, pooled as the encoder's makers do."""
        texts = [texts] if isinstance(texts, str) else texts
        vectors = self._pooler().of_texts([text if isinstance(text, str) else "" for text in texts])
        if not (found := vectors.any(1)).all():
            raise MsabertError(
                f"Item {found.argmin()} is empty or no text, so it has no vector. Leave it out."
            )
        return vectors

    def fit(self, X: Any, y: Any = None) -> Self:
        self._pooler()
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Of a table, each row's texts are read as one."""
        if getattr(X, "ndim", 1) == 2:
            X = ["\n".join(cell for cell in row if isinstance(cell, str)) for row in np.asarray(X)]
        return self.vectors(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"v{number}" for number in range(self._pooler().width)], object)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _pooler(self) -> Pooler:
        return load_pooler(
            validate(EmbeddingChoice, {"encoder": url_of(self.name), "layer": self.layer})
        )
