"""Keep the sections that a model never saw in training out of what it reads."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from msabert.patent.record import SECTIONS, Patent
from msabert.pipeline.encoders.embedder import Embedder
from msabert.storage.embeddings.embeddings import NO_ROWS, DocumentRows, EmbeddingSpec
from msabert.storage.embeddings.reader import EmbeddingReader
from msabert.storage.patents.catalogue import Catalogue

LEAST_GROUP = 20
"""No mean that a model stores is of fewer patents, unless it learned from fewer."""
RowReader = Callable[[np.ndarray], list[DocumentRows]]
"""From positions in the catalogue."""


def section_shares(catalogue: Catalogue, positions: np.ndarray) -> dict[str, float]:
    """The share of these patents that have each section."""
    counts = dict.fromkeys(SECTIONS, 0)
    for table in catalogue.tables(SECTIONS, positions):
        for name in SECTIONS:
            counts[name] += pc.sum(pc.not_equal(table[name], "")).as_py() or 0
    return {name: count / len(positions) for name, count in counts.items()}


def without(patent: Patent, unseen: Collection[str]) -> Patent:
    blanks: dict[str, Any] = dict.fromkeys(unseen, "")
    return replace(patent, **blanks)


def stored_rows(
    catalogue: Catalogue,
    spec: EmbeddingSpec | None,
    unseen: Collection[str] = (),
    memory: int | None = None,
    cls: bool = True,
) -> RowReader:
    """If the encoder read the sections as one text, a patent with an unseen one is embedded again."""
    if spec is None:
        return lambda positions: [NO_ROWS] * len(positions)
    reader = EmbeddingReader(catalogue, spec, memory, cls)

    def emptied(parts: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(p[:0] if name in unseen else p for name, p in zip(spec.parts, parts, strict=True))

    def by_section(positions: np.ndarray) -> list[DocumentRows]:
        return [DocumentRows(emptied(rows.parts), emptied(rows.cls)) for rows in reader.read(positions)]

    def as_one_text(positions: np.ndarray) -> list[DocumentRows]:
        held = map(Patent.from_row, catalogue.table(["id", *SECTIONS], positions).to_pylist())
        cut = {n: shorter.sections for n, p in enumerate(held) if (shorter := without(p, unseen)) != p}
        fresh = dict(zip(cut, Embedder(spec).embed(list(cut.values())) if cut else [], strict=True))
        return [fresh.get(number, rows) for number, rows in enumerate(reader.read(positions))]

    if not unseen:
        return reader.read
    if spec.stream == "sections":
        return by_section
    shares = section_shares(catalogue, catalogue.positions())
    return as_one_text if any(shares[name] for name in unseen) else reader.read
