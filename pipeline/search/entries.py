"""What the search knows of a document, be it an indexed patent or a query."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pyarrow as pa

from msabert.pipeline.labels.identity import links_of
from msabert.pipeline.search.terms import Terms
from msabert.storage.index.table import NO_DAY, key_of, schema
from msabert.storage.patents.patents import Patent

TITLE_CHARACTERS = 500
DESCRIPTION_CHARACTERS = 20_000
"""Words are indexed from this much of a description: as a rule, its background and summary."""


@dataclass(frozen=True)
class Entry:
    patent: Patent
    vector: np.ndarray
    terms: Terms
    links: np.ndarray
    """Two documents that agree in one of these keys are one patent, or of one family."""
    as_document: np.ndarray | None = None
    """For a query whose prompt is not a document's: the vector that it would have in the index."""

    @classmethod
    def of(cls, patent: Patent, vector: np.ndarray) -> Self:
        text = "\n".join([*patent.sections[:3], patent.description[:DESCRIPTION_CHARACTERS]])
        links = (*links_of(patent, by_title=False), None)  # An open index fills in the invention.
        return cls(patent, vector, Terms.of(text), np.array(list(map(key_of, links))))

    @property
    def published(self) -> int:
        return day_number(self.patent.publication_date)

    @property
    def earliest(self) -> int:
        return day_number(self.patent.priority_date or self.patent.filing_date)

    @property
    def section(self) -> int:
        return ord(self.patent.cpc[0][0]) if self.patent.cpc else 0


def day_number(day: date | None) -> int:
    return day.toordinal() if day else NO_DAY


def index_rows(
    entries: Sequence[Entry], width: int, shard: str = "", rows: Sequence[int] = ()
) -> pa.Table:
    """`shard` and `rows` say where the patents are stored, if they are."""
    records = [
        {
            "key": row_key(shard, row),
            "id": entry.patent.id,
            "title": entry.patent.title[:TITLE_CHARACTERS],
            "shard": shard,
            "row": row,
            "published": entry.published,
            "filed": day_number(entry.patent.filing_date),
            "earliest": entry.earliest,
            "section": entry.section,
            "codes": "".join(f" {code}" for code in entry.patent.cpc),
            "links": entry.links,
            "vector": entry.vector if entry.as_document is None else entry.as_document,
            "terms": entry.terms.slots,
            "counts": entry.terms.counts,
            "words": entry.terms.words(),
        }
        for entry, row in zip(entries, rows or range(len(entries)), strict=True)
    ]
    return pa.Table.from_pylist(records, schema(width))


def row_key(shard: str, row: int) -> int:
    return key_of(f"{shard}/{row}")
