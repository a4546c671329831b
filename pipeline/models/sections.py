"""Keep the sections that a model never saw in training out of what it reads."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import pyarrow.compute as pc

from msabert.pipeline.embedding.embedder import Embedder
from msabert.storage.catalogue import Catalogue
from msabert.storage.embedding_reader import EmbeddingReader
from msabert.storage.embeddings import DocumentRows, EmbeddingSpec
from msabert.storage.patents import SECTIONS, Patent

RowReader = Callable[[Sequence[str]], list[DocumentRows]]


def section_shares(catalogue: Catalogue, ids: Collection[str]) -> dict[str, float]:
    """The share of these patents that have each section."""
    counts = dict.fromkeys(SECTIONS, 0)
    for table in catalogue.tables(SECTIONS, ids):
        for name in SECTIONS:
            counts[name] += pc.sum(pc.not_equal(table[name], "")).as_py() or 0
    return {name: count / len(ids) for name, count in counts.items()}


def without(patent: Patent, unseen: Collection[str]) -> Patent:
    blanks: dict[str, Any] = dict.fromkeys(unseen, "")
    return replace(patent, **blanks)


def stored_rows(
    catalogue: Catalogue, spec: EmbeddingSpec, unseen: Collection[str], memory: int | None = None
) -> RowReader:
    """If the encoder read the sections as one text, a patent with an unseen one is embedded again."""
    reader = EmbeddingReader(catalogue, spec, memory)

    def emptied(parts: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(p[:0] if name in unseen else p for name, p in zip(spec.parts, parts, strict=True))

    def by_section(ids: Sequence[str]) -> list[DocumentRows]:
        return [DocumentRows(emptied(rows.parts), emptied(rows.cls)) for rows in reader.read(ids)]

    def as_one_text(ids: Sequence[str]) -> list[DocumentRows]:
        longer = [p for p in catalogue.patents(set(ids)) if p != without(p, unseen)]
        fresh = Embedder(spec).embed([without(p, unseen).sections for p in longer]) if longer else []
        rows = dict(zip(ids, reader.read(ids), strict=True)) | {
            p.id: r for p, r in zip(longer, fresh, strict=True)
        }
        return [rows[patent] for patent in ids]

    if not unseen:
        return reader.read
    if spec.stream == "sections":
        return by_section
    shares = section_shares(catalogue, catalogue.entries)
    return as_one_text if any(shares[name] for name in unseen) else reader.read
