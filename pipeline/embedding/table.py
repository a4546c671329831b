"""Chunks through a token table: a look-up and a mean, with neither torch nor transformers."""

import numpy as np
from scipy import sparse

from msabert.notices import advance
from msabert.pipeline.text.chunking import row_count
from msabert.storage.embeddings.sequences import Sequences, places_within


class TableEncoder:
    def __init__(self, rows: np.ndarray) -> None:
        self.rows, self.width = rows, rows.shape[1]

    def announce(self) -> None:
        """There is no device or precision to tell of."""

    def encode(self, chunks: Sequences, window: int) -> tuple[np.ndarray, np.ndarray]:
        """All chunks' rows laid end to end, as float16, and no [CLS] rows."""
        owners, numbers = places_within(row_count(chunks.lengths, window))
        offsets = np.append(chunks.offsets[owners] + window * numbers, len(chunks.ids))
        rows = token_counts(Sequences(chunks.ids, offsets), len(self.rows)) @ self.rows
        rows /= np.diff(offsets).astype(np.float32)[:, None]
        advance(len(chunks.ids))
        return rows.astype(np.float16), np.empty((0, self.width), np.float16)


def token_counts(texts: Sequences, vocabulary: int) -> sparse.csr_matrix:
    """(texts, vocabulary), with an entry of 1 for each use. It shares the ids of `texts`."""
    ones = np.ones(len(texts.ids), np.float32)
    return sparse.csr_matrix((ones, texts.ids, texts.offsets), (len(texts), vocabulary))


def damped_counts(texts: Sequences, vocabulary: int) -> sparse.csr_matrix:
    """The square root of each token's count, so that one repeated word does not drown the others."""
    counts = token_counts(texts, vocabulary).copy()
    counts.sum_duplicates()
    return counts.sqrt()
