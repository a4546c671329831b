"""How close two phrases are in meaning, on the scale that patent experts rate them on."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import numpy as np

from msabert.pipeline.lexicon.words import STOP_WORDS, stem
from msabert.pipeline.text.chunking import cut
from msabert.pipeline.text.encoder_files import LONGEST_CHUNK, conventions
from msabert.pipeline.text.tokenizing import tokenize
from msabert.settings.embedding import EmbeddingChoice
from msabert.storage.embeddings import EmbeddingSpec
from msabert.storage.tokens import TokenSpec

WEIGHTS = np.array([0.069, 0.544, 0.243, -0.091, 0.030])
"""Of `features`: least squares on the tuning anchors, as `benchmarks.phrases` prints them."""
_BATCH = 512


class TextVectors:
    """Unit vectors of whole texts: the mean of their token vectors. Each text is encoded once."""

    def __init__(self, spec: EmbeddingSpec) -> None:
        self._spec = spec
        self._known: dict[str, np.ndarray] = {}

    @classmethod
    def load(cls, encoder: str) -> Self:
        from msabert.pipeline.embedding.plan import choose_spec

        return cls(choose_spec(EmbeddingChoice(encoder=encoder)))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        new = sorted(set(texts) - self._known.keys(), key=lambda text: (len(text), text))
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            self._known.update(zip(batch, text_vectors(self._spec, batch), strict=True))
        return np.array([self._known[text] for text in texts])


def text_vectors(spec: EmbeddingSpec, texts: Sequence[str]) -> np.ndarray:
    """A long text is read in chunks, each weighing as its tokens do. An empty one gives zeros."""
    from msabert.pipeline.embedding.embedder import load_encoder

    whole, rules = (
        TokenSpec(encoder=spec.encoder, max_tokens=0),
        conventions(spec.encoder, spec.chunking),
    )
    parts = [
        cut(ids, "sections", rules)[1] for ids in tokenize(whole, [("", t, "", "") for t in texts])
    ]
    chunks = [chunk for part in parts for chunk in part]
    means = load_encoder(spec).encode(chunks, LONGEST_CHUNK)[0].astype(np.float32)
    sums = np.zeros((len(texts), spec.width), np.float32)
    owners = np.repeat(np.arange(len(texts)), list(map(len, parts)))
    np.add.at(sums, owners, means * np.array(list(map(len, chunks)), np.float32)[:, None])
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)


@lru_cache(maxsize=2**17)
def stems(phrase: str) -> tuple[str, ...]:
    words = re.findall(r"\w+", phrase.lower())
    return tuple(map(stem, [word for word in words if word not in STOP_WORDS] or words))


def features(vectors: TextVectors, term: str, phrases: Sequence[str]) -> np.ndarray:
    """(phrases, 5): 1, the cosine, "the same stems", "some stems swapped for others", and the length.

    An encoder finds "inlet valve" and "outlet valve" alike for their shared word; experts do not.
    """
    own, rows = set(stems(term)), []
    for phrase, cosine in zip(phrases, vectors(phrases) @ vectors([term])[0], strict=True):
        other = set(stems(phrase))
        swapped = bool(own & other and own - other and other - own)
        rows.append((1, cosine, own == other, swapped, min(len(phrase.split()), 4)))
    return np.array(rows, float)


def closeness(vectors: TextVectors, term: str, phrases: Sequence[str]) -> np.ndarray:
    """About 0 for unrelated phrases, 0.5 for broader or narrower ones, and 0.75 for synonyms."""
    return features(vectors, term, phrases) @ WEIGHTS if phrases else np.zeros(0)
