"""A document's vector in the index, and a query's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from msabert.notices import MsabertError, Remedy
from msabert.patent.record import Patent, Sections
from msabert.pipeline.encoders.pooling import Pooling, Role, own_pooling
from msabert.pipeline.encoders.vectors import Pooler, unit
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.index.index import IndexInfo

SECTION_WEIGHTS = np.array([0.5, 1, 1, 1], np.float32)


def index_pooler(spec: EmbeddingSpec, index: IndexInfo | None) -> Pooler:
    """The encoder's own pooling. An index of these embeddings that took the plain mean keeps it."""
    if index and index.embedding.key == spec.key and not index.pooling:
        return Pooler(spec, Pooling())
    return Pooler(spec, replace(own_pooling(spec), damped=spec.is_table))


def query_pooler(index: IndexInfo) -> Pooler:
    if (pooler := index_pooler(index.embedding, index)).pooling.fingerprint != index.pooling:
        raise MsabertError(
            f"The pooling or prompts of {index.embedding.encoder.name} have changed since the "
            "index was built.",
            Remedy("Run {command} again.", command="build-index"),
        )
    return pooler


def vector_sections(patent: Patent) -> Sections:
    """The description stands in where abstract and claims are missing, and is else left out."""
    return (*patent.sections[:3], "" if patent.abstract or patent.claims else patent.description)


def document_vectors(sections: np.ndarray) -> np.ndarray:
    """Unit vectors in float16, from the sections' vectors (patents, 4, width)."""
    weights = np.tile(SECTION_WEIGHTS, (len(sections), 1))
    weights[sections[:, 1:3].any((1, 2)), 3] = 0
    return unit((weights[..., None] * unit(sections)).sum(1)).astype(np.float16)


def encoded_vectors(pooler: Pooler, patents: Sequence[Patent], role: Role) -> np.ndarray:
    return document_vectors(pooler.of_documents(list(map(vector_sections, patents)), role))
