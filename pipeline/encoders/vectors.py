"""One vector for a text, or for each section of a patent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from msabert.notices import progress_to
from msabert.patent.record import SECTIONS, Sections
from msabert.pipeline.encoders.conventions import (
    LONGEST_CHUNK,
    conventions,
    cut,
    lay_out,
    refuse_causal,
)
from msabert.pipeline.encoders.embedder import Embedder, load_encoder
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.encoders.pooling import MODES, Pooling, Role, own_pooling
from msabert.pipeline.encoders.token_table import damped_counts, table_rows, token_counts
from msabert.pipeline.encoders.tokenizing import tokenize
from msabert.settings.embedding import EmbeddingChoice, Precision
from msabert.storage.embeddings.embeddings import DocumentRows, EmbeddingSpec
from msabert.storage.embeddings.tokens import Sequences, TokenSpec

BATCH_TEXTS = 256
BATCH_CHUNKS = 64
"""Chunks whose every token vector is held at once."""


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@dataclass(frozen=True)
class Pooler:
    spec: EmbeddingSpec
    pooling: Pooling
    precision: Precision = "auto"

    @property
    def width(self) -> int:
        return self.pooling.width(self.spec.width)

    @property
    def reads_rows(self) -> bool:
        """Whether a document's stored rows give its vectors. If not, its text is encoded for them."""
        pooling = self.pooling
        same_input = not (any(pooling.prompts) or pooling.lower_case or pooling.damped)
        return same_input and pooling.modes in (("mean",), ("cls",))

    def of_rows(self, documents: Sequence[DocumentRows]) -> np.ndarray:
        """(documents, parts, width), with zeros for a missing part."""
        means = np.zeros((len(documents), len(self.spec.parts), self.spec.width), np.float32)
        for own, document in zip(means, documents, strict=True):
            for part, rows in enumerate(
                document.cls if self.pooling.modes == ("cls",) else document.parts
            ):
                own[part] = rows.mean(0, np.float32) if len(rows) else 0
        return self._finished(means)

    def of_documents(self, documents: Sequence[Sections], role: Role = "text") -> np.ndarray:
        """The same from their text, and as far as the stored rows would reach."""
        if self.reads_rows:
            return self.of_rows(self._embedder.embed(documents))
        texts = list(chain.from_iterable(documents))
        return self.of_texts(texts, role, self.spec.max_tokens).reshape(-1, len(SECTIONS), self.width)

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self.spec, self.precision)

    def of_texts(self, texts: Sequence[str], role: Role = "text", max_tokens: int = 0) -> np.ndarray:
        """Unit vectors (texts, width). A text without tokens gives zeros."""
        spec, prompt = (
            TokenSpec(encoder=self.spec.encoder, max_tokens=max_tokens),
            self.pooling.prompt(role),
        )
        if prompt:
            texts = [prompt + text if text.strip() else "" for text in texts]
        if self.pooling.lower_case:
            texts = [text.lower() for text in texts]
        skipped = (
            0 if self.pooling.with_prompt or not prompt else len(tokenize(spec, [prompt.rstrip()]).ids)
        )
        vectors, step = np.empty((len(texts), self.width), np.float32), BATCH_TEXTS
        for start in range(0, len(texts), step):
            vectors[start : start + step] = self.of_tokens(
                tokenize(spec, texts[start : start + step]), skipped
            )
        return vectors

    def of_tokens(self, texts: Sequences, skipped: int = 0) -> np.ndarray:
        """A long text is read in chunks, weighted by their lengths. `skipped` is a prompt's length."""
        if self.spec.is_table:
            rows = table_rows(self.spec.encoder)
            sums = (damped_counts if self.pooling.damped else token_counts)(texts, len(rows)) @ rows
            return unit(self._finished(sums / texts.lengths.clip(1).astype(np.float32)[:, None]))
        rules = conventions(self.spec.encoder, self.spec.chunking)
        as_abstracts = texts.lengths[:, None] * (np.array(SECTIONS) == "abstract")
        layout = lay_out(as_abstracts.ravel(), "sections", rules)
        owners = np.repeat(np.arange(len(texts)), layout.counts.sum(1))
        firsts = layout.starts == texts.offsets[owners]
        with progress_to(lambda _: None):
            pooled = self._pooled(
                cut(texts, layout, rules), firsts * (skipped and skipped + len(rules.start))
            )
        means = np.zeros((len(texts), pooled.shape[1]), np.float32)
        shares = layout.lengths / np.bincount(owners, layout.lengths)[owners]
        np.add.at(means, owners, pooled * shares.astype(np.float32)[:, None])
        return unit(self._finished(means))

    def _pooled(self, chunks: Sequences, skipped: np.ndarray) -> np.ndarray:
        """A row for each chunk, without its first `skipped` tokens."""
        encoder, modes = load_encoder(self.spec, self.precision), self.pooling.modes
        if set(modes) <= {"mean", "cls"} and not skipped.any():
            found = dict(zip(("mean", "cls"), encoder.encode(chunks, LONGEST_CHUNK), strict=True))
            return np.hstack([found[mode] for mode in modes], dtype=np.float32)
        pooled = np.empty((len(chunks), len(modes) * self.spec.width), np.float32)
        for start in range(0, len(chunks), BATCH_CHUNKS):
            some = chunks.between(start, start + BATCH_CHUNKS)
            rows = np.split(encoder.encode(some, 1)[0].astype(np.float32), some.offsets[1:-1])
            for number, own in enumerate(rows, start):
                pooled[number] = np.concatenate([MODES[mode](own[skipped[number] :]) for mode in modes])
        return pooled

    def _finished(self, pooled: np.ndarray) -> np.ndarray:
        present = pooled.any(-1, keepdims=True)
        for layer in self.pooling.layers:
            pooled = layer(pooled) if layer else unit(pooled)
        return pooled * present


class TextVectors:
    """Unit vectors of whole texts, each of which is encoded once."""

    def __init__(self, pooler: Pooler, role: Role = "text") -> None:
        self._pooler, self._role = pooler, role
        self._known: dict[str, np.ndarray] = {}

    @classmethod
    def load(cls, encoder: str, precision: Precision = "auto") -> "TextVectors":
        return cls(replace(load_pooler(EmbeddingChoice(encoder=encoder)), precision=precision))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        new = sorted(set(texts) - self._known.keys(), key=lambda text: (len(text), text))
        self._known.update(zip(new, self._pooler.of_texts(new, self._role), strict=True))
        return np.array([self._known[text] for text in texts])


def load_pooler(choice: EmbeddingChoice) -> Pooler:
    spec = choose_spec(choice)
    refuse_causal(spec.encoder)
    return Pooler(spec, own_pooling(spec))
