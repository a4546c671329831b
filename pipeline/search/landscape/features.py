"""Patents as rows whose product is their likeness: by vector, by words and by codes."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.preprocessing import normalize

from msabert.pipeline.encoders.vectors import unit
from msabert.pipeline.search.ranker import Ranker, code_levels
from msabert.storage.index.table import matrix

VECTOR, WORDS, CODES = 0.25, 0.75, 0.15
"""Each part's weight in the likeness of two patents."""
CODE_SLOTS = 2**16
COMMON = 400
"""The products of this many of the commonest columns are quicker when they are dense."""


@dataclass(frozen=True)
class Features:
    """Each row, over both parts, has length 1."""

    dense: np.ndarray
    terms: sparse.csr_array

    @classmethod
    def of(cls, rows: pa.Table, ranker: Ranker) -> "Features":
        slots, counts = (np.asarray(pc.list_flatten(rows[name])) for name in ("terms", "counts"))
        weights = ranker.weighting.weights(slots, counts)
        words = _rows(weights, slots, np.asarray(pc.list_value_length(rows["terms"])))
        codes = _codes(rows["codes"].to_pylist())
        terms = sparse.hstack([WORDS**0.5 * words, CODES**0.5 * codes], format="csr")
        dense = VECTOR**0.5 * unit(matrix(rows["vector"]) - ranker.centre)
        scale = np.maximum((dense**2).sum(1) + terms.power(2).sum(1), 1e-9)[:, None] ** -0.5
        return cls((dense * scale).astype(np.float32), terms.multiply(scale).tocsr().astype(np.float32))

    def __getitem__(self, rows: np.ndarray) -> "Features":
        return Features(self.dense[rows], self.terms[rows])

    def likeness(self, others: "Features | None" = None) -> np.ndarray:
        """Of every row with every row of `others`, which are by default the same."""
        order = np.argsort(-np.bincount(self.terms.indices, minlength=self.terms.shape[1]))
        own = self._parted(order)
        dense, rare = others._parted(order) if others else own
        return own[0] @ dense.T + (own[1] @ rare.T).toarray()

    def _parted(self, order: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        common = self.terms[:, order[:COMMON]].toarray()
        return np.hstack([self.dense, common]), self.terms[:, order[COMMON:]]

    def weighed(self, others: "Features", weights: np.ndarray) -> np.ndarray:
        """The likeness to `others`, times `weights` (others, columns), without that large matrix."""
        return self.dense @ (others.dense.T @ weights) + self.terms @ (others.terms.T @ weights)


def _codes(texts: Sequence[str]) -> sparse.csr_array:
    levels = [code_levels(text.split()) for text in texts]
    slots = np.array([zlib.crc32(code.encode()) % CODE_SLOTS for own in levels for code in own], int)
    rarity = np.log1p(len(texts) / np.bincount(slots, minlength=1)[slots])
    return _rows(rarity, slots, np.array(list(map(len, levels))))


def _rows(values: np.ndarray, slots: np.ndarray, lengths: np.ndarray) -> sparse.csr_array:
    """Unit rows, with a column only for the slots that are used."""
    columns = np.cumsum(np.bincount(slots, minlength=1) > 0, dtype=np.int32)
    content = (values.astype(np.float32), columns[slots] - 1, np.append(0, np.cumsum(lengths)))
    return normalize(sparse.csr_array(content, (len(lengths), max(1, int(columns[-1])))))
