"""Load an encoder once, and embed documents just as they would be stored."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from msabert.notices import advance
from msabert.patent.record import Sections
from msabert.pipeline.encoders.conventions import conventions, cut, lay_out, row_count
from msabert.pipeline.encoders.token_table import table_rows, token_counts
from msabert.pipeline.encoders.tokenizing import tokenize
from msabert.settings.embedding import Precision
from msabert.storage.embeddings import embeddings as quantising
from msabert.storage.embeddings.embeddings import DocumentRows, EmbeddingSpec
from msabert.storage.embeddings.tokens import Sequences, places_within

if TYPE_CHECKING:
    from msabert.pipeline.encoders.transformer.encoder import Encoder


def load_encoder(spec: EmbeddingSpec, precision: Precision = "auto") -> "Encoder | TableEncoder":
    if spec.is_table:
        return TableEncoder(table_rows(spec.encoder))
    from msabert.pipeline.encoders.transformer.cpu import choose_precision
    from msabert.pipeline.encoders.transformer.encoder import load_transformer

    return load_transformer(spec.encoder, spec.layer, choose_precision(precision, spec.window))


class Embedder:
    def __init__(self, spec: EmbeddingSpec, precision: Precision = "auto") -> None:
        self.spec = spec
        self.encoder = load_encoder(spec, precision)
        self._announced = False

    def embed(self, documents: Sequence[Sections]) -> list[DocumentRows]:
        if not self._announced:
            self.encoder.announce()
            self._announced = True
        spec, rules = self.spec, conventions(self.spec.encoder, self.spec.chunking)
        tokens = tokenize(spec.tokens, list(chain.from_iterable(documents)))
        layout = lay_out(tokens.lengths, spec.stream, rules)
        rows, cls = self.encoder.encode(cut(tokens, layout, rules), spec.window)
        if spec.dtype == "int8":
            rows = quantising.restore(*quantising.quantise(rows))
        part_rows = np.split(rows, layout.rows(spec.window).cumsum())
        part_cls = np.split(cls, layout.counts.cumsum())
        step = len(spec.parts)
        return [
            DocumentRows(tuple(part_rows[i : i + step]), tuple(part_cls[i : i + step]))
            for i in range(0, layout.counts.size, step)
        ]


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
