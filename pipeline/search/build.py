"""Bring the index in line with the data folder's patents, and make the vectors that it holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from msabert.notices import MsabertError, Remedy, advance
from msabert.patent.record import Patent, Sections
from msabert.pipeline.encoders.pooling import Pooling, Role, own_pooling
from msabert.pipeline.encoders.vectors import Pooler, unit
from msabert.pipeline.search.entries import Entry, index_rows, row_key
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingSpec, EmbeddingStore
from msabert.storage.embeddings.reader import EmbeddingReader
from msabert.storage.index.index import IndexInfo, folder_state, read_info
from msabert.storage.index.writer import IndexWriter
from msabert.storage.patents.catalogue import Catalogue, read_catalogue

SECTION_WEIGHTS = np.array([0.5, 1, 1, 1], np.float32)

READER_BYTES = 2**28


@dataclass(frozen=True)
class IndexUpdate:
    added: int
    removed: int
    patents: int


def is_current(dataset: Dataset, spec: EmbeddingSpec) -> bool:
    info = read_info(dataset)
    same = info and (info.embedding.key, info.state) == (spec.key, folder_state(dataset))
    same = same and info and info.has_text
    return bool(
        info
        and same
        and not info.updating
        and info.pooling == index_pooler(spec, info).pooling.fingerprint
    )


def update_index(dataset: Dataset, spec: EmbeddingSpec, force: bool = False) -> IndexUpdate:
    """A row's key is its stored place, which changes whenever its text, codes or dates do.

    Patents without embeddings are left for later, and the index then counts as behind.
    """
    catalogue, state = read_catalogue(dataset).require(), folder_state(dataset)
    old = None if force else read_info(dataset)
    pooler = index_pooler(spec, old)
    afresh = force or bool(old and not old.has_text)
    writer = IndexWriter(dataset, spec, pooler.pooling.fingerprint, pooler.width, afresh)
    held = writer.keys()
    places = zip(catalogue.shards, catalogue.rows, strict=True)
    wanted = np.fromiter((row_key(catalogue.shard_names[s], row) for s, row in places), np.int64)
    stale, new = held[~np.isin(held, wanted)], np.flatnonzero(~np.isin(wanted, held))
    if (waiting := EmbeddingStore(dataset, spec).locate(catalogue.text_hashes[new]).missing).any():
        new, state = new[~waiting], ""
    advance(len(catalogue) - len(new))
    writer.remove(stale)
    writer.add(_rows(catalogue, pooler, new))
    added = len(new)
    del catalogue, held, wanted, places, new  # Making the lookups needs the memory.
    return IndexUpdate(added, len(stale), writer.finish(state).patents)


def _rows(catalogue: Catalogue, pooler: Pooler, new: np.ndarray) -> Iterator[pa.Table]:
    reader = EmbeddingReader(catalogue, pooler.spec, READER_BYTES)
    for positions, table in catalogue.placed_tables(chosen=new):
        shard = catalogue.shard_names[catalogue.shards[positions[0]]]
        patents = list(map(Patent.from_row, table.to_pylist()))
        if pooler.reads_rows:  # One at a time, as a patent's rows may take megabytes.
            vectors = document_vectors(
                np.vstack([pooler.of_rows(reader.read(p)) for p in positions[:, None]])
            )
        else:
            vectors = encoded_vectors(pooler, patents, "document")
        entries = list(map(Entry.of, patents, vectors))
        yield index_rows(entries, pooler.width, shard, catalogue.rows[positions].tolist())
        advance(len(entries))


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
